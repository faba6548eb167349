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
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/weir/weir/bench/internal/peer"
	"github.com/weir/weir/bench/internal/workload"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/table"
)

//go:embed peers.py
var script string

// turns is how often weir and the faster peer are timed, one after the other.
const turns = 8

var timer = peer.Timer{Turn: 2 * time.Second}

// timing is what peers.py reports of one engine.
type timing struct {
	Version, Way string
	Seconds      float64
}

// result has the seconds that each takes.
type result struct {
	workload.Workload
	weir, keeping, plain float64
	peers                map[string]*timing
}

func (r result) fasterPeer() string {
	if r.peers["DuckDB"].Seconds < r.peers["Polars"].Seconds {
		return "DuckDB"
	}
	return "Polars"
}

func (r result) ratio(seconds float64) float64 { return r.peers[r.fasterPeer()].Seconds / seconds }

func main() {
	rows := flag.Int("rows", 10_000_000, "input rows")
	python := peer.PythonFlag()
	chart := flag.String("chart", "", "also draw the ratios in this .png or .svg file")
	flag.Parse()
	log.SetFlags(0)
	if err := run(context.Background(), *rows, *python, *chart, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, rows int, python, chart string, names []string) error {
	runtime.GOMAXPROCS(1) // so that not even the garbage collector gets a second thread
	workloads := slices.DeleteFunc(workload.All(), func(w workload.Workload) bool { return len(names) > 0 && !slices.Contains(names, w.Name) })
	if len(workloads) < len(names) {
		return fmt.Errorf("not all of %v are workloads", names)
	}
	var results []result
	for _, w := range workloads {
		r, err := compare(ctx, w, rows, python)
		if err != nil {
			return fmt.Errorf("%s: %w", w.Name, err)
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

func compare(ctx context.Context, w workload.Workload, rows int, python string) (r result, err error) {
	r.Workload = w
	data, err := w.Generate(workload.Shape{Rows: rows})
	if err != nil {
		return r, err
	}
	if err := w.Check(ctx, data, 1); err != nil {
		return r, err
	}
	var kept *table.Table
	weir := timer.Timed(func() error { return w.Run(ctx, data, 1, workload.Touch) })
	first, err := peer.Alternate(1, weir,
		timer.Timed(func() error { return w.Run(ctx, data, 1, func(s *dag.Stream) { kept = s.Table() }) }),
		timer.Timed(func() error { w.Plain(data); return nil }))
	if err != nil {
		return r, err
	}
	r.keeping, r.plain = first[1], first[2]

	session, err := peer.Start(ctx, peer.Config{Python: python, Script: script, Timer: timer})
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	inputs := []string{"a", "b"}[:len(data.Inputs)]
	for i, name := range inputs {
		if err := session.Put(name, data.Inputs[i]); err != nil {
			return r, err
		}
	}
	if err := session.Put("weir", kept); err != nil {
		return r, err
	}
	if err := session.Call(&r.peers, "prepare", w.Name, inputs); err != nil {
		return r, err
	}
	later, err := peer.Alternate(turns-1, weir, session.Timed("again", r.fasterPeer()))
	if err != nil {
		return r, err
	}
	faster := r.peers[r.fasterPeer()]
	r.weir, faster.Seconds = min(first[0], later[0]), min(faster.Seconds, later[1])
	return r, nil
}
