package timeseries

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rows"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/state/sorted"
)

const none = rowstate.None

// keptRows keeps the rows of a revised stream, so that panes can be folded again.
//
// Every version of a row gets a number of its own, which is not used again before the
// next batch. So a fold that has been asked for can be put off, and still sees the rows
// as they were. A row that is final has lost its id in the resolver, but stays in its pane.
type keptRows struct {
	*rowstate.Resolver
	folder
	arguments *rows.Store // by number
	rows      []keptRow   // likewise
	numbers   grow.Pool   // taken only by begin, so one can be put back at once
	closed    []int32     // rows of panes that have been closed, which are yet to be made final
	panes     []pane      // by slot
	lists     listPool

	// shedding says that no row can come to lie before a final one in its pane, so that
	// final rows can be folded for good.
	shedding bool
	// byEntry has rows join a pane at its end, whatever their place.
	byEntry           bool
	lastPlace         int64   // the highest so far
	fresh             []int32 // the numbers of the batch's rows
	arriving, derived []int64 // their places, and memory for those
}

type keptRow struct {
	time, place int64
	pane        aggregate.Slot
	index       int32 // in the pane's list
	id          int32 // in the resolver, or none
	bagged      bool  // it is in its pane's bags
}

// A pane is the rows of one slot.
type pane struct {
	rows []int32 // by place; none where one was taken out
	live int32
	room int32 // how many more may join

	owner  id
	folded int32          // how many of rows are in the slot
	bag    aggregate.Slot // whose bags have its rows
	base   aggregate.Slot // the rows that have been shed, or None
	// rewound says that a row has changed after it was folded, so that marks are worth their cost.
	rewound bool
	extra   *paneExtra
}

// paneExtra is what only large panes need.
type paneExtra struct {
	marks []aggregate.Slot        // the state after each markRows rows
	times *sorted.Multiset[int64] // of a session, once a row has left it
}

func newKeptRows(set *aggregate.Set, stream *rowstate.Stream) *keptRows {
	var types []column.Type
	for _, argument := range set.Arguments() {
		types = append(types, argument.Type)
	}
	set.Revised = true
	return &keptRows{Resolver: rowstate.NewResolver(stream), folder: newFolder(set, types), arguments: rows.New(types), lastPlace: minTime}
}

// begin numbers the rows of a batch, and stores their arguments.
func (k *keptRows) begin(arguments []*column.Vector) {
	k.fresh, k.arriving = grow.Scratch(k.fresh, len(k.IDs)), k.AllPlaces(&k.derived)
	k.numbers.Fill(k.fresh)
	if n := k.numbers.Cap(); n > len(k.rows) {
		k.rows = grow.To(k.rows, n, keptRow{})
		k.arguments.Grow(n)
	}
	k.arguments.Put(k.fresh, arguments, nil)
}

// skip notes that a row of the batch is not kept.
func (k *keptRows) skip(i int) { k.numbers.Put(k.fresh[i]) }

func (k *keptRows) open(slot aggregate.Slot, owner id) {
	k.panes = grow.To(k.panes, int(slot)+1, pane{})
	k.panes[slot] = pane{owner: owner, bag: slot, room: math.MaxInt32}
}

// confine limits the rows that may join a pane, and puts them in another slot's bags.
func (k *keptRows) confine(slot, bag aggregate.Slot, room int32) {
	k.panes[slot].bag, k.panes[slot].room = bag, room
}

func (k *keptRows) hasRoom(slot aggregate.Slot) bool { return k.panes[slot].room > 0 }

// close forgets the rows of a pane.
func (k *keptRows) close(slot aggregate.Slot) {
	p := &k.panes[slot]
	k.closed = p.appendLive(k.closed, p.rows)
	k.unmark(p, 0)
	if p.base != aggregate.None {
		k.set.Release(p.base)
	}
	k.lists.put(p.rows)
	*p = pane{}
}

// resolve is Resolve, for which the rows of closed panes are final already.
func (k *keptRows) resolve(i int) (op rowstate.Op, old int32) {
	if old := k.Current(k.IDs[i]); old != none && k.panes[k.rows[old].pane].owner == 0 {
		k.finalize(old)
	}
	return k.Resolve(i)
}

