package stat

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
)

type end string

const earliest, latest end = "first", "last"

// A choice is the first or last row so far. An empty one is null, and stands where every
// row displaces it.
type choice[T reduce.Value] struct {
	At    reduce.At
	Value T
}

// pick returns first or last. A running frame skips nulls in any case.
func pick(e end, nullsIn bool) func(*call) (column.Type, error) {
	return func(c *call) (column.Type, error) {
		switch x := c.arg(0); {
		case x.Type.IsText():
			return fold(c, x.Type, choices[string](e, nullsIn), x)
		case x.Type != column.Double:
			return fold(c, x.Type, choices[int64](e, nullsIn), x)
		default:
			if nullsIn {
				defer partOfCandle(c, string(e))
			}
			return fold(c, x.Type, choices[float64](e, nullsIn), x)
		}
	}
}

func choices[T reduce.Value](e end, nullsIn bool) reduce.Fold[choice[T], T, T] {
	f := reduce.Fold[choice[T], T, T]{
		Family: string(e), Read: reduce.Values[T], Ordered: true, NullsIn: nullsIn,
		Empty:  choice[T]{At: reduce.At{Time: math.MaxInt64, Place: math.MaxInt64, Null: true}},
		Add:    (*choice[T]).takeIfBefore,
		AddAll: addEarliest[T],
		Result: func(c *choice[T]) (T, bool) { return c.Value, !c.At.Null },
	}
	if e == latest {
		f.Empty.At.Time, f.Empty.At.Place, f.Add, f.AddAll = math.MinInt64, math.MinInt64, (*choice[T]).takeUnlessBefore, addLatest[T]
	}
	if !nullsIn {
		f.Family += "Not"
	}
	add := f.Add
	f.Merge = func(a, b *choice[T]) { add(a, b.Value, b.At) }
	return f
}

func (c *choice[T]) takeIfBefore(x T, at reduce.At) {
	if c.At.After(at) {
		c.take(x, at)
	}
}

func (c *choice[T]) takeUnlessBefore(x T, at reduce.At) {
	if !c.At.After(at) {
		c.take(x, at)
	}
}

func (c *choice[T]) take(x T, at reduce.At) {
	c.At, c.Value = at, x
	if at.Null {
		c.Value = *new(T)
	}
}

func addEarliest[T reduce.Value](states []choice[T], slots []int32, rows *reduce.Rows) {
	xs, valid := reduce.Column[T](rows, 0), rows.Valid(1)
	times, places := rows.Order()
	for i, slot := range slots {
		if c := &states[slot]; c.At.After(reduce.At{Time: times[i], Place: places[i]}) {
			c.take(xs[i], reduce.At{Time: times[i], Place: places[i], Null: !reduce.IsSet(valid, rows.From+i)})
		}
	}
}

func addLatest[T reduce.Value](states []choice[T], slots []int32, rows *reduce.Rows) {
	xs, valid := reduce.Column[T](rows, 0), rows.Valid(1)
	times, places := rows.Order()
	for i, slot := range slots {
		if c := &states[slot]; !c.At.After(reduce.At{Time: times[i], Place: places[i]}) {
			c.take(xs[i], reduce.At{Time: times[i], Place: places[i], Null: !reduce.IsSet(valid, rows.From+i)})
		}
	}
}
