package running

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/simd"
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
	return lag[T](n, nil)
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
		return define(c, column.Double, lag(n, func(then, now []float64, _ *reduce.Results) {
			simd.Doubles(simd.Subtract, then, now, then)
		}), x)
	}
	return define(c, column.Long, lag(n, func(then, now []int64, r *reduce.Results) {
		for i, x := range now {
			delta := x - then[i]
			if (delta < 0) != (x < then[i]) {
				r.SetNull(i)
			}
			then[i] = delta
		}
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
	return define(c, column.Double, lag(1, func(then, now []float64, r *reduce.Results) {
		for i, x := range now {
			if then[i] == 0 {
				r.SetNull(i)
			}
			then[i] = quotient(x, then[i])
		}
	}), x)
}

// A combiner replaces each earlier value by a function of it and the row's own. A nil one leaves them.
type combiner[T any] func(then, now []T, r *reduce.Results)

func (combine combiner[T]) finish(then, now []T, valid column.Bitmap, r *reduce.Results) {
	if combine == nil {
		return
	}
	combine(then, now, r)
	if valid != nil {
		for i, both := 0, r.Validity(); i < len(both); i++ {
			both[i] &= valid[i]
		}
	}
}

// lag returns a function of a row's value and the one n rows before.
func lag[T reduce.Value](n int64, combine combiner[T]) func() function {
	if n == 1 {
		return func() function { return &previous[T]{combine: combine} }
	}
	return func() function {
		return &lagged[T]{window: window[T, struct{}, struct{}, struct{}]{extent: extent{rows: n + 1}}, combine: combine}
	}
}

// previous keeps the row before in its slot.
type previous[T reduce.Value] struct {
	slots[cell[T]]
	combine combiner[T]
}

func (f *previous[T]) run(s *Steps, c *call) {
	xs, valid := reduce.Column[T](&c.Rows, 0), c.Valid(1)
	out := reduce.Begin[T](c.results[0], len(xs))
	for i, end := 0, 0; i < len(xs); i++ {
		if i == end {
			end = f.touch(s, i)
		}
		if valid == nil {
			if i = exchange(f.states, s, xs[:end], out, i); i == end {
				i--
				continue
			}
		}
		last := f.next(s, i)
		out[i] = last.X
		if !last.OK {
			c.results[0].SetNull(i)
		}
		*last = cellOf(xs[i], reduce.IsSet(valid, i))
	}
	f.combine.finish(out, xs, valid, c.results[0])
}

// exchange takes the steps from i on, and returns the first that comes after a null.
//
//go:noinline
func exchange[T any](states []cell[T], s *Steps, xs, out []T, i int) int {
	from, to, out := s.From[:len(xs)], s.To[:len(xs)], out[:len(xs)]
	for ; uint(i) < uint(len(xs)); i++ {
		last := states[from[i]]
		if !last.OK {
			break
		}
		out[i], states[to[i]] = last.X, cell[T]{xs[i], true}
	}
	return i
}

// lagged reads the far end of a window.
type lagged[T reduce.Value] struct {
	window[T, struct{}, struct{}, struct{}]
	combine combiner[T]
}

func (f *lagged[T]) run(s *Steps, c *call) {
	xs, valid := reduce.Column[T](&c.Rows, 0), c.Valid(1)
	out := reduce.Begin[T](c.results[0], len(xs))
	for i, x := range xs {
		if i%prefetchRows == 0 {
			f.prefetch(s, i)
		}
		log, at := &f.logs[s.Keys[i]], &f.next(s, i).cursor
		f.push(log, at, s.Base[i], cellOf(x, reduce.IsSet(valid, i)), 0)
		then := log.at(at.head)
		out[i] = then.x
		if at.end < f.rows || !then.ok {
			c.results[0].SetNull(i)
		}
	}
	f.combine.finish(out, xs, valid, c.results[0])
}
