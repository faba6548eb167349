package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/weir/weir/bench/internal/digest"
	"github.com/weir/weir/bench/internal/peer"
	"github.com/weir/weir/bench/internal/workload"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// A trial is the measurement of one job.
type trial struct {
	*job
	options
	tables   []table.Batch
	records  []workload.Record
	compared []string // the columns of the result that the peers compute
	fed      int      // how many records the last run got through
}

// result is what a trial found.
type result struct {
	job       *job
	weir      timing
	oneWorker float64 // seconds, where weir has several
	peers     peerTimings
}

func newTrial(j *job, o options) *trial {
	t := &trial{job: j, options: o, tables: j.data(o.rows)}
	t.records = workload.Records(t.tables...)
	schema := j.schema()
	t.compared = slices.DeleteFunc(schema.Names(), func(name string) bool {
		return name == "window_end" || name == "trading_day" || name == "trades_row" || name == schema.Revision().StatusColumn
	})
	return t
}

// run feeds the records through a new graph and finishes it.
func (t *trial) run(ctx context.Context, workers int, sink func(*dag.Stream)) (err error) {
	g, sources, out := t.build(t.tables, workers)
	sink(out)
	t.fed, err = workload.Feed(ctx, g, sources, t.records)
	return err
}

// folded returns weir's result.
func (t *trial) folded(ctx context.Context) (table.Batch, error) {
	var kept *table.Table
	if err := t.run(ctx, t.workers, func(s *dag.Stream) { kept = s.Table() }); err != nil {
		return table.Batch{}, err
	}
	return table.Fold(kept)
}

func (t *trial) digest(rows table.Rows) digest.Digest {
	return digest.Of(rows, t.compared, t.steps[len(t.steps)-1].ordered)
}

func (t *trial) timed(ctx context.Context, workers int) peer.Contender {
	return t.timer.Timed(func() error { return t.run(ctx, workers, workload.Touch) })
}

// firstTurn times weir. If that passes the limit, the time is what all the rows would take at the speed so far.
func (t *trial) firstTurn(ctx context.Context) (weir timing, err error) {
	limited, cancel := context.WithTimeout(ctx, t.limit)
	defer cancel()
	weir.Seconds, err = t.timer.Timed(func() error {
		err := t.run(limited, t.workers, workload.Touch)
		weir.Stopped = errors.Is(err, context.DeadlineExceeded)
		if weir.Stopped {
			return nil
		}
		return err
	})()
	weir.Seconds *= float64(len(t.records)) / float64(max(t.fed, 1))
	return weir, err
}

func (t *trial) measure(ctx context.Context) (r result, err error) {
	r.job = t.job
	if r.weir, err = t.firstTurn(ctx); err != nil {
		return r, err
	}
	if t.profiles != "" {
		if err := t.profile(ctx); err != nil {
			return r, err
		}
	}
	if t.alone {
		return r, t.takeTurns(ctx, &r, nil)
	}
	var cached string
	if t.cache != "" {
		cached = t.cachePath()
		if r.peers, err = readCache(cached); err != nil {
			return r, err
		}
	}
	var session *peer.Session
	if r.peers == nil {
		if session, err = peer.Start(ctx, peer.Config{Python: t.python, Script: script, Threads: t.workers, Timer: t.timer}); err != nil {
			return r, err
		}
		defer func() { err = errors.Join(err, session.Close()) }()
		if r.peers, err = t.askPeers(session); err != nil {
			return r, err
		}
	}
	if err := t.check(ctx, &r, session); err != nil {
		return r, err
	}
	if err := t.takeTurns(ctx, &r, session); err != nil {
		return r, err
	}
	if cached != "" && session != nil {
		return r, writeCache(cached, r.peers)
	}
	return r, nil
}

// check compares weir's result with each peer's, and keeps those that differ. session may be nil.
func (t *trial) check(ctx context.Context, r *result, session *peer.Session) error {
	if r.weir.Stopped {
		return nil
	}
	rows, err := t.folded(ctx)
	if err != nil {
		return err
	}
	r.weir.Digest = t.digest(rows)
	var differences []error
	for name, p := range r.peers {
		if err := r.weir.Digest.Compare(p.Digest); err != nil && !p.Stopped {
			differences = append(differences, fmt.Errorf("%s has %w, by\n%s", name, err, p.Way))
		}
	}
	if differences == nil || session == nil {
		return errors.Join(differences...)
	}
	folder := session.Folder + "-differences"
	return errors.Join(append(differences, fmt.Errorf("the inputs and results are in %s", folder), os.Rename(session.Folder, folder),
		tableio.WriteFile(filepath.Join(folder, "weir.arrow"), rows, tableio.WriteOptions{}))...)
}

// takeTurns improves on the first times of weir and, if there is a session, of the faster peer.
func (t *trial) takeTurns(ctx context.Context, r *result, session *peer.Session) error {
	if r.weir.Stopped {
		return nil
	}
	contenders, times := []peer.Contender{t.timed(ctx, t.workers)}, []*float64{&r.weir.Seconds}
	if t.workers > 1 {
		var err error
		if r.oneWorker, err = t.timed(ctx, 1)(); err != nil {
			return err
		}
		contenders, times = append(contenders, t.timed(ctx, 1)), append(times, &r.oneWorker)
	}
	if session != nil {
		faster := r.peers.faster()
		contenders, times = append(contenders, session.Timed("again", faster)), append(times, &r.peers[faster].Seconds)
	}
	round := 0.0
	for _, seconds := range times {
		round += max(*seconds, t.timer.Turn.Seconds())
	}
	least, err := peer.Alternate(int(math.Round(t.turns.Seconds()/round)), contenders...)
	for i, seconds := range least {
		*times[i] = min(*times[i], seconds)
	}
	return err
}

// profile runs weir for two seconds or more, and at most to the limit, with nothing else going on.
func (t *trial) profile(ctx context.Context) (err error) {
	file, err := os.Create(filepath.Join(t.profiles, t.name+".prof"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	ctx, cancel := context.WithTimeout(ctx, t.limit)
	defer cancel()
	for start := time.Now(); err == nil && time.Since(start) < 2*time.Second; {
		err = t.run(ctx, t.workers, workload.Touch)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return nil
	}
	return err
}
