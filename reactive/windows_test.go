package reactive_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

// inTimeOrder folds bars and sorts them by their start, then by first arrival.
func inTimeOrder(t *testing.T, bars table.Batch) table.Batch {
	folded, err := table.Fold(bars)
	require.NoError(t, err)
	rows := optest.Values(folded)
	slices.SortStableFunc(rows, func(a, b model.Row) int { return cmp.Compare(asFloat(a[1]).(float64), asFloat(b[1]).(float64)) })
	return optest.Batch(t, table.MustSchema(folded.Schema().String()), rows)
}

// After windows of any shape, with any key and no settings, no bar is rejected
// and the result is that of the final bars.
func TestAfterWindows(t *testing.T) {
	const s = time.Second
	shapes := []timeseries.Config{
		{Size: 5 * s},
		{Size: 5 * s, Retain: 10 * s},
		{Size: 5 * s, Delay: 8 * s, Emit: timeseries.EmitImmediate},
		{Size: 9 * s, Step: 3 * s, Retain: 4 * s, Emit: timeseries.EmitImmediate, Clock: timeseries.ClockStream},
		{Gap: 3 * s, Retain: 10 * s, Emit: timeseries.EmitImmediate},
	}
	for seed, bars := range shapes {
		for _, key := range [][]string{bySym, nil} {
			t.Run(fmt.Sprint(seed, key), func(t *testing.T) {
				g := generator{Rand: rand.New(rand.NewPCG(uint64(seed), 5)), keys: 3}
				feed := optest.Batch(t, optest.Revised(t, randomColumns+", status SYMBOL", "id"), g.corrections(120))
				bars.Time, bars.Key, bars.Metrics = "time", bySym, expr.List("close = last(y)")
				config := reactive.Config{Key: key, Metrics: expr.List("e = ema(close, 3)", "high = mmax(close, 4)")}
				result := optest.Feed(t, bars, feed, config)
				requireReasons(t, result)
				want := optest.Once(t, optest.Case{Config: config, Events: []optest.Event{{Rows: inTimeOrder(t, result.Earlier[0].Rows)}}})
				optest.Identical(t, want.Rows, inTimeOrder(t, result.Rows), "folded rows")
				require.Equal(t, seed > 0 || key == nil, result.Rows.Schema().StatusIndex() >= 0)
			})
		}
	}
}

func TestSealedWindowsAreForgotten(t *testing.T) {
	bars := timeseries.Config{Time: "time", Size: time.Second, Emit: timeseries.EmitImmediate, Metrics: expr.List("x = count()")}
	result := optest.Once(t, optest.Case{
		Config: bars, Then: []operator.Config{reactive.Config{Metrics: total()}}, KeepOpen: true,
		Events: []optest.Event{{Rows: optest.Rows(t, table.MustSchema("time TIMESTAMP"), "0\n1\n2")}},
	})
	optest.Equal(t, "window_start\n0\n1", result.Finals)
}

func TestEveryLiveAggregateCanStillChange(t *testing.T) {
	live := timeseries.Config{Key: bySym, Metrics: expr.List("x = sum(y)")}
	feed := optest.Rows(t, table.MustSchema("sym SYMBOL, y DOUBLE"), "a 1\nb 2\na 4")
	result := optest.Feed(t, live, feed, reactive.Config{Metrics: expr.List("all = cumsum(x)")})
	requireReasons(t, result)
	optest.Equal(t, "sym all status\na 1 NEW\nb 3 NEW\na 5 UPDATE\nb 7 UPDATE", result.Rows)
}
