//go:build unix

package service

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/table/tableio"
)

const barsPipeline = `
sources:
  in: {columns: {id: LONG, sym: SYMBOL, time: TIMESTAMP, price: DOUBLE, size: LONG}}
steps:
  - name: bars
    timeseries: {time: time, key: sym, size: 1m, delay: 2m, metrics: {high: max(price), vwap: "wavg(price, size)", trades: count()}}
`

// BenchmarkPosts times two clients' posts to a process of its own, from the first until the
// process has exited with the last result in a Parquet file. Each iteration is one post.
func BenchmarkPosts(b *testing.B) {
	for _, c := range []struct {
		pipeline, text string
		format         tableio.Format
		rows           int
	}{
		{"bars", barsPipeline, tableio.ArrowStream, 10_000},
		{"bars", barsPipeline, tableio.JSONLines, 10_000},
		{"bars", barsPipeline, tableio.CSV, 10_000},
		{"bars", barsPipeline, tableio.JSONLines, 1},
		{"corrected", tradesPipeline, tableio.ArrowStream, 10_000},
		{"corrected", tradesPipeline, tableio.JSONLines, 10_000},
	} {
		b.Run(fmt.Sprintf("%s/%s/rows=%d", c.pipeline, c.format, c.rows), func(b *testing.B) {
			s, market := newSite(b, c.text+"sinks: [{from: bars, folder: out, format: parquet}]"), newMarket()
			bodies, keys := make([]string, b.N), make(chan int, b.N)
			for i := range bodies {
				bodies[i] = encode(b, market.batch(b, c.rows), c.format)
				keys <- i
			}
			close(keys)
			p := s.spawn()
			p.url()
			b.ResetTimer()
			var clients sync.WaitGroup
			for range 2 {
				clients.Go(func() {
					for key := range keys {
						postUntilStored(b, p.url, key, c.format, bodies[key])
					}
				})
			}
			clients.Wait()
			s.terminate(p)
			rows := float64(b.N * c.rows)
			b.ReportMetric(rows/b.Elapsed().Seconds(), "rows/s")
			b.ReportMetric(rows/(p.ProcessState.UserTime()+p.ProcessState.SystemTime()).Seconds(), "rows/core-s")
		})
	}
}

// BenchmarkDelay times a post of one row, on an idle service, until its answer and until a
// webhook has its result.
func BenchmarkDelay(b *testing.B) {
	called := make(chan struct{}, 1)
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { called <- struct{}{} }))
	defer hook.Close()
	s := newSite(b, `
sources: {in: {columns: {n: LONG}}}
steps: [{name: sums, reactive: {metrics: {total: cumsum(n)}}}]
sinks: [{webhook: "`+hook.URL+`"}]`)
	p := s.spawn()
	require.NotEmpty(b, p.url())
	delays := map[string][]time.Duration{}
	for key := 0; b.Loop(); key++ {
		time.Sleep(20 * time.Millisecond)
		start := time.Now()
		postUntilStored(b, p.url, key, tableio.JSONLines, `{"n": 1}`)
		delays["answer"] = append(delays["answer"], time.Since(start))
		<-called
		delays["webhook"] = append(delays["webhook"], time.Since(start))
	}
	for name, all := range delays {
		slices.Sort(all)
		b.ReportMetric(all[len(all)/2].Seconds()*1000, name+"-p50-ms")
		b.ReportMetric(all[len(all)*99/100].Seconds()*1000, name+"-p99-ms")
	}
	b.ReportMetric(0, "ns/op")
}
