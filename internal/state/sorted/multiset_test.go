package sorted_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/state/sorted"
	"github.com/weir/weir/internal/tuning"
)

func TestAgainstASortedSlice(t *testing.T) {
	for _, shrunk := range []bool{false, true} {
		t.Cleanup(tuning.Set(true, shrunk))
		random := rand.New(rand.NewPCG(1, 2))
		var set sorted.Multiset[int]
		var want []int
		for step := range 12_000 {
			if growing := step/3000%2 == 0; len(want) > 0 && random.IntN(5) < map[bool]int{true: 1, false: 4}[growing] {
				at := random.IntN(len(want))
				set.Remove(want[at])
				want = slices.Delete(want, at, at+1)
			} else {
				x := random.IntN(200)
				at, _ := slices.BinarySearch(want, x)
				require.Equal(t, at, set.Below(x))
				set.Insert(x)
				want = slices.Insert(want, at, x)
			}
			require.Equal(t, len(want), set.Len())
			if len(want) > 0 {
				at := random.IntN(len(want))
				require.Equal(t, want[at], set.At(at))
			}
		}
		require.Equal(t, want, set.AppendTo([]int{}))
	}
}
