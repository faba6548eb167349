package keys_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/keys"
)

func randomColumns(random *rand.Rand, types []column.Type, rows, distinct int) []*column.Vector {
	var columns []*column.Vector
	for _, t := range types {
		b := column.NewBuilder(t)
		for range rows {
			switch n := random.IntN(distinct); {
			case n == 1:
				b.AppendNull()
			case t.IsText():
				b.AppendText(fmt.Sprintf("%0*d", n%200, n))
			case t == column.Double:
				b.AppendDouble(float64(n))
			case t == column.Bool:
				b.AppendBool(n%2 == 0)
			default:
				b.AppendLong(int64(n - 5))
			}
		}
		columns = append(columns, b.Vector())
	}
	return columns
}

func spell(columns []*column.Vector, row int) (key string) {
	for _, v := range columns {
		key += fmt.Sprintf("%v|", v.Value(row))
	}
	return key
}

func TestIndexAgainstAMap(t *testing.T) {
	for _, types := range [][]column.Type{
		{column.Symbol}, {column.String}, {column.Long}, {column.Double}, {column.Bool},
		{column.Symbol, column.Long}, {column.String, column.Bool, column.Symbol},
	} {
		random, index := rand.New(rand.NewPCG(7, 0)), keys.New(types)
		ids, names := map[string]int32{}, map[int32]string{}
		for range 150 {
			columns := randomColumns(random, types, 100, []int{4, 40, 4000}[random.IntN(3)])
			for row, id := range index.Find(columns, nil) {
				want, known := ids[spell(columns, row)]
				require.True(t, known && id == want || !known && id == keys.Absent, types)
			}
			for row, id := range index.Assign(columns, nil) {
				name := spell(columns, row)
				if want, known := ids[name]; known {
					require.Equal(t, want, id)
				} else {
					require.NotContains(t, names, id)
				}
				ids[name], names[id] = id, name
			}
			for _, id := range index.IDs() {
				if random.IntN(6) == 0 {
					index.Remove(id)
					delete(ids, names[id])
					delete(names, id)
				}
			}
			require.Len(t, ids, index.Len())
		}
		var builders []*column.Builder
		var back []*column.Vector
		for _, typ := range types {
			builders = append(builders, column.NewBuilder(typ))
		}
		index.AppendKeys(builders, index.IDs())
		for _, b := range builders {
			back = append(back, b.Vector())
		}
		for row, id := range index.IDs() {
			require.Equal(t, names[id], spell(back, row))
		}
	}
}

func TestZerosAndNaNsAreOneKeyEach(t *testing.T) {
	v := column.Doubles([]float64{0, math.Copysign(0, -1), math.NaN(), -math.NaN()})
	require.Equal(t, []int32{0, 0, 1, 1}, keys.New([]column.Type{column.Double}).Assign([]*column.Vector{v}, nil))
}

// Keys come and go as under a ttl, through every way that the table has of placing them.
func TestKeysThatComeAndGoKeepTheirIDsAndTakeFlatMemory(t *testing.T) {
	for name, key := range map[string]func(i int64) []*column.Vector{
		"serial":    func(i int64) []*column.Vector { return []*column.Vector{longs(i, 1)} },
		"scattered": func(i int64) []*column.Vector { return []*column.Vector{longs(i, 60e9)} },
		"text":      func(i int64) []*column.Vector { return []*column.Vector{texts(i, 1<<40)} },
		"tuple":     func(i int64) []*column.Vector { return []*column.Vector{texts(i, 7), longs(i, 1<<20)} },
	} {
		var types []column.Type
		for _, v := range key(0) {
			types = append(types, v.Type())
		}
		const kept = 30
		index, ids, early := keys.New(types), map[int64][]int32{}, 0
		for round := range int64(20 * kept) {
			ids[round] = slices.Clone(index.Assign(key(round), nil))
			if round >= kept {
				require.Equal(t, ids[round-kept], index.Find(key(round-kept), nil), name)
				index.Remove(ids[round-kept]...)
				require.EqualValues(t, keys.Absent, slices.Max(index.Find(key(round-kept), nil)), name)
				require.Equal(t, kept*roundKeys, index.Len(), name)
			}
			if round < 10*kept {
				early = max(early, index.Size())
			}
			require.LessOrEqual(t, index.Size(), early+early/4, name)
		}
	}
}

const roundKeys = 300

func longs(round, stride int64) *column.Vector {
	values := make([]int64, roundKeys)
	for i := range values {
		values[i] = (round*roundKeys + int64(i)) * stride
	}
	return column.Longs(values)
}

func texts(round, distinct int64) *column.Vector {
	var values []string
	for _, x := range longs(round, 1).Longs() {
		values = append(values, fmt.Sprint("order-", x%distinct))
	}
	return column.Symbols(values)
}
