package aggregate

import "github.com/weir/weir/column"

// This file is what a Set does at once, for single rows. There must be no backlog.

// AddNow adds one row, given as to Bind, to a slot that has been run before.
func (s *Set) AddNow(slot Slot, arguments []*column.Vector, times, arrivals []int64) {
	s.Bind(arguments, times, arrivals)
	s.one[0] = slot
members:
	for i := range s.members {
		m := &s.members[i]
		for _, a := range m.rows.arguments {
			if a.IsNull(0) && !m.nullsIn {
				continue members
			}
		}
		m.rows.Slots, m.rows.from = s.one[:], 0
		m.add(&m.rows)
	}
}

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
