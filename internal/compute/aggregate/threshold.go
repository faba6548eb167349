package aggregate

import "github.com/weir/weir/internal/compute/reduce"

// A thresholder is states whose result is a number that can be had after every row.
type thresholder interface {
	addUpTo(limit float64, slots []Slot, rows *reduce.Rows, reached []bool)
}

// CanAddUpTo reports whether AddUpTo applies. The set must be of one call, whose result is a number.
func (s *Set) CanAddUpTo() bool {
	_, ok := s.members[0].states.(thresholder)
	return ok
}

// AddUpTo adds a row to each of slots at once, starting with row from of those that are bound.
// Where that brings a slot's result to the limit, it sets reached and empties the slot.
func (s *Set) AddUpTo(limit float64, from int, slots []Slot, reached []bool) {
	s.Run()
	s.fit()
	m := &s.members[0]
	m.rows.From, m.rows.To = from, from+len(slots)
	m.states.(thresholder).addUpTo(limit, slots, &m.rows, reached)
}

func (f *folds[S, X, R]) addUpTo(limit float64, slots []Slot, rows *reduce.Rows, reached []bool) {
	switch result := any(f.outlets[0].result).(type) {
	case func(*S) (float64, bool):
		addUpTo(f, result, limit, slots, rows, reached)
	case func(*S) (int64, bool):
		addUpTo(f, result, limit, slots, rows, reached)
	}
}

func addUpTo[S, X any, R reduce.Value, N float64 | int64](
	f *folds[S, X, R], result func(*S) (N, bool), limit float64, slots []Slot, rows *reduce.Rows, reached []bool,
) {
	valid := rows.Valid(len(rows.Args))
	times, places := rows.Order()
	for i, x := range f.Read(rows, &f.scratch) {
		s := &f.states[slots[i]]
		if null := !reduce.IsSet(valid, rows.From+i); !null || f.NullsIn {
			f.Add(s, x, reduce.At{Time: times[i], Place: places[i], Null: null})
		}
		n, ok := result(s)
		if reached[i] = ok && float64(n) >= limit; reached[i] {
			*s = f.Empty
		}
	}
}
