// Command h2o times the ten group-bys and five joins of the H2O database benchmark in package
// query, Polars and DuckDB, each on one thread. It prints weir's ratio to the faster peer.
//
//	go run ./bench/h2o                          # all, on 10 million rows
//	go run ./bench/h2o -rows 1000000            # quicker
//	go run ./bench/h2o groupby                  # or join, or questions such as g3 j5
//	go run ./bench/h2o -alone -cpuprofile p g3  # no Python; then go tool pprof p
//
// # Method
//
// The benchmark is defined at github.com/duckdblabs/db-benchmark. The generators here follow its
// shapes, for 100 groups, no nulls and rows in random order, with random numbers of their own.
// Text columns are symbols in weir and enums in the peers, but for the joins' id6, which is
// different in each row and is plain text in all three.
//
// Every engine starts with the tables in memory, and keeps its whole result. Polars runs both of
// its engines, and the faster counts. Each is repeated for -turn, and its best run counts; then
// weir and the faster peer take one more turn each.
//
// weir's result must equal DuckDB's, or the command fails. They are compared by a digest, in any
// order of rows. That of Polars must have as many rows.
package main
