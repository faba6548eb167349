package running

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/moments"
	"github.com/weir/weir/internal/compute/term"
)

func count(c *term.Call, at int, f frame) (column.Type, error) {
	type none = struct{}
	nothing := func(none, none) none { return none{} }
	return define(c, column.Long, aggregate[none, none, int64]{
		read: presence, add: nothing, merge: nothing,
		result: func(_ none, n int64) (int64, bool) { return n, true },
	}.over(f), c.Args[at])
}

func plus(a, b float64) float64 { return a + b }

func itself[T any](x T, _ int64) (T, bool) { return x, true }

func sum(c *term.Call, at int, f frame) (column.Type, error) {
	if err := c.Want(at, column.Double, column.Long, column.Bool); err != nil {
		return 0, err
	}
	if c.Args[at].Type == column.Double {
		return ofDouble(c, at, f, fusedSum, aggregate[float64, float64, float64]{add: plus, merge: plus, result: itself[float64]})
	}
	return define(c, column.Long, aggregate[int64, moments.LongSum, int64]{
		read: values[int64], add: moments.LongSum.Add, merge: moments.LongSum.Merge,
		result: func(s moments.LongSum, _ int64) (int64, bool) { return s.Long() },
	}.over(f), c.Args[at])
}

func avg(c *term.Call, at int, f frame) (column.Type, error) {
	if c.Args[at].Type == column.Bool {
		var err error
		if c.Args[at], err = c.Apply("double", c.Args[at]); err != nil {
			return 0, err
		}
	}
	return ofDouble(c, at, f, fusedAvg, aggregate[float64, float64, float64]{
		add: plus, merge: plus,
		result: func(sum float64, n int64) (float64, bool) { return sum / float64(n), true },
	})
}

func prod(c *term.Call, at int, f frame) (column.Type, error) {
	return ofDouble(c, at, f, notFused, choosing(func(a, b float64) float64 { return a * b }))
}

// ofDouble defines an aggregate of one number, which a fused window has as output.
func ofDouble[A any](c *term.Call, at int, f frame, output fusedOutput, g aggregate[float64, A, float64]) (column.Type, error) {
	x, err := c.AsDouble(at)
	if err != nil {
		return 0, err
	}
	g.read = values[float64]
	d := definition{build: g.over(f)}
	if output != notFused {
		d.fusion = fusion{f, output}
	}
	c.Args, c.Data = []*term.Term{x}, d
	return column.Double, nil
}

func wsum(c *term.Call, at int, f frame) (column.Type, error) {
	return weighted(c, at, f, func(a moments.Weighted, _ int64) (float64, bool) { return a.Sum, true })
}

func wavg(c *term.Call, at int, f frame) (column.Type, error) {
	return weighted(c, at, f, func(a moments.Weighted, _ int64) (float64, bool) { return a.Avg() })
}

func weighted(c *term.Call, at int, f frame, result func(moments.Weighted, int64) (float64, bool)) (column.Type, error) {
	return ofPair(c, at, f, aggregate[pair, moments.Weighted, float64]{
		add:   func(a moments.Weighted, p pair) moments.Weighted { return a.Add(p.X, p.Y) },
		merge: moments.Weighted.Merge, result: result,
	})
}

func ofPair[A any](c *term.Call, at int, f frame, g aggregate[pair, A, float64]) (column.Type, error) {
	args, err := doubles(c, at, 2)
	if err != nil {
		return 0, err
	}
	g.read = pairs
	return define(c, column.Double, g.over(f), args...)
}
