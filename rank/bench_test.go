package rank_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/rank"
	"github.com/weir/weir/table"
)

// BenchmarkCrossSection shows what the fast paths gain, on groups of 1,000 rows. With a
// delay, groups no longer come one after another.
func BenchmarkCrossSection(b *testing.B) {
	const n, batchRows = 1 << 18, 4096
	random, times, values := rand.New(rand.NewPCG(1, 1)), make([]int64, n), make([]float64, n)
	for i := range times {
		times[i], values[i] = int64(i/1000)*int64(time.Second), random.NormFloat64()
	}
	rows := must(table.NewBatch(table.MustSchema("time TIMESTAMP, v DOUBLE"), column.Timestamps(times), column.Doubles(values)))
	for _, delay := range []time.Duration{0, time.Second} {
		for _, fast := range []bool{true, false} {
			b.Run(fmt.Sprintf("delay=%v/fast=%v", delay, fast), func(b *testing.B) {
				defer tuning.Set(fast, false)()
				for b.Loop() {
					op := must(build(rank.CrossSection{Time: "time", Delay: delay, Metrics: expr.List("z = zscore(v)")}, rows.Schema()))
					for from := 0; from < n; from += batchRows {
						require.NoError(b, op.Push(0, rows.Slice(from, from+batchRows), operator.Discard{}))
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/row")
			})
		}
	}
}
