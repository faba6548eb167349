package stat

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/running"
)

type side string

const least, greatest side = "min", "max"

// A record is the extreme so far. An empty one of numbers holds a value that every other
// beats, so that adding needs no branch. Go's min and max let NaN win, as weir does.
type record[T reduce.Value] struct {
	Value T
	Seen  bool
}

func extreme(s side) func(*call) (column.Type, error) {
	return func(c *call) (column.Type, error) {
		x := c.arg(0)
		switch {
		case x.Type.IsText():
			f := records(s, "", "")
			if s == least {
				f.Add, f.AddAll = func(r *record[string], x string, _ reduce.At) { f.Merge(r, &record[string]{x, true}) }, nil
			}
			return fold(c, x.Type, f, x)
		case x.Type != column.Double:
			return fold(c, x.Type, records[int64](s, math.MinInt64, math.MaxInt64), x)
		}
		c.fused = map[side]running.FusedOutput{least: running.FusedMin, greatest: running.FusedMax}[s]
		defer partOfCandle(c, string(s))
		return fold(c, x.Type, records(s, math.Inf(-1), math.Inf(1)), x)
	}
}

func records[T reduce.Value](s side, lowest, highest T) reduce.Fold[record[T], T, T] {
	f := reduce.Fold[record[T], T, T]{
		Family: string(s), Empty: record[T]{Value: highest}, Read: reduce.Values[T],
		Add: (*record[T]).lower, AddAll: addLeast[T],
		Result: func(r *record[T]) (T, bool) { return r.Value, r.Seen },
	}
	if s == greatest {
		f.Empty.Value, f.Add, f.AddAll = lowest, (*record[T]).raise, addGreatest[T]
	}
	add := f.Add
	f.Merge = func(a, b *record[T]) {
		if !a.Seen {
			*a = *b
		} else if b.Seen {
			add(a, b.Value, reduce.At{})
		}
	}
	return f
}

func (r *record[T]) lower(x T, _ reduce.At) { r.Value, r.Seen = min(r.Value, x), true }
func (r *record[T]) raise(x T, _ reduce.At) { r.Value, r.Seen = max(r.Value, x), true }

func addLeast[T reduce.Value](states []record[T], slots []int32, rows *reduce.Rows) {
	for i, x := range reduce.Column[T](rows, 0)[:len(slots)] {
		r := &states[slots[i]]
		r.Value, r.Seen = min(r.Value, x), true
	}
}

func addGreatest[T reduce.Value](states []record[T], slots []int32, rows *reduce.Rows) {
	for i, x := range reduce.Column[T](rows, 0)[:len(slots)] {
		r := &states[slots[i]]
		r.Value, r.Seen = max(r.Value, x), true
	}
}
