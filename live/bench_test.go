package live

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

// BenchmarkWatching shows what keeping rows costs a graph that makes bars, with and without corrections.
func BenchmarkWatching(b *testing.B) {
	const rows = 4096
	for _, tagged := range []bool{false, true} {
		for _, watched := range []bool{false, true} {
			b.Run(fmt.Sprintf("tagged=%t/watched=%t", tagged, watched), func(b *testing.B) {
				g := dag.New()
				trades := g.Source("trades", table.MustSchema("id LONG, time TIMESTAMP, sym SYMBOL, price DOUBLE"))
				last := trades.Node
				if tagged {
					last = trades.Then("tagged", status.Config{Key: []string{"id"}, Time: "time", TTL: time.Minute})
				}
				last.Then("bars", timeseries.Config{Time: "time", Key: []string{"sym"}, Size: time.Minute, Metrics: expr.List("high = max(price)")})
				if watched {
					defer New(g, Config{}).Close()
				}
				run, err := g.Start(b.Context())
				require.NoError(b, err)
				defer run.Close()
				ids, times, syms := make([]int64, rows), make([]int64, rows), make([]string, rows)
				for i := range syms {
					syms[i] = fmt.Sprint("s", i*7%500)
				}
				batch, err := table.NewBatch(trades.Schema(), column.Longs(ids), column.Timestamps(times), column.Symbols(syms), column.Doubles(make([]float64, rows)))
				require.NoError(b, err)
				for id := int64(0); b.Loop(); {
					for i := range ids {
						ids[i], times[i] = id, id*int64(time.Millisecond)
						id++
					}
					require.NoError(b, trades.Append(b.Context(), batch))
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
			})
		}
	}
}
