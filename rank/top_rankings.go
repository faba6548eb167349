package rank

import (
	"cmp"
	"math"
	"slices"

	"github.com/weir/weir/internal/compute/order"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rows"
)

// An entry is a row in a ranking. Its prefix decides most comparisons without a look at the row.
type entry struct {
	prefix uint64
	slot   int32
}

const entryBytes = 16

// A ranking is the rows of one key.
type ranking struct {
	shown []entry // the first n, in order
	*reserve
}

// A reserve is what a ranking needs if rows can leave it.
type reserve struct {
	rest []entry // the rows that are not shown, as a heap with the first on top
	// final has the first n final rows, in order. No final row after them can ever be shown.
	final []entry
}

// rankings keeps the rows of every key in order.
type rankings struct {
	n         int
	by        []order.Key
	keepsRest bool

	rows   *rows.Store
	slots  grow.Pool
	places []int64 // by slot: the row's place in the order of first arrival
	heapAt []int32 // by slot: where the row is in rest, or none

	byKey []ranking
	// cutoffs has, by key, a prefix past which a row is not among the first n.
	cutoffs []uint64
	spare   []entry // memory for the shown rows of new keys
	entries int     // how many there is memory for
	retired []int32 // slots that are free once the output has been made
}

func (r *rankings) fitKeys(n int) {
	r.byKey, r.cutoffs = grow.To(r.byKey, n, ranking{}), grow.To(r.cutoffs, n, math.MaxUint64)
}

// prefetch asks for the memory of some keys, so that their cache misses overlap.
func (r *rankings) prefetch(keys []int32) {
	const cachedKeys = 1024
	if len(r.byKey) <= cachedKeys {
		return
	}
	for _, key := range keys {
		k := &r.byKey[key]
		if n := len(k.shown); n > 0 {
			simd.PrefetchAt(&k.shown[n-1])
		}
		if k.reserve != nil && len(k.rest) > 0 {
			simd.PrefetchAt(&k.rest[len(k.rest)-1])
			simd.PrefetchAt(&k.rest[len(k.rest)/2])
		}
	}
}

// take fills slots with free ones.
func (r *rankings) take(slots []int32) {
	r.slots.Fill(slots)
	r.rows.Grow(r.slots.Cap())
	r.places = grow.To(r.places, r.slots.Cap(), 0)
	if r.keepsRest {
		r.heapAt = grow.To(r.heapAt, r.slots.Cap(), none)
	}
}

func (r *rankings) retire(slot int32) { r.retired = append(r.retired, slot) }

func (r *rankings) freeRetired() {
	r.slots.PutAll(r.retired)
	r.retired = r.retired[:0]
}

func (r *rankings) before(a, b entry) bool {
	if a.prefix != b.prefix {
		return a.prefix < b.prefix
	}
	return r.beforeInFull(a.slot, b.slot)
}

func (r *rankings) beforeInFull(a, b int32) bool {
	if c := r.rows.Compare(r.by, a, b); c != 0 {
		return c < 0
	}
	return r.compareArrivals(a, b) < 0
}

// compareArrivals orders rows by their places. A row that came again after a step upstream
// had made it final has the place of its first copy, and their values then decide.
func (r *rankings) compareArrivals(a, b int32) int {
	if r.places[a] != r.places[b] {
		return cmp.Compare(r.places[a], r.places[b])
	}
	return r.rows.CompareAll(a, b)
}

// wouldShow reports whether a row would be among the first n of a key.
func (r *rankings) wouldShow(key int32, e entry) bool {
	if e.prefix != r.cutoffs[key] {
		return e.prefix < r.cutoffs[key]
	}
	shown := r.byKey[key].shown
	return len(shown) < r.n || r.beforeInFull(e.slot, shown[r.n-1].slot)
}

// isShown reports whether a row that is in a ranking with a reserve is among its first n.
func (r *rankings) isShown(slot int32) bool { return r.heapAt[slot] == none }

// show adds a row for which wouldShow holds.
func (r *rankings) show(key int32, e entry) {
	k := &r.byKey[key]
	if k.shown == nil {
		r.open(k)
	}
	if len(k.shown) == r.n {
		r.hide(key, k.shown[r.n-1])
		k.shown = k.shown[:r.n-1]
	}
	k.shown = r.insert(k.shown, e)
	r.setCutoff(key)
}

