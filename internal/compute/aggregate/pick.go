package aggregate

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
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
		Merge: func(a, b *choice[T]) {
			if a.after(b.time, b.arrival) == (e == earliest) {
				*a = *b
			}
		},
		Result:  func(c *choice[T]) (T, bool) { return c.value, c.notNull },
		NullsIn: nullsIn,
	}
	if e == latest {
		f.Empty, f.Add = choice[T]{time: math.MinInt64, arrival: math.MinInt64}, addLatest[T]
	}
	return f
}

func addEarliest[T Value](states []choice[T], rows *Rows) {
	xs, argument := values[T](rows), rows.arguments[0].Vector
	times, arrivals := rows.Order()
	for i, slot := range rows.Slots {
		if s := &states[slot]; s.after(times[i], arrivals[i]) {
			s.time, s.arrival, s.value, s.notNull = times[i], arrivals[i], xs[i], !argument.IsNull(rows.from+i)
		}
	}
}

func addLatest[T Value](states []choice[T], rows *Rows) {
	xs, argument := values[T](rows), rows.arguments[0].Vector
	times, arrivals := rows.Order()
	for i, slot := range rows.Slots {
		if s := &states[slot]; !s.after(times[i], arrivals[i]) {
			s.time, s.arrival, s.value, s.notNull = times[i], arrivals[i], xs[i], !argument.IsNull(rows.from+i)
		}
	}
}
