package term

import (
	"math"
	"math/bits"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
)

func realFunction(function func(float64) float64) builtin {
	return vectorFunction(func(dst, a []float64) {
		for i, x := range a {
			dst[i] = simd.Canonical(function(x))
		}
	})
}

func vectorFunction(function func(dst, a []float64)) builtin {
	return func(c *Call) (*Term, error) {
		if err := c.Arity(1, 1, "x"); err != nil {
			return nil, err
		}
		return c.onDoubles(column.Double, func(f *frame) { function(f.out.FillDoubles(f.rows), f.args[0].Doubles()) })
	}
}

func abs(c *Call) (*Term, error) {
	if err := c.unary(column.Double, column.Long); err != nil {
		return nil, err
	}
	if c.Args[0].Type == column.Double {
		return c.strict(column.Double, func(f *frame) {
			out := simd.Words(f.out.FillDoubles(f.rows))
			for i, word := range simd.Words(f.args[0].Doubles())[:len(out)] {
				out[i] = word & math.MaxInt64
			}
		}, c.Args...)
	}
	return c.strict(column.Long, func(f *frame) {
		x := f.args[0].Longs()
		f.fillLongs(func(i int) (int64, bool) { return max(x[i], -x[i]), x[i] != math.MinInt64 })
	}, c.Args...)
}

func sign(c *Call) (*Term, error) {
	if err := c.unary(column.Double, column.Long); err != nil {
		return nil, err
	}
	if c.Args[0].Type == column.Long {
		return c.strict(column.Long, func(f *frame) { signs(f.out.FillLongs(f.rows), f.args[0].Longs()) }, c.Args...)
	}
	return c.strict(column.Double, func(f *frame) { signs(f.out.FillDoubles(f.rows), f.args[0].Doubles()) }, c.Args...)
}

func signs[T int64 | float64](out, xs []T) {
	for i, x := range xs[:len(out)] {
		out[i] = T(oneIf(x > 0) - oneIf(x < 0))
		if math.IsNaN(float64(x)) {
			out[i] = x
		}
	}
}

func power(c *Call) (*Term, error) {
	if err := c.Arity(2, 2, "x, y"); err != nil {
		return nil, err
	}
	return c.onDoubles(column.Double, func(f *frame) {
		out, x, y := f.out.FillDoubles(f.rows), f.args[0].Doubles(), f.args[1].Doubles()
		for i := range out {
			out[i] = simd.Canonical(simd.Pow(x[i], y[i]))
		}
	})
}

// rounding returns a function that leaves a LONG as it is.
func rounding(function func(float64) float64) builtin {
	return func(c *Call) (*Term, error) {
		if len(c.Args) == 1 && c.Args[0].Type == column.Long {
			return c.Args[0], nil
		}
		return realFunction(function)(c)
	}
}

func round(c *Call) (*Term, error) {
	const maxDigits = 22 // the last power of ten that a DOUBLE holds exactly
	if err := c.Arity(1, 2, "x[, digits]"); err != nil {
		return nil, err
	}
	if len(c.Args) == 1 {
		return rounding(math.Round)(c)
	}
	digits, err := c.Integer(1, -maxDigits, maxDigits)
	if err != nil {
		return nil, err
	}
	c.Args = c.Args[:1]
	scale := math.Pow10(int(max(digits, -digits)))
	if digits < 0 {
		return realFunction(func(x float64) float64 { return math.Round(x/scale) * scale })(c)
	}
	return rounding(func(x float64) float64 {
		if scaled := float64(x * scale); math.Abs(scaled) < 1<<52 {
			return math.Round(scaled) / scale
		}
		return x
	})(c)
}

func isNaN(c *Call) (*Term, error) {
	if err := c.unary(column.Double, column.Long); err != nil {
		return nil, err
	}
	return c.Apply("!=", c.Args[0], c.Args[0])
}

// extreme returns least or greatest, given the comparison that the winner passes.
func extreme(beats string) builtin {
	return func(c *Call) (*Term, error) {
		if err := c.Arity(2, math.MaxInt, "x, y, ..."); err != nil {
			return nil, err
		}
		common, err := c.unify(0)
		if err != nil || common == untyped {
			return c.Args[0], err
		}
		apply := func(name string, args ...*Term) (t *Term) {
			if err == nil {
				t, err = c.Apply(name, args...)
			}
			return t
		}
		best := c.Args[0]
		for _, next := range c.Args[1:] {
			switch {
			case common != column.Double:
				best = apply("?:", apply("or", apply(beats, next, best), apply("isNull", best)), next, best)
			case len(c.Args) > 2:
				best = apply(c.Name, best, next)
			default:
				return c.nullAware(common, func(f *frame) { extremeDoubles(f, beats == "<") }, best, next)
			}
		}
		return best, err
	}
}

func extremeDoubles(f *frame, least bool) {
	a, b, out := f.args[0], f.args[1], f.out.FillDoubles(f.rows)
	xs, ys, sign := a.Doubles()[:len(out)], b.Doubles()[:len(out)], float64(2*oneIf(least)-1)
	for i := range out {
		out[i] = simd.Canonical(sign * min(sign*xs[i], sign*ys[i]))
	}
	if a.Validity() == nil && b.Validity() == nil {
		return
	}
	for i := range f.maskLen() {
		f.valid = append(f.valid, validByte(a, i)|validByte(b, i))
		for nulls := ^(validByte(a, i) & validByte(b, i)); nulls != 0; nulls &= nulls - 1 {
			switch row := 8*i + bits.TrailingZeros8(nulls); {
			case row >= len(out):
			case a.IsNull(row):
				out[row] = ys[row]
			default:
				out[row] = xs[row]
			}
		}
	}
}