// open gives a ranking its first memory, so that a new key seldom allocates.
func (r *rankings) open(k *ranking) {
	const keysAtOnce = 64
	size := min(r.n, 16)
	if len(r.spare) < size {
		r.spare = make([]entry, keysAtOnce*size)
		r.entries += len(r.spare)
	}
	k.shown, r.spare = r.spare[:0:size], r.spare[size:]
	if r.keepsRest {
		k.reserve = new(reserve)
		r.entries += 3 // as many bytes as that takes
	}
}

func (r *rankings) setCutoff(key int32) {
	r.cutoffs[key] = math.MaxUint64
	if shown := r.byKey[key].shown; len(shown) == r.n {
		r.cutoffs[key] = shown[r.n-1].prefix
	}
}

// insert adds a row to a list that is in order.
func (r *rankings) insert(list []entry, e entry) []entry {
	list = r.push(list, e)
	at := len(list) - 1
	for ; at > 0 && r.before(e, list[at-1]); at-- {
		list[at] = list[at-1]
	}
	list[at] = e
	return list
}

// push is append, with the memory counted.
func (r *rankings) push(list []entry, e entry) []entry {
	r.entries -= cap(list)
	list = append(list, e)
	r.entries += cap(list)
	return list
}

// hide adds a row that comes after those that are shown.
func (r *rankings) hide(key int32, e entry) {
	if !r.keepsRest {
		r.retire(e.slot)
		return
	}
	k := r.byKey[key].reserve
	k.rest = r.push(k.rest, e)
	r.siftUp(k.rest, len(k.rest)-1, e)
}

// remove takes a row out of a ranking with a reserve, and retires its slot.
func (r *rankings) remove(key, slot int32) {
	k := &r.byKey[key]
	r.retire(slot)
	if !r.isShown(slot) {
		r.unheap(k.reserve, int(r.heapAt[slot]))
		return
	}
	k.shown = slices.DeleteFunc(k.shown, func(e entry) bool { return e.slot == slot })
	if len(k.rest) > 0 {
		k.shown = append(k.shown, k.rest[0])
		r.unheap(k.reserve, 0)
	}
	r.setCutoff(key)
}

// finalize records that a row will never be removed. It changes nothing that is shown.
func (r *rankings) finalize(key, slot int32) {
	k := &r.byKey[key]
	var e entry
	if r.isShown(slot) {
		e = k.shown[slices.IndexFunc(k.shown, func(e entry) bool { return e.slot == slot })]
	} else {
		e = k.rest[r.heapAt[slot]]
	}
	if k.final = r.insert(k.final, e); len(k.final) > r.n {
		r.remove(key, k.final[r.n].slot)
		k.final = k.final[:r.n]
	}
}

// clear empties a ranking, and retires its slots.
func (r *rankings) clear(key int32) {
	k := &r.byKey[key]
	for _, e := range k.shown {
		r.retire(e.slot)
	}
	k.shown, r.cutoffs[key] = k.shown[:0], math.MaxUint64
	if k.reserve == nil {
		return
	}
	for _, e := range k.rest {
		r.retire(e.slot)
		r.heapAt[e.slot] = none
	}
	r.entries -= cap(k.rest)
	k.rest, k.final = nil, k.final[:0]
}

// hidden returns the rows of a key that are not shown, in no order.
func (r *rankings) hidden(key int32) []entry {
	if k := r.byKey[key].reserve; k != nil {
		return k.rest
	}
	return nil
}

func (r *rankings) unheap(k *reserve, at int) {
	last := len(k.rest) - 1
	heap, moved := k.rest[:last], k.rest[last]
	k.rest, r.heapAt[k.rest[at].slot] = heap, none
	if at == last {
		return
	}
	for child := 2*at + 1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) && r.before(heap[child+1], heap[child]) {
			child++
		}
		if !r.before(heap[child], moved) {
			break
		}
		heap[at], r.heapAt[heap[child].slot] = heap[child], int32(at)
	}
	r.siftUp(heap, at, moved)
}

// siftUp puts a row in a heap, at a free position or above it.
func (r *rankings) siftUp(heap []entry, at int, e entry) {
	for parent := (at - 1) / 2; at > 0 && r.before(e, heap[parent]); at, parent = parent, (parent-1)/2 {
		heap[at], r.heapAt[heap[parent].slot] = heap[parent], int32(at)
	}
	heap[at], r.heapAt[e.slot] = e, int32(at)
}

func (r *rankings) size() int {
	return r.rows.Size() + r.slots.Size() + grow.Bytes(r.places) + grow.Bytes(r.heapAt) + grow.Bytes(r.byKey) +
		grow.Bytes(r.cutoffs) + grow.Bytes(r.retired) + entryBytes*r.entries
}
