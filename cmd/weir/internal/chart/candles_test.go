package chart

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/table"
)

func barsOf(t *testing.T, metrics []string, rows ...[]any) *Chart {
	t.Helper()
	all := table.New(table.MustSchema("sym SYMBOL, time TIMESTAMP, Open DOUBLE, High DOUBLE, Low DOUBLE, Close DOUBLE, volume LONG"))
	for _, row := range rows {
		require.NoError(t, all.AppendRow(row...))
	}
	c, err := New(all.Schema(), Spec{Title: "bars", Time: "time", Key: []string{"sym"}, Metrics: metrics})
	require.NoError(t, err)
	require.NoError(t, table.Copy(c, table.NewReader(all)))
	return c
}

func TestBarsAreCandles(t *testing.T) {
	c := barsOf(t, []string{"Open", "High", "Low", "Close", "volume"},
		[]any{"A", time.Unix(0, 0), 2, 5, 1, 4, 10}, []any{"A", time.Unix(60, 0), 4, 4, 2, 3, 10}, []any{"A", time.Unix(120, 0), 3, nil, 2, 3, 10},
		[]any{"B", time.Unix(0, 0), 7, 7, 7, 7, 10})
	texts := textsOf(t, c)
	require.Subset(t, texts, []string{"A", "B", "volume"})
	require.NotContains(t, texts, "Open")
	var svg strings.Builder
	require.NoError(t, c.WriteSVG(&svg))
	require.Equal(t, []int{2, 1}, []int{strings.Count(svg.String(), "fill:#12866A"), strings.Count(svg.String(), "fill:#D03F4B")}, "rising and falling")

	require.Nil(t, candleColumns(table.MustSchema("open BOOL, high DOUBLE, low DOUBLE, close DOUBLE")))
	require.Nil(t, candleColumns(table.MustSchema("high DOUBLE, low DOUBLE, close DOUBLE")))
}

func TestAwkwardCandlesAreDrawn(t *testing.T) {
	require.Contains(t, textsOf(t, barsOf(t, nil)), "no rows")
	for _, x := range []any{nil, math.Inf(1), -1e300, 0} {
		require.Contains(t, textsOf(t, barsOf(t, nil,
			[]any{"A", time.Unix(0, math.MinInt64+1), x, x, x, x, 1}, []any{"A", time.Unix(0, math.MaxInt64), 0, 1e300, x, 0, 1})), "A")
	}
}

func TestManyCandlesAreJoinedInAnyOrder(t *testing.T) {
	rows := make([][]any, 20_000)
	for i := range rows {
		rows[i] = []any{"A", time.Unix(int64(i-5000), 0), i, i + 2, i - 1, i + 1, 1}
	}
	sorted := barsOf(t, nil, rows...)
	require.Contains(t, textsOf(t, sorted), "1969-12-31 to 1970-01-01, UTC; candles join several rows")
	joined := sorted.series[0].candles.all
	require.LessOrEqual(t, len(joined), maxCandles)
	next := 0.0
	for _, c := range joined {
		require.Equal(t, []float64{next, c.close + 1, next - 1}, []float64{c.open, c.high, c.low})
		next = c.close
	}
	require.EqualValues(t, len(rows), next)

	rand.New(rand.NewPCG(1, 2)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	shuffled := barsOf(t, nil, rows...)
	shuffled.span()
	require.True(t, slices.Equal(joined, shuffled.series[0].candles.all))
}
