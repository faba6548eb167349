package stat

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/running"
)

// variance returns one of the four variances and deviations.
func variance(output running.FusedOutput) func(*call) (column.Type, error) {
	lost, root := float64(output.LostDegrees()), output.IsRoot()
	finish := func(variance, n float64) (float64, bool) {
		if root {
			return math.Sqrt(variance), n > lost
		}
		return variance, n > lost
	}
	return func(c *call) (column.Type, error) {
		if c.frame == nil || !c.frame.OfRows() {
			return ofNumbers(c, 1, reduce.Fold[spread, float64, float64]{
				Family: "spread", Read: reduce.Values[float64], Add: (*spread).add, AddAll: addSpreads, Merge: (*spread).merge,
				Result: func(s *spread) (float64, bool) { return finish(s.Squares/(s.N-lost), s.N) },
			})
		}
		c.fused = output
		return ofNumbers(c, 1, reduce.Fold[running.Offsets, float64, float64]{
			Family: "offsets", Read: reduce.Values[float64],
			Add:    func(a *running.Offsets, x float64, _ reduce.At) { *a = a.Add(x) },
			Merge:  func(a, b *running.Offsets) { *a = a.Merge(*b) },
			Result: func(a *running.Offsets) (float64, bool) { return finish(a.Scatter()/(a.N*(a.N-lost)), a.N) },
		})
	}
}

// spread accumulates a variance by Welford's method: squares are taken about
// the mean, so the variance of equal values is exactly 0.
type spread struct{ N, Mean, Squares float64 }

func (a *spread) add(x float64, _ reduce.At) {
	n, delta := a.N+1, x-a.Mean
	mean := a.Mean + delta/n
	a.N, a.Mean, a.Squares = n, mean, a.Squares+float64(delta*(x-mean))
}

func (a *spread) merge(b *spread) {
	switch {
	case a.N == 0:
		*a = *b
	case b.N > 0:
		n, delta := a.N+b.N, b.Mean-a.Mean
		shift := float64(delta * (b.N / n))
		a.N, a.Mean, a.Squares = n, a.Mean+shift, a.Squares+b.Squares+float64(delta*shift*a.N)
	}
}

func addSpreads(states []spread, slots []int32, rows *reduce.Rows) {
	for i, x := range rows.Doubles(0)[:len(slots)] {
		states[slots[i]].add(x, reduce.At{})
	}
}

// joint accumulates what corr, covar and beta need of pairs (x, y).
type joint struct {
	X, Y     spread
	Products float64
}

func relate(result func(*joint) (float64, bool)) func(*call) (column.Type, error) {
	return func(c *call) (column.Type, error) {
		return ofNumbers(c, 2, reduce.Fold[joint, reduce.Pair, float64]{
			Family: "joint", Read: reduce.Pairs, Add: (*joint).add, Merge: (*joint).merge, Result: result,
		})
	}
}

func (a *joint) add(p reduce.Pair, at reduce.At) {
	delta := p.X - a.X.Mean
	a.X.add(p.X, at)
	a.Y.add(p.Y, at)
	a.Products += float64(delta * (p.Y - a.Y.Mean))
}

func (a *joint) merge(b *joint) {
	if a.X.N > 0 && b.X.N > 0 {
		weight := a.X.N * (b.X.N / (a.X.N + b.X.N))
		a.Products = a.Products + b.Products + float64((b.X.Mean-a.X.Mean)*(b.Y.Mean-a.Y.Mean)*weight)
	} else if b.X.N > 0 {
		a.Products = b.Products
	}
	a.X.merge(&b.X)
	a.Y.merge(&b.Y)
}

// products is NaN after an Inf, which would otherwise leave either, by its place among the rows.
func (a *joint) products() float64 {
	if math.IsNaN(a.X.Squares + a.Y.Squares) {
		return math.NaN()
	}
	return a.Products
}

func (a *joint) covar() (float64, bool) { return a.products() / (a.X.N - 1), a.X.N > 1 }

func (a *joint) corr() (float64, bool) {
	r := a.products() / (math.Sqrt(a.X.Squares) * math.Sqrt(a.Y.Squares))
	return max(-1, min(1, r)), a.X.N > 1 && a.X.Squares != 0 && a.Y.Squares != 0
}

// beta is the slope of the first on the second.
func (a *joint) beta() (float64, bool) {
	return a.products() / a.Y.Squares, a.X.N > 1 && a.Y.Squares != 0
}
