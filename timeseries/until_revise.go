package timeseries

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/table"
)

// This file applies corrections to bars.

// keepRun holds the rows from i on that are new and come after all others, and returns the
// first that is not so.
func (e *bars) keepRun(i int) int {
	h := e.history
	for ; i < len(h.IDs); i++ {
		op, old := h.Resolve(i)
		if op != rowstate.New || h.Flags[i] != rowstate.New || e.clock.times[i] == minTime || e.places[i] < h.lastPlace {
			break
		}
		if old != none {
			h.finalize(old)
		}
		h.hold(i, e.input.keys[i], rank{e.places[i], e.input.Of(i)}, e.clock.times[i])
	}
	return i
}

// see moves a key's clock by row i, and seals what that leaves behind.
func (e *bars) see(key int32, i int) {
	k := &e.history.byKey[key]
	if e.clock.shared {
		e.clock.newest = e.clock.own[i]
	} else if e.history.Flags[i] < rowstate.Delete {
		k.newest = max(k.newest, e.clock.times[i])
	}
	if k.due <= e.clock.of(k.newest) {
		e.seal(key)
	}
}

// revise applies row i, or says why it cannot.
func (e *bars) revise(i int) (reason string) {
	h, key := e.history, e.input.keys[i]
	e.see(key, i)
	if _, old := h.Resolve(i); old != none {
		e.seal(h.rows[old].key)
	}
	op, old := h.Resolve(i)
	if op == rowstate.New && old != none {
		h.finalize(old)
		old = none
	}
	switch {
	case op == rowstate.Rejected && h.Flags[i] == rowstate.Delete && e.input.stream.Keyed:
		reason = h.Reason(i) + ", or its bar is sealed: raise retain to keep rows longer"
	case op == rowstate.Rejected:
		reason = h.Reason(i)
	case op == rowstate.Delete:
		h.finalize(old)
		e.remove(old)
	default:
		if reason = e.put(i, old); reason == "" {
			return ""
		}
	}
	h.retired = append(h.retired, h.fresh[i])
	return reason
}

// put puts row i in its key's bars, in the stead of old if there is one.
func (e *bars) put(i int, old int32) (reason string) {
	h, key, t := e.history, e.input.keys[i], e.clock.times[i]
	if reason = e.clock.refuses(e.input.times, i); reason != "" {
		return reason
	}
	k, at := &h.byKey[key], rank{e.places[i], e.input.Of(i)}
	if old != none {
		at = h.rows[old].rank
	}
	// An UPDATE of a row that has been forgotten shows that only by its time.
	unmatched := old == none && h.Flags[i] == rowstate.Update
	if at.compare(k.sealed) <= 0 || unmatched && t <= k.sealedTime {
		return "it is late: it belongs in a bar that is sealed; raise retain"
	}
	h.unmatched += reduce.OneIf(unmatched)
	h.hold(i, key, at, t)
	switch n := h.before(k, at); {
	case old == none && n == len(k.rows):
		e.appendRun(i, i+1)
	case old != none && h.rows[old].key == key:
		k.rows[n], h.retired = h.fresh[i], append(h.retired, old)
		if slices.ContainsFunc(e.cutter.argumentAt, func(c int) bool { return !h.arguments.Same(old, c, e.arguments[c], i) }) {
			e.recut(key, at, n)
		} else {
			e.resend(key, at, n)
		}
	default:
		k.rows = slices.Insert(k.rows, n, h.fresh[i])
		e.recut(key, at, n)
		if old != none {
			e.remove(old)
		}
	}
	return ""
}

// remove takes a row out of its key's bars.
func (e *bars) remove(row int32) {
	h := e.history
	r := h.rows[row]
	k := &h.byKey[r.key]
	n := h.before(k, r.rank)
	k.rows, h.retired = slices.Delete(k.rows, n, n+1), append(h.retired, row)
	e.recut(r.key, r.rank, n)
}

// resend follows a change that moves no bar's end. It is at the given rank, after n of the key's rows.
func (e *bars) resend(key int32, at rank, n int) {
	h := e.history
	k := &h.byKey[key]
	bar := k.barOf(at)
	if bar == len(k.closed) {
		from := len(k.rows) - int(e.open[key].rows)
		e.reopen(key, k.rows[from:], n-from)
		return
	}
	e.sendClosed(key, bar, e.open[key].number-int64(len(k.closed)-bar), k.rows[h.endOf(k, bar-1):h.endOf(k, bar)])
	e.seal(key)
}

