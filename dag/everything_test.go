package dag_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

// everything is a graph with every kind of operator, and a table on every output.
// The stored checkpoints are of this graph, fed by history(1), so change neither:
// give a new kind of state a graph and a checkpoint of its own.
type everything struct {
	run     *dag.Run
	sources []*dag.Source
	outputs map[string]*table.Table
}

var (
	tradeSchema = table.MustSchema("id LONG, sym SYMBOL, time TIMESTAMP, price DOUBLE, size LONG, flag SYMBOL")
	quoteSchema = table.MustSchema("sym SYMBOL, time TIMESTAMP, bid DOUBLE, venue STRING")
	nameSchema  = table.MustSchema("sym SYMBOL, name STRING")
)

func newEverything(t testing.TB, workers int) *everything {
	t.Helper()
	g, sym := newGraph(workers), []string{"sym"}
	watermark := dag.WatermarkConfig{Time: "time", Delay: 4 * time.Second, Every: 2 * time.Second}
	plain := g.Source("plain", tradeSchema)
	flagged := g.SourceWith("flagged", tradeSchema, dag.SourceConfig{
		StatusColumn: "flag", RowKey: []string{"id"}, Time: "time", TTL: 12 * time.Second, Watermark: watermark})
	quotes, names := g.Source("quotes", quoteSchema), g.Source("names", nameSchema)

	tagged := plain.Then("tagged", status.Config{Key: []string{"id"}, Time: "time", TTL: 12 * time.Second, DeleteWhen: `flag == "DELETE"`}).
		Then("shaped", operator.Select{Columns: expr.List("id", "sym", "time", "price", "size")})
	same := flagged.Then("renamed", operator.Select{Columns: expr.List("id", "sym", "time", "price", "size", "status = flag")})
	tape := g.Add("tape", merge.Config{Using: "time"}, tagged, same).Then("large", operator.Filter{Where: "size > 1"})
	joined := g.Add("joined", merge.AsOf{Time: "time", Key: sym, Retain: 10 * time.Second}, tagged, quotes)
	g.Add("named", merge.Lookup{Key: sym}, quotes, names)
	quotes.Then("fresh", status.Dedup{Key: sym, Compare: []string{"bid"}, Time: "time", TTL: 5 * time.Second}).
		Then("runs", status.Config{Key: sym, Output: status.OutputKeyChange}).
		Then("filled", timeseries.Config{Time: "time", Key: sym, Size: 3 * time.Second, Fill: timeseries.FillPrevious, Metrics: expr.List("venue = last(venue)")})

	metrics := expr.List("open = first(price)", "high = max(price)", "close = last(price)", "volume = sum(size)",
		"vwap = wavg(price, size)", "spread = std(price)", "mid = med(price)", "r = corr(price, size)", "sizes = nunique(size)")
	window := timeseries.Config{Time: "time", Key: sym, Metrics: metrics, Delay: time.Second, Retain: 6 * time.Second}
	live, sliding, sessions, endless := window, window, window, timeseries.Config{Key: sym, Metrics: metrics}
	live.Size, live.Emit, live.Clock = 4*time.Second, timeseries.EmitImmediate, timeseries.ClockStream
	sliding.Size, sliding.Step = 10*time.Second, 2*time.Second
	sessions.Gap = 2 * time.Second
	bars := tape.Then("bars", live)
	flagged.Then("sliding", sliding).Then("changes", status.Changelog{})
	joined.Then("sessions", sessions)
	tagged.Then("totals", endless)
	bars.Then("factors", reactive.Config{Key: sym, Metrics: expr.List("e = ema(close, 3)", "s = mstd(close, 4)", "m = mmed(high, 5)",
		"c = cumsum(volume)", `t = tmavg(window_start, close, "10s")`, "p = prev(close)", "f = ffill(spread)", "rsi = rsi(close, 3)")}).
		Then("alerts", reactive.Trigger{Key: sym, When: "close > e", Cooldown: 9 * time.Second})
	tagged.Then("ticks", reactive.Config{Key: sym, Time: "time", History: 4, TTL: 20 * time.Second, Metrics: expr.List("m = mmax(price, 3)")})

	e := &everything{sources: []*dag.Source{plain, flagged, quotes, names}, outputs: map[string]*table.Table{}}
	for _, n := range g.Nodes() {
		e.outputs[n.Name()], e.outputs[n.Rejected().Name()] = n.Table(), n.Rejected().Table()
	}
	var err error
	e.run, err = g.Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(e.run.Close)
	return e
}

