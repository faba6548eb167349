package reactive_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/table"
)

func framed(t *testing.T, columns, rows string, metrics ...string) table.Batch {
	t.Helper()
	return optest.Feed(t, reactive.Config{Metrics: expr.List(metrics...)}, optest.Rows(t, table.MustSchema(columns), rows)).Rows
}

func TestStatisticsThatKeepValuesHaveEveryFrame(t *testing.T) {
	got := framed(t, "t LONG, x DOUBLE, s STRING", "1 3 a \n 2 - - \n 3 1 b \n 4 3 a \n 9 0 a \n 10 -0 c \n 11 NaN c \n 12 NaN -",
		"m = mnunique(x, 3)", "cum = cumnunique(x)", "tm = tmnunique(t, s, 3)", "texts = cumnunique(s)", "med = cummed(x)", "p = cumpercentile(x, 25)")
	optest.Equal(t, `
		m cum tm texts med p
		- 1   1  1     3   3
		- 1   1  1     3   3
		2 2   2  2     2   1.5
		2 2   2  2     3   2
		3 3   1  2     2   0.75
		2 3   2  3     1   0
		2 4   2  3     NaN NaN
		2 4   1  3     NaN NaN`, got)
}

func TestOnlyTheResultOfALongSumCanOverflowInAnyFrame(t *testing.T) {
	rows := fmt.Sprintf("1 %d \n 2 1 \n 3 -2 \n 4 %d \n 5 %[2]d \n 6 %[1]d", math.MaxInt64, math.MinInt64)
	want := fmt.Sprintf("cum m tm \n %d - %[1]d \n - - - \n %d -1 -1 \n -2 - - \n - - - \n -3 -1 -1", math.MaxInt64, math.MaxInt64-1)
	optest.Equal(t, want, framed(t, "t LONG, n LONG", rows, "cum = cumsum(n)", "m = msum(n, 2)", "tm = tmsum(t, n, 2)"))
}

func TestVarianceKeepsItsDigitsInEveryFrame(t *testing.T) {
	for name, c := range map[string]struct {
		values [3]float64
		want   float64
		// A frame of rows sums squares without dividing, so it overflows a little sooner.
		overflowsOverRows bool
	}{
		"far from zero":                {[3]float64{1e15 + 1, 1e15 + 2, 1e15 + 3}, 1, false},
		"equal, and near overflow":     {[3]float64{1e308, 1e308, 1e308}, 0, false},
		"with squares that overflow":   {[3]float64{0x1p540, 0x1p540 + 0x1p500, 0x1p540 + 0x1p501}, 0x1p1000, false},
		"with a result that just fits": {[3]float64{-0x1p511, 0, 0x1p511}, 0x1p1022, true},
		"with one that does not":       {[3]float64{-1e200, 0, 1e200}, math.Inf(1), true},
	} {
		for lead := range 3 { // the frame's rows fall differently into its blocks
			t.Run(fmt.Sprint(name, "/", lead), func(t *testing.T) {
				rows := ""
				for i, x := range append(make([]float64, lead), c.values[:]...) {
					rows += fmt.Sprintln(i, x)
				}
				got := framed(t, "t LONG, x DOUBLE", rows, "m = mvar(x, 3)", "tm = tmvar(t, x, 3)", fmt.Sprintf("cum = cumvar(t < %d ? nil : x)", lead))
				got = got.Slice(lead+2, lead+3)
				optest.Equal(t, fmt.Sprintln("tm cum \n", c.want, c.want), got)
				m := got.Column("m").Doubles()[0]
				require.True(t, m == c.want || c.overflowsOverRows && (math.IsNaN(m) || math.IsInf(m, 1)), m)
			})
		}
	}
}

// Without the step's time setting, a frame of time meets rows that are out of order.
func TestALateRowGetsItsOwnFrameOfTime(t *testing.T) {
	const span = 20
	random, newest := rand.New(rand.NewPCG(1, 2)), int64(0)
	var rows, want [][]any
	for i := range 150 {
		at := newest + random.Int64N(3)
		if i > 0 && random.IntN(4) == 0 {
			at = newest - random.Int64N(span+6)
		}
		newest, rows = max(newest, at), append(rows, []any{at, float64(random.IntN(30))})
		if at < newest-span {
			want = append(want, make([]any, 5))
			continue
		}
		var xs []float64
		total := 0.0
		for _, row := range rows {
			if then := row[0].(int64); then <= at && then > at-span {
				xs, total = append(xs, row[1].(float64)), total+row[1].(float64)
			}
		}
		first := xs[0]
		slices.Sort(xs)
		highest, median := xs[len(xs)-1], (xs[len(xs)/2]+xs[(len(xs)-1)/2])/2
		want = append(want, []any{total, highest, first, median, int64(len(slices.Compact(xs)))})
	}
	config := reactive.Config{Metrics: expr.List("a = tmsum(t, x, 20)", "b = tmmax(t, x, 20)", "c = tmfirst(t, x, 20)", "d = tmmed(t, x, 20)", "e = tmnunique(t, x, 20)")}
	for i, got := range optest.Values(optest.Feed(t, config, optest.Batch(t, table.MustSchema("t LONG, x DOUBLE"), rows)).Rows) {
		require.Equal(t, want[i], got[2:], "row %d", i)
	}
}

// The harness compares the fast path for such sums with the general one.
func TestMovingSumsOfLongsAtTheEndsOfTheRange(t *testing.T) {
	random, values := rand.New(rand.NewPCG(3, 4)), []any{nil, math.MaxInt64, math.MinInt64, math.MinInt64 + 1, -1, 1, 0, 7}
	var rows [][]any
	for range 80 {
		rows = append(rows, []any{random.IntN(2), values[random.IntN(len(values))]})
	}
	config := reactive.Config{Key: bySym, Metrics: expr.List("a = msum(n, 1)", "b = msum(n, 3)", "c = msum(n, 18, 2)", "d = msum(n > 0, 5, 5)")}
	got := optest.Feed(t, config, optest.Batch(t, table.MustSchema("sym LONG, n LONG"), rows)).Rows
	for row := range rows {
		require.True(t, got.Column("a").Same(row, got.Column("n"), row))
	}
}
