package bench

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/bench/internal/workload"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/table"
)

func named(names ...string) []workload.Workload {
	return slices.DeleteFunc(workload.All(), func(w workload.Workload) bool { return !slices.Contains(names, w.Name) })
}

// measure checks the result against plain Go's, then times the workload.
func measure(b *testing.B, w workload.Workload, shape workload.Shape, workers int) *workload.Data {
	b.Helper()
	data, err := w.Generate(shape)
	require.NoError(b, err)
	require.NoError(b, w.Check(b.Context(), data, workers))
	rows := len(data.Trades)
	data.Trades = nil
	runtime.GC()
	b.ReportAllocs()
	for b.Loop() {
		require.NoError(b, w.Run(b.Context(), data, workers, workload.Touch))
	}
	b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
	return data
}

func BenchmarkWorkload(b *testing.B) {
	for _, w := range workload.All() {
		b.Run(w.Name, func(b *testing.B) { measure(b, w, workload.Shape{}, 1) })
	}
}

func BenchmarkWorkers(b *testing.B) {
	for _, w := range named("revised", "factors") {
		for workers := 1; workers <= 2; workers++ {
			b.Run(fmt.Sprintf("%s/%d", w.Name, workers), func(b *testing.B) { measure(b, w, workload.Shape{}, workers) })
		}
	}
}

type variant struct {
	name  string
	shape workload.Shape
}

func variants(rows int) []variant {
	return []variant{
		{"1 key", workload.Shape{Rows: rows, Keys: 1}},
		{"1000 keys", workload.Shape{Rows: rows}},
		{"1000000 keys", workload.Shape{Rows: rows, Keys: rows / 10}},
		{"skewed", workload.Shape{Rows: rows, Skewed: true}},
		{"nulls", workload.Shape{Rows: rows, Nulls: 0.05}},
		{"strings", workload.Shape{Rows: rows, Strings: true}},
		{"fresh dictionary", workload.Shape{Rows: rows, FreshDictionary: true}},
	}
}

func BenchmarkShape(b *testing.B) {
	for _, w := range named("status", "bars") {
		for _, v := range variants(10_000_000) {
			b.Run(w.Name+"/"+v.name, func(b *testing.B) { measure(b, w, v.shape, 1) })
		}
	}
}

// BenchmarkScale shows time per row and peak memory, at some rows and at ten times as many.
func BenchmarkScale(b *testing.B) {
	for _, w := range workload.All() {
		for _, rows := range []int{2_000_000, 20_000_000} {
			b.Run(fmt.Sprintf("%s/%d", w.Name, rows), func(b *testing.B) {
				data := measure(b, w, workload.Shape{Rows: rows}, 1)
				b.ReportMetric(float64(peakMemory(b, w, data)), "peak-B")
			})
		}
	}
}

// peakMemory returns the most live heap that a run adds to its input, looking every few batches.
func peakMemory(b *testing.B, w workload.Workload, data *workload.Data) (peak int64) {
	b.Helper()
	before, batches := liveHeap(), 0
	require.NoError(b, w.Run(b.Context(), data, 1, func(s *dag.Stream) {
		s.Each(func(context.Context, table.Batch) error {
			batches++
			if batches%16 == 0 {
				peak = max(peak, liveHeap()-before)
			}
			return nil
		})
	}))
	runtime.KeepAlive(data)
	return peak
}
