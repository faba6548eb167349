package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/peer"
)

type options struct {
	rows, workers           int
	turns, limit            time.Duration
	timer                   peer.Timer
	alone                   bool
	python, cache, profiles string
}

func main() {
	o := options{timer: peer.Timer{Turn: 300 * time.Millisecond}}
	flag.IntVar(&o.rows, "rows", 4_000_000, "input rows")
	flag.IntVar(&o.workers, "workers", 1, "threads of weir and of the peers; if several, weir is also timed with one")
	flag.DurationVar(&o.turns, "turns", 4*time.Second, "after their first runs, weir and the faster peer take turns for about so long")
	flag.DurationVar(&o.limit, "limit", 30*time.Second, "stop a run of weir or DuckDB after so long")
	flag.BoolVar(&o.timer.CPU, "cpu", false, "count CPU time, which is steadier than the wall clock on a busy machine")
	flag.BoolVar(&o.alone, "alone", false, "time only weir, and check nothing but that no row is rejected")
	flag.StringVar(&o.cache, "cache", "", "keep the peers' times and digests in this `folder`, and reuse them; not for published figures")
	flag.StringVar(&o.profiles, "cpuprofile", "", "write a profile of weir for each job to this `folder`, as JOB.prof")
	python := peer.PythonFlag()
	show := flag.Bool("show", false, "print what each engine would be given, and run nothing")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: pipelines [flags] [SEED | FROM-TO | NAME | named]...\nThe default is 1-30. The names are:")
		for _, j := range named() {
			fmt.Fprintf(os.Stderr, "  %-22s%s\n", j.name, j)
		}
		flag.PrintDefaults()
	}
	flag.Parse()
	log.SetFlags(0)
	o.python = *python
	jobs, err := choose(flag.Args())
	switch {
	case err != nil:
	case *show:
		for _, j := range jobs {
			j.show(os.Stdout)
		}
	default:
		err = run(jobs, o)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func choose(args []string) (jobs []*job, err error) {
	if len(args) == 0 {
		args = []string{"1-30"}
	}
	for _, arg := range args {
		chosen := slices.DeleteFunc(named(), func(j *job) bool { return arg != j.name && arg != "named" })
		if len(chosen) == 0 {
			ends := strings.SplitN(arg, "-", 2)
			from, fromErr := strconv.ParseUint(ends[0], 10, 32)
			to, toErr := strconv.ParseUint(ends[len(ends)-1], 10, 32)
			if fromErr != nil || toErr != nil || from > to {
				return nil, fmt.Errorf("%q is not a seed, a range of seeds or a job's name; see -help", arg)
			}
			for seed := from; seed <= to; seed++ {
				chosen = append(chosen, draw(seed))
			}
		}
		jobs = append(jobs, chosen...)
	}
	return jobs, nil
}

func run(jobs []*job, o options) error {
	if o.rows < 1000 || o.workers < 1 || o.timer.CPU && o.workers > 1 {
		return errors.New("-rows must be at least 1000, and -workers at least 1, or just 1 with -cpu")
	}
	for _, folder := range []string{o.cache, o.profiles} {
		if folder == "" {
			continue
		}
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return err
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt) // so that temporary files are removed
	defer stop()
	runtime.GOMAXPROCS(o.workers) // so that not even the garbage collector gets another thread
	report := newReport(os.Stdout, o)
	var failed []string
	for _, j := range jobs {
		r, err := newTrial(j, o).measure(ctx)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			log.Printf("%s: %s\n%v", j.name, j, err)
			failed = append(failed, j.name)
		default:
			report.add(r)
		}
		debug.FreeOSMemory() // or a job's speed would depend on the heap that the one before left
	}
	report.summarize()
	if failed != nil {
		return fmt.Errorf("these jobs failed, and are not in the figures: %s", strings.Join(failed, " "))
	}
	return nil
}
