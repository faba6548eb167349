package keys

import (
	"math/bits"
	"unsafe"

	"github.com/weir/weir/column"
)

// This file is wordTable's find and remove for many keys of one word. Every row of
// a revised stream goes through both, so their loops make no calls and keep their
// state in registers.

type single struct{ key, next int64 }

func (t *wordTable) singles() []single {
	return unsafe.Slice((*single)(unsafe.Pointer(unsafe.SliceData(t.cells))), len(t.cells)/2)
}

func (t *wordTable) resolveSingles(ids []int32, values []int64, valid column.Bitmap, add bool) {
	for i := 0; i < len(values); i++ {
		end := len(values)
		if valid != nil {
			for end = i; end < len(values) && valid.Get(end); {
				end++
			}
		}
		for i < end {
			if i += t.resolveRun(ids[i:end], values[i:end], add); i < end {
				ids[i] = t.find(values[i:i+1], true)
				i++
			}
		}
		if i == len(values) {
			return
		}
		if t.null == Absent && add {
			t.null = t.take()
			*t.next(t.null) = chainEnd
		}
		ids[i] = t.null
	}
}

// resolveRun stops at a new key for which no id or no bucket is at hand, and
// returns how many it has resolved.
func (t *wordTable) resolveRun(ids []int32, values []int64, add bool) int {
	cells, buckets, mask := t.singles(), t.buckets, int64(len(t.buckets)-1)
	var ready uint64
	if add && 2*(t.live+64) <= len(buckets) {
		ready = t.free.ready
	}
	before, i := ready, 0
	for ids = ids[:len(values)]; i < len(values); i++ {
		value := values[i]
		bucket := &buckets[(int64(mix(t.seed, value&^mask))+value)&mask]
		id := int64(*bucket)
		for id != chainEnd && cells[id].key != value {
			id = cells[id].next
		}
		if id == chainEnd && add {
			if ready == 0 {
				break
			}
			id, ready = int64(t.free.hand<<6|bits.TrailingZeros64(ready)), ready&(ready-1)
			cells[id], *bucket = single{value, int64(*bucket)}, int32(id)
		}
		ids[i] = int32(id)
	}
	taken := before &^ ready
	t.free.ready &^= taken
	t.live += bits.OnesCount64(taken)
	return i
}

// removeSingles skips vacant ids. There must be no null key.
func (t *wordTable) removeSingles(ids []int32) {
	cells, buckets, mask, removed := t.singles(), t.buckets, int64(len(t.buckets)-1), 0
	for _, id := range ids {
		cell := &cells[id]
		if cell.next == vacant {
			continue
		}
		if bucket := &buckets[(int64(mix(t.seed, cell.key&^mask))+cell.key)&mask]; *bucket == id {
			*bucket = int32(cell.next)
		} else {
			before := &cells[*bucket]
			for before.next != int64(id) {
				before = &cells[before.next]
			}
			before.next = cell.next
		}
		cell.next = vacant
		t.free.words[id>>6] |= 1 << (id & 63)
		removed++
	}
	t.free.count += removed
	t.live -= removed
}
