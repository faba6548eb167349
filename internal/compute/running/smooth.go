package running

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
)

// smoothed is an average that starts as the mean of the first n values.
type smoothed struct {
	Seen  int64   // up to n
	Value float64 // their sum, until there are n
}

func (s *smoothed) add(x float64, n int64, alpha float64) {
	if s.Seen == n {
		s.Value = toward(s.Value, x, alpha)
		return
	}
	s.Seen++
	s.Value += x
	if s.Seen == n {
		s.Value /= float64(n)
	}
}

// toward moves a share of the way from mean to x, so it stays put on a constant.
func toward(mean, x, share float64) float64 {
	if share == 1 {
		return x
	}
	return mean + float64(share*(x-mean))
}

func ema(c *term.Call) (column.Type, error) {
	return smoothing(c, func(n int64) func() function { return exponential(n, 2/float64(n+1)) })
}

func wilder(c *term.Call) (column.Type, error) {
	return smoothing(c, func(n int64) func() function { return exponential(n, 1/float64(n)) })
}

// wilderEarly is how Wilder smooths directional movement: it starts from the sum of only
// n - 1 values, over n, and moves from there by the nth.
func wilderEarly(c *term.Call) (column.Type, error) {
	return smoothing(c, func(n int64) func() function {
		return func() function { return &average{n: n, alpha: 1 / float64(n), early: true} }
	})
}

func rsi(c *term.Call) (column.Type, error) { return smoothing(c, strength) }

func smoothing(c *term.Call, over func(n int64) func() function) (column.Type, error) {
	x, n, err := seriesAndPeriod(c)
	if err != nil {
		return 0, err
	}
	return define(c, column.Double, over(n), x)
}

// seriesAndPeriod checks a call with the parameters x and n.
func seriesAndPeriod(c *term.Call) (x *term.Term, n int64, err error) {
	if err := c.Arity(2, 2, "x, n"); err != nil {
		return nil, 0, err
	}
	if x, err = c.AsDouble(0); err != nil {
		return nil, 0, err
	}
	n, err = c.Integer(1, 1, MaxRows)
	return x, n, err
}

// average is a recurrence written out, since a call per row would double its cost.
type average struct {
	slots[smoothed]
	n     int64
	alpha float64
	early bool
}

func exponential(n int64, alpha float64) func() function {
	return func() function { return &average{n: n, alpha: alpha} }
}

func (f *average) run(s *Steps, c *call) {
	xs, valid := c.Doubles(0), c.Valid(1)
	out := reduce.Begin[float64](c.results[0], len(xs))
	for i := 0; i < len(xs); i++ {
		if valid == nil && f.alpha < 1 {
			if i = f.steady(s, xs, out, i); i == len(xs) {
				return
			}
		}
		state := f.next(s, i)
		if reduce.IsSet(valid, i) {
			if f.early && state.Seen == f.n-1 {
				state.add(0, f.n, f.alpha)
			}
			state.add(xs[i], f.n, f.alpha)
		}
		out[i] = state.Value
		if state.Seen != f.n {
			c.results[0].SetNull(i)
		}
	}
}

// steady takes the steps from i on, and returns the first whose key is still warming up.
func (f *average) steady(s *Steps, xs, out []float64, i int) int {
	states, from, to, out, n, alpha := f.states, s.From[:len(xs)], s.To[:len(xs)], out[:len(xs)], f.n, f.alpha
	for ; uint(i) < uint(len(xs)); i++ {
		state := states[from[i]]
		if state.Seen != n {
			break
		}
		state.Value += float64(alpha * (xs[i] - state.Value))
		states[to[i]], out[i] = state, state.Value
	}
	return i
}

func strength(n int64) func() function {
	type state struct {
		Last       cell[float64]
		Gain, Loss smoothed
	}
	alpha := 1 / float64(n)
	return recur(reduce.Values[float64], func(s *state, x float64, ok bool) (float64, bool) {
		if ok {
			if s.Last.OK {
				s.Gain.add(max(x-s.Last.X, 0), n, alpha)
				s.Loss.add(max(s.Last.X-x, 0), n, alpha)
			}
			s.Last = cell[float64]{x, true}
		}
		both := s.Gain.Value + s.Loss.Value
		return 100 * (s.Gain.Value / both), s.Gain.Seen == n && both != 0
	})
}
