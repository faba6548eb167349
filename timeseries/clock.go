package timeseries

import (
	"sort"
	"time"

	"github.com/weir/weir/operator"
)

// commonClock returns the time that every key has reached.
func (e *engine) commonClock() int64 { return max(e.watermark, minus(e.newest, e.delay)) }

func (e *engine) clockOf(g *group) int64 {
	if e.oneClock {
		return e.commonClock()
	}
	return max(e.watermark, minus(e.lanes[g.id].newest, e.delay))
}

// sealed reports whether a key's window with the given end is sealed.
func (e *engine) sealed(g *group, end int64) bool { return plus(end, e.retain) <= g.clock }

// firstOpen returns how many of a key's windows have closed.
func (g *group) firstOpen() int {
	windows := g.windows.all()
	if len(windows) == 0 || windows[0].item.end > g.clock {
		return 0
	}
	return sort.Search(len(windows), func(i int) bool { return windows[i].item.end > g.clock })
}

// nextEvent returns the newest time at which the common clock has work to do.
func (e *engine) nextEvent() int64 { return plus(min(e.timetable.next(), e.announceAt), e.delay) }

// see moves the clock by a row's time.
func (e *engine) see(g *group, t int64) {
	if e.oneClock {
		if e.newest = max(e.newest, t); t >= e.nextEvent() {
			e.advance(false)
		}
		return
	}
	e.lanes[g.id].newest = max(e.lanes[g.id].newest, t)
	for clock := e.clockOf(g); g.due <= clock && e.err == nil; {
		e.ripen(g, e.stop(g.due, clock), true)
		e.dispatch()
		e.settle(g)
	}
}

func (e *engine) seeWatermark(at int64) {
	if !e.scheduling {
		e.scheduling = true
		for _, id := range e.index.IDs() {
			e.settle(&e.groups[id])
		}
	}
	before := e.commonClock()
	e.watermark = max(e.watermark, min(at, never-1))
	e.advance(e.commonClock() > before)
}

// stop returns how far to move a clock in one go. Filling stops at every window,
// so that a long silence is sent in order without being held in memory.
func (e *engine) stop(due, clock int64) int64 {
	if e.config.Fill != "" {
		return due
	}
	return clock
}

// advance brings every key up to the common clock.
func (e *engine) advance(bySignal bool) {
	clock, sealedAny := e.commonClock(), false
	for e.timetable.next() <= clock && e.err == nil {
		to := e.stop(e.timetable.next(), clock)
		e.visiting = e.visiting[:0]
		for e.timetable.next() <= to {
			v := e.timetable.pop()
			if g := &e.groups[v.group]; g.queued == v.at {
				g.queued = never
				e.visiting = append(e.visiting, g.id)
				e.ripenOrLeap(g, to, clock)
			}
		}
		e.dispatch()
		for _, id := range e.visiting {
			sealedAny = e.settle(&e.groups[id]) || sealedAny
		}
	}
	if e.grid == nil {
		if (sealedAny || bySignal) && e.ledger == nil && (e.onClose || e.immediate) {
			// Only these sessions have a bound: a start can move back, and a
			// correction can move an end back too.
			e.announce(endColumn, minus(clock, e.retain))
		}
	} else if clock >= e.announceAt {
		unsealed := e.grid.after(minus(clock, e.retain))
		e.announceAt = plus(unsealed.end, e.retain)
		e.announce(startColumn, minus(unsealed.start, e.shift))
		e.announce(endColumn, minus(unsealed.end, e.shift))
	}
}

func (e *engine) announce(column string, at int64) {
	if e.flush(); e.err == nil {
		e.err = e.out.Signal(operator.Watermark{Column: column, At: at})
	}
}

// ripen moves a key's clock, and touches the windows that must be sent as they
// close or before they are sealed.
func (e *engine) ripen(g *group, to int64, fill bool) {
	if fill && g.filling.next.end <= to {
		e.fillNext(g)
	}
	for _, at := range g.windows.all()[g.firstOpen():] {
		if at.item.end > to {
			break
		}
		e.closing(at.item)
	}
	for _, at := range g.gone.all() {
		if w := at.item; plus(w.end, e.retain) <= to || e.config.Every > 0 && g.clock < w.end && w.end <= to {
			e.urge(w)
		}
	}
	for _, at := range g.windows.all() {
		if len(e.pending) == 0 || plus(at.item.end, e.retain) > to {
			break
		}
		if at.item.pending > 0 {
			e.urge(at.item)
		}
	}
	g.clock = max(g.clock, to)
}

