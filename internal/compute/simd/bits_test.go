package simd

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAppendClear(t *testing.T) {
	r, mask := rand.New(rand.NewPCG(1, 0)), make([]byte, 20)
	for i := range mask {
		mask[i] = byte(r.Uint32())
	}
	for from := range 8 * len(mask) {
		var want []int32
		for to := from; to < 8*len(mask); to++ {
			require.Equal(t, want, AppendClear(nil, mask[:(to+7)/8], from, to), "from %d to %d", from, to)
			if mask[to/8]>>(to%8)&1 == 0 {
				want = append(want, int32(to))
			}
		}
	}
	require.Empty(t, AppendClear(nil, nil, 0, 100))
}
