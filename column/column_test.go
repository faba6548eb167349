package column_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
)

func values(v *column.Vector) []any {
	out := make([]any, v.Len())
	for i := range out {
		out[i] = v.Value(i)
	}
	return out
}

// appendRandom appends a value or a null, and returns it.
func appendRandom(b *column.Builder, random *rand.Rand, nulls bool) any {
	n := random.IntN(20)
	switch t := b.Type(); {
	case nulls && n < 5:
		b.AppendNull()
		return nil
	case t.IsText():
		b.AppendText(fmt.Sprint("s", n))
		return fmt.Sprint("s", n)
	case t == column.Double:
		b.AppendDouble(float64(n))
		return float64(n)
	case t == column.Bool:
		b.AppendBool(n%2 == 0)
		return n%2 == 0
	case t == column.Long:
		b.AppendLong(int64(n))
		return int64(n)
	}
	b.AppendLong(int64(n))
	return time.Unix(0, int64(n)).UTC()
}

// Any mix of appends, from slices of vectors with different dictionaries, gives
// the values that a plain list would hold.
func TestBuilderAgainstAList(t *testing.T) {
	for typ := column.Symbol; typ <= column.Bool; typ++ {
		random := rand.New(rand.NewPCG(uint64(typ), 0))
		var sources []*column.Vector
		for i := range 4 {
			b := column.NewBuilder(typ)
			for range 100 {
				appendRandom(b, random, i%2 == 0)
			}
			sources = append(sources, b.Vector())
		}
		b, want := column.NewBuilder(typ), []any{}
		for range 2000 {
			from := random.IntN(30)
			whole := sources[random.IntN(4)]
			src := whole.Slice(from, from+1+random.IntN(70))
			have := values(whole)[from:]
			switch row := random.IntN(src.Len()); random.IntN(7) {
			case 0:
				b.Reset()
				want = want[:0]
			case 1:
				want = append(want, appendRandom(b, random, true))
			case 2:
				b.AppendRow(src, row)
				want = append(want, have[row])
			case 3:
				b.AppendRange(src, row, src.Len())
				want = append(want, have[row:src.Len()]...)
			case 4:
				rows, lowest := make([]int32, random.IntN(40)), random.IntN(2)
				for i := range rows {
					rows[i] = int32(random.IntN(src.Len()+lowest) - lowest)
					if rows[i] < 0 {
						want = append(want, nil)
					} else {
						want = append(want, have[rows[i]])
					}
				}
				b.AppendRows(src, rows)
			case 5:
				mask := make(column.Bitmap, 16)
				for i := range 128 {
					mask.Set(i, random.IntN(2) == 0)
					if mask.Get(i) && i < src.Len() {
						want = append(want, have[i])
					}
				}
				b.AppendWhere(src, mask)
			default:
				require.Equal(t, want, values(b.Vector().Clone()), typ)
			}
		}
		require.Equal(t, want, values(b.Vector()), typ)
	}
}

func TestSetValidityLeavesLaterRowsValid(t *testing.T) {
	b := column.NewBuilder(column.Long)
	copy(b.FillLongs(3), []int64{1, 2, 3})
	b.SetValidity(column.Bitmap{0b101})
	b.AppendLong(4)
	require.Equal(t, []any{int64(1), nil, int64(3), int64(4)}, values(b.Vector()))
}

func TestBuilderForgetsSymbols(t *testing.T) {
	b := column.NewBuilder(column.Symbol)
	for i := range 200_000 {
		b.Reset()
		b.AppendText(fmt.Sprint(i))
	}
	require.Less(t, b.Vector().Dictionary().Len(), 70_000)
	require.Equal(t, "199999", b.Vector().Text(0))
}

func TestCloneOutlivesTheBuilder(t *testing.T) {
	for _, typ := range []column.Type{column.Symbol, column.String} {
		b := column.NewBuilder(typ)
		b.AppendText("kept")
		kept := b.Vector().Clone()
		b.Reset()
		b.AppendText("other")
		require.Equal(t, []any{"kept"}, values(kept))
	}
}

func TestWrappingChecksMemory(t *testing.T) {
	_, err := column.FromCodes([]int32{0, 2}, column.NewDictionary(column.Strings([]string{"a", "b"})))
	require.ErrorContains(t, err, "row 1 has code 2")
	_, err = column.FromOffsets([]int32{0, 3, 2}, []byte("abc"))
	require.ErrorContains(t, err, "must rise")
	_, err = column.FromOffsets([]int32{0, 4}, []byte("abc"))
	require.ErrorContains(t, err, "at most 3")
	_, err = column.FromBitmap(column.Bitmap{0}, 9)
	require.ErrorContains(t, err, "cannot hold 9 rows")
}

func TestNanosRefusesWhatWouldWrap(t *testing.T) {
	for _, edge := range []int64{math.MinInt64, math.MaxInt64} {
		nanos, err := column.Nanos(time.Unix(0, edge))
		require.NoError(t, err)
		require.Equal(t, edge, nanos)
		_, err = column.Nanos(time.Unix(0, edge).Add(time.Duration(edge / 1e18)))
		require.ErrorContains(t, err, "outside the range")
	}
}

func TestSame(t *testing.T) {
	v := column.Doubles([]float64{math.NaN(), -math.NaN(), 0, math.Copysign(0, -1), 1, 2}).WithValidity(column.Bitmap{0b001111})
	require.True(t, v.Same(0, v, 1))
	require.False(t, v.Same(2, v, 3))
	require.True(t, v.Same(4, v, 5))
	require.False(t, v.Same(2, v, 4))
}

func ExampleBuilder() {
	b := column.NewBuilder(column.Double)
	b.AppendDouble(1.5)
	b.AppendNull()
	b.AppendRows(column.Doubles([]float64{10, 20, 30}), []int32{2, 0})

	v := b.Vector()
	for i := range v.Len() {
		fmt.Println(v.Value(i))
	}
	// Output:
	// 1.5
	// <nil>
	// 30
	// 10
}
