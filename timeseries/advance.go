package timeseries

import (
	"slices"
	"time"

	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
)

// This file moves time on, closing and sealing windows.

// clockOf returns a key's clock.
func (e *engine) clockOf(key int32) int64 { return e.clock.of(e.table.cursors[key].newest) }

// nextEvent returns the stream's newest time at which the common clock has work to do.
func (e *engine) nextEvent() int64 { return plus(min(e.schedule.next(), e.announceAt), e.clock.delay) }

// catchUp moves a shared clock to a row of the whole batch, stopping at each row before
// it that gives it work. Those are other copies' rows, if there are any.
func (e *engine) catchUp(row int) {
	c := &e.clock
	for next := e.nextEvent(); c.running[row] >= next && e.output.err == nil; next = e.nextEvent() {
		at := row
		if e.Share != nil {
			at, _ = slices.BinarySearch(c.running[:row], next)
		}
		c.newest, e.output.cause = c.running[at], step.ByClock.At(at)
		e.advance(false)
	}
	c.newest = c.running[row]
}

// see moves a key's own clock by a row's time.
func (e *engine) see(key int32, t int64) {
	cursor := &e.table.cursors[key]
	cursor.newest = max(cursor.newest, t)
	clock, k := e.clockOf(key), &e.table.keys[key]
	if e.sendsOnce && k.due <= clock {
		e.takeClosed(key, clock)
		e.sendClosed()
	}
	for k.due <= clock && e.output.err == nil {
		e.closeDue(key, k.due, clock)
		e.sender.dispatch()
		e.freeSealed(key)
	}
}

func (e *engine) seeWatermark(at int64) {
	if !e.schedule.active {
		e.schedule.active = true
		for _, key := range e.table.index.IDs() {
			e.freeSealed(key)
		}
	}
	before := e.clock.common()
	e.clock.watermark = max(e.clock.watermark, min(at, maxTime-1))
	e.advance(e.clock.common() > before)
}

// advance brings every key up to the common clock.
func (e *engine) advance(bySignal bool) {
	clock, sealedAny := e.clock.common(), false
	for next := e.schedule.next(); next <= clock && e.output.err == nil; next = e.schedule.next() {
		if e.filler == nil {
			next = clock
		}
		e.visiting = e.schedule.pop(e.visiting[:0], next)
		sealedAny = e.visit(e.visiting, next, clock) || sealedAny
	}
	switch unsealed := minus(clock, e.table.retain); {
	case clock >= e.announceAt:
		oldest := e.input.grid.after(unsealed)
		e.announceAt = plus(oldest.end, e.table.retain)
		e.announce(startColumn, e.output.shown(oldest.start))
		e.announce(endColumn, e.output.shown(oldest.end))
	case e.config.Gap > 0 && (sealedAny || bySignal) && e.panes.kept == nil && (e.sender.onClose || e.sender.immediate):
		// Only these sessions have a bound: a start can move back, and a correction can
		// move an end back too.
		e.announce(endColumn, unsealed)
	}
}

// visit moves the clocks of keys that are due, and reports whether that seals a window.
func (e *engine) visit(keys []int32, due, clock int64) (sealedAny bool) {
	for i, key := range keys {
		e.prefetch.ahead(keys, i)
		if e.sendsOnce {
			e.takeClosed(key, clock)
		} else {
			e.closeDue(key, due, clock)
		}
	}
	if e.sendsOnce {
		return e.sendClosed()
	}
	e.sender.dispatch()
	for i, key := range keys {
		e.prefetch.ahead(keys, i)
		sealedAny = e.freeSealed(key) || sealedAny
	}
	return sealedAny
}

func (e *engine) announce(column string, at int64) {
	if e.Unread {
		return
	}
	e.output.flush()
	if e.Share != nil {
		e.Order.Causes = append(e.Order.Causes, e.output.cause+step.ByWatermark)
	}
	if e.output.err == nil {
		e.output.err = e.output.out.Signal(operator.Watermark{Column: column, At: at})
	}
}

