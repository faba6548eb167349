package aggregate

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/term"
)

type end bool

const earliest, latest end = false, true

// A choice is the first or last row so far. An empty one is placed where every
// row displaces it.
type choice[T Value] struct {
	time, arrival int64
	value         T
	notNull       bool
}

func (c *choice[T]) after(time, arrival int64) bool {
	return c.time > time || c.time == time && c.arrival > arrival
}

func pick(e end, nullsIn bool) term.Function {
	return func(call *term.Call) (column.Type, error) {
		if err := call.Arity(1, 1, "x"); err != nil {
			return 0, err
		}
		switch t := call.Args[0].Type; {
		case t == column.Double:
			return choices[float64](e, nullsIn).Define(call, t)
		case t.IsText():
			return choices[string](e, nullsIn).Define(call, t)
		default:
			return choices[int64](e, nullsIn).Define(call, t)
		}
	}
}

func choices[T Value](e end, nullsIn bool) Fold[choice[T], T] {
	f := Fold[choice[T], T]{
		Empty: choice[T]{time: math.MaxInt64, arrival: math.MaxInt64},
		Add:   addEarliest[T],
		Merge: func(a, b choice[T]) choice[T] {
			if a.after(b.time, b.arrival) == (e == earliest) {
				return b
			}
			return a
		},
		Result:  func(c choice[T]) (T, bool) { return c.value, c.notNull },
		NullsIn: nullsIn,
	}
	if e == latest {
		f.Empty, f.Add = choice[T]{time: math.MinInt64, arrival: math.MinInt64}, addLatest[T]
	}
	return f
}

func (c *choice[T]) set(time, arrival int64, value T) {
	c.time, c.arrival, c.value, c.notNull = time, arrival, value, true
}

func addEarliest[T Value](states []choice[T], rows *Rows) {
	slots := rows.Slots
	times, arrivals := rows.Order()
	xs, times := values[T](rows)[:len(slots)], times[:len(slots)]
	for i, slot := range slots {
		if s := &states[slot]; s.time >= times[i] && s.after(times[i], arrivals[i]) {
			s.set(times[i], arrivals[i], xs[i])
			s.notNull = !rows.arguments[0].IsNull(rows.from + i)
		}
	}
}

func addLatest[T Value](states []choice[T], rows *Rows) {
	slots := rows.Slots
	times, arrivals := rows.Order()
	xs, times, arrivals := values[T](rows)[:len(slots)], times[:len(slots)], arrivals[:len(slots)]
	if argument := rows.arguments[0]; argument.Validity() != nil {
		for i, slot := range slots {
			if s := &states[slot]; !s.after(times[i], arrivals[i]) {
				s.set(times[i], arrivals[i], xs[i])
				s.notNull = !argument.IsNull(rows.from + i)
			}
		}
		return
	}
	for i, slot := range slots {
		if s := &states[slot]; s.time < times[i] || !s.after(times[i], arrivals[i]) {
			s.set(times[i], arrivals[i], xs[i])
		}
	}
}