// retireClosed makes those rows final together, before their panes' slots are used again.
func (k *keptRows) retireClosed() {
	if len(k.closed) == 0 {
		return
	}
	k.numbers.PutAll(k.closed)
	closed, rows := k.closed, k.rows
	for i, row := range closed {
		closed[i] = rows[row].id
	}
	k.ReleaseAll(closed)
	k.closed = closed[:0]
}

// finalize notes that a row will not change.
func (k *keptRows) finalize(row int32) {
	if r := &k.rows[row]; r.id != none {
		k.Release(r.id)
		r.id = none
	}
}

// insert puts row i of the batch in a pane.
func (k *keptRows) insert(slot aggregate.Slot, i int, time, place int64) {
	row := k.fresh[i]
	k.rows[row] = keptRow{time: time, place: place, id: k.IDs[i]}
	k.Hold(k.IDs[i], row)
	if p := &k.panes[slot]; k.shedding && len(p.rows) == cap(p.rows) && len(p.rows) >= 2*k.markRows {
		k.shed(slot)
	}
	k.link(slot, row)
	k.panes[slot].room -= int32(reduce.OneIf(k.byEntry))
	k.lastPlace = max(k.lastPlace, place)
}

// link puts a row in a pane's list, after those with an earlier place.
func (k *keptRows) link(slot aggregate.Slot, row int32) {
	p, r := &k.panes[slot], &k.rows[row]
	if len(p.rows) == cap(p.rows) {
		p.rows = k.lists.longer(p.rows)
	}
	at := len(p.rows)
	p.rows = p.rows[:at+1]
	for ; at > 0 && r.place < k.lastPlace && !k.shedding && (p.rows[at-1] == none || k.rows[p.rows[at-1]].place > r.place); at-- {
		p.rows[at] = p.rows[at-1]
		if p.rows[at] != none {
			k.rows[p.rows[at]].index++
		}
	}
	k.rewind(slot, at)
	p.rows[at], r.pane, r.index = row, slot, int32(at)
	p.live++
	if p.extra != nil && p.extra.times != nil {
		p.extra.times.Insert(r.time)
	}
}

// replace puts row i of the batch in the place of its old version, in the same pane.
func (k *keptRows) replace(old int32, i int, time int64) {
	k.unfold(old)
	row, was := k.fresh[i], &k.rows[old]
	p := &k.panes[was.pane]
	k.rows[row] = keptRow{time: time, place: was.place, pane: was.pane, index: was.index, id: was.id}
	k.Hold(was.id, row)
	p.rows[was.index] = row
	k.numbers.Put(old)
	if p.extra != nil && p.extra.times != nil {
		p.extra.times.Remove(was.time)
		p.extra.times.Insert(time)
	}
}

// remove takes a row out of its pane.
func (k *keptRows) remove(row int32) {
	k.unfold(row)
	k.finalize(row)
	r := &k.rows[row]
	p := &k.panes[r.pane]
	p.rows[r.index] = none
	p.live--
	k.numbers.Put(row)
	if p.extra != nil && p.extra.times != nil {
		p.extra.times.Remove(r.time)
	}
	if len(p.rows) > 2*int(p.live)+k.markRows {
		k.relist(r.pane, 0, p.rows)
	}
}

// relist makes the rows of a pane from some index on the given ones, which may be in its own memory.
func (k *keptRows) relist(slot aggregate.Slot, from int, rows []int32) {
	k.rewind(slot, from)
	p := &k.panes[slot]
	p.rows = p.rows[:from]
	for _, row := range rows {
		if row != none {
			if len(p.rows) == cap(p.rows) {
				p.rows = k.lists.longer(p.rows)
			}
			k.rows[row].pane, k.rows[row].index, p.rows = slot, int32(len(p.rows)), append(p.rows, row)
		}
	}
}