// recut cuts a key's rows again, from the start of the bar in which one has changed. It stops
// early at a bar that ends with the same row and has the same number as before.
func (e *bars) recut(key int32, at rank, n int) {
	h, b := e.history, &e.open[key]
	k := &h.byKey[key]
	bar := k.barOf(at)
	from, number := h.endOf(k, bar-1), b.number-int64(len(k.closed)-bar)
	unchanged := 0 // of the open bar's rows
	if bar == len(k.closed) {
		unchanged = n - from
		e.unmark(k, unchanged)
	}
	settled := e.findCuts(key, bar, from)
	if len(h.cuts) > 0 {
		unchanged = 0
	}
	for _, to := range h.cuts {
		if bar == len(k.closed) {
			k.closed, b.handle = append(k.closed, closedBar{handle: b.handle}), none
		}
		e.sendClosed(key, bar, number, k.rows[from:to])
		from, bar, number = to, bar+1, number+1
	}
	if !settled {
		// The first bar that is left over is now the open one, and the others have gone.
		k.closed = append(k.closed, closedBar{handle: b.handle})
		gone := k.closed[bar:]
		k.closed, b.number, b.handle = k.closed[:bar], number, gone[0].handle
		e.reopen(key, k.rows[from:], unchanged)
		for i := range gone[1:] {
			e.output.withdraw(&gone[1+i].handle)
		}
	}
	e.seal(key)
}

// findCuts sets cuts to where a key's bars now end, from one that starts at a given row. It
// reports whether the bars after those stand as they are.
func (e *bars) findCuts(key int32, first, from int) (settled bool) {
	h, c := e.history, e.cutter
	k, was := &h.byKey[key], c.byKey[key]
	c.byKey[key].slot, c.byKey[key].rows, h.cuts = aggregate.None, 0, h.cuts[:0]
	if first == len(k.closed) {
		e.cutOpen(key, from)
	}
	for bar := first; first < len(k.closed) && bar <= len(k.closed) && !settled; bar++ {
		to := h.endOf(k, bar)
		e.addCuts(key, from, to)
		from, settled = to, bar < len(k.closed) && len(h.cuts) == bar-first+1 && h.cuts[len(h.cuts)-1] == to
	}
	if settled {
		c.restart(key)
		c.byKey[key] = was
	} else if was.slot != aggregate.None {
		c.set.Release(was.slot)
	}
	return settled
}

// addCuts gives the cutter some of a key's kept rows, and adds to cuts the ends of bars among them.
func (e *bars) addCuts(key int32, from, to int) {
	h := e.history
	rows := h.byKey[key].rows[from:to]
	for _, c := range e.cutter.argumentAt {
		h.gather(c, rows)
	}
	h.keys, h.ends = grow.To(h.keys[:0], len(rows), key), grow.Scratch(h.ends, len(rows))
	if e.output.err == nil {
		e.output.err = e.cutter.cut(h.vectors, h.placesOf(rows), 0, h.keys, h.ends)
	}
	for i, ends := range h.ends {
		if ends {
			h.cuts = append(h.cuts, from+i+1)
		}
	}
}

// sendClosed gives one of a key's closed bars its rows, and sends it.
func (e *bars) sendClosed(key int32, bar int, number int64, rows []int32) {
	h, slot := e.history, e.set.New()
	b := &h.byKey[key].closed[bar]
	*b = h.endingAt(rows[len(rows)-1], b.handle)
	h.fold(slot, rows)
	e.set.EmitLast(slot)
	e.set.Release(slot)
	e.output.send(&b.handle, barRow{span: span{h.rows[rows[0]].time, b.end}, number: number, key: key, closed: true})
	e.output.flushIfFull()
}

// reopen is setOpen, and sends or withdraws the bar as the strategy has it.
func (e *bars) reopen(key int32, rows []int32, unchanged int) {
	e.setOpen(key, rows, unchanged)
	if b := &e.open[key]; len(rows) == 0 || e.config.Emit == EmitClose {
		b.pending = false
		e.output.withdraw(&b.handle)
	} else {
		e.changed(key)
	}
}

// seal forgets those of a key's closed bars that its clock has left behind, oldest first.
func (e *bars) seal(key int32) {
	h := e.history
	k := &h.byKey[key]
	k.due = maxTime
	for clock := e.clock.of(k.newest); len(k.closed) > 0; {
		if due := plus(k.closed[0].end, int64(e.config.Retain)); due > clock {
			k.due = due
			break
		}
		e.output.final(k.closed[0].handle)
		h.sealFirst(k)
	}
	if k.due < k.queued {
		k.queued = k.due
		h.sealing.Add(k.due, key)
	}
}

// sealDue seals by the common clock. That only frees memory, since a correction first seals
// what its keys' clocks have left behind.
func (e *bars) sealDue() {
	for h := e.history; len(h.sealing) > 0 && h.sealing.Next() <= e.clock.common(); {
		if at, key := h.sealing.Next(), h.sealing.Pop(); h.byKey[key].queued == at {
			h.byKey[key].queued = maxTime
			e.seal(key)
		}
	}
}

func (e *bars) finalize(rowKeys table.Batch) {
	h := e.history
	if h == nil || !e.input.sameKey || rowKeys.Len() == 0 {
		return
	}
	if want := e.input.stream.KeyNames(); len(rowKeys.Columns()) != len(want) {
		e.output.err = fmt.Errorf("a Final has the columns (%v), but the row key is %v", rowKeys.Schema(), want)
		return
	}
	for _, id := range h.Find(rowKeys.Columns(), e.In) {
		if id != none && h.Current(id) != none {
			h.finalize(h.Current(id))
		}
	}
}
