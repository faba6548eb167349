package grow

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFillHandsOutWhatTakeWould(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var singly, together Pool
	inUse := map[int32]bool{}
	for range 500 {
		numbers := make([]int32, random.IntN(150))
		together.Fill(numbers)
		for _, number := range numbers {
			require.Equal(t, singly.Take(), number)
			require.False(t, inUse[number], "%d is handed out twice", number)
			inUse[number] = true
		}
		back := make([]int32, random.IntN(min(300, singly.Cap()+1)))
		for i := range back {
			back[i] = random.Int32N(int32(singly.Cap()))
			if inUse[back[i]] {
				singly.Put(back[i])
				delete(inUse, back[i])
			}
		}
		together.Reclaim(back)
		require.Equal(t, len(inUse), together.Len())
		require.Equal(t, singly.Cap(), together.Cap())
	}
	require.Equal(t, slices.Sorted(maps.Keys(inUse)), together.InUse())
}
