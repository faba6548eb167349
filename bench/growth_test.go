package bench

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/bench/internal/peer"
	"github.com/weir/weir/bench/internal/workload"
	"github.com/weir/weir/column"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

var growthRows = flag.Int("growth-rows", 10_000, "the smaller input of BenchmarkScaleGrowth")

// A growthCase is a pipeline over one key's rows, in an order that invites quadratic time.
type growthCase struct {
	name  string
	order func(ids []int64) // changes 0, 1, 2... Row n is in second n, and an id that comes again is a correction.
	steps []operator.Config
}

func growthCases() []growthCase {
	const forEver = 10 * 365 * 24 * time.Hour
	inOrder := func([]int64) {}
	newestFirst := slices.Reverse[[]int64]
	shuffled := func(ids []int64) {
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(ids), func(a, b int) { ids[a], ids[b] = ids[b], ids[a] })
	}
	oneSwap := func(ids []int64) { ids[10], ids[11] = ids[11], ids[10] }
	corrected := func(ids []int64) { // one row in ten corrects the row that came 100 before the last
		for i := 110; i < len(ids); i += 10 {
			ids[i] = ids[i-101]
		}
	}
	sum, med := expr.List("total = sum(price)"), expr.List("middle = med(price)")
	tagged := status.Config{Key: []string{"id"}}
	windows := timeseries.Config{Time: "time", Size: time.Second, Delay: forEver, Metrics: sum}
	sessions := timeseries.Config{Time: "time", Gap: time.Second / 2, Delay: forEver, Metrics: sum}
	steps := func(configs ...operator.Config) []operator.Config { return configs }
	return []growthCase{
		{"windows/newest first", newestFirst, steps(windows)},
		{"windows/shuffled", shuffled, steps(windows)},
		{"sessions/newest first", newestFirst, steps(sessions)},
		{"sessions/shuffled", shuffled, steps(sessions)},
		{"med/endless", inOrder, steps(timeseries.Config{Metrics: med})},
		{"med/endless, corrected", corrected, steps(tagged, timeseries.Config{Metrics: med})},
		{"med/immediate, corrected", corrected, steps(tagged, timeseries.Config{Time: "time", Size: forEver, Emit: timeseries.EmitImmediate, Metrics: med})},
		{"tmavg/one row out of order", oneSwap, steps(reactive.Config{Metrics: expr.List(`mean = tmavg(time, price, "3650d")`)})},
		{"long session/corrected", corrected, steps(tagged, timeseries.Config{Time: "time", Gap: time.Minute, Metrics: sum})},
		{"long session/corrected, immediate", corrected, steps(tagged, timeseries.Config{Time: "time", Gap: time.Minute, Emit: timeseries.EmitImmediate, Metrics: sum})},
	}
}

// runner makes the rows, and returns a function that runs them through a new graph.
func (c growthCase) runner(tb testing.TB, rows int) func() error {
	tb.Helper()
	ids, times, prices := make([]int64, rows), make([]int64, rows), make([]float64, rows)
	for i := range ids {
		ids[i] = int64(i)
	}
	c.order(ids)
	random := rand.New(rand.NewPCG(3, 4))
	for i, id := range ids {
		times[i], prices[i] = id*int64(time.Second)+random.Int64N(1000), 100+random.NormFloat64() // so a correction changes both
	}
	b, err := table.NewBatch(table.MustSchema("id LONG, time TIMESTAMP, price DOUBLE"), column.Longs(ids), column.Timestamps(times), column.Doubles(prices))
	require.NoError(tb, err)
	data := &workload.Data{Schema: b.Schema(), Records: workload.Records(b)}
	return func() error { return workload.Chain(c.steps...).Run(tb.Context(), data, 1, workload.Touch) }
}

// BenchmarkScaleGrowth shows how many times as long four times the rows take: 4 if time is linear, 16 if quadratic.
func BenchmarkScaleGrowth(b *testing.B) {
	for _, c := range growthCases() {
		b.Run(c.name, func(b *testing.B) {
			timer := peer.Timer{Turn: 100 * time.Millisecond}
			few, many := timer.Timed(c.runner(b, *growthRows)), timer.Timed(c.runner(b, 4**growthRows))
			seconds, err := peer.Alternate(b.N, few, many)
			require.NoError(b, err)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(seconds[1]/seconds[0], "times-as-long")
			b.ReportMetric(seconds[1]*1e9/float64(4**growthRows), "ns/row")
		})
	}
}

func TestGrowthCasesRejectNoRow(t *testing.T) {
	for _, c := range growthCases() {
		require.NoError(t, c.runner(t, 500)(), c.name)
	}
}
