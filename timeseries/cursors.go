package timeseries

import (
	"slices"

	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/tuning"
)

// This file is the fast path for rows that fit their key's cursor.

// openCursor leads a key's next rows to a pane that has just taken one, if it can.
func (e *engine) openCursor(key int32, pane id) {
	c, r := &e.table.cursors[key], &e.table.all[pane]
	switch {
	case e.ttl != nil, !tuning.FastPaths():
		return
	case e.sender.immediate:
		if e.shape.panesOf(key) != nil {
			return
		}
	case e.panes.kept == nil && !e.panes.set.Idle(r.slot):
		return
	}
	times := e.market.confine(e.shape.reach(pane))
	if !e.clock.shared {
		times.end = min(times.end, plus(e.table.keys[key].due, e.clock.delay))
	}
	times.start, times.end = max(times.start, e.clock.earliest), min(times.end, plus(e.clock.latest, 1))
	if times.start < times.end {
		c.from, c.width, c.slot, c.pane = times.start, uint64(times.end-times.start), r.slot, pane
	}
}

// postponeAll has the windows of some keys' cursors sent at the end of the batch.
func (e *engine) postponeAll(keys []int32) {
	cursors, all := e.table.cursors, e.table.all
	for _, key := range keys {
		if w := cursors[key].pane; !all[w].is(pending) {
			e.sender.postpone(w)
		}
	}
}

// cursorLimit returns the stream's newest time from which the common clock needs a look.
func (e *engine) cursorLimit() int64 {
	if e.clock.shared {
		return e.nextEvent()
	}
	return maxTime
}

// takeByCursors applies the rows from i up to end for as long as they fit their keys'
// cursors, and returns the first that does not.
func (e *engine) takeByCursors(i, end int) int {
	limit := e.cursorLimit()
	switch {
	case e.sender.immediate:
		return e.sendByCursors(i, end, limit)
	case e.panes.kept != nil:
		return e.keepByCursors(i, end, limit)
	case e.config.Gap > 0:
		return e.extendByCursors(i, end, limit)
	}
	keys := e.input.keys[i:end]
	n := fillSlots(e.panes.set.Room(len(keys)), e.table.cursors, keys, e.clock.times[i:], e.clock.own[i:], limit)
	e.panes.set.Added(n)
	return i + n
}

//go:noinline
func fillSlots(slots []aggregate.Slot, cursors []cursor, keys []int32, times, clocks []int64, limit int64) int {
	slots, times, clocks = slots[:len(keys)], times[:len(keys)], clocks[:len(keys)]
	for i, key := range keys {
		t, c := times[i], &cursors[key]
		if !c.fits(t) || clocks[i] >= limit {
			return i
		}
		slots[i], c.newest = c.slot, max(c.newest, t)
	}
	return len(keys)
}

// extendByCursors is for sessions, where such a row is in its key's only one, and may move its end.
func (e *engine) extendByCursors(from, end int, limit int64) int {
	keys, times, clocks := e.input.keys[from:end], e.clock.times[from:end], e.clock.own[from:end]
	t, slots, gap, latest := e.table, e.panes.set.Room(end-from), int64(e.config.Gap), e.clock.latest
	i := 0
	for ; i < len(keys); i++ {
		at, c := times[i], &t.cursors[keys[i]]
		if !c.fits(at) || clocks[i] >= limit || at > latest {
			break
		}
		sessionEnd := max(t.all[c.pane].end, at+gap)
		t.all[c.pane].end, t.keys[keys[i]].due = sessionEnd, sessionEnd
		slots[i], c.newest, c.width = c.slot, max(c.newest, at), uint64(sessionEnd-c.from)
	}
	e.panes.set.Added(i)
	return from + i
}

// keepByCursors takes, up to a row, those that come after all others or that replace
// a row of the same pane.
func (e *engine) keepByCursors(i, end int, limit int64) int {
	k, cursors, keys, times := e.panes.kept, e.table.cursors, e.input.keys, e.clock.times
	if clocks := e.clock.own[i:end]; limit != maxTime && clocks[len(clocks)-1] >= limit {
		before, _ := slices.BinarySearch(clocks, limit)
		end = i + before
	}
	for ; i < end; i++ {
		if i = k.linkByCursors(cursors, keys[:end], times, i); i == end {
			break
		}
		t, c := times[i], &cursors[keys[i]]
		if !c.fits(t) {
			break
		}
		switch op, old := k.Resolve(i); {
		case op == rowstate.Update && k.rows[old].pane == c.slot:
			k.replace(old, i, t)
		case old == none && k.Flags[i] == rowstate.New && k.arriving[i] >= k.lastPlace && k.hasRoom(c.slot):
			k.insert(c.slot, i, t, k.arriving[i])
		default:
			return i
		}
		c.newest = max(c.newest, t)
	}
	return i
}

// linkByCursors takes rows from i on while that needs no more than a place in a pane's list,
// and returns the first that it does not. It makes no call, so that its variables stay in registers.
func (k *keptRows) linkByCursors(cursors []cursor, keys []int32, times []int64, i int) int {
	times = times[:len(keys)]
	flags, ids, fresh, places := k.Flags[:len(keys)], k.IDs[:len(keys)], k.fresh[:len(keys)], k.arriving[:len(keys)]
	panes, rows, current := k.panes, k.rows, k.Numbers()
	from, inUse, entry := i, k.numbers.Len(), int32(reduce.OneIf(k.byEntry))
	for ; uint(i) < uint(len(keys)); i++ {
		t, c := times[i], &cursors[keys[i]]
		if !c.fits(t) {
			break
		}
		p, held, row := &panes[c.slot], &current[ids[i]], fresh[i]
		if old := *held; old == none {
			n := len(p.rows)
			if flags[i] != rowstate.New || places[i] < k.lastPlace || n >= cap(p.rows) || p.room == 0 {
				break
			}
			p.rows = p.rows[:n+1]
			p.rows[n], k.lastPlace = row, places[i]
			p.live++
			p.room -= entry
			r := &rows[row]
			r.time, r.place, r.pane, r.index, r.id, r.bagged = t, places[i], c.slot, int32(n), ids[i], false
		} else {
			was := &rows[old]
			if flags[i] != rowstate.Update || was.pane != c.slot || was.index < p.folded || was.bagged || p.extra != nil {
				break
			}
			rows[row] = *was
			rows[row].time, p.rows[was.index] = t, row
			k.numbers.Put(old)
		}
		*held, c.newest = row, max(c.newest, t)
	}
	replaced := inUse - k.numbers.Len()
	k.Added(i - from - replaced)
	return i
}

// sendByCursors is for emit: immediate, where such a row changes one window, which is
// open and has been sent.
func (e *engine) sendByCursors(i, end int, limit int64) int {
	set := e.panes.set
	for ; i < end; i++ {
		t, c := e.clock.times[i], &e.table.cursors[e.input.keys[i]]
		switch {
		case e.panes.kept != nil:
			if e.keepByCursors(i, i+1, limit) == i {
				return i
			}
		case c.fits(t) && e.clock.own[i] < limit:
			c.newest = max(c.newest, t)
			set.Add(c.slot)
		default:
			return i
		}
		set.Emit(e.panes.folded(c.slot))
		e.output.cause = step.ByRow.At(e.input.InWhole(i))
		e.output.add(c.pane, rowstate.Update)
		e.output.flushIfFull()
	}
	return i
}
