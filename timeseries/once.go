package timeseries

import (
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/rowstate"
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
