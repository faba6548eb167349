package timeseries

import (
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
)

// This file is the fast path for windows that are sent once, as they close, and are then
// gone. A key is visited just once for that, to take them off its list.

// takeClosed moves a key's clock, and keeps the windows that close for sendClosed.
func (e *engine) takeClosed(key int32, clock int64) {
	t := e.table
	k := &t.keys[key]
	for w := k.windows.first; w != 0 && t.all[w].end <= clock; w = k.windows.first {
		t.remove(&k.windows, w)
		e.closed = append(e.closed, w)
	}
	k.clock = max(k.clock, clock)
	e.rescheduleOnce(key)
}

// rescheduleOnce is freeSealed for a key that has no sealed windows.
func (e *engine) rescheduleOnce(key int32) {
	due, first := int64(maxTime), e.table.keys[key].windows.first
	if first != 0 {
		due = e.table.all[first].end
	}
	e.reschedule(key, due, first != 0)
}

// sendClosed sends and frees those windows, and reports whether there were any.
func (e *engine) sendClosed() bool {
	closed, o := e.closed, e.output
	if len(closed) > 1 {
		simd.Prefetch(o.all, closed)
		e.sender.sort(closed)
	}
	_, ownPanes := e.shape.(*tumbling)
	for i, w := range closed {
		if i%prefetchKeys == 0 && (!ownPanes || e.panes.kept != nil) {
			e.prefetch.windows(closed[i:min(i+prefetchKeys, len(closed))])
		}
		e.shape.emit(w, true)
		o.all[w].flags |= sentClosed
		o.list(w, rowstate.New)
		e.shape.seal(w)
		o.free = append(o.free, w)
		o.flushIfFull()
	}
	e.closed = closed[:0]
	return len(closed) > 0
}

// roll takes a row that opens its key's only window, in the span that was last opened for
// any key, and reports whether it did. Under the key's own clock, the row may close the window before.
func (e *engine) roll(i int) bool {
	t, set, at := e.table, e.panes.set, e.rolling.recent
	key, time := e.input.keys[i], e.clock.times[i]
	k, clock := &t.keys[key], max(e.clock.watermark, minus(e.clock.own[i], e.clock.delay))
	w := k.windows.first
	if time < at.start || time >= at.end || at.start < e.clock.earliest || at.end > e.clock.latest || at.end <= clock {
		return false
	}
	e.output.cause = step.ByRow.At(e.input.InWhole(i))
	switch {
	case w == 0 && e.clock.own[i] < e.cursorLimit() && (e.clock.shared || time >= t.cursors[key].newest):
		w = t.take(key, at)
		k.windows = list{first: w, last: w}
	case e.sendsOnce && !e.clock.shared && w != 0 && w == k.windows.last && t.all[w].end <= clock && k.windows.root == 0:
		set.EmitLast(t.all[w].slot)
		set.Release(t.all[w].slot)
		t.all[w].flags |= sentClosed
		e.output.list(w, rowstate.New)
	default:
		return false
	}
	r, c := &t.all[w], &t.cursors[key]
	r.span, r.opened, r.slot, r.generation, r.flags = at, 2*e.input.Of(i), set.New(), t.generation, 0
	k.clock = clock
	e.reschedule(key, at.end, true)
	c.from, c.width, c.newest, c.slot, c.pane = at.start, uint64(at.end-at.start), max(c.newest, time), r.slot, w
	set.Add(r.slot)
	if !e.sender.onClose {
		e.sender.postpone(w)
	}
	e.output.flushIfFull()
	return true
}
