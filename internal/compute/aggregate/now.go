package aggregate

import (
	"slices"

	"github.com/weir/weir/column"
)

// This file is what a Set does at once, for single rows. There must be no backlog.

// AddNow adds one row, given as to Bind, to a slot that has been run before.
func (s *Set) AddNow(slot Slot, arguments []*column.Vector, times, arrivals []int64) {
	s.Bind(arguments, times, arrivals)
	s.one[0] = slot
	nulls := slices.ContainsFunc(s.input.arguments, isNull)
	for i := range s.members {
		if m := &s.members[i]; !nulls || m.nullsIn || !slices.ContainsFunc(m.rows.arguments, isNull) {
			m.rows.Slots, m.rows.from = s.one[:], 0
			m.add(&m.rows)
		}
	}
}

func isNull(a *argument) bool { return a.IsNull(0) }

// Show puts a slot's results in the vectors of Shown.
func (s *Set) Show(slot Slot) {
	for i := range s.members {
		s.members[i].show(slot)
	}
}

// Shown returns a vector of one row for each call.
func (s *Set) Shown() []*column.Vector {
	vectors := make([]*column.Vector, len(s.outlets))
	for i, out := range s.outlets {
		vectors[i] = out.shown.Vector()
	}
	return vectors
}
