package store_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries/store"
)

const sources = 1000

// fill adds a reading a minute from each source.
func fill(b *testing.B, s *store.Store, entries int) {
	names, times := make([]string, sources), make([]int64, sources)
	for i := range names {
		names[i] = fmt.Sprint("device", i)
	}
	batch, err := table.NewBatch(table.MustSchema(reading), column.Timestamps(times), column.Symbols(names), column.Doubles(make([]float64, sources)))
	require.NoError(b, err)
	for minute := range entries / sources {
		for i := range times {
			times[i] = int64(minute)*int64(time.Minute) + int64(i)
		}
		require.NoError(b, s.Append(b.Context(), batch))
	}
}

// BenchmarkQuery asks for one hour of one source, a different one each time.
func BenchmarkQuery(b *testing.B) {
	for _, entries := range []int{1_000_000, 10_000_000} {
		b.Run(fmt.Sprint(entries), func(b *testing.B) {
			s := newStore(b, store.Config{})
			fill(b, s, entries)
			for i := 0; b.Loop(); i++ {
				from := time.Unix(int64(i*7919%(entries/sources-60))*60, 0)
				found, err := s.Query(store.Query{From: from, To: from.Add(time.Hour), Source: fmt.Sprint("device", i*31%sources)})
				if err != nil || found.Len() != 60 {
					b.Fatalf("found %d entries: %v", found.Len(), err)
				}
			}
		})
	}
}

func BenchmarkAdd(b *testing.B) {
	const entries = 1_000_000
	b.ReportAllocs()
	for b.Loop() {
		fill(b, newStore(b, store.Config{}), entries)
	}
	b.ReportMetric(float64(b.N*entries)/b.Elapsed().Seconds(), "rows/s")
}
