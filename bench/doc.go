// Package bench holds weir's benchmarks, and nothing to import.
//
//	go test ./bench -run '^$' -bench 'Workload/bars$'   # one workload, in rows/s
//	go test ./bench -run '^$' -bench Scale              # time and memory as rows and keys grow
//	go run ./bench/peers                                # all, against Polars and DuckDB
//	go run ./bench/pipelines                            # pipelines drawn from seeds, against the same
//	go run ./bench/reading                              # reading files, against Polars
//	go run ./bench/indicators                           # ten indicators, against TA-Lib
//
// docs/performance.md has the method and the figures.
package bench
