package order

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
)

func TestParse(t *testing.T) {
	names := []string{"sym", "volume", "item desc", "Last Price"}
	keys, err := Parse([]string{"volume desc", "sym", "item desc", "item desc DESC", " Last Price  asc"}, names)
	require.NoError(t, err)
	require.Equal(t, []Key{{1, true}, {0, false}, {2, false}, {2, true}, {3, false}}, keys)
	_, err = Parse([]string{"volme desc"}, names)
	require.EqualError(t, err, `no column "volme" (did you mean "volume"?)`)
	_, err = Parse([]string{"-volume"}, names)
	require.EqualError(t, err, `no column "-volume" (for the largest first, write "volume desc")`)
}

func TestNullsComeLastAndNaNIsLargest(t *testing.T) {
	values := column.Doubles([]float64{7, math.NaN(), 0, math.Inf(1), math.Copysign(0, -1), -1}).WithValidity(column.Bitmap{0b111110})
	require.Equal(t, []int32{5, 2, 4, 3, 1, 0}, Sort([]Key{{}}, []*column.Vector{values}))
	require.Equal(t, []int32{1, 3, 2, 4, 5, 0}, Sort([]Key{{Descending: true}}, []*column.Vector{values}))
}

// randomColumn draws values that tie in their high bits, their low bits or not at all.
func randomColumn(r *rand.Rand, n int) *column.Vector {
	highs, lows := 1<<r.IntN(8), 1<<r.IntN(12)
	longs, doubles, texts, bools := make([]int64, n), make([]float64, n), make([]string, n), make([]bool, n)
	for i := range n {
		high, low := r.IntN(highs), r.IntN(lows)
		longs[i], bools[i] = int64(high)*0x3779b97f4a7c1500+int64(low), low%2 == 1
		doubles[i] = math.Float64frombits(uint64(longs[i]))
		if r.IntN(20) == 0 {
			doubles[i] = []float64{math.NaN(), 0, math.Copysign(0, -1), math.Inf(-1)}[r.IntN(4)]
		}
		texts[i] = strings.Repeat("ab", high%12) + strings.Repeat("\x00", low%3) + fmt.Sprint(low / 3)[1:]
	}
	codes := make([]int32, n)
	for i := range codes {
		codes[i] = r.Int32N(int32(n))
	}
	repeating, _ := column.FromCodes(codes, column.NewDictionary(column.Strings(texts)))
	v := []*column.Vector{
		column.Longs(longs), column.Doubles(doubles), column.Strings(texts), column.Symbols(texts), repeating, column.Bools(bools),
	}[r.IntN(6)]
	if nulls := r.IntN(4); nulls > 1 {
		valid := make(column.Bitmap, n/8+1)
		for i := range n {
			valid.Set(i, r.IntN(10) > 9*(nulls-2)-1 && r.IntN(10) > 0)
		}
		v = v.WithValidity(valid)
	}
	return v.Slice(1, n) // so that a dictionary can be larger than its vector
}

// compareBoxed shares no code with the package.
func compareBoxed(a, b any, descending bool) (c int) {
	rank := func(x any) int {
		if f, ok := x.(float64); ok && math.IsNaN(f) || x == true {
			return 1
		}
		return 0
	}
	switch x := a.(type) {
	case int64:
		y, _ := b.(int64)
		c = cmp.Compare(x, y)
	case float64:
		y, _ := b.(float64)
		c = cmp.Compare(x, y)
	case string:
		y, _ := b.(string)
		c = cmp.Compare(x, y)
	}
	switch c = cmp.Or(rank(a)-rank(b), c); {
	case a == nil && b == nil:
		return 0
	case a == nil:
		return 1
	case b == nil:
		return -1
	case descending:
		return -c
	}
	return c
}

func TestSortAndCompareAgreeWithAStableSortOfTheValues(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var sorter Sorter
	for range 400 {
		n := 1 + r.IntN(1<<r.IntN(14))
		var keys []Key
		var columns []*column.Vector
		for k := range 1 + r.IntN(3) {
			keys, columns = append(keys, Key{k, r.IntN(2) == 0}), append(columns, randomColumn(r, n))
		}
		model := func(a, b int32) (c int) {
			for k := 0; k < len(keys) && c == 0; k++ {
				c = compareBoxed(columns[k].Value(int(a)), columns[k].Value(int(b)), keys[k].Descending)
			}
			return c
		}
		want := make([]int32, n-1)
		for i := range want {
			want[i] = int32(i)
			if j := r.IntN(n - 1); model(int32(i), int32(j)) != Compare(keys, columns, i, columns, j) {
				t.Fatalf("rows %d and %d compare wrongly", i, j)
			}
		}
		slices.SortStableFunc(want, model)
		require.True(t, slices.Equal(want, sorter.Sort(keys, columns)), "%d rows by %v", n-1, keys)
	}
}

func BenchmarkSort(b *testing.B) {
	const n = 10_000_000
	r := rand.New(rand.NewPCG(1, 2))
	times, prices, codes, names := make([]int64, n), make([]float64, n), make([]int32, n), make([]string, 3000)
	for i := range names {
		names[i] = fmt.Sprintf("S%d", i)
	}
	ids := column.NewBuilder(column.String)
	for i := range n {
		times[i], prices[i], codes[i] = r.Int64N(int64(24*time.Hour)), 100+r.NormFloat64(), r.Int32N(int32(len(names)))
		ids.AppendText(fmt.Sprintf("order-%010d", r.IntN(n)))
	}
	symbols, _ := column.FromCodes(codes, column.NewDictionary(column.Strings(names)))
	columns := []*column.Vector{column.Timestamps(times), column.Doubles(prices), symbols, ids.Vector()}
	for _, terms := range []string{"time", "price desc", "sym", "sym,time", "id"} {
		keys, _ := Parse(strings.Split(terms, ","), []string{"time", "price", "sym", "id"})
		b.Run(terms, func(b *testing.B) {
			var s Sorter
			for b.Loop() {
				s.Sort(keys, columns)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/n, "ns/row")
		})
	}
}
