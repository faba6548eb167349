package reactive_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/table"
)

const batchRows = 4096

func build(tb testing.TB, config operator.Config, schema *table.Schema) operator.Operator {
	tb.Helper()
	op, err := config.Build(operator.Input{Name: "in", Schema: schema})
	require.NoError(tb, err)
	return op
}

// ticks returns batches of a random walk, dealt at random to some keys.
func ticks(tb testing.TB, batches, keys int) (feed []table.Batch) {
	tb.Helper()
	schema, random, price := table.MustSchema("sym LONG, price DOUBLE, size DOUBLE"), rand.New(rand.NewPCG(1, 2)), 100.0
	for range batches {
		syms, prices, sizes := make([]int64, batchRows), make([]float64, batchRows), make([]float64, batchRows)
		for i := range syms {
			price += random.NormFloat64() / 1000
			syms[i], prices[i], sizes[i] = int64(random.IntN(keys)), price, float64(1+random.IntN(499))
		}
		b, err := table.NewBatch(schema, column.Longs(syms), column.Doubles(prices), column.Doubles(sizes))
		require.NoError(tb, err)
		feed = append(feed, b)
	}
	return feed
}

// BenchmarkWindow gives the time per row at two window lengths, once the windows are full.
func BenchmarkWindow(b *testing.B) {
	for _, c := range []struct{ name, metrics string }{
		{"factors", "a = ema(price, #); b = mavg(price, #); c = mstd(price, #); d = mmax(price, #)"},
		{"mwavg", "a = mwavg(price, size, #)"},
		{"mcorr", "a = mcorr(price, size, #)"},
		{"mmed", "a = mmed(price, #)"},
	} {
		for _, keys := range []int{1, 1000} {
			for _, n := range []int{20, 10_000} {
				b.Run(fmt.Sprintf("%s/keys=%d/n=%d", c.name, keys, n), func(b *testing.B) {
					feed, metrics := ticks(b, 64, keys), strings.Split(strings.ReplaceAll(c.metrics, "#", fmt.Sprint(n)), ";")
					op := build(b, reactive.Config{Key: []string{"sym"}, Metrics: expr.List(metrics...)}, feed[0].Schema())
					for i := range 2 * n * keys / batchRows {
						require.NoError(b, op.Push(0, feed[i%len(feed)], operator.Discard{}))
					}
					for i := 0; b.Loop(); i++ {
						require.NoError(b, op.Push(0, feed[i%len(feed)], operator.Discard{}))
					}
					b.ReportMetric(float64(b.Elapsed())/float64(b.N*batchRows), "ns/row")
				})
			}
		}
	}
}

// BenchmarkLiveBars sends the bars of 1,000 keys, each 30 times as it grows. The time
// includes copying each batch, which leaves it in the cache as a step before would.
func BenchmarkLiveBars(b *testing.B) {
	const keys, versions = 1000, 30
	schema := optest.Revised(b, "sym SYMBOL, start TIMESTAMP, end TIMESTAMP, open DOUBLE, high DOUBLE, low DOUBLE, "+
		"close DOUBLE, volume DOUBLE, vwap DOUBLE, status SYMBOL", "sym", "start")
	random, seen, rows := rand.New(rand.NewPCG(1, 2)), make([]int64, keys), table.NewBuilder(schema)
	for range 64 * batchRows {
		key, x, flag := random.IntN(keys), random.Float64(), "UPDATE"
		start := time.Unix(60*(seen[key]/versions), 0)
		seen[key]++
		if seen[key]%versions == 1 {
			flag = "NEW"
		}
		require.NoError(b, rows.AppendRow(fmt.Sprint(key), start, start.Add(time.Minute), x, x, x, x, x, x, flag))
	}
	all, err := rows.Batch()
	require.NoError(b, err)
	config := reactive.Config{Key: []string{"sym"}, Time: "start", History: 2, Metrics: expr.List("ema = ema(close, 5)")}
	for _, size := range []int{1, batchRows} {
		b.Run(fmt.Sprint("rows=", size), func(b *testing.B) {
			piece := table.NewBuilder(schema)
			for b.Loop() {
				op := build(b, config, schema)
				for from := 0; from < all.Len(); from += size {
					piece.Reset()
					piece.AppendRange(all, from, from+size)
					batch, _ := piece.Batch()
					if err := op.Push(0, batch, operator.Discard{}); err != nil {
						b.Fatal(err)
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*all.Len()), "ns/row")
		})
	}
}

// BenchmarkUpdate corrects one row, some way back, over and over. The newest row
// is the one at which the windows have just turned over.
func BenchmarkUpdate(b *testing.B) {
	schema := optest.Revised(b, "sym SYMBOL, id LONG, price DOUBLE, status SYMBOL", "sym", "id")
	for _, n := range []int{20, 10_000} {
		for _, back := range []int{0, 10, 1000} {
			b.Run(fmt.Sprintf("n=%d/back=%d", n, back), func(b *testing.B) {
				const rows = 100_001
				metrics := expr.List(fmt.Sprintf("e = ema(price, %d)", n), fmt.Sprintf("high = mmax(price, %d)", n))
				op := build(b, reactive.Config{Key: []string{"sym"}, History: 5000, Metrics: metrics}, schema)
				var feed [][]any
				for id := range rows {
					feed = append(feed, []any{"A", id, id % 97, "NEW"})
				}
				require.NoError(b, op.Push(0, optest.Batch(b, schema, feed), operator.Discard{}))
				both := optest.Batch(b, schema, [][]any{{"A", rows - 1 - back, 0, "UPDATE"}, {"A", rows - 1 - back, 1, "UPDATE"}})
				updates := [2]table.Batch{both.Slice(0, 1), both.Slice(1, 2)}
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					if err := op.Push(0, updates[i%2], operator.Discard{}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
