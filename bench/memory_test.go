package bench

import (
	"context"
	"fmt"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/bench/internal/workload"
	"github.com/weir/weir/column"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

// heap returns the bytes of all objects, with the garbage that has not been freed.
func heap() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

func liveHeap() int64 {
	runtime.GC()
	return heap()
}

// peakHeap returns the largest heap while f runs, looking as often as another goroutine can.
func peakHeap(f func()) int64 {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	found := make(chan int64, 1)
	go func() {
		var peak int64
		for ; ctx.Err() == nil; time.Sleep(100 * time.Microsecond) {
			peak = max(peak, heap())
		}
		found <- peak
	}()
	f()
	end := heap()
	stop()
	return max(end, <-found)
}

type byteCounter int64

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}

// BenchmarkScaleMemory gives each of a million keys one row and three aggregates. It shows the heap
// for each key, beyond the input: at its peak while the rows go in, what is live after them, at its
// peak during a save, and at its peak while the windows close. Peaks include garbage, at the default GOGC.
func BenchmarkScaleMemory(b *testing.B) {
	const keys = 1_000_000
	ids, names, times, prices := make([]int64, keys), make([]string, keys), make([]int64, keys), make([]float64, keys)
	for i := range ids {
		ids[i], names[i], times[i], prices[i] = int64(i)*7919, fmt.Sprintf("device-%07d", i), int64(i)*1000, float64(i%1000)/8
	}
	for _, key := range []*column.Vector{column.Longs(ids), column.Symbols(names), column.Strings(names)} {
		schema := table.MustSchema(fmt.Sprintf("key %s, time TIMESTAMP, price DOUBLE", key.Type()))
		rows, err := table.NewBatch(schema, key, column.Timestamps(times), column.Doubles(prices))
		require.NoError(b, err)
		config := timeseries.Config{Time: "time", Key: []string{"key"}, Metrics: expr.List("n = count()", "total = sum(price)", "high = max(price)")}
		b.Run("endless/"+key.Type().String(), func(b *testing.B) { measureMemory(b, config, rows) })
		config.Size = time.Minute
		b.Run("tumbling/"+key.Type().String(), func(b *testing.B) { measureMemory(b, config, rows) })
	}
}

func measureMemory(b *testing.B, config timeseries.Config, rows table.Batch) {
	b.Helper()
	records := workload.Records(rows)
	for b.Loop() {
		before := liveHeap()
		report := func(bytes int64, unit string) { b.ReportMetric(float64(bytes)/float64(rows.Len()), unit+"-B/key") }
		ctx, g := b.Context(), dag.New()
		source := g.Source("rows", rows.Schema())
		workload.Touch(source.Then("windows", config).Stream)
		run, err := g.Start(ctx)
		require.NoError(b, err)
		report(peakHeap(func() {
			for _, r := range records {
				require.NoError(b, source.AppendArrow(ctx, r.Record))
			}
		})-before, "running")
		report(liveHeap()-before, "live")
		var checkpoint byteCounter
		report(peakHeap(func() { require.NoError(b, run.Save(ctx, &checkpoint)) })-before, "saving")
		report(int64(checkpoint), "checkpoint")
		runtime.GC()
		report(peakHeap(func() { require.NoError(b, run.Finish(ctx)) })-before, "closing")
		run.Close()
	}
	b.ReportMetric(0, "ns/op")
	runtime.KeepAlive(records)
}
