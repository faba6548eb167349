package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/cluster/internal/natslog"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/table/tableio"
)

const (
	defaultCheckpointEvery = 10 * time.Second
	defaultLease           = 4 * time.Second
	shortestLease          = 200 * time.Millisecond
	// handoverTime bounds the last checkpoint, so that an outage cannot block a shutdown.
	handoverTime = 20 * time.Second
)

var errHandoverTime = errors.New("the last checkpoint took too long; the next owner will replay from the one before")

// WorkerConfig says what a worker runs.
type WorkerConfig struct {
	// Graph builds a new graph, not yet started, each time that the worker takes a
	// partition, and once more to check it. Calls may overlap. All of a job's graphs must
	// be alike and pass [dag.Graph.CheckPartition]. Sinks and triggers of their own see
	// rows again when the input is replayed.
	Graph func(partition int) (*dag.Graph, error)
	// Outputs names the nodes, or side outputs such as "unique.duplicates", whose rows
	// are stored. The default is the last node. "NODE.rejected" for every node, and
	// [Malformed], are always stored.
	Outputs []string
	// Formats says, by source, how its JSON messages spell times and numbers. The
	// Schema in it is ignored.
	Formats map[string]tableio.Options
	// CheckpointEvery bounds what a new owner has to replay. The default is 10 s.
	CheckpointEvery time.Duration
	// Lease is how long a silent worker keeps its partitions. The default is 4 s. Give
	// all workers the same.
	Lease time.Duration
}

// Worker runs a share of a job's partitions. It is also a Prometheus collector.
type Worker struct {
	job     *Job
	config  WorkerConfig
	plan    *plan
	running atomic.Bool

	mu    sync.Mutex
	limit int
	seats map[int]*seat
}

// seat is a partition whose lease the worker holds.
type seat struct {
	leaving context.Context // ends when it is to be handed over
	leave   context.CancelFunc
	tenure  *tenure // nil until it has been claimed
}

// Worker returns a worker that is ready to run. It refuses a graph that cannot be
// partitioned by the job's key, that is not deterministic, or that differs from the
// one that the job's first worker had.
func (j *Job) Worker(ctx context.Context, config WorkerConfig) (*Worker, error) {
	config.CheckpointEvery, config.Lease = cmp.Or(config.CheckpointEvery, defaultCheckpointEvery), cmp.Or(config.Lease, defaultLease)
	switch {
	case config.Graph == nil:
		return nil, errors.New("a worker needs a function that builds its graph")
	case config.CheckpointEvery < 0:
		return nil, fmt.Errorf("the time between checkpoints is %v, but must be positive", config.CheckpointEvery)
	case config.Lease < shortestLease:
		return nil, fmt.Errorf("the lease is %v, but must be at least %v", config.Lease, shortestLease)
	}
	w := &Worker{job: j, config: config, seats: map[int]*seat{}}
	g, err := w.build(0)
	if err != nil {
		return nil, err
	}
	if w.plan, err = newPlan(g, j.settings.Key, config); err != nil {
		return nil, err
	}
	if _, err := newInbox(j, 0, g, config.Formats); err != nil {
		return nil, err
	}
	if err := j.agree(ctx, w.plan, g); err != nil {
		return nil, j.wrap(err)
	}
	return w, nil
}

func (w *Worker) build(partition int) (g *dag.Graph, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic in building the graph: %v", cause)
		}
	}()
	if g, err = w.config.Graph(partition); err != nil {
		return nil, err
	}
	if g == nil {
		return nil, errors.New("the graph is nil")
	}
	return g, g.Err()
}

// Run works until ctx ends. It then checkpoints its partitions, hands them over and
// returns nil.
//
// It waits out outages. It returns an error, after handing over the other partitions,
// if the connection is closed or one cannot go on: its graph has failed, or its input
// was removed before a checkpoint covered it.
func (w *Worker) Run(ctx context.Context) error {
	if w.running.Swap(true) {
		return errors.New("the worker is running already")
	}
	defer w.running.Store(false)
	share, err := w.job.share(ctx, w.config.Lease)
	leases := make([]*lease, w.job.settings.Partitions)
	if err == nil {
		err = w.job.eachPartition(ctx, func(ctx context.Context, p int) (err error) {
			leases[p], err = w.job.lease(ctx, p, w.config.Lease)
			return err
		})
	}
	if err != nil && ctx.Err() == nil {
		return w.job.wrap(err)
	}
	group, ctx := errgroup.WithContext(ctx)
	if err == nil {
		for p, l := range leases {
			group.Go(func() error { return w.attend(ctx, p, l) })
		}
		share.watch(ctx, w.setLimit)
	}
	return w.job.wrap(group.Wait())
}

