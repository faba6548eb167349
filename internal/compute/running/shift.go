package running

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
)

func prev(c *term.Call) (column.Type, error) {
	if err := c.Arity(1, 1, "x"); err != nil {
		return 0, err
	}
	return moveBy(c, 1)
}

func move(c *term.Call) (column.Type, error) {
	if err := c.Arity(2, 2, "x, n"); err != nil {
		return 0, err
	}
	n, err := c.Integer(1, 0, MaxRows)
	if err != nil {
		return 0, err
	}
	return moveBy(c, n)
}

func moveBy(c *term.Call, n int64) (column.Type, error) {
	x := c.Args[0]
	return define(c, x.Type, reduce.ByType(x.Type, moved[float64], moved[int64], moved[string])(n), x)
}

func moved[T reduce.Value](n int64) func() function {
	return lag(n, func(_, then cell[T]) (T, bool) { return then.X, then.OK })
}

func deltas(c *term.Call) (column.Type, error) {
	if err := c.Arity(1, 2, "x[, n]"); err != nil {
		return 0, err
	}
	if err := c.Want(0, column.Double, column.Long, column.Timestamp); err != nil {
		return 0, err
	}
	x, n := c.Args[0], int64(1)
	if len(c.Args) == 2 {
		var err error
		if n, err = c.Integer(1, 1, MaxRows); err != nil {
			return 0, err
		}
	}
	if x.Type == column.Double {
		return define(c, column.Double, lag(n, func(now, then cell[float64]) (float64, bool) {
			return now.X - then.X, now.OK && then.OK
		}), x)
	}
	return define(c, column.Long, lag(n, func(now, then cell[int64]) (int64, bool) {
		delta := now.X - then.X
		return delta, now.OK && then.OK && (delta < 0) == (now.X < then.X)
	}), x)
}

func ratios(c *term.Call) (column.Type, error) {
	return relative(c, func(now, then float64) float64 { return now / then })
}

func percentChange(c *term.Call) (column.Type, error) {
	return relative(c, func(now, then float64) float64 { return (now - then) / then })
}

func relative(c *term.Call, quotient func(now, then float64) float64) (column.Type, error) {
	if err := c.Arity(1, 1, "x"); err != nil {
		return 0, err
	}
	x, err := c.AsDouble(0)
	if err != nil {
		return 0, err
	}
	return define(c, column.Double, lag(1, func(now, then cell[float64]) (float64, bool) {
		return quotient(now.X, then.X), now.OK && then.OK && then.X != 0
	}), x)
}

// lag returns a function of a row's value and the one n rows before.
func lag[T reduce.Value](n int64, combine func(now, then cell[T]) (T, bool)) func() function {
	if n == 1 {
		return recur(reduce.Values[T], func(last *cell[T], x T, ok bool) (T, bool) {
			then := *last
			*last = cellOf(x, ok)
			return combine(*last, then)
		})
	}
	return func() function {
		return &lagged[T]{window: window[T, struct{}, struct{}, struct{}]{extent: extent{rows: n + 1}}, combine: combine}
	}
}

// lagged reads the two ends of a window.
type lagged[T reduce.Value] struct {
	window[T, struct{}, struct{}, struct{}]
	combine func(now, then cell[T]) (T, bool)
}

func (f *lagged[T]) run(s *Steps, c *call) {
	xs, valid := reduce.Column[T](&c.Rows, 0), c.Valid(1)
	out := reduce.Begin[T](c.results[0], len(xs))
	for i, x := range xs {
		if i%prefetchRows == 0 {
			f.prefetch(s, i)
		}
		log, at := &f.logs[s.Keys[i]], &f.next(s, i).cursor
		now, then := cellOf(x, reduce.IsSet(valid, i)), cell[T]{}
		f.push(log, at, s.Base[i], now, 0)
		if at.end >= f.rows {
			then = log.at(at.head).cell
		}
		result, ok := f.combine(now, then)
		out[i] = result
		if !ok {
			c.results[0].SetNull(i)
		}
	}
}
