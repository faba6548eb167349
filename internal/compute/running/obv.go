package running

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
)

func obv(c *term.Call) (column.Type, error) {
	if err := c.Arity(2, 2, "close, volume"); err != nil {
		return 0, err
	}
	args, err := reduce.Doubles(c, 0, 2)
	if err != nil {
		return 0, err
	}
	return define(c, column.Double, func() function { return new(onBalance) }, args...)
}

// onBalance is no formula since it skips a row with either null, and counts the first as a rise.
type onBalance struct{ slots[balance] }

type balance struct {
	Close cell[float64]
	Total float64
}

func (f *onBalance) run(s *Steps, c *call) {
	closes, volumes, valid := c.Doubles(0), c.Doubles(1), c.Valid(2)
	out := reduce.Begin[float64](c.results[0], len(closes))
	for i, x := range closes {
		b := f.next(s, i)
		if reduce.IsSet(valid, i) {
			direction := float64(reduce.OneIf(x > b.Close.X) - reduce.OneIf(x < b.Close.X))
			if math.IsNaN(x) {
				direction = x
			} else if !b.Close.OK {
				direction = 1
			}
			b.Close, b.Total = cell[float64]{x, true}, b.Total+float64(direction*volumes[i])
		}
		out[i] = b.Total
		if !b.Close.OK {
			c.results[0].SetNull(i)
		}
	}
}