// Partitions returns the partitions that the worker is running, in order.
func (w *Worker) Partitions() []int { return slices.Sorted(maps.Keys(w.tenures())) }

func (w *Worker) tenures() map[int]*tenure {
	w.mu.Lock()
	defer w.mu.Unlock()
	tenures := map[int]*tenure{}
	for p, s := range w.seats {
		if s.tenure != nil {
			tenures[p] = s.tenure
		}
	}
	return tenures
}

// attend asks for a partition whenever the worker has room, and runs it while it has it.
func (w *Worker) attend(ctx context.Context, partition int, l *lease) error {
	for ctx.Err() == nil {
		if w.job.client.Conn().IsClosed() {
			return nats.ErrConnectionClosed
		}
		if !w.hasRoom() {
			natslog.Sleep(ctx, w.config.Lease/16)
			continue
		}
		if l.ask(ctx) != nil {
			continue
		}
		s := w.sit(ctx, partition)
		if s == nil {
			l.release(ctx)
			continue
		}
		err := w.hold(partition, s, l)
		w.stand(partition)
		logger := w.job.client.Logger.With("partition", partition)
		switch {
		case errors.Is(err, natslog.ErrConflict):
			logger.Warn("weir: fenced off from a partition by its new owner")
		case errors.Is(err, errLeaseLost), errors.Is(err, errHandoverTime):
			logger.Warn("weir: lost a partition", "reason", err)
		case err != nil:
			l.release(ctx)
			return fmt.Errorf("partition %d: %w", partition, err)
		default:
			l.release(ctx)
			logger.Info("weir: handed over a partition")
		}
	}
	return nil
}

// hold runs a partition while keeping its lease. It returns nil after a last checkpoint.
func (w *Worker) hold(partition int, s *seat, l *lease) error {
	var keeping sync.WaitGroup
	defer keeping.Wait()
	ctx, stop := context.WithCancelCause(context.WithoutCancel(s.leaving))
	defer stop(nil)
	keeping.Go(func() { stop(l.keep(ctx)) })
	keeping.Go(func() {
		select {
		case <-s.leaving.Done():
			natslog.Sleep(ctx, handoverTime)
			stop(errHandoverTime)
		case <-ctx.Done():
		}
	})

	t, err := w.newTenure(partition)
	if err != nil {
		return err
	}
	if t.run, err = t.graph.Start(ctx); err != nil {
		return err
	}
	defer t.run.Close()
	if err := t.resume(ctx); err != nil {
		return err
	}
	w.mu.Lock()
	s.tenure = t
	w.mu.Unlock()
	w.job.client.Logger.Info("weir: took a partition", "partition", partition, "from", t.saved.Position+1)
	return t.serve(ctx, s.leaving.Done(), w.config.CheckpointEvery)
}

// staying returns the partitions that are not being handed over. The caller holds w.mu.
func (w *Worker) staying() []int {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(w.seats)), func(p int) bool { return w.seats[p].leaving.Err() != nil })
}

func (w *Worker) hasRoom() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.seats) < w.limit
}

// sit returns nil if other leases came first, and there is no room after all.
func (w *Worker) sit(ctx context.Context, partition int) *seat {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.seats) >= w.limit {
		return nil
	}
	s := &seat{}
	s.leaving, s.leave = context.WithCancel(ctx)
	w.seats[partition] = s
	return s
}

func (w *Worker) stand(partition int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seats[partition].leave()
	delete(w.seats, partition)
}

// setLimit hands over the partitions beyond limit, and returns how many are left.
func (w *Worker) setLimit(limit int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.limit = limit
	staying := w.staying()
	kept := min(limit, len(staying))
	for _, p := range staying[kept:] {
		w.seats[p].leave()
	}
	return kept
}
