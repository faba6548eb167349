package running

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/moments"
	"github.com/weir/weir/internal/compute/term"
)

// offsets accumulates a variance with no division: it sums the values' distances
// from the first one added, and their squares. That origin is itself in the
// window, so equal values give exactly 0, and cancellation costs at most a factor
// of n. This suits a frame of rows; the others have no bound on n, and use
// Welford's method.
type offsets struct{ n, origin, sum, squares float64 }

func (a offsets) add(x float64) offsets {
	if a.n == 0 {
		a.origin = x
	}
	return a.addOffset(x)
}

// addOffset is add where the origin is already set.
func (a offsets) addOffset(x float64) offsets {
	d := x - a.origin
	return offsets{a.n + 1, a.origin, a.sum + d, a.squares + float64(d*d)}
}

// merge moves a to b's origin, and adds them up. Neither is empty.
func (a offsets) merge(b offsets) offsets {
	d := a.origin - b.origin
	moved := a.sum + float64(a.n*d)
	return offsets{a.n + b.n, b.origin, moved + b.sum, a.squares + float64(d*(a.sum+moved)) + b.squares}
}

// scatter returns n times the sum of squares about the mean.
func (a offsets) scatter() float64 {
	scatter := float64(a.n*a.squares) - float64(a.sum*a.sum)
	if scatter < 0 {
		return 0
	}
	return scatter
}

// spread returns the check of one of the four variances and deviations.
func spread(output fusedOutput) func(*term.Call, int, frame) (column.Type, error) {
	lost := output.lost()
	finish := func(variance float64, n int64) (float64, bool) {
		if output.isRoot() {
			return math.Sqrt(variance), n > lost
		}
		return variance, n > lost
	}
	return func(c *term.Call, at int, f frame) (column.Type, error) {
		if f.rows > 0 {
			return ofDouble(c, at, f, output, aggregate[float64, offsets, float64]{
				add: offsets.add, merge: offsets.merge,
				result: func(a offsets, n int64) (float64, bool) { return finish(a.scatter()/(a.n*float64(n-lost)), n) },
			})
		}
		return ofDouble(c, at, f, notFused, aggregate[float64, moments.Spread, float64]{
			add: moments.Spread.Add, merge: moments.Spread.Merge,
			result: func(a moments.Spread, n int64) (float64, bool) { return finish(a.Squares/float64(n-lost), n) },
		})
	}
}

func corr(c *term.Call, at int, f frame) (column.Type, error) {
	return joint(c, at, f, moments.Joint.Corr)
}

func covar(c *term.Call, at int, f frame) (column.Type, error) {
	return joint(c, at, f, moments.Joint.Covar)
}

func beta(c *term.Call, at int, f frame) (column.Type, error) {
	return joint(c, at, f, func(a moments.Joint) (float64, bool) {
		a.X, a.Y = a.Y, a.X // beta takes y first
		return a.Beta()
	})
}

func joint(c *term.Call, at int, f frame, result func(moments.Joint) (float64, bool)) (column.Type, error) {
	return ofPair(c, at, f, aggregate[pair, moments.Joint, float64]{
		add:   func(a moments.Joint, p pair) moments.Joint { return a.Add(p.X, p.Y) },
		merge: moments.Joint.Merge,
		result: func(a moments.Joint, _ int64) (float64, bool) {
			if math.IsNaN(a.X.Squares + a.Y.Squares) {
				a.Products = math.NaN() // an Inf leaves either, by its place in the window
			}
			return result(a)
		},
	})
}
