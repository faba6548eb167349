package timeseries

import (
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
)

// sessions is windows from a first row to a last row plus a gap. A window is known by
// its start, so a session whose start moves drops its window and opens another.
type sessions struct {
	tumbling
	gap      int64
	sealedTo []int64 // by key: the end of the last that was sealed
	// flush sends on what has been sent so far.
	flush func()
}

func (s *sessions) place(key int32, t int64) (id, bool, error) {
	w := s.endingAfter(&s.keys[key].windows, t)
	alone := w == 0 || s.all[w].start >= t+s.gap
	if t < s.sealedTo[key] || alone && s.sealed(key, t+s.gap) {
		return 0, true, nil
	}
	if alone {
		w = s.open(key, span{t, t + s.gap}, w)
		s.all[w].slot = s.panes.open(w)
		return w, false, nil
	}
	at := span{min(s.all[w].start, t), max(s.all[w].end, t+s.gap)}
	if next := s.all[w].next; next != 0 && s.all[next].start < t+s.gap {
		at.end, s.all[w].generation = s.all[next].end, min(s.all[w].generation, s.all[next].generation)
		s.panes.merge(s.all[w].slot, s.all[next].slot)
		s.drop(next)
	}
	if t < s.all[w].start && s.sealed(key, t+s.gap) {
		s.flush() // a Final for this very start may be waiting, and must come first
	}
	return s.resize(w, at), false, nil
}

// resize gives a session new bounds, and returns its window.
func (s *sessions) resize(w id, to span) id {
	was := s.all[w]
	if to.start == was.start {
		s.all[w].end = to.end
		return w
	}
	s.drop(w)
	return s.reopen(&was, to, was.slot)
}

// reopen opens a window for rows that were in another, and before the one that followed that.
func (s *sessions) reopen(was *record, at span, slot aggregate.Slot) id {
	w := s.open(was.key, at, was.next)
	s.all[w].slot, s.all[w].generation = slot, was.generation
	s.panes.move(slot, w)
	s.touch(w)
	return w
}

func (s *sessions) vacate(w id, t int64) {
	was := s.all[w]
	s.touch(w) // if its end moves back, it may have closed
	switch before, after := s.panes.kept.around(was.slot, t); {
	case s.panes.empty(was.slot):
		s.panes.close(was.slot)
		s.drop(w)
	case before == minTime:
		s.resize(w, span{after, was.end})
	case after == maxTime:
		s.resize(w, span{was.start, before + s.gap})
	case before+s.gap <= after:
		rest := s.panes.open(0)
		s.panes.kept.split(was.slot, rest, after)
		s.resize(w, span{was.start, before + s.gap})
		s.reopen(&was, span{after, was.end}, rest)
	}
}

func (s *sessions) reach(w id) span {
	if r := &s.all[w]; s.revisable || s.panes.kept != nil || r.prev != 0 || r.next != 0 {
		return span{}
	}
	return s.tumbling.reach(w)
}

func (s *sessions) seal(w id) {
	s.sealedTo[s.all[w].key] = s.all[w].end
	s.tumbling.seal(w)
}

func (s *sessions) grow(n int)       { s.sealedTo = grow.To(s.sealedTo, n, minTime) }
func (s *sessions) forget(key int32) { s.sealedTo[key] = minTime }
func (s *sessions) size() int        { return grow.Bytes(s.sealedTo) }

func (s *sessions) lateUntil(key int32) int64 {
	if s.sealedTo[key] == minTime {
		return minTime
	}
	return plus(plus(s.sealedTo[key], s.gap), s.retain)
}

func (s *sessions) save(t *snapshot.Table, keys []int32) {
	t.Longs("sealedTo", func(i int) *int64 { return &s.sealedTo[keys[i]] })
}
