// Package moments is the arithmetic of sums, variances and quantiles, which is
// the same whether the frame is a time window, the last n rows or all rows.
//
// Each accumulator is a small value whose zero is the empty one. Values are
// added and accumulators merged; nothing is ever subtracted, so an outlier or
// a NaN leaves no trace once the accumulators that saw it are gone. A result
// comes with false where it is null. Products are rounded before they are
// added, so that the bits are the same on CPUs that would fuse the two.
//
// Extremes need no type: Go's min and max let NaN win, as weir does.
package moments

import (
	"math"
	"math/bits"
)

// LongSum sums integers in 128 bits, so that only the result can overflow.
type LongSum struct {
	High int64
	Low  uint64
}

// Add returns s with x added.
func (s LongSum) Add(x int64) LongSum { return s.Merge(LongSum{x >> 63, uint64(x)}) }

// Merge returns the sum of both.
func (s LongSum) Merge(t LongSum) LongSum {
	low, carry := bits.Add64(s.Low, t.Low, 0)
	return LongSum{s.High + t.High + int64(carry), low}
}

// Long returns the sum, if it fits.
func (s LongSum) Long() (int64, bool) { return int64(s.Low), s.High == int64(s.Low)>>63 }

// Weighted accumulates wsum and wavg.
type Weighted struct{ Sum, Weight float64 }

// Add returns a with x added at weight w.
func (a Weighted) Add(x, w float64) Weighted { return Weighted{a.Sum + float64(x*w), a.Weight + w} }

// Merge returns the accumulator of the values of both.
func (a Weighted) Merge(b Weighted) Weighted { return Weighted{a.Sum + b.Sum, a.Weight + b.Weight} }

// Avg returns the weighted mean, unless the weights sum to zero.
func (a Weighted) Avg() (float64, bool) { return a.Sum / a.Weight, a.Weight != 0 }

// Spread accumulates a variance by Welford's method: squares are taken about
// the mean, so the variance of equal values is exactly 0.
type Spread struct{ N, Mean, Squares float64 }

// Add returns a with x added.
func (a Spread) Add(x float64) Spread {
	n, delta := a.N+1, x-a.Mean
	mean := a.Mean + delta/n
	return Spread{n, mean, a.Squares + float64(delta*(x-mean))}
}

// Merge returns the accumulator of the values of both.
func (a Spread) Merge(b Spread) Spread {
	if a.N == 0 {
		return b
	}
	if b.N == 0 {
		return a
	}
	n, delta := a.N+b.N, b.Mean-a.Mean
	shift := float64(delta * (b.N / n))
	return Spread{n, a.Mean + shift, a.Squares + b.Squares + float64(delta*shift*a.N)}
}

// Var returns the sample variance, which needs two values.
func (a Spread) Var() (float64, bool) { return a.Squares / (a.N - 1), a.N > 1 }

// VarP returns the population variance.
func (a Spread) VarP() (float64, bool) { return a.Squares / a.N, a.N > 0 }

// Joint accumulates what corr, covar and beta need of pairs (x, y).
type Joint struct {
	X, Y     Spread
	Products float64
}

// Add returns a with a pair added.
func (a Joint) Add(x, y float64) Joint {
	sy := a.Y.Add(y)
	return Joint{a.X.Add(x), sy, a.Products + float64((x-a.X.Mean)*(y-sy.Mean))}
}

// Merge returns the accumulator of the pairs of both.
func (a Joint) Merge(b Joint) Joint {
	if a.X.N == 0 {
		return b
	}
	if b.X.N == 0 {
		return a
	}
	weight := a.X.N * (b.X.N / (a.X.N + b.X.N))
	between := float64((b.X.Mean - a.X.Mean) * (b.Y.Mean - a.Y.Mean) * weight)
	return Joint{a.X.Merge(b.X), a.Y.Merge(b.Y), a.Products + b.Products + between}
}

// Covar returns the sample covariance, which needs two pairs.
func (a Joint) Covar() (float64, bool) { return a.Products / (a.X.N - 1), a.X.N > 1 }

// Corr returns Pearson's correlation, unless either side is constant.
func (a Joint) Corr() (float64, bool) {
	r := a.Products / (math.Sqrt(a.X.Squares) * math.Sqrt(a.Y.Squares))
	return max(-1, min(1, r)), a.X.N > 1 && a.X.Squares != 0 && a.Y.Squares != 0
}

// Beta returns the slope of y on x, unless x is constant.
func (a Joint) Beta() (float64, bool) {
	return a.Products / a.X.Squares, a.X.N > 1 && a.X.Squares != 0
}

// Rank locates percentile p (0 to 100) among n > 0 sorted values: it lies the
// given fraction of the way from value i to value i+1, which exists unless the
// fraction is 0. A percentile of values that include NaN is NaN.
func Rank(n int, p float64) (i int, fraction float64) {
	position := float64(n-1) * p / 100
	whole := math.Floor(position)
	return int(whole), position - whole
}

// Interpolate returns the value the given fraction of the way from low to high.
func Interpolate(low, high, fraction float64) float64 {
	switch {
	case fraction == 0 || low == high:
		return low
	case math.IsInf(high-low, 0):
		return float64(low*(1-fraction)) + float64(high*fraction)
	}
	return low + float64((high-low)*fraction)
}
