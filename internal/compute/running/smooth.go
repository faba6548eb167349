package running

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
)

// smoothed is an average that starts as the mean of the first n values.
type smoothed struct {
	Seen  int64   // up to n; below 0 while values are to be skipped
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

// emaAfter takes x, n and how many of the first values to skip, which have been checked.
func emaAfter(c *term.Call) (column.Type, error) {
	skipped, err := c.Integer(2, 0, MaxRows)
	if err != nil {
		return 0, err
	}
	c.Args = c.Args[:2]
	return smoothing(c, func(n int64) func() function {
		return func() function {
			return &average{slots: slots[smoothed]{empty: smoothed{Seen: -skipped}}, n: n, alpha: 2 / float64(n+1)}
		}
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
	for i, end := 0, 0; i < len(xs); i++ {
		if i == end {
			end = f.touch(s, i)
		}
		if valid == nil && f.alpha < 1 && f.states[s.From[i]].Seen == f.n {
			if i = f.steady(s, xs[:end], out, i); i == end {
				i--
				continue
			}
		}
		state := f.next(s, i)
		switch {
		case !reduce.IsSet(valid, i):
		case state.Seen < 0:
			state.Seen++
		case f.early && state.Seen == f.n-1:
			state.add(0, f.n, f.alpha)
			fallthrough
		default:
			state.add(xs[i], f.n, f.alpha)
		}
		out[i] = state.Value
		if state.Seen != f.n {
			c.results[0].SetNull(i)
		}
	}
}

// steady takes the steps from i on, and returns the first whose key is still warming up.
//
//go:noinline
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

func strength(n int64) func() function { return func() function { return &relativeStrength{n: n} } }

// relativeStrength is written out, as average is.
type relativeStrength struct {
	slots[moves]
	n int64
}

type moves struct {
	Last       cell[float64]
	Gain, Loss smoothed
}

func (f *relativeStrength) run(s *Steps, c *call) {
	xs, valid, n, alpha := c.Doubles(0), c.Valid(1), f.n, 1/float64(f.n)
	out := reduce.Begin[float64](c.results[0], len(xs))
	for i, x := range xs {
		if i%prefetchRows == 0 {
			f.touch(s, i)
		}
		m := f.next(s, i)
		if reduce.IsSet(valid, i) {
			if m.Last.OK {
				m.Gain.add(max(x-m.Last.X, 0), n, alpha)
				m.Loss.add(max(m.Last.X-x, 0), n, alpha)
			}
			m.Last = cell[float64]{x, true}
		}
		both := m.Gain.Value + m.Loss.Value
		out[i] = 100 * (m.Gain.Value / both)
		if m.Gain.Seen != n || both == 0 {
			c.results[0].SetNull(i)
		}
	}
}
