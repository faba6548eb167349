package moments_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/weir/weir/internal/compute/moments"
)

func TestMergingAtAnyPointAgreesWithGonum(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	xs, ys := make([]float64, 20), make([]float64, 20)
	for i := range xs {
		xs[i], ys[i] = 1e4+random.NormFloat64(), random.NormFloat64()
	}
	_, slope := stat.LinearRegression(xs, ys, nil, false)
	for cut := range len(xs) + 1 {
		var halves [2]moments.Joint
		for i := range xs {
			half := &halves[min(max(i-cut+1, 0), 1)]
			*half = half.Add(xs[i], ys[i])
		}
		all := halves[0].Merge(halves[1])
		for want, result := range map[float64]func() (float64, bool){
			stat.Variance(xs, nil): all.X.Var, stat.PopVariance(ys, nil): all.Y.VarP,
			stat.Covariance(xs, ys, nil): all.Covar, stat.Correlation(xs, ys, nil): all.Corr, slope: all.Beta,
		} {
			got, ok := result()
			require.True(t, ok)
			require.InEpsilon(t, want, got, 1e-9)
		}
	}
}

func TestLongSumOverflowsOnlyInItsResult(t *testing.T) {
	sum := moments.LongSum{}.Add(math.MaxInt64).Add(5)
	_, fits := sum.Long()
	require.False(t, fits)
	got, fits := sum.Add(math.MinInt64).Add(-10).Long()
	require.True(t, fits)
	require.EqualValues(t, -6, got)
}
