package grow

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestArenaSlicesAreZeroApartAndReused(t *testing.T) {
	var arena Arena[int64]
	random, held, sizes := rand.New(rand.NewPCG(1, 2)), make([][]int64, 300), []int{}
	for round := range 40 {
		for key := range held {
			require.False(t, slices.ContainsFunc(held[key], func(x int64) bool { return x != int64(key+1) }))
			arena.Free(held[key])
			held[key] = arena.Make(1 << random.IntN(arenaClasses+2))
			require.Zero(t, slices.Max(held[key]), round)
			for i := range held[key] {
				held[key][i] = int64(key + 1)
			}
		}
		sizes = append(sizes, arena.Size())
	}
	require.Less(t, sizes[39], 2*sizes[3])
}
