package merge

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMergedRunsEqualAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 3000 {
		var values []int64
		var runs [][]item[int64]
		for range 2 {
			var run []item[int64]
			value, spread := random.Int64N(40), 1+random.Int64N(8)
			for range 1 + random.IntN(1<<random.IntN(8)) {
				value += random.Int64N(spread)
				run, values = append(run, item[int64]{value, int32(len(values))}), append(values, value)
			}
			runs = append(runs, run)
		}
		want := appendSpan(nil, 0, len(values))
		slices.SortStableFunc(want, func(a, b int32) int { return cmp.Compare(values[a], values[b]) })

		got := make([]int32, len(values))
		for i, it := range new(runMerger[int64]).merge(runs) {
			got[i] = it.row
		}
		require.Equal(t, want, got)
	}
}
