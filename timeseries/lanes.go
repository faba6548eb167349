package timeseries

import (
	"slices"

	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/state/dense"
	"github.com/weir/weir/internal/state/flags"
)

// A lane lets a key's rows go straight to a pane, for as long as their times
// fit. It is open only while such a row changes nothing else.
type lane struct {
	from   int64
	width  uint64 // 0 while it is closed
	newest int64  // the key's newest time, if it has a clock of its own
	slot   aggregate.Slot
}

func (l *lane) fits(t int64) bool { return uint64(t-l.from) < l.width }

// openLane leads a key's next rows to the pane of the last, if it can.
func (e *engine) openLane(g *group, p *pane) {
	if p == nil || e.immediate && e.solo == nil {
		return
	}
	times, lane := e.shape.lane(g, p), &e.lanes[g.id]
	if !e.oneClock {
		times.end = max(times.start, min(times.end, plus(g.due, e.delay)))
	}
	lane.from, lane.width, lane.slot, e.current[g.id] = times.start, uint64(times.end-times.start), p.slot, p
}

func (e *engine) closeLane(g *group) { e.lanes[g.id].width = 0 }

// laneLimit returns the time from which a row needs a look at the common clock.
func (e *engine) laneLimit() int64 {
	switch {
	case !e.oneClock:
		return never
	case e.config.MaxJump > 0:
		return min(e.nextEvent(), plus(e.newest, int64(e.config.MaxJump)))
	}
	return e.nextEvent()
}

// takeLanes applies the rows from i on for as long as they fit their keys'
// lanes, and returns the first that does not.
func (e *engine) takeLanes(ids []int32, times []int64, i int) int {
	var n int
	switch limit := e.laneLimit(); {
	case e.ledger != nil:
		return e.reviseInLanes(ids, times, i, limit)
	case e.oneClock:
		n, e.newest = takeByOneClock(e.set.Room(len(ids)-i), e.lanes, ids[i:], times[i:], limit, e.newest)
	default:
		return i + e.takeAndRoll(ids[i:], times[i:])
	}
	e.set.Added(n)
	return i + n
}

// takeAndRoll is takeLanes for keys with clocks of their own.
func (e *engine) takeAndRoll(ids []int32, times []int64) int {
	const manyKeys = 1 << 14 // whose windows do not fit the cache
	slots, n := e.set.Room(len(ids)), 0
	for scouted := 0; ; {
		if n >= scouted && e.rolling && len(e.lanes) > manyKeys {
			scouted = n + e.scout(ids[n:], times[n:])
		}
		n += takeByOwnClocks(slots[n:], e.lanes, ids[n:], times[n:])
		if n == len(ids) || !e.rolling || e.scheduling || !e.roll(ids[n], times[n]) {
			e.set.Added(n)
			return n
		}
	}
}

// roll moves a key's lane on to the window of time t, if that is later, and reports
// whether it did. It is the short way through ripen, send, settle and place for
// plain bars: a key has one window, which the next closes, seals and replaces.
func (e *engine) roll(id int32, t int64) bool {
	lane, p := &e.lanes[id], e.current[id]
	if lane.width == 0 || t < lane.from || t > e.latest || len(e.output.groups) >= batchRows {
		return false
	}
	if t < e.rolledTo.start || t >= e.rolledTo.end {
		e.rolledTo = e.grid.after(t)
	}
	next := e.rolledTo
	if t < next.start {
		return false
	}
	g, w := &e.groups[id], p.window
	e.set.Emit(lane.slot)
	e.set.Release(lane.slot)
	e.output.add(w, w.end, flags.New, true)
	lane.from, lane.width, lane.slot = next.start, uint64(next.end-next.start), e.set.New()
	p.span, p.slot, w.span, w.opened = next, lane.slot, next, e.opened
	g.windows.all()[0].start, g.clock, g.due = next.start, t, next.end
	e.opened++
	return true
}

//go:noinline
func takeByOwnClocks(slots []aggregate.Slot, lanes []lane, ids []int32, times []int64) int {
	slots, times = slots[:len(ids)], times[:len(ids)]
	for i, id := range ids {
		t, lane := times[i], &lanes[id]
		if !lane.fits(t) {
			return i
		}
		if slots[i] = lane.slot; t > lane.newest {
			lane.newest = t
		}
	}
	return len(ids)
}

//go:noinline
func takeByOneClock(slots []aggregate.Slot, lanes []lane, ids []int32, times []int64, limit, newest int64) (int, int64) {
	slots, times = slots[:len(ids)], times[:len(ids)]
	for i, id := range ids {
		t, lane := times[i], &lanes[id]
		if !lane.fits(t) || t >= limit {
			return i, newest
		}
		slots[i], newest = lane.slot, max(newest, t)
	}
	return len(ids), newest
}

func (e *engine) reviseInLanes(ids []int32, times []int64, i int, limit int64) int {
	l, from := e.ledger, i
	for l.chaining {
		if i = l.linkFresh(e.lanes, ids, times, i, limit, e.arrived); i == len(ids) {
			break
		}
		t, lane, old := times[i], &e.lanes[ids[i]], l.held(l.ids[i])
		if !lane.fits(t) || t >= limit || old == none || l.ops[i] > flags.Update || l.records[old].slot != lane.slot {
			break
		}
		l.replace(old, l.numbers[i], t)
		lane.newest = max(lane.newest, t)
		i++
	}
	if e.oneClock && i > from {
		e.newest = max(e.newest, slices.Max(times[from:i]))
	}
	return i
}

// widen is for a lane that ends early because an older window of its key is about to
// close. If time t does no more than that, it moves the clock and reports true.
func (e *engine) widen(id int32, t int64) bool {
	lane, p := &e.lanes[id], e.current[id]
	if lane.width == 0 || lane.fits(t) || e.oneClock || p.window == nil || t < p.start || t >= p.end || t > e.latest {
		return false
	}
	g := &e.groups[id]
	e.see(g, t)
	g.clock = e.clockOf(g)
	e.openLane(g, p)
	return lane.fits(t)
}

// linkFresh takes the rows from i on that fit their lanes and are NEW, with a row key
// that no row has had, and returns the first that is not.
//
//go:noinline
func (l *ledger) linkFresh(lanes []lane, ids []int32, times []int64, i int, limit, arrived int64) int {
	from, records, chains, holder := i, l.records, l.chains, l.holder
	ops, rowIDs, numbers := l.ops[:len(ids)], l.ids[:len(ids)], l.numbers[:len(ids)]
	for times = times[:len(ids)]; uint(i) < uint(len(ids)) && ops[i] == flags.New; i++ {
		t, lane := times[i], dense.At(lanes, ids[i])
		if !lane.fits(t) || t >= limit {
			break
		}
		row, id := numbers[i], rowIDs[i]
		held := dense.At(holder, id)
		if *held != none {
			break
		}
		*held, lane.newest = row, max(lane.newest, t)
		dense.At(chains, lane.slot).link(dense.At(records, row), row, id, lane.slot, t, arrived+int64(i))
	}
	l.live += i - from
	return i
}
