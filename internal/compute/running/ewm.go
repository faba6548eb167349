package running

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/grow"
)

// This file has the exponentially weighted functions, which start from the first value.

// weighing checks a call with the parameters x and alpha.
func weighing(c *term.Call, by func(alpha float64) func() function) (column.Type, error) {
	if err := c.Arity(2, 2, "x, alpha"); err != nil {
		return 0, err
	}
	x, err := c.AsDouble(0)
	if err != nil {
		return 0, err
	}
	alpha, err := c.Number(1)
	if err != nil {
		return 0, err
	}
	if !(alpha > 0 && alpha <= 1) {
		return 0, c.Errorf(1, "%s needs an alpha above 0 and at most 1, not %v (for a span of n rows, write 2 / (n + 1))", c.Name, alpha)
	}
	return define(c, column.Double, by(alpha), x)
}

// A weightedMean is a mean, and the weight of the values in it.
type weightedMean struct {
	Mean   cell[float64]
	Weight float64
}

func ewmMean(c *term.Call) (column.Type, error) {
	return weighing(c, func(alpha float64) func() function {
		return recur(reduce.Values[float64], func(s *weightedMean, x float64, ok bool) (float64, bool) {
			s.Weight = float64(s.Weight * (1 - alpha))
			if ok {
				s.Weight++
				s.Mean = cell[float64]{toward(s.Mean.X, x, 1/s.Weight), true}
			}
			return s.Mean.X, s.Mean.OK
		})
	})
}

func ewm(c *term.Call) (column.Type, error) {
	return weighing(c, func(alpha float64) func() function {
		return recur(reduce.Values[float64], func(s *weightedMean, x float64, ok bool) (float64, bool) {
			s.Weight = float64(s.Weight * (1 - alpha))
			if ok {
				s.Mean, s.Weight = cell[float64]{toward(s.Mean.X, x, alpha/(s.Weight+alpha)), true}, 1
			}
			return s.Mean.X, s.Mean.OK
		})
	})
}

// ewmStd is Welford's method with weights. The unbiased variance is Squares × Weight over
// (Σw)² - Σw², and that difference is kept as Pairs so that it need not be subtracted.
func ewmStd(c *term.Call) (column.Type, error) {
	type state struct {
		Weight, Pairs, Mean, Squares float64
		Decay                        float64 // since the last value
	}
	return weighing(c, func(alpha float64) func() function {
		return recur(reduce.Values[float64], func(s *state, x float64, ok bool) (float64, bool) {
			s.Decay *= 1 - alpha
			if ok {
				old, delta := float64(s.Weight*s.Decay), x-s.Mean
				s.Weight, s.Mean = old+1, toward(s.Mean, x, 1/(old+1))
				s.Pairs = float64(s.Pairs*s.Decay*s.Decay) + float64(2*old)
				s.Squares = float64(s.Squares*s.Decay) + float64(old/s.Weight*delta*delta)
				s.Decay = 1
			}
			return math.Sqrt(s.Squares * s.Weight / s.Pairs), s.Pairs > 0
		})
	})
}

func tewm(c *term.Call) (column.Type, error) {
	if err := c.Arity(3, 3, `t, x, "5m"`); err != nil {
		return 0, err
	}
	halfLife, err := span(c, 0, 2)
	if err != nil {
		return 0, err
	}
	x, err := c.AsDouble(1)
	if err != nil {
		return 0, err
	}
	type state struct {
		Mean cell[float64]
		Time int64 // the newest that had a value
	}
	return define(c, column.Double, recur(timedValues, func(s *state, row timedValue, ok bool) (float64, bool) {
		switch {
		case ok && !s.Mean.OK:
			*s = state{cell[float64]{row.x, true}, row.time}
		case ok && row.time > s.Time:
			kept := simd.Halved(float64(age(s.Time, row.time)) / float64(halfLife))
			s.Mean.X, s.Time = toward(s.Mean.X, row.x, 1-kept), row.time
		}
		return s.Mean.X, s.Mean.OK
	}), x, c.Args[0])
}

type timedValue struct {
	x    float64
	time int64
}

func timedValues(rows *reduce.Rows, scratch *[]timedValue) []timedValue {
	*scratch = grow.Scratch(*scratch, rows.Len())
	values, xs := *scratch, rows.Doubles(0)
	for i, t := range reduce.Column[int64](rows, 1) {
		values[i] = timedValue{xs[i], t}
	}
	return values
}
