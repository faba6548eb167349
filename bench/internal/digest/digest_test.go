package digest

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

func TestDigestsTellResultsApart(t *testing.T) {
	const n = 100_000
	of := func(ordered bool, change func(ids []int64, xs []float64)) Digest {
		ids, xs := make([]int64, n), make([]float64, n)
		for i := range ids {
			ids[i], xs[i] = int64(i), 100+float64(i%7)
		}
		change(ids, xs)
		b, err := table.NewBatch(table.MustSchema("id LONG, x DOUBLE"), column.Longs(ids), column.Doubles(xs))
		require.NoError(t, err)
		return Of(b, b.Schema().Names(), ordered)
	}
	same := func([]int64, []float64) {}
	reverse := func(ids []int64, xs []float64) { slices.Reverse(ids); slices.Reverse(xs) }
	want := of(false, same)
	require.NoError(t, want.Compare(of(false, reverse)))
	require.NoError(t, want.Compare(of(false, func(_ []int64, xs []float64) { xs[5] += 1e-9 })))
	require.Error(t, of(true, same).Compare(of(true, reverse)))
	for name, change := range map[string]func([]int64, []float64){
		"another id":             func(ids []int64, _ []float64) { ids[5]++ },
		"a value a little wrong": func(_ []int64, xs []float64) { xs[5] += 0.01 },
		"values in other rows":   func(_ []int64, xs []float64) { xs[5], xs[6] = xs[6], xs[5] },
		"no value":               func(_ []int64, xs []float64) { xs[5] = math.NaN() },
	} {
		require.Error(t, want.Compare(of(false, change)), name)
	}
}
