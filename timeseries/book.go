package timeseries

import (
	"cmp"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/state/dense"
	"github.com/weir/weir/internal/state/grow"
)

const markRows = 32 // from one mark to the next

// A book is the rows that a ledger keeps of one pane, up to its chain.
//
// They are folded into the pane's slot in order, when a result is wanted or when
// they have aged. A change to a row that has been folded rewinds the slot to the last
// mark before it. So a correction costs the rows from there on, an append costs
// itself, and the bits are those of the corrected rows folded once.
type book struct {
	rows   []int32 // in order of arrival; in an endless window, of entry
	folded int
	base   aggregate.Slot   // the mark before the rows, if final ones have been shed
	marks  []aggregate.Slot // after each markRows rows
}

// empty is for a book whose chain has been listed.
func (b *book) empty() bool { return len(b.rows) == 0 && b.base == aggregate.None }

// A folder holds the rows that have been added to the set, until it is run.
type folder struct {
	aging           []int32 // the recent rows
	queue           []int32
	times, arrivals []int64
	gathered        []*column.Builder
	vectors         []*column.Vector
}

// fold brings a pane's slot up to its first n rows.
func (l *ledger) fold(p *pane, n int) {
	for p.folded < n {
		to := min(n, p.folded+batchRows)
		if l.marking {
			if p.folded == (len(p.marks)+1)*markRows {
				p.marks = append(p.marks, l.set.Mark(p.slot))
			}
			to = min(n, (len(p.marks)+1)*markRows)
		}
		l.set.Add(p.slot, to-p.folded)
		l.queue = append(l.queue, p.rows[p.folded:to]...)
		if p.folded = to; len(l.queue) >= batchRows {
			l.run()
		}
	}
}

// run runs the set over the rows that have been folded since the last time.
func (l *ledger) run() {
	if len(l.queue) > 0 {
		for c, b := range l.gathered {
			b.Reset()
			l.arguments.AppendColumn(b, c, l.queue)
			l.vectors[c] = b.Vector()
		}
		l.times, l.arrivals = grow.Scratch(l.times, len(l.queue)), grow.Scratch(l.arrivals, len(l.queue))
		gatherOrder(l.times, l.arrivals, l.queue, l.records)
		l.set.Bind(l.vectors, l.times, l.arrivals)
	}
	l.set.Run()
	l.set.Begin()
	l.queue = l.queue[:0]
}

//go:noinline
func gatherOrder(times, arrivals []int64, rows []int32, records []record) {
	times, arrivals = times[:len(rows)], arrivals[:len(rows)]
	for i, row := range rows {
		r := dense.At(records, row)
		times[i], arrivals[i] = r.time, r.arrival
	}
}

// rewind takes the rows from place i on, and perhaps a few more, out of a pane's slot.
func (l *ledger) rewind(p *pane, i int) {
	if i >= p.folded {
		return
	}
	kept, mark := min(i/markRows, len(p.marks)), cmp.Or(p.base, aggregate.Empty)
	if kept > 0 {
		mark = p.marks[kept-1]
	}
	l.set.Rewind(p.slot, mark)
	l.unmark(p, kept)
	p.folded = kept * markRows
}

func (l *ledger) unmark(p *pane, kept int) {
	for _, mark := range p.marks[kept:] {
		l.set.Release(mark)
	}
	p.marks = p.marks[:kept]
}

// locate returns the place of a row in its pane's book.
func (l *ledger) locate(row int32) int {
	const recent = 32
	p := l.paneOf(row)
	l.list(p)
	rows := p.rows
	for i := len(rows) - 1; i >= max(len(rows)-recent, 0); i-- {
		if rows[i] == row {
			return i
		}
	}
	if i := l.before(p, l.records[row].arrival); i < len(rows) && rows[i] == row {
		return i
	}
	return slices.Index(rows, row) // a row that moved has put an endless window out of order
}

// before returns how many of a pane's rows arrived before the given one.
func (l *ledger) before(p *pane, arrival int64) int {
	i, _ := slices.BinarySearchFunc(p.rows, arrival, func(row int32, arrival int64) int {
		return cmp.Compare(l.records[row].arrival, arrival)
	})
	return i
}

