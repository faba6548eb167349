package keys

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/weir/weir/internal/grow"
)

// What a link holds, other than an id.
const (
	chainEnd = Absent
	vacant   = -2 // the id belongs to no key
)

const minBuckets = 16

// wordTable maps tuples of words to ids.
//
// Row keys are mostly serial numbers that come and go in order. So the hash adds
// one word as it is, and mixes in only the part of it that is too large for the
// table: consecutive keys get consecutive buckets, never collide with each other,
// and walk through memory instead of missing the cache on every row. That would
// make an open-addressed table cluster, so collisions are chained through the ids.
type wordTable struct {
	width      int
	serial     int     // the word that is added as it is
	cells      []int64 // per id: the key's words, then the next id in its bucket
	buckets    []int32
	free       vacancies
	null       int32 // the id of a null key of one word, which is in no bucket
	made, live int   // ids
	seed       uint64
}

func newWordTable(width, serial int) *wordTable {
	return &wordTable{width: width, serial: serial, null: Absent, seed: rand.Uint64(), buckets: grow.To[int32](nil, minBuckets, chainEnd)}
}

func (t *wordTable) ids() int             { return t.made }
func (t *wordTable) key(id int32) []int64 { return t.cells[int(id)*(t.width+1):][:t.width] }
func (t *wordTable) next(id int32) *int64 { return &t.cells[int(id)*(t.width+1)+t.width] }
func (t *wordTable) size() int            { return 8*(cap(t.cells)+cap(t.free.words)) + 4*cap(t.buckets) }

func mix(h uint64, word int64) uint64 {
	hi, lo := bits.Mul64(h^uint64(word), 0x9e3779b97f4a7c15)
	return hi ^ lo
}

func (t *wordTable) bucket(key []int64) *int32 {
	h, mask, serial := t.seed, int64(len(t.buckets)-1), int64(0)
	for k, word := range key {
		if k == t.serial {
			serial, word = word, word&^mask
		}
		h = mix(h, word)
	}
	return &t.buckets[(int64(h)+serial)&mask]
}

func (t *wordTable) find(key []int64, add bool) int32 {
	bucket := t.bucket(key)
	for id := *bucket; id != chainEnd; id = int32(*t.next(id)) {
		if slices.Equal(t.key(id), key) {
			return id
		}
	}
	if !add {
		return Absent
	}
	id := t.take()
	copy(t.key(id), key)
	t.link(id, bucket)
	return id
}

func (t *wordTable) take() int32 {
	t.live++
	if t.free.available() {
		return t.free.take()
	}
	t.cells = grow.To(t.cells, len(t.cells)+t.width+1, 0)
	t.made++
	t.free.cover(t.made)
	return int32(t.made - 1)
}

func (t *wordTable) link(id int32, bucket *int32) {
	*t.next(id), *bucket = int64(*bucket), id
	if 2*t.live > len(t.buckets) {
		t.rehash()
	}
}

func (t *wordTable) rehash() {
	t.buckets = grow.To[int32](nil, 2*len(t.buckets), chainEnd)
	for id := range int32(t.ids()) {
		if id != t.null && *t.next(id) != vacant {
			bucket := t.bucket(t.key(id))
			*t.next(id), *bucket = int64(*bucket), id
		}
	}
}

func (t *wordTable) remove(id int32) {
	link := t.next(id)
	if id == t.null {
		t.null = Absent
	} else if bucket := t.bucket(t.key(id)); *bucket == id {
		*bucket = int32(*link)
	} else {
		before := t.next(*bucket)
		for *before != int64(id) {
			before = t.next(int32(*before))
		}
		*before = *link
	}
	*link = vacant
	t.free.put(id)
	t.live--
}