type delivery struct {
	source int
	rows   table.Batch
}

// history makes a feed whose corrections change a row's value, time or group.
func history(t testing.TB, seed uint64) []delivery {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	sym := func() string { return string(rune('A' + random.IntN(3))) }
	deliveries := []delivery{{3, optest.Rows(t, nameSchema, "A Alpha\nB Beta")}}
	var now [3]time.Duration
	var ids [2]int
	for range 24 {
		source, rows := random.IntN(3), [][]any(nil)
		for range 1 + random.IntN(14) {
			now[source] += time.Duration(random.IntN(4)) * 400 * time.Millisecond
			at := time.Unix(0, 0).Add(now[source])
			if source == 2 {
				rows = append(rows, []any{sym(), at, float64(random.IntN(3)), sym()})
				continue
			}
			ids[source]++
			id, flag := ids[source], "NEW"
			if random.IntN(4) == 0 {
				id, flag = id-1-random.IntN(8), []string{"UPDATE", "UPDATE", "DELETE"}[random.IntN(3)]
				at = at.Add(-time.Duration(random.IntN(14)) * time.Second)
			}
			rows = append(rows, []any{id, sym(), at, 100 + random.Float64(), 1 + random.IntN(4), flag})
		}
		deliveries = append(deliveries, delivery{source, optest.Batch(t, []*table.Schema{tradeSchema, tradeSchema, quoteSchema}[source], rows)})
	}
	return deliveries
}

// feed appends deliveries in batches of at most batchRows. Their position is their
// number, counted from first.
func (e *everything) feed(t testing.TB, deliveries []delivery, first, batchRows int) {
	t.Helper()
	for i, d := range deliveries {
		for from := 0; from < d.rows.Len(); from += batchRows {
			require.NoError(t, e.sources[d.source].At(int64(first+i)).Append(t.Context(), d.rows.Slice(from, min(from+batchRows, d.rows.Len()))))
		}
	}
	require.NoError(t, e.run.Flush(t.Context()))
}

// requireTail finishes e, and checks that its outputs are those of want, less the
// rows that before has sent.
func (e *everything) requireTail(t *testing.T, want, before *everything) {
	t.Helper()
	require.NoError(t, e.run.Finish(t.Context()))
	for name, rows := range want.outputs {
		whole, skip := all(t, rows), 0
		if before != nil {
			skip = before.outputs[name].Len()
		}
		optest.Identical(t, whole.Slice(skip, whole.Len()), all(t, e.outputs[name]), name)
	}
}

func reference(t *testing.T, deliveries []delivery) *everything {
	t.Helper()
	want := newEverything(t, 1)
	want.feed(t, deliveries, 0, 1000)
	require.NoError(t, want.run.Finish(t.Context()))
	return want
}

func TestBatchSizesAndWorkersChangeNothing(t *testing.T) {
	for seed := range uint64(12) {
		deliveries := history(t, seed)
		want := reference(t, deliveries)
		require.NotZero(t, want.outputs["factors"].Len())
		for _, c := range []struct{ workers, batchRows int }{{1, 1}, {2, 3}, {12, 1000}} {
			got := newEverything(t, c.workers)
			got.feed(t, deliveries, 0, c.batchRows)
			got.requireTail(t, want, nil)
			got.run.Close()
		}
	}
}
