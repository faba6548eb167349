// Command nexmark runs the Nexmark queries q0 to q22 as pipelines, checks each result against
// DuckDB's, and times them against Flink by CPU time. docs/nexmark.md has the method.
//
//	go run ./bench/nexmark [-events N] [QUERY...]
//
// It needs a JDK 17. It installs DuckDB and Flink from conda-forge with micromamba, into the
// user's cache folder, unless -python and -flink say where they are.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/weir/weir/bench/internal/peer"
)

type options struct {
	events                       int
	python, jars                 string
	skipCheck, alone, countFlink bool
}

func main() {
	var o options
	flag.IntVar(&o.events, "events", 1_000_000, "how many events, in steps of 5,000")
	flag.StringVar(&o.jars, "flink", os.Getenv("WEIR_FLINK"), "the lib folder of a Flink 2.1; by default $WEIR_FLINK, or one that micromamba installs")
	flag.BoolVar(&o.skipCheck, "no-check", false, "do not check the results against DuckDB's")
	flag.BoolVar(&o.alone, "no-flink", false, "time weir alone")
	flag.BoolVar(&o.countFlink, "count-flink", false, "also check that Flink's results have as many rows as DuckDB's")
	python := peer.PythonFlag()
	flag.Parse()
	o.python = *python
	log.SetFlags(0)
	runtime.GOMAXPROCS(1)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, o, flag.Args())
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// contest holds what the queries share.
type contest struct {
	options
	all     events
	folder  string
	checker checker // without a session if results are not checked
	flink   *flink  // or nil
}

func run(ctx context.Context, w io.Writer, o options, names []string) (err error) {
	switch {
	case o.events < turnEvents || o.events%turnEvents != 0:
		return fmt.Errorf("-events must be a positive multiple of %d", turnEvents)
	case o.countFlink && (o.skipCheck || o.alone):
		return errors.New("-count-flink needs both DuckDB and Flink")
	}
	queries, err := loadQueries(names)
	if err != nil {
		return err
	}
	c := contest{options: o}
	if c.all, err = generate(o.events / turnEvents); err != nil {
		return err
	}
	if c.folder, err = os.MkdirTemp("", "weir-nexmark"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(c.folder)) }()
	if !o.alone {
		if c.flink, err = startFlink(ctx, o.jars, c.folder, c.all, queries); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, c.flink.close()) }()
	}
	if !o.skipCheck {
		if c.checker, err = startChecker(ctx, o.python, c.all); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, c.checker.Close()) }()
	}
	return c.report(ctx, w, queries)
}

// report prints a row of a Markdown table as each query ends.
func (c contest) report(ctx context.Context, w io.Writer, queries []query) error {
	const target = 10
	fmt.Fprintf(w, "%d events. Speeds are millions of events for each second of CPU time.\n\n", c.events)
	fmt.Fprint(w, "| Query | Rows checked | weir | Flink | Ratio |\n|---|--:|--:|--:|--:|\n")
	var ratios []float64
	var missed []string
	for _, q := range queries {
		m, err := c.measure(ctx, q)
		if err != nil {
			return fmt.Errorf("%s: %w", q.name, err)
		}
		millions := float64(c.events) / 1e6
		fmt.Fprintf(w, "| %s %s | %d | %.1f |", q.name, q.title, m.rows, millions/m.weir)
		if c.flink == nil {
			fmt.Fprintln(w, " | |")
			continue
		}
		ratio := m.flink / m.weir
		fmt.Fprintf(w, " %.2f | %.1f |\n", millions/m.flink, ratio)
		if ratios = append(ratios, ratio); ratio < target {
			missed = append(missed, q.name)
		}
	}
	if ratios != nil {
		slices.Sort(ratios)
		fmt.Fprintf(w, "\nThe median ratio is %.1f and the lowest %.1f. Under the target of %d: %v\n", ratios[(len(ratios)-1)/2], ratios[0], target, missed)
	}
	return nil
}

type measurement struct {
	rows        int
	weir, flink float64 // seconds
}

func (c contest) measure(ctx context.Context, q query) (m measurement, err error) {
	if !c.skipCheck {
		result, err := q.result(ctx, c.all)
		if err != nil {
			return m, err
		}
		if m.rows, err = c.checker.check(q, result); err != nil {
			return m, err
		}
	}
	if c.countFlink {
		if err := c.flink.checkCount(q, m.rows); err != nil {
			return m, err
		}
	}
	if c.flink != nil {
		if m.flink, err = c.flink.seconds(q); err != nil {
			return m, err
		}
	}
	m.weir, err = peer.Timer{Turn: 200 * time.Millisecond, CPU: true}.Timed(func() error { return q.timed(ctx, c.all, c.folder) })()
	return m, err
}
