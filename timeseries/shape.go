package timeseries

import (
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/encoding/snapshot"
)

// A shape says which windows a row is in. It puts rows in panes, and makes windows of those.
type shape interface {
	// place returns the pane for a row at time t, opening it and its windows if need be.
	// It returns none if the row is between windows, or late: if all of its windows are sealed.
	place(key int32, t int64) (pane id, late bool, err error)
	// changed touches the windows of a pane whose rows have changed.
	changed(pane id)
	// vacate follows changed when a row has left time t in a pane.
	vacate(pane id, t int64)
	// reach returns the times of rows that can join a pane that has just changed with no
	// more ado, given that none of its windows closes.
	reach(pane id) span
	// emit asks for the aggregates of a window, perhaps for the last time.
	emit(w id, last bool)
	// seal frees what only a key's oldest window needed.
	seal(w id)

	// grow makes room for keys below n.
	grow(n int)
	// lateUntil returns the clock until which a key without windows can make a row late.
	lateUntil(key int32) int64
	// forget resets what the shape keeps for a key without windows.
	forget(key int32)
	// panesOf returns a key's panes, or nil if its windows are their own.
	panesOf(key int32) *list
	// save writes or reads what else it keeps for each row of t.
	save(t *snapshot.Table, keys []int32)
	size() int
}

// tumbling is windows on a grid that do not overlap, so that each is its own pane.
// The other shapes start from it.
type tumbling struct {
	*windowTable
	panes     *panes
	grid      grid
	revisable bool // a window can be sent before it has stopped changing
	recent    span // of the window that was last opened
}

func (s *tumbling) place(key int32, t int64) (id, bool, error) {
	windows := &s.keys[key].windows
	next := s.endingAfter(windows, t)
	if next != 0 && s.all[next].start <= t {
		return next, false, nil
	}
	if t < s.recent.start || t >= s.recent.end {
		s.recent = s.grid.after(t)
	}
	if t < s.recent.start || s.sealed(key, s.recent.end) {
		return 0, t >= s.recent.start, nil
	}
	w := s.open(key, s.recent, next)
	s.all[w].slot = s.panes.open(w)
	return w, false, nil
}

func (s *tumbling) changed(w id) {
	if s.revisable {
		s.touch(w)
	}
}

func (s *tumbling) vacate(w id, _ int64) {
	if slot := s.all[w].slot; s.panes.empty(slot) {
		s.panes.close(slot)
		s.drop(w)
	}
}

func (s *tumbling) reach(w id) span {
	if r := &s.all[w]; r.end > s.keys[r.key].clock {
		return r.span
	}
	return span{}
}

func (s *tumbling) emit(w id, last bool) {
	if slot := s.panes.folded(s.all[w].slot); last {
		s.panes.set.EmitLast(slot)
	} else {
		s.panes.set.Emit(slot)
	}
}

func (s *tumbling) seal(w id) {
	if slot := s.all[w].slot; slot != aggregate.None {
		s.panes.close(slot)
	}
}

func (*tumbling) grow(int)                      {}
func (*tumbling) lateUntil(int32) int64         { return minTime }
func (*tumbling) forget(int32)                  {}
func (*tumbling) panesOf(int32) *list           { return nil }
func (*tumbling) save(*snapshot.Table, []int32) {}
func (*tumbling) size() int                     { return 0 }

// openPane puts a pane that is not a window in a list, before another.
func (s *tumbling) openPane(l *list, key int32, at span, before id) id {
	p := s.take(key, at)
	s.all[p].slot = s.panes.open(p)
	s.insert(l, p, before)
	return p
}

func (s *tumbling) closePane(l *list, p id) {
	s.unjoin(p)
	s.panes.close(s.all[p].slot)
	s.remove(l, p)
	s.free = append(s.free, p)
}

// unjoin gives up a pane's join, and reports whether there was one.
func (s *tumbling) unjoin(p id) bool {
	r := &s.all[p]
	joined := r.other
	if joined != aggregate.None && joined != r.slot {
		s.panes.set.Release(joined)
	}
	r.other = aggregate.None
	return joined != aggregate.None
}
