package term

import (
	"math"
	"math/bits"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
)

func plus(c *Call) (*Term, error) {
	if len(c.Args) == 1 {
		err := c.Want(0, column.Double, column.Long)
		return c.Args[0], err
	}
	switch a, b := c.Args[0], c.Args[1]; {
	case a.Type == column.Timestamp:
		return shiftTime(c, 0, addLongs)
	case b.Type == column.Timestamp:
		return shiftTime(c, 1, addLongs)
	case a.Type.IsText() && b.Type.IsText():
		return c.Apply("concat", a, b)
	}
	return arithmetic(doubles(simd.Add), addLongs)(c)
}

func minus(c *Call) (*Term, error) {
	if len(c.Args) == 1 {
		if err := c.Want(0, column.Double, column.Long); err != nil {
			return nil, err
		}
		return c.Apply("*", c.Args[0], c.graph.long(-1))
	}
	if c.Args[0].Type == column.Timestamp || c.Args[1].Type == column.Timestamp {
		return subtractTime(c)
	}
	return arithmetic(doubles(simd.Subtract), subtractLongs)(c)
}

// arithmetic returns an operator that gives a LONG for two LONGs, if it has a
// kernel for them, and otherwise a DOUBLE.
func arithmetic(onDoubles builtin, onLongs kernel) builtin {
	return func(c *Call) (*Term, error) {
		c.readDurations()
		for i := range c.Args {
			if err := c.Want(i, column.Long, column.Double); err != nil {
				return nil, err
			}
		}
		if onLongs != nil && c.Args[0].Type == column.Long && c.Args[1].Type == column.Long {
			return c.strict(column.Long, onLongs, c.Args...)
		}
		return onDoubles(c)
	}
}

// onDoubles returns a strict operation on the arguments, which must be numbers, as DOUBLEs.
func (c *Call) onDoubles(result column.Type, k kernel) (*Term, error) {
	if err := c.makeDoubles(); err != nil {
		return nil, err
	}
	return c.strict(result, k, c.Args...)
}

func (c *Call) makeDoubles() (err error) {
	for i := 0; err == nil && i < len(c.Args); i++ {
		c.Args[i], err = c.AsDouble(i)
	}
	return err
}

func doubles(op simd.Operation) builtin {
	return func(c *Call) (*Term, error) {
		if err := c.makeDoubles(); err != nil {
			return nil, err
		}
		compute := piece(func(out *column.Vector, args []*column.Vector, from, to int) {
			simd.Doubles(op, out.Doubles()[from:to], args[0].Doubles()[from:], args[1].Doubles()[from:])
		})
		return c.graph.operate(&Term{Type: column.Double, Name: c.Name, Args: c.Args, kernel: compute.whole, piece: compute, operator: &op})
	}
}

// division returns an operator on DOUBLEs that gives null for a divisor of 0.
func division(k kernel) builtin {
	return func(c *Call) (*Term, error) {
		return c.onDoubles(column.Double, func(f *frame) {
			k(f)
			nullWhereZero(f, f.args[1].Doubles())
		})
	}
}

func divideDoubles(f *frame) {
	simd.Doubles(simd.Divide, f.out.FillDoubles(f.rows), f.args[0].Doubles(), f.args[1].Doubles())
}

func remainderDoubles(f *frame) {
	out, a, b := f.out.FillDoubles(f.rows), f.args[0].Doubles(), f.args[1].Doubles()
	for i := range out {
		out[i] = math.Mod(a[i], b[i])
	}
}

func nullWhereZero(f *frame, divisors []float64) {
	if f.rows == 1 && divisors[0] != 0 {
		return
	}
	nonZero := f.scratchMask()
	simd.CompareDoubles(simd.NotEqual, nonZero, divisors, []float64{0})
	f.keepOnly(nonZero)
}

func addLongs(f *frame) {
	out, a, b := f.out.FillLongs(f.rows), f.args[0].Longs(), f.args[1].Longs()
	if simd.AddLongs(out, a, b) {
		for i, sum := range out {
			if (sum < a[i]) != (b[i] < 0) {
				f.setNull(i)
			}
		}
	}
}

func subtractLongs(f *frame) {
	out, a, b := f.out.FillLongs(f.rows), f.args[0].Longs(), f.args[1].Longs()
	if simd.SubtractLongs(out, a, b) {
		for i, difference := range out {
			if (difference > a[i]) != (b[i] < 0) {
				f.setNull(i)
			}
		}
	}
}

func multiplyLongs(f *frame) {
	out, a, b := f.out.FillLongs(f.rows), f.args[0].Longs(), f.args[1].Longs()
	for i := range out {
		var ok bool
		if out[i], ok = multiply(a[i], b[i]); !ok {
			f.setNull(i)
		}
	}
}

func multiply(a, b int64) (product int64, ok bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	signedHigh := int64(high) - a>>63&b - b>>63&a
	return int64(low), signedHigh == int64(low)>>63
}

func remainderLongs(f *frame) {
	out, a, b := f.out.FillLongs(f.rows), f.args[0].Longs(), f.args[1].Longs()
	for i := range out {
		if b[i] == 0 {
			f.setNull(i)
		} else {
			out[i] = a[i] % b[i]
		}
	}
}

// div divides and rounds down.
func div(c *Call) (*Term, error) {
	if err := c.Arity(2, 2, "a, b"); err != nil {
		return nil, err
	}
	return arithmetic(func(c *Call) (*Term, error) {
		quotient, err := c.Apply("/", c.Args...)
		if err != nil {
			return nil, err
		}
		return c.Apply("floor", quotient)
	}, divideLongs)(c)
}

func divideLongs(f *frame) {
	a, b := f.args[0].Longs(), f.args[1].Longs()
	f.fillLongs(func(i int) (int64, bool) {
		if b[i] == 0 || b[i] == -1 && a[i] == math.MinInt64 {
			return 0, false
		}
		rest := a[i] % b[i]
		return a[i]/b[i] - oneIf(rest != 0 && (rest < 0) != (b[i] < 0)), true
	})
}