// insert puts a row in a pane. One that has moved there may have arrived before others.
func (l *ledger) insert(row int32, p *pane, r record, moved bool) {
	if l.chaining && !moved {
		l.chains[p.slot].link(&l.records[row], row, r.id, p.slot, r.time, r.arrival)
		l.holder[r.id] = row
		l.live++
		return
	}
	l.list(p)
	i := len(p.rows)
	switch {
	case l.shedding && i >= 2*markRows && i&(i-1) == 0:
		l.shed(p)
		i = len(p.rows)
	case moved && !l.shedding:
		i = l.before(p, r.arrival)
	}
	l.rewind(p, i)
	l.keep(row, r.id, p, r.time, r.arrival)
	p.rows = slices.Insert(p.rows, i, row)
}

// replace puts a new version of a row, at time t, in the place of the old.
func (l *ledger) replace(old, row int32, t int64) {
	if l.amend(old, row, t) {
		return
	}
	r, p, i := &l.records[old], l.paneOf(old), l.locate(old)
	l.rewind(p, i)
	p.rows[i] = row
	l.keep(row, r.id, p, t, r.arrival)
	l.release(old)
}

// remove takes a row out of its pane.
func (l *ledger) remove(row int32) {
	p, i := l.paneOf(row), l.locate(row)
	l.rewind(p, i)
	p.rows, l.removed = slices.Delete(p.rows, i, i+1), row
	l.release(row)
}

// emitRemoved asks for the aggregates of the row that was just removed, alone.
func (l *ledger) emitRemoved() {
	slot := l.set.New()
	l.set.Add(slot, 1)
	l.queue = append(l.queue, l.removed)
	l.set.Emit(slot)
	l.set.Release(slot)
}

// shed folds a pane's leading final rows for good, if they are most of it.
func (l *ledger) shed(p *pane) {
	n := 0
	for n < len(p.rows) && l.isFinal(p.rows[n]) {
		n++
	}
	if 2*n <= len(p.rows) {
		return
	}
	l.rewind(p, n)
	l.fold(p, n)
	for _, row := range p.rows[:n] {
		l.release(row)
	}
	p.rows = slices.Delete(p.rows, 0, n)
	l.rebase(p)
}

// absorb adds one pane to another. Both have shed all their rows.
func (l *ledger) absorb(p, from *pane) {
	l.set.Absorb(p.slot, from.slot)
	l.rebase(p)
}

// rebase makes what is in a pane's slot its base, with none of its rows folded.
func (l *ledger) rebase(p *pane) {
	l.unmark(p, 0)
	if p.base != aggregate.None {
		l.set.Release(p.base)
	}
	p.base, p.folded = l.set.Mark(p.slot), 0
}

// merge moves all the rows of from to p.
func (l *ledger) merge(p, from *pane) {
	i := l.before(p, l.records[from.rows[0]].arrival)
	l.rewind(p, i)
	for _, row := range from.rows {
		l.move(row, p)
	}
	p.rows, from.rows = append(p.rows, from.rows...), from.rows[:0]
	slices.SortFunc(p.rows[i:], func(a, b int32) int { return cmp.Compare(l.records[a].arrival, l.records[b].arrival) })
}

// split moves the rows of p from rest's start on to rest.
func (l *ledger) split(p, rest *pane) {
	l.rewind(p, 0)
	p.rows = slices.DeleteFunc(p.rows, func(row int32) bool {
		if l.records[row].time < rest.start {
			return false
		}
		l.move(row, rest)
		rest.rows = append(rest.rows, row)
		return true
	})
}

// around returns the times in a pane nearest to t, at or before it and at or
// after it: dawn and never if there are none.
func (l *ledger) around(p *pane, t int64) (before, after int64) {
	before, after = dawn, never
	for _, row := range p.rows {
		at := l.records[row].time
		if at <= t {
			before = max(before, at)
		}
		if at >= t {
			after = min(after, at)
		}
	}
	return before, after
}

// close forgets the rows of a pane, and leaves its book ready for another.
func (l *ledger) close(p *pane) {
	c := &l.chains[p.slot]
	l.live -= len(p.rows) + int(c.length)
	l.unmark(p, 0)
	if p.base != aggregate.None {
		l.set.Release(p.base)
	}
	*c = chain{generation: c.generation + 1}
	if p.rows, p.folded, p.base = p.rows[:0], 0, aggregate.None; cap(p.rows) > batchRows {
		p.rows, p.marks = nil, nil // or every pane would in time be as large as the largest
	}
}
