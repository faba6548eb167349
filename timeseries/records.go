package timeseries

import (
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/tuning"
)

// An id numbers a record. Zero is none.
type id = int32

// A record is a window, which is one row of the output, or a pane: some of a key's
// rows that are all in the same windows. Where windows do not overlap, each is its own pane.
type record struct {
	span
	// opened orders the windows with one start. It comes from the number of the row that opened it.
	opened     int64
	key        int32
	slot       aggregate.Slot // of a pane
	prev, next id
	// other is a window's memo of the metrics last sent, or a slot in which the shape of a
	// pane keeps a join with other panes.
	other int32
	// generation says which statistics there were when its first row came.
	generation uint16
	flags
}

type flags uint16

const (
	sent       flags = 1 << iota
	sentClosed       // it was closed when it was last sent
	gone             // it has lost its rows, and that has yet to be sent
	blank            // it is there only to be filled
	touched          // it is in the table's list of those
	urgent           // and must be sent
	pending          // it has changed, and waits for the end of the batch or the period
)

func (f flags) is(flag flags) bool { return f&flag != 0 }

func (f *flags) set(flag flags, on bool) {
	*f &^= flag
	if on {
		*f |= flag
	}
}

// A list is some of one key's records, in order of their starts and so of their ends.
//
// They mostly join at its end and leave at its head. Once a search has had far to go,
// they are also a treap, until the list is empty.
type list struct{ first, last, root id }

// records holds the records of all lists in one flat slice.
type records struct {
	all      []record
	children [][2]id // in a treap
	free     []id
	walk     int // how far a search goes along a list
}

func newRecords() records { return records{all: make([]record, 1), walk: tuning.Threshold(8, 1)} }

// take returns a record that is in no list. It moves the others in memory.
func (r *records) take(key int32, at span) id {
	var x id
	if last := len(r.free) - 1; last >= 0 {
		x, r.free = r.free[last], r.free[:last]
	} else {
		x, r.all = id(len(r.all)), grow.Room(r.all, 1)[:len(r.all)+1]
	}
	r.all[x] = record{span: at, key: key}
	return x
}

func (r *records) size() int { return grow.Bytes(r.all) + grow.Bytes(r.children) + grow.Bytes(r.free) }

// insert puts x before another record of a list, or last if that is none.
func (r *records) insert(l *list, x, before id) {
	after := l.last
	if before != 0 {
		after, r.all[before].prev = r.all[before].prev, x
	} else {
		l.last = x
	}
	if after != 0 {
		r.all[after].next = x
	} else {
		l.first = x
	}
	r.all[x].prev, r.all[x].next = after, before
	if l.root != 0 {
		r.children = grow.To(r.children, len(r.all), [2]id{})
		l.root = r.plant(l.root, x)
	}
}

func (r *records) remove(l *list, x id) {
	prev, next := r.all[x].prev, r.all[x].next
	if prev != 0 {
		r.all[prev].next = next
	} else {
		l.first = next
	}
	if next != 0 {
		r.all[next].prev = prev
	} else {
		l.last = prev
	}
	if l.root != 0 {
		l.root = r.uproot(l.root, x)
	}
}

// startingAfter returns the first record of a list that starts after t, or none.
func (r *records) startingAfter(l *list, t int64) id { return r.search(l, t, false) }

// endingAfter returns the first record of a list that ends after t, or none.
func (r *records) endingAfter(l *list, t int64) id { return r.search(l, t, true) }

// before returns the record before x in its list, or the last if x is none.
func (r *records) before(l *list, x id) id {
	if x == 0 {
		return l.last
	}
	return r.all[x].prev
}

func (r *records) search(l *list, t int64, byEnd bool) (found id) {
	after := func(x id) bool {
		if byEnd {
			return r.all[x].end > t
		}
		return r.all[x].start > t
	}
	if l.last == 0 || !after(l.last) {
		return 0
	}
	for low, high, steps := l.first, l.last, 0; steps < r.walk; steps++ {
		if after(low) {
			return low
		}
		if !after(r.all[high].prev) {
			return high
		}
		low, high = r.all[low].next, r.all[high].prev
	}
	if l.root == 0 {
		r.children = grow.To(r.children, len(r.all), [2]id{})
		for x := l.first; x != 0; x = r.all[x].next {
			l.root = r.plant(l.root, x)
		}
	}
	for x := l.root; x != 0; {
		if after(x) {
			found, x = x, r.children[x][0]
		} else {
			x = r.children[x][1]
		}
	}
	return found
}

// priority is as good as random, which keeps a treap shallow.
func priority(x id) uint64 {
	const odd = 0x9e3779b97f4a7c15
	h := uint64(x) * odd
	return (h ^ h>>32) * odd
}

func (r *records) side(of, x id) int { return int(reduce.OneIf(r.all[x].start > r.all[of].start)) }

// plant adds x to a treap, and returns its root.
func (r *records) plant(root, x id) id {
	if root == 0 {
		r.children[x] = [2]id{}
		return x
	}
	side := r.side(root, x)
	child := r.plant(r.children[root][side], x)
	if priority(child) < priority(root) {
		r.children[root][side] = child
		return root
	}
	r.children[root][side], r.children[child][1-side] = r.children[child][1-side], root
	return child
}

// uproot takes x out of a treap, and returns its root.
func (r *records) uproot(root, x id) id {
	if root == x {
		return r.graft(r.children[x][0], r.children[x][1])
	}
	side := r.side(root, x)
	r.children[root][side] = r.uproot(r.children[root][side], x)
	return root
}

// graft joins two treaps, all of whose left records come first.
func (r *records) graft(left, right id) id {
	switch {
	case left == 0 || right == 0:
		return left + right
	case priority(left) > priority(right):
		r.children[left][1] = r.graft(r.children[left][1], right)
		return left
	}
	r.children[right][0] = r.graft(left, r.children[right][0])
	return right
}