// closeDue moves the clock of a key that is due, to the given one or, if it fills, only
// to when it is due. It touches the windows that must be sent as they close or before
// they are sealed.
func (e *engine) closeDue(key int32, due, clock int64) {
	t := e.table
	if e.filler != nil && clock != maxTime {
		var fills bool
		if clock, fills = e.filler.stop(due, clock); fills {
			e.filler.openNext(key, clock)
		}
	}
	k := &t.keys[key]
	for w := t.firstOpen(key); w != 0 && t.all[w].end <= clock; w = t.all[w].next {
		e.sender.closing(w)
	}
	for w := t.goneFrom(key); w != 0; w = t.all[w].next {
		if end := t.all[w].end; plus(end, t.retain) <= clock || e.config.Every > 0 && k.clock < end && end <= clock {
			t.force(w)
		}
	}
	for w := k.windows.first; w != 0 && len(e.sender.waiting) > 0 && plus(t.all[w].end, t.retain) <= clock; w = t.all[w].next {
		if t.all[w].is(pending) {
			t.force(w)
		}
	}
	k.clock = max(k.clock, clock)
}

// freeSealed ends a visit to a key, whose windows have been dispatched. It frees those
// that are sealed, reports whether there were any, and works out when the key is next due.
func (e *engine) freeSealed(key int32) (sealedAny bool) {
	t := e.table
	k := &t.keys[key]
	for w := k.windows.first; w != 0 && t.sealed(key, t.all[w].end); w = k.windows.first {
		e.output.final(w)
		if e.filler != nil {
			e.filler.passed(w)
		}
		e.shape.seal(w)
		t.remove(&k.windows, w)
		e.output.release(w)
		sealedAny = true
	}
	due := min(t.nextDue(key), e.filler.due(key))
	e.reschedule(key, due, k.windows.first != 0 || due != maxTime || t.goneFrom(key) != 0)
	return sealedAny
}

// reschedule closes the cursor of a key that has been visited, and asks for its next visit.
func (e *engine) reschedule(key int32, due int64, live bool) {
	k := &e.table.keys[key]
	e.table.cursors[key].width, k.due = 0, due
	e.liveKeys, k.live = e.liveKeys+int(reduce.OneIf(live)-reduce.OneIf(k.live)), live
	if due < k.queued {
		e.schedule.add(key)
	}
}

// sealAll closes and seals every window of some keys.
func (e *engine) sealAll(keys []int32) {
	e.visit(keys, maxTime, maxTime)
	for _, key := range keys {
		e.table.keys[key].clock = minTime
	}
}

func (e *engine) end() {
	if e.config.endless() {
		e.output.finalKeys = nil // its windows are never called final, but for the ttl
	}
	e.schedule.active = false
	e.sealAll(e.table.index.IDs())
	e.liveKeys, e.announceAt, e.nextTick = 0, maxTime, maxTime
	e.input.byArrival, e.config.Every = false, 0 // a Tick may still come
	e.output.out.WakeAt(time.Time{})
}

// sendPending sends the windows that have waited for the end of the batch or the period.
func (e *engine) sendPending() {
	e.visiting, e.sender.sparesCursors = e.sender.forcePending(e.visiting[:0]), e.lastingCursors
	e.sender.dispatch()
	e.sender.sparesCursors = false
	for _, key := range e.visiting {
		e.freeSealed(key)
	}
}

// tick acts on the wall clock.
func (e *engine) tick() {
	if !e.input.byArrival && e.config.Every == 0 {
		return
	}
	now := e.output.out.Now().UnixNano()
	if e.input.byArrival {
		e.clock.newest = max(e.clock.newest, now)
		e.advance(false)
	}
	if now >= e.nextTick {
		if e.config.Resend {
			for _, w := range e.table.allOpen() {
				if e.ttl == nil || !e.ttl.ExpiredNow(e.table.all[w].key) {
					e.sender.postpone(w)
				}
			}
		}
		e.sendPending()
		e.nextTick = maxTime
	}
	e.askToWake()
}

func (e *engine) askToWake() {
	out := e.output.out
	if every := int64(e.config.Every); every > 0 && e.nextTick == maxTime {
		now := out.Now().UnixNano()
		e.nextTick = plus(now, every-floorMod(now, every))
	}
	at := e.nextTick
	if e.input.byArrival {
		at = min(at, e.nextEvent())
	}
	if at != maxTime {
		out.WakeAt(time.Unix(0, at))
	}
}
