package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/bench/internal/workload"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/status"
	"github.com/weir/weir/timeseries"
)

// live starts trades -> status -> live bars -> ema, and returns a function that appends one trade.
func live(tb testing.TB, data *workload.Data, ttl, retain time.Duration) func(workload.Trade) {
	tb.Helper()
	bars := workload.Bars()
	bars.Emit, bars.Delay, bars.Retain = timeseries.EmitImmediate, 5*time.Second, retain
	g := dag.New()
	trades := g.Source("trades", data.Schema)
	workload.Touch(trades.
		Then("tagged", status.Config{Key: []string{"id"}, Time: "time", TTL: ttl}).
		Then("bars", bars).
		Then("trend", reactive.Config{Key: []string{"sym"}, Metrics: expr.List("ema = ema(close, 20)")}).Stream)
	ctx := tb.Context()
	run, err := g.Start(ctx)
	require.NoError(tb, err)
	tb.Cleanup(run.Close)
	return func(t workload.Trade) {
		if err := trades.AppendRow(ctx, data.Symbols[t.Sym], time.Unix(0, t.Time), t.Price, t.Size, t.ID); err != nil {
			tb.Fatal(err)
		}
	}
}

// BenchmarkOneRow times each append of one row, in the steady state. The figures
// include reading the clock once.
func BenchmarkOneRow(b *testing.B) {
	const warmUp = 1_000_000
	data, err := named("revised")[0].Generate(workload.Shape{Rows: warmUp + b.N})
	require.NoError(b, err)
	send, took := live(b, data, 5*time.Minute, 0), make([]time.Duration, b.N)
	for _, t := range data.Trades[:warmUp] {
		send(t)
	}
	b.ReportAllocs()
	b.ResetTimer()
	start, before := time.Now(), time.Duration(0)
	for i, t := range data.Trades[warmUp:] {
		send(t)
		now := time.Since(start)
		took[i], before = now-before, now
	}
	b.StopTimer()
	slices.Sort(took)
	for unit, share := range map[string]float64{"p50-ns": 0.5, "p99-ns": 0.99, "p99.9-ns": 0.999} {
		b.ReportMetric(float64(took[int(share*float64(b.N))]), unit)
	}
}

// BenchmarkCorrection corrects a recent trade after a short stream and a long one,
// all of whose windows can still change.
func BenchmarkCorrection(b *testing.B) {
	for _, rows := range []int{200_000, 2_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			data, err := named("revised")[0].Generate(workload.Shape{Rows: rows})
			require.NoError(b, err)
			send := live(b, data, 24*time.Hour, 24*time.Hour)
			for _, t := range data.Trades {
				send(t)
			}
			for i := 0; b.Loop(); i++ {
				t := data.Trades[rows-1-i%50_000]
				t.Price += float64(i%7) / 100
				send(t)
			}
		})
	}
}
