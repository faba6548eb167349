// Command peers runs each workload in weir, Polars, DuckDB and plain Go, on the
// same data and one thread. It checks that they agree, and prints the ratios.
//
//	go run ./bench/peers [-rows N] [-chart FILE] [WORKLOAD...]
//
// It installs the peers from conda-forge with micromamba, into the user's cache
// folder, unless -python names an interpreter that has polars, duckdb and pyarrow.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/weir/weir/bench/internal/workload"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/table"
)

// result has speeds in millions of input rows a second.
type result struct {
	workload.Workload
	weir, keeping, plain float64
	peers                map[string]peer
}

func (r result) ratio(speed float64) float64 {
	return speed / max(r.peers["Polars"].speed, r.peers["DuckDB"].speed)
}

func main() {
	rows := flag.Int("rows", 10_000_000, "input rows")
	python := flag.String("python", "", "a Python that has polars, duckdb and pyarrow")
	chart := flag.String("chart", "", "also draw the ratios in this .png or .svg file")
	flag.Parse()
	log.SetFlags(0)
	if err := run(context.Background(), *rows, *python, *chart, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, rows int, python, chart string, names []string) (err error) {
	runtime.GOMAXPROCS(1) // so that not even the garbage collector gets a second thread
	workloads := slices.DeleteFunc(workload.All(), func(w workload.Workload) bool { return len(names) > 0 && !slices.Contains(names, w.Name) })
	if len(workloads) < len(names) {
		return fmt.Errorf("not all of %v are workloads", names)
	}
	if python == "" {
		if python, err = install(ctx); err != nil {
			return err
		}
	}
	var results []result
	for _, w := range workloads {
		r, err := compare(ctx, w, rows, python)
		if err != nil {
			return err
		}
		log.Printf("%s: all agree; Polars is fastest by %s", w.Name, r.peers["Polars"].Way)
		results = append(results, r)
	}
	report(os.Stdout, results, rows)
	if chart == "" {
		return nil
	}
	return draw(chart, results)
}

func compare(ctx context.Context, w workload.Workload, rows int, python string) (result, error) {
	r := result{Workload: w}
	data, err := w.Generate(workload.Shape{Rows: rows})
	if err != nil {
		return r, err
	}
	if err := w.Check(ctx, data, 1); err != nil {
		return r, err
	}
	timed := func(speed *float64, run func() error) error {
		seconds, err := best(run)
		*speed = max(*speed, float64(rows)/seconds/1e6)
		return err
	}
	timeWeir := func() error { return timed(&r.weir, func() error { return w.Run(ctx, data, 1, workload.Touch) }) }
	var kept *table.Table
	if err := errors.Join(
		timed(&r.plain, func() error { w.Plain(data); return nil }),
		timed(&r.keeping, func() error { return w.Run(ctx, data, 1, func(s *dag.Stream) { kept = s.Table() }) }),
		timeWeir(),
	); err != nil {
		return r, err
	}
	r.peers, err = askPeers(ctx, python, w.Name, data, kept, timeWeir)
	return r, err
}

// best repeats run for two seconds and returns its least time, as peers.py does.
func best(run func() error) (float64, error) {
	least, total := math.Inf(1), 0.0
	for total < 2 {
		runtime.GC()
		start := time.Now()
		if err := run(); err != nil {
			return 0, err
		}
		seconds := time.Since(start).Seconds()
		least, total = min(least, seconds), total+seconds
	}
	return least, nil
}