// settle ends a visit to a key, whose windows have been dispatched: it frees
// those that are sealed, and reports whether there were any.
func (e *engine) settle(g *group) (sealedAny bool) {
	for g.windows.len() > 0 && e.sealed(g, g.windows.at(0).end) {
		w := g.windows.at(0)
		if w.sent {
			e.output.final(w)
		}
		if e.config.Fill != "" {
			e.filled(g, w)
		}
		e.shape.seal(g, w)
		g.windows.remove(0, 1)
		e.freeWindow(w)
		sealedAny = true
	}
	e.closeLane(g)
	e.schedule(g)
	return sealedAny
}

// schedule works out when a key next needs a visit, or forgets it.
func (e *engine) schedule(g *group) {
	g.live, g.due = true, g.filling.next.end
	if g.windows.len() > 0 {
		g.due = min(g.due, plus(g.windows.at(0).end, e.retain))
		if i := g.firstOpen(); i > 0 && i < g.windows.len() {
			g.due = min(g.due, g.windows.at(i).end)
		} else if i == 0 {
			g.due = min(g.due, g.windows.at(0).end)
		}
	}
	for _, at := range g.gone.all() {
		if end := at.item.end; end > g.clock {
			g.due = min(g.due, end)
		} else {
			g.due = min(g.due, plus(end, e.retain))
		}
	}
	at := g.due
	if g.windows.len()+g.gone.len() == 0 && g.filling.next.start == never {
		if at = e.forgetAt(g); at <= e.commonClock() {
			e.reset(g)
			e.idle = append(e.idle, g.id)
			return
		}
	}
	if e.scheduling && at < g.queued {
		g.queued = at
		e.timetable.push(visit{at, g.id})
	}
}

// forgetAt returns the common clock from which a key without windows no longer
// makes any row late that would not be so anyway.
func (e *engine) forgetAt(g *group) int64 {
	at := int64(dawn)
	if !e.oneClock && !e.config.endless() {
		at = minus(e.lanes[g.id].newest, e.delay)
	}
	if g.sealedTo != dawn {
		at = max(at, plus(plus(g.sealedTo, int64(e.config.Gap)), e.retain))
	}
	return at
}

func (e *engine) reset(g *group) {
	g.live, g.clock, g.due, g.queued, g.sealedTo = false, dawn, never, never, dawn
	g.filling = filling{next: span{never, never}}
	e.lanes[g.id] = lane{newest: dawn}
}

// end closes and seals every window.
func (e *engine) end() {
	ids := e.index.IDs()
	for _, id := range ids {
		e.ripen(&e.groups[id], never, false)
	}
	e.dispatch()
	for _, id := range ids {
		e.settle(&e.groups[id])
		e.reset(&e.groups[id])
	}
	e.idle, e.timetable, e.announceAt, e.nextTick = append(e.idle, ids...), nil, never, never
	e.byArrival, e.config.Every = false, 0 // a Tick may still come
	e.out.WakeAt(time.Time{})
}

// tick acts on the wall clock.
func (e *engine) tick() {
	if !e.byArrival && e.config.Every == 0 {
		return
	}
	now := e.out.Now().UnixNano()
	if e.byArrival {
		e.newest = max(e.newest, now)
		e.advance(false)
	}
	if now >= e.nextTick {
		if e.config.Resend {
			for _, w := range e.appendOpen(nil) {
				e.postpone(w)
			}
		}
		e.sendPending()
		e.nextTick = never
	}
	e.askToWake()
}

func (e *engine) askToWake() {
	if every := int64(e.config.Every); every > 0 && e.nextTick == never {
		now := e.out.Now().UnixNano()
		e.nextTick = plus(now, every-floorMod(now, every))
	}
	at := e.nextTick
	if e.byArrival {
		at = min(at, e.nextEvent())
	}
	if at != never {
		e.out.WakeAt(time.Unix(0, at))
	}
}
