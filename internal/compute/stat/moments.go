package stat

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
)

// moments is a spread with the sums of the third and fourth powers about the mean.
type moments struct{ N, Mean, Squares, Cubes, Fourths float64 }

func ofMoments(c *call, result func(*moments) (float64, bool)) (column.Type, error) {
	return ofNumbers(c, 1, reduce.Fold[moments, float64, float64]{
		Family: "moments", Read: reduce.Values[float64], Add: (*moments).add, Merge: (*moments).merge, Result: result,
	})
}

// skew is the adjusted Fisher-Pearson coefficient.
func skew(c *call) (column.Type, error) {
	return ofMoments(c, func(m *moments) (float64, bool) {
		if m.Squares == 0 {
			return 0, m.N > 2
		}
		return m.N * math.Sqrt(m.N-1) / (m.N - 2) * (m.Cubes / m.Squares / math.Sqrt(m.Squares)), m.N > 2
	})
}

// kurt is the excess kurtosis, corrected for bias.
func kurt(c *call) (column.Type, error) {
	ofEqualValues := 0.0
	if c.frame != nil {
		ofEqualValues = -3 // pandas has 0 for a group, and this for a rolling or expanding window
	}
	return ofMoments(c, func(m *moments) (float64, bool) {
		if m.Squares == 0 {
			return ofEqualValues, m.N > 3
		}
		ratio := m.Fourths / m.Squares / m.Squares
		return (m.N - 1) / ((m.N - 2) * (m.N - 3)) * (float64(m.N*(m.N+1)*ratio) - float64(3*(m.N-1))), m.N > 3
	})
}

func (m *moments) add(x float64, _ reduce.At) {
	if m.N == 0 {
		nought := x * 0 // NaN for NaN and Inf
		*m = moments{1, x, nought, nought, nought}
		return
	}
	m.merge(&moments{N: 1, Mean: x})
}

// merge moves each side's sums to the common mean, by the binomial theorem.
func (m *moments) merge(b *moments) {
	switch {
	case m.N == 0:
		*m = *b
	case b.N > 0:
		n, delta := m.N+b.N, b.Mean-m.Mean
		shift := float64(delta * (b.N / n))
		left, right := m.about(-shift), b.about(delta-shift)
		*m = moments{n, m.Mean + shift, left.Squares + right.Squares, left.Cubes + right.Cubes, left.Fourths + right.Fourths}
	}
}

// about returns the sums of the powers about a point that is d below the mean.
func (m *moments) about(d float64) moments {
	nd2 := float64(m.N * d * d)
	return moments{
		Squares: m.Squares + nd2,
		Cubes:   m.Cubes + float64(d*(float64(3*m.Squares)+nd2)),
		Fourths: m.Fourths + float64(d*(float64(4*m.Cubes)+float64(d*(float64(6*m.Squares)+nd2)))),
	}
}
