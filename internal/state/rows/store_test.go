package rows_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/rows"
)

func TestNullsComeAndGo(t *testing.T) {
	random, store := rand.New(rand.NewPCG(1, 2)), rows.New([]column.Type{column.Long})
	var want [4]bool
	store.Grow(len(want))
	for range 2000 {
		b, slots := column.NewBuilder(column.Long), make([]int32, 1+random.IntN(6))
		for i := range slots {
			slots[i] = random.Int32N(int32(len(want)))
			want[slots[i]] = random.IntN(12) == 0
			if want[slots[i]] {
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

// Each way of storing rows, with symbols from one dictionary and then from many.
func TestStoreAgainstASlice(t *testing.T) {
	const slots = 12
	all := []column.Type{column.Symbol, column.Long, column.Double, column.Bool, column.Timestamp, column.String}
	for width := 1; width <= len(all); width++ {
		random, types := rand.New(rand.NewPCG(3, uint64(width))), all[:width]
		store, want, byCode := rows.New(types), [slots][]any{}, 0
		store.Grow(slots)
		builders := newBuilders(types)
		for round := range 400 {
			if round > 200 {
				builders = newBuilders(types)
			}
			n := 1 + random.IntN(30)
			columns, to, from := randomRows(random, builders, n, round%100 > 90), make([]int32, n), make([]int32, n)
			for i := range to {
				to[i], from[i] = random.Int32N(slots), int32(i)
			}
			switch random.IntN(4) {
			case 0:
				to, from = to[:1], from[n-1:]
				store.PutRow(to[0], columns, n-1)
			case 1:
				random.Shuffle(n, func(i, j int) { from[i], from[j] = from[j], from[i] })
				store.Put(to, columns, from)
			case 2:
				if store.PutByCode(from, to, columns) {
					byCode++
					break
				}
				fallthrough
			default:
				store.Put(to, columns, nil)
			}
			for i, slot := range to {
				want[slot] = valuesOf(columns, int(from[i]))
			}
			copied := random.Int32N(slots)
			store.Copy(copied, to[0])
			want[copied] = want[to[0]]
			for slot, row := range want {
				if got := newBuilders(types); row != nil {
					store.AppendRow(got, int32(slot))
					require.Equal(t, row, valuesOf(vectorsOf(got), 0))
				}
			}
		}
		require.Equal(t, !slices.Contains(types, column.String), byCode > 0)
	}
}

func newBuilders(types []column.Type) (builders []*column.Builder) {
	for _, t := range types {
		builders = append(builders, column.NewBuilder(t))
	}
	return builders
}

func randomRows(random *rand.Rand, builders []*column.Builder, n int, nulls bool) []*column.Vector {
	for _, b := range builders {
		b.Reset()
		for range n {
			switch x := random.IntN(500); {
			case nulls && x < 100:
				b.AppendNull()
			case b.Type().IsText():
				b.AppendText(strconv.Itoa(x))
			case b.Type() == column.Double:
				b.AppendDouble(float64(x))
			case b.Type() == column.Bool:
				b.AppendBool(x%2 == 0)
			default:
				b.AppendLong(int64(x))
			}
		}
	}
	return vectorsOf(builders)
}

func vectorsOf(builders []*column.Builder) (vectors []*column.Vector) {
	for _, b := range builders {
		vectors = append(vectors, b.Vector())
	}
	return vectors
}

func valuesOf(columns []*column.Vector, row int) (values []any) {
	for _, v := range columns {
		values = append(values, v.Value(row))
	}
	return values
}
