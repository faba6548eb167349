package rows_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/rows"
)

func TestNullsComeAndGo(t *testing.T) {
	random, store := rand.New(rand.NewPCG(1, 2)), rows.New([]column.Type{column.Long})
	var want [4]bool
	store.Grow(len(want))
	for range 2000 {
		b, slots := column.NewBuilder(column.Long), make([]int32, 1+random.IntN(6))
		for i := range slots {
			slots[i] = random.Int32N(int32(len(want)))
			if want[slots[i]] = random.IntN(12) == 0; want[slots[i]] {
				b.AppendNull()
			} else {
				b.AppendLong(1)
			}
		}
		store.Put(slots, []*column.Vector{b.Vector()}, nil)
		for slot, null := range want {
			require.Equal(t, null, store.IsNull(int32(slot), 0))
		}
	}
}
