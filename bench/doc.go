// Package bench holds weir's benchmarks, and nothing to import.
//
//	go test ./bench -run '^$' -bench 'Workload/bars$'   # one workload, in rows/s
//	go run ./bench/peers                                # all, against Polars and DuckDB
//
// docs/performance.md has the method and the figures.
package bench
