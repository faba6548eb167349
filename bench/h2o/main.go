package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"math"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/digest"
	"github.com/weir/weir/bench/internal/peer"
)

//go:embed peers.py
var script string

// A benchmark is one run of the command.
type benchmark struct {
	rows            int
	timer           peer.Timer
	alone           bool
	python, profile string
	chosen          []string // suites and questions; all if there are none

	out      io.Writer
	versions string
	ratios   []float64
}

func main() {
	b := benchmark{out: os.Stdout}
	flag.IntVar(&b.rows, "rows", 10_000_000, "rows of the large tables")
	flag.DurationVar(&b.timer.Turn, "turn", 300*time.Millisecond, "repeat each run for so long")
	flag.BoolVar(&b.timer.CPU, "cpu", false, "count CPU time, which is steadier than the wall clock on a busy machine")
	flag.BoolVar(&b.alone, "alone", false, "time only weir, and check nothing")
	flag.StringVar(&b.profile, "cpuprofile", "", "write a profile to this `file`")
	python := peer.PythonFlag()
	flag.Parse()
	log.SetFlags(0)
	b.python, b.chosen = *python, flag.Args()
	runtime.GOMAXPROCS(1)                                                 // so that not even the garbage collector gets another thread
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt) // so that temporary files are removed
	err := b.run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

var choice = regexp.MustCompile(`^(groupby|join|g([1-9]|10)|j[1-5])$`)

func (b *benchmark) run(ctx context.Context) (err error) {
	if b.rows < 1000 {
		return errors.New("-rows must be at least 1000")
	}
	for _, name := range b.chosen {
		if !choice.MatchString(name) {
			return fmt.Errorf("%q is not groupby, join, g1 to g10 or j1 to j5", name)
		}
	}
	if b.profile != "" {
		file, err := os.Create(b.profile)
		if err != nil {
			return err
		}
		defer file.Close() //nolint:errcheck // a profile that is cut short shows when it is read
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	fmt.Fprint(b.out, "| | Question | Rows out | weir, ms | Polars | DuckDB | Ratio |\n|---|---|--:|--:|--:|--:|--:|\n")
	for _, s := range suites {
		if len(b.chosen) == 0 || slices.ContainsFunc(b.chosen, func(name string) bool { return strings.HasPrefix(name, s.name[:1]) }) {
			if err := b.runSuite(ctx, s); err != nil {
				return err
			}
		}
	}
	if len(b.ratios) > 0 {
		logs := 0.0
		for _, ratio := range b.ratios {
			logs += math.Log(ratio)
		}
		fmt.Fprintf(b.out, "\nGeometric mean %.2fx, worst %.2fx, on %d rows; %s.\n", math.Exp(logs/float64(len(b.ratios))), slices.Min(b.ratios), b.rows, b.versions)
	}
	return nil
}

func (b *benchmark) runSuite(ctx context.Context, s suite) (err error) {
	inputs := s.tables(b.rows)
	var session *peer.Session
	if !b.alone {
		if session, err = peer.Start(ctx, peer.Config{Python: b.python, Script: script, Timer: b.timer}); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, session.Close()) }()
		for name, rows := range inputs {
			if err := session.Put(name, rows); err != nil {
				return err
			}
		}
		if err := session.Call(&b.versions, "load", slices.Collect(maps.Keys(inputs))); err != nil {
			return err
		}
	}
	for _, q := range s.questions(inputs) {
		if len(b.chosen) > 0 && !slices.Contains(b.chosen, s.name) && !slices.Contains(b.chosen, q.name) {
			continue
		}
		if err := errors.Join(ctx.Err(), b.ask(q, session)); err != nil {
			return fmt.Errorf("%s: %w", q.name, err)
		}
	}
	return nil
}

// An answer is how a peer did.
type answer struct {
	Seconds float64
	Rows    int
}

// ask times a question and prints its line. The session is nil if weir runs alone.
func (b *benchmark) ask(q question, session *peer.Session) error {
	var rows int
	weir := b.timer.Timed(func() error {
		result, err := q.weir.Table()
		if err == nil {
			rows = result.Len()
		}
		return err
	})
	seconds, err := weir()
	if err != nil {
		return err
	}
	if session == nil {
		fmt.Fprintf(b.out, "| %s | %s | %d | %.1f | | | |\n", q.name, q.label, rows, 1000*seconds)
		return nil
	}
	polars, duck, err := askPeers(q, session)
	if err != nil {
		return err
	}
	faster, name := &polars, "Polars"
	if duck.Seconds < polars.Seconds {
		faster, name = &duck, "DuckDB"
	}
	again, err := peer.Alternate(1, weir, session.Timed("again", name))
	if err != nil {
		return err
	}
	seconds, faster.Seconds = min(seconds, again[0]), min(faster.Seconds, again[1])
	b.ratios = append(b.ratios, faster.Seconds/seconds)
	fmt.Fprintf(b.out, "| %s | %s | %d | %.1f | %.1f | %.1f | **%.2fx** |\n",
		q.name, q.label, rows, 1000*seconds, 1000*polars.Seconds, 1000*duck.Seconds, faster.Seconds/seconds)
	return nil
}

// askPeers times the peers, and checks weir's result against theirs.
func askPeers(q question, session *peer.Session) (polars, duck answer, err error) {
	result, err := q.weir.Table()
	if err != nil {
		return polars, duck, err
	}
	names, types := result.Schema().Names(), map[string]string{}
	for _, f := range result.Schema().Fields() {
		types[f.Name] = f.Type.String()
	}
	own := digest.Of(result, names, false)
	if err := session.Call(&polars, "polars", q.polars); err != nil {
		return polars, duck, err
	}
	if polars.Rows != own.Rows {
		return polars, duck, fmt.Errorf("there are %d rows from Polars, and %d from weir", polars.Rows, own.Rows)
	}
	if err := session.Call(&duck, "sql", q.sql, types); err != nil {
		return polars, duck, err
	}
	if result, err = session.Get("result"); err != nil {
		return polars, duck, err
	}
	if err := own.Compare(digest.Of(result, names, false)); err != nil {
		return polars, duck, fmt.Errorf("DuckDB has %w", err)
	}
	return polars, duck, nil
}
