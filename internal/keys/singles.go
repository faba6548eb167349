package keys

import (
	"math/bits"
	"unsafe"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/grow"
)

// This file is wordTable's find and remove for many keys of one word. Every row of
// a revised stream goes through both, so their loops make no calls, check no bounds
// and keep their state in registers.

type single struct{ key, next int64 }

// singles is a table of one word, without its bounds.
type singles struct {
	cells   *single
	buckets *int32
	mask    int64
}

func (t *wordTable) singles() singles {
	return singles{(*single)(unsafe.Pointer(unsafe.SliceData(t.cells))), &t.buckets[0], int64(len(t.buckets) - 1)}
}

func (s singles) cell(id int64) *single {
	return (*single)(unsafe.Add(unsafe.Pointer(s.cells), id*int64(unsafe.Sizeof(single{}))))
}

func (s singles) bucket(hash int64) *int32 {
	return (*int32)(unsafe.Add(unsafe.Pointer(s.buckets), 4*(hash&s.mask)))
}

func (s singles) hash(seed uint64, key int64) int64 { return int64(mix(seed, key&^s.mask)) + key }

// search returns the id of key in the chain that starts at id, or chainEnd.
func (s singles) search(id, key int64) int64 {
	for id != chainEnd && s.cell(id).key != key {
		id = s.cell(id).next
	}
	return id
}

func (t *wordTable) resolveSingles(ids []int32, values []int64, valid column.Bitmap, add bool) {
	for i := 0; i < len(values); i++ {
		end := len(values)
		if valid != nil {
			for end = i; end < len(values) && valid.Get(end); {
				end++
			}
		}
		if add {
			t.assignSingles(ids[i:end], values[i:end])
		} else {
			t.singles().find(ids[i:end], values[i:end], t.seed)
		}
		if i = end; i == len(values) {
			return
		}
		if t.null == Absent && add {
			t.null = t.take()
			*t.next(t.null) = chainEnd
		}
		ids[i] = t.null
	}
}

//go:noinline
func (s singles) find(ids []int32, values []int64, seed uint64) {
	ids = ids[:len(values)]
	for i, key := range values {
		ids[i] = int32(s.search(int64(*s.bucket(s.hash(seed, key))), key))
	}
}

func (t *wordTable) assignSingle(key int64) int32 {
	s := t.singles()
	bucket := s.bucket(s.hash(t.seed, key))
	if id := s.search(int64(*bucket), key); id != chainEnd {
		return int32(id)
	}
	id := t.take()
	t.key(id)[0] = key
	t.link(id, bucket)
	return id
}

// assignSingles deals out up to 64 ids at a time: vacant ones, or else new ones.
func (t *wordTable) assignSingles(ids []int32, values []int64) {
	for len(values) > 0 {
		if 2*(t.live+min(len(values), 64)) > len(t.buckets) {
			t.rehash()
		}
		var n int
		first, reusing := t.ids(), t.free.available()
		ready := uint64(1)<<min(len(values), 64) - 1
		if reusing {
			first, ready = t.free.hand<<6, t.free.ready
		} else {
			t.cells = grow.Room(t.cells, 2*min(len(values), 64))
		}
		n, left := t.singles().assign(ids, values, t.seed, int64(first), ready)
		taken := bits.OnesCount64(ready ^ left)
		if t.live += taken; reusing {
			t.free.ready = left
		} else {
			t.cells, t.made = t.cells[:len(t.cells)+2*taken], first+taken
			t.free.cover(t.made)
		}
		ids, values = ids[n:], values[n:]
	}
}

// assign gives a new key the id first+k, for a bit k that it takes from ready. It stops
// when there is none, and returns how many keys it has resolved and the bits left.
//
//go:noinline
func (s singles) assign(ids []int32, values []int64, seed uint64, first int64, ready uint64) (int, uint64) {
	ids = ids[:len(values)]
	for i, key := range values {
		bucket := s.bucket(s.hash(seed, key))
		head := int64(*bucket)
		id := s.search(head, key)
		if id == chainEnd {
			if ready == 0 {
				return i, 0
			}
			id, ready = first+int64(bits.TrailingZeros64(ready)), ready&(ready-1)
			cell := s.cell(id)
			cell.key, cell.next, *bucket = key, head, int32(id)
		}
		ids[i] = int32(id)
	}
	return len(values), ready
}

// removeSingles skips vacant ids. There must be no null key.
func (t *wordTable) removeSingles(ids []int32) {
	removed := t.singles().remove(ids, t.seed, uint(t.made), t.free.words)
	t.free.count += removed
	t.live -= removed
}

//go:noinline
func (s singles) remove(ids []int32, seed uint64, limit uint, free []uint64) (removed int) {
	var word int32
	var freed uint64 // of that word: writing each bit to memory would wait for the last
	for _, id := range ids {
		cell := s.cell(int64(id))
		if uint(id) >= limit || cell.next == vacant {
			continue
		}
		if bucket := s.bucket(s.hash(seed, cell.key)); *bucket == id {
			*bucket = int32(cell.next)
		} else {
			before := s.cell(int64(*bucket))
			for before.next != int64(id) {
				before = s.cell(before.next)
			}
			before.next = cell.next
		}
		if cell.next = vacant; id>>6 != word {
			free[word] |= freed
			word, freed = id>>6, 0
		}
		freed |= 1 << (id & 63)
		removed++
	}
	if removed > 0 {
		free[word] |= freed
	}
	return removed
}
