//go:build unix

package cluster

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/servers"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

const (
	tickColumns     = "sym SYMBOL, time TIMESTAMP, price DOUBLE, size LONG"
	tickRows        = 1 << 17
	benchPartitions = 4
)

func barsConfig() WorkerConfig {
	return WorkerConfig{Graph: func(int) (*dag.Graph, error) {
		g := dag.New()
		g.Source("ticks", table.MustSchema(tickColumns)).Then("bars", timeseries.Config{
			Time: "time", Key: []string{"sym"}, Size: time.Minute,
			Metrics: expr.List("open = first(price)", "high = max(price)", "low = min(price)", "close = last(price)", "vwap = wavg(price, size)"),
		})
		return g, nil
	}}
}

// ticks returns a function that gives the next batch: 1,000 symbols, a row each millisecond.
func ticks(b *testing.B) func() table.Batch {
	random := rand.New(rand.NewPCG(1, 2))
	symbols, times, prices, sizes := make([]string, tickRows), make([]int64, tickRows), make([]float64, tickRows), make([]int64, tickRows)
	for i := range symbols {
		symbols[i], times[i] = fmt.Sprint("S", random.IntN(1000)), int64(i)*1e6
		prices[i], sizes[i] = 100+random.NormFloat64(), 1+random.Int64N(100)
	}
	syms := column.Symbols(symbols)
	return func() table.Batch {
		for i := range times {
			times[i] += tickRows * 1e6
		}
		batch, err := table.NewBatch(table.MustSchema(tickColumns), syms, column.Timestamps(times), column.Doubles(prices), column.Longs(sizes))
		require.NoError(b, err)
		return batch
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkThroughput times rows from the publisher to stored results, with the
// publisher, the servers and the workers all on this machine. For sizing, it also
// gives the rows per second of processor time: of the workers, and of the rest.
func BenchmarkThroughput(b *testing.B) {
	for _, size := range []int{1, 3} {
		for _, count := range []int{1, 2} {
			b.Run(fmt.Sprintf("servers=%d/workers=%d", size, count), func(b *testing.B) {
				var url string
				if size == 1 {
					url = servers.JetStream(b, server.Options{}).ClientURL()
				} else {
					_, url = servers.NATSCluster(b)
				}
				j := openJob(b, url, benchPartitions)
				var workers []*process
				for range count {
					workers = append(workers, startProcess(b, url, "bars"))
				}
				waitUntilShared(b, j, workers...)
				ctx, publisher, next, before := bounded(b), j.Publisher(), ticks(b), cpuTime(b)

				start := time.Now()
				for b.Loop() {
					require.NoError(b, publisher.Publish(ctx, "ticks", next()))
				}
				require.NoError(b, publisher.Wait(ctx))
				rows := float64(b.N) * tickRows
				b.ReportMetric(rows/time.Since(start).Seconds(), "rows/s")
				b.ReportMetric(rows/(cpuTime(b)-before).Seconds(), "rows/log-core-s")

				var used time.Duration
				for _, w := range workers {
					w.kill()
					used += w.cmd.ProcessState.UserTime() + w.cmd.ProcessState.SystemTime()
				}
				b.ReportMetric(rows/used.Seconds(), "rows/worker-core-s")
			})
		}
	}
}

// BenchmarkPublisher gives the publisher's part of the cost: splitting and encoding.
func BenchmarkPublisher(b *testing.B) {
	publisher, batch := loneJob(b, benchPartitions).Publisher(), ticks(b)()
	for b.Loop() {
		require.NoError(b, publisher.queueSplit(batch, origin{}))
		for i := range publisher.writers {
			publisher.writers[i].queue = nil
		}
	}
	b.ReportMetric(float64(b.N)*tickRows/b.Elapsed().Seconds(), "rows/s")
}

// BenchmarkTakeover times a worker's end until the other has loaded its partitions
// and stored all their results, on three servers, with the default lease and a
// million rows to replay after a kill.
func BenchmarkTakeover(b *testing.B) {
	for _, end := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		b.Run(end.String(), func(b *testing.B) {
			_, url := servers.NATSCluster(b)
			j := openJob(b, url, benchPartitions)
			ctx, publisher, next, survivor := bounded(b), j.Publisher(), ticks(b), startProcess(b, url, "bars")
			var total time.Duration
			for b.Loop() {
				victim := startProcess(b, url, "bars")
				waitUntilShared(b, j, survivor, victim)
				for range 16 {
					require.NoError(b, publisher.Publish(ctx, "ticks", next()))
				}
				require.NoError(b, publisher.Wait(ctx))

				start := time.Now()
				victim.signal(b, end)
				waitUntilShared(b, j, survivor)
				require.NoError(b, publisher.Wait(ctx))
				total += time.Since(start)
			}
			b.ReportMetric(total.Seconds()/float64(b.N), "s/takeover")
			b.ReportMetric(0, "ns/op")
		})
	}
}