// merge moves all the rows of one session to another.
func (k *keptRows) merge(to, from aggregate.Slot) {
	p, q := &k.panes[to], &k.panes[from]
	moved, at := k.unbagged(q.rows), len(p.rows)
	for at > 0 && (p.rows[at-1] == none || k.rows[p.rows[at-1]].place > k.rows[moved[0]].place) {
		at--
	}
	for _, row := range moved {
		if p.extra != nil && p.extra.times != nil {
			p.extra.times.Insert(k.rows[row].time)
		}
	}
	moved = slices.DeleteFunc(append(moved, p.rows[at:]...), func(row int32) bool { return row == none })
	slices.SortFunc(moved, func(a, b int32) int { return cmp.Compare(k.rows[a].place, k.rows[b].place) })
	k.relist(to, at, moved)
	p.live, q.live, q.rows = p.live+q.live, 0, q.rows[:0]
}

// split moves a session's rows from the given time on to a new one.
func (k *keptRows) split(slot, rest aggregate.Slot, from int64) {
	p := &k.panes[slot]
	var later []int32
	for i, row := range p.rows {
		if row != none && k.rows[row].time >= from {
			later, p.rows[i] = append(later, row), none
		}
	}
	k.relist(rest, 0, k.unbagged(later))
	k.relist(slot, 0, p.rows)
	p.live, k.panes[rest].live = int32(len(p.rows)), int32(len(later))
	if p.extra != nil {
		p.extra.times = nil
	}
}

// unbagged returns the rows of a list that are there, after taking them out of their bags.
func (k *keptRows) unbagged(list []int32) (rows []int32) {
	for _, row := range list {
		if row != none {
			k.unbag(row)
			rows = append(rows, row)
		}
	}
	return rows
}

// around returns the times in a session nearest to t, at or before it and at or
// after it: minTime and maxTime if there are none.
func (k *keptRows) around(slot aggregate.Slot, t int64) (before, after int64) {
	p := &k.panes[slot]
	before, after = minTime, maxTime
	consider := func(at int64) {
		if at <= t {
			before = max(before, at)
		}
		if at >= t {
			after = min(after, at)
		}
	}
	if p.extra == nil || p.extra.times == nil {
		times := new(sorted.Multiset[int64])
		for _, row := range p.rows {
			if row == none {
				continue
			}
			consider(k.rows[row].time)
			if len(p.rows) > k.markRows {
				times.Insert(k.rows[row].time)
			}
		}
		if times.Len() > 0 {
			p.extend().times = times
		}
		return before, after
	}
	times := p.extra.times
	below := times.Below(t)
	for rank := max(below-1, 0); rank < min(below+1, times.Len()); rank++ {
		consider(times.At(rank))
	}
	return before, after
}

// appendLive appends a part of the pane's list, without the rows that were taken out.
func (p *pane) appendLive(rows, part []int32) []int32 {
	n := len(rows)
	rows = append(rows, part...)
	if int(p.live) != len(p.rows) {
		rows = rows[:n+len(slices.DeleteFunc(rows[n:], func(row int32) bool { return row == none }))]
	}
	return rows
}

func (p *pane) extend() *paneExtra {
	if p.extra == nil {
		p.extra = new(paneExtra)
	}
	return p.extra
}

func (k *keptRows) size() int {
	return k.Size() + k.arguments.Size() + grow.Bytes(k.rows) + grow.Bytes(k.panes) + grow.Bytes(k.closed) + k.lists.bytes
}

// A listPool reuses the memory of lists, by their capacities, which are powers of two.
type listPool struct {
	free  [32][][]int32
	bytes int
}

// longer returns a copy of a full list with more room, and takes the old one back.
func (p *listPool) longer(list []int32) []int32 {
	class := max(bits.Len(uint(cap(list))), 4) // a cache line at least
	var longer []int32
	if last := len(p.free[class]) - 1; last >= 0 {
		longer, p.free[class] = p.free[class][last], p.free[class][:last]
	} else {
		longer, p.bytes = make([]int32, 0, 1<<class), p.bytes+4<<class
	}
	p.put(list)
	return append(longer, list...)
}

func (p *listPool) put(list []int32) {
	if class := bits.Len(uint(cap(list))) - 1; class >= 0 {
		p.free[class] = append(p.free[class], list[:0])
	}
}
