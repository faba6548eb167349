package running

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
)

// A cell is a value, or null and the zero X.
type cell[X any] struct {
	X  X
	OK bool
}

func cellOf[X any](x X, ok bool) cell[X] {
	if !ok {
		return cell[X]{}
	}
	return cell[X]{x, true}
}

func changed(c *term.Call) (column.Type, error) {
	if err := c.Arity(1, 1, "x"); err != nil {
		return 0, err
	}
	x := c.Args[0]
	return define(c, column.Bool, reduce.ByType(x.Type, differs[float64], differs[int64], differs[string])(), x)
}

func differs[T reduce.Value]() func() function {
	type state struct {
		Seen bool
		Last cell[T]
	}
	isNaN := func(x T) bool { return x != x } //nolint:gocritic // T may be a float
	return recur(reduce.Values[T], func(s *state, x T, ok bool) (int64, bool) {
		now := cellOf(x, ok)
		same := s.Seen && (now == s.Last || isNaN(now.X) && isNaN(s.Last.X))
		*s = state{true, now}
		return reduce.OneIf(!same), true
	})
}

func ffill(c *term.Call) (column.Type, error) {
	if err := c.Arity(1, 2, "x[, limit]"); err != nil {
		return 0, err
	}
	x, limit := c.Args[0], int64(math.MaxInt64)
	if len(c.Args) == 2 {
		var err error
		if limit, err = c.Integer(1, 1, MaxRows); err != nil {
			return 0, err
		}
	}
	return define(c, x.Type, reduce.ByType(x.Type, filled[float64], filled[int64], filled[string])(limit), x)
}

func filled[T reduce.Value](limit int64) func() function {
	type state struct {
		Last cell[T]
		Age  int64
	}
	return recur(reduce.Values[T], func(s *state, x T, ok bool) (T, bool) {
		s.Age++
		if ok {
			*s = state{Last: cell[T]{x, true}}
		}
		return s.Last.X, s.Last.OK && s.Age <= limit
	})
}
