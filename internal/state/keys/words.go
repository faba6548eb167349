package keys

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/weir/weir/internal/state/grow"
)

// What a link holds, other than an id.
const (
	chainEnd = Absent
	vacant   = -2 // the id belongs to no key
	inSeries = -3
)

const minBuckets = 16

// wordTable maps tuples of words to ids.
//
// Row keys mostly have a serial number that comes and goes in order. So the hash adds
// one word as it is, and mixes in only the part of it that is too large for the
// table: consecutive keys get consecutive buckets, never collide with each other,
// and walk through memory instead of missing the cache on every row. That would
// make an open-addressed table cluster, so collisions are chained through the ids.
type wordTable struct {
	width   int
	serial  int     // the word that is added as it is
	keys    []int64 // by id: width words
	links   []int32 // by id: the next one in its bucket
	buckets []int32
	series  series // empty unless the width is 1
	free    vacancies
	null    int32 // the id of a null key of one word, which is in no bucket
	made    int   // ids
	live    int
	seed    uint64
}

func newWordTable(width, serial int) *wordTable {
	return &wordTable{
		width: width, serial: serial, series: newSeries(), null: Absent, seed: rand.Uint64(),
		buckets: grow.To[int32](nil, minBuckets, chainEnd),
	}
}

func (t *wordTable) key(id int32) []int64 { return t.keys[int(id)*t.width:][:t.width] }

func (t *wordTable) size() int {
	return 8*(cap(t.keys)+cap(t.free.words)+2*cap(t.series.room)) + 4*(cap(t.links)+cap(t.buckets))
}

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
	for id := *bucket; id != chainEnd; id = t.links[id] {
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

// take returns an id for a key that will not be in the series.
func (t *wordTable) take() int32 {
	if !t.free.available() {
		t.yield()
	}
	if t.live++; t.free.available() {
		return t.free.take()
	}
	t.made++
	t.makeRoom(t.made)
	return int32(t.made - 1)
}

func (t *wordTable) makeRoom(ids int) {
	if ids > len(t.links) {
		ids = (ids + blockIDs - 1) &^ (blockIDs - 1)
		t.keys, t.links = grow.To(t.keys, ids*t.width, 0), grow.To(t.links, ids, vacant)
		t.free.cover(ids)
	}
}

func (t *wordTable) link(id int32, bucket *int32) {
	t.links[id], *bucket = *bucket, id
	if 2*(t.live-t.series.live) > len(t.buckets) {
		t.rehash()
	}
}

func (t *wordTable) rehash() {
	t.buckets = grow.To[int32](nil, 2*len(t.buckets), chainEnd)
	for id := range int32(t.made) {
		if id != t.null && t.links[id] >= chainEnd {
			bucket := t.bucket(t.key(id))
			t.links[id], *bucket = *bucket, id
		}
	}
}

// remove takes an id out of its bucket, unless it is the null key's, and frees it.
func (t *wordTable) remove(id int32, link *int32) {
	if id == t.null {
		t.null = Absent
	} else {
		for *link != id {
			link = &t.links[*link]
		}
		*link = t.links[id]
	}
	t.links[id] = vacant
	t.free.put(id)
	t.live--
}
