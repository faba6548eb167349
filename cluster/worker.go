package cluster

import (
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
)

// handoverTime bounds the last checkpoint, so that an outage cannot block a shutdown.
const handoverTime = 20 * time.Second

var errHandoverTime = errors.New("the last checkpoint took too long; the next owner will replay from the one before")

// Worker runs a share of a job's partitions. It is also a Prometheus collector.
type Worker struct {
	job        *Job
	config     WorkerConfig
	plan       *plan
	rejections *rejectionLog
	running    atomic.Bool

	mu          sync.Mutex
	limit       int
	assignments map[int]*assignment
}

// assignment is a partition that the worker holds.
type assignment struct {
	leaving context.Context // ends when it is to be handed over
	leave   context.CancelFunc
	lease   *lease        // nil for a worker that is alone
	run     *partitionRun // nil until it has been claimed
}

// Worker returns a worker that is ready to run. It refuses a graph that cannot be
// partitioned by the job's key or is not deterministic, and with [ErrOtherGraph] one that
// differs from that of the job's first worker or last [Job.Upgrade].
func (j *Job) Worker(ctx context.Context, config WorkerConfig) (*Worker, error) {
	c, err := j.newCandidate(ctx, config)
	if err != nil {
		return nil, err
	}
	defer c.run.Close()
	recorded, state, err := c.loadOrRecord(ctx, j.stateStore(planStore))
	if err != nil {
		return nil, j.wrap(err)
	}
	if err := c.difference(ctx, recorded, state); err != nil {
		return nil, j.wrap(fmt.Errorf("%w: %w", ErrOtherGraph, err))
	}
	return &Worker{
		job: j, config: config.withDefaults(), plan: recorded, assignments: map[int]*assignment{},
		rejections: &rejectionLog{logger: j.client.Logger, outputs: map[string]*rejectionCount{}},
	}, nil
}

// Run works until ctx ends. It then checkpoints its partitions, hands them over and
// returns nil.
//
// It waits out outages. It returns an error, after handing over what it can, if the
// connection is closed, the job is upgraded or deleted, or a partition cannot go on: its
// graph has failed, the store is full, or its input was removed before it was applied.
func (w *Worker) Run(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	if w.running.Swap(true) {
		return errors.New("the worker is running already")
	}
	defer w.running.Store(false)
	defer w.rejections.flush(0)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return unlessStopped(ctx, w.watchJob(ctx)) })
	if w.config.Alone {
		w.setLimit(w.job.settings.Partitions)
		for p := range w.job.settings.Partitions {
			group.Go(func() error { return w.attend(ctx, p, nil) })
		}
	} else {
		group.Go(func() error { return unlessStopped(ctx, w.compete(ctx, group)) })
	}
	return w.job.wrap(group.Wait())
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil //nolint:nilerr // being stopped is what caused it
	}
	return err
}

// compete asks for the partitions' leases in group, and keeps the worker's share even.
func (w *Worker) compete(ctx context.Context, group *errgroup.Group) error {
	balancer, err := w.job.balancer(ctx, w.config.Lease)
	if err != nil {
		return err
	}
	leases := make([]*lease, w.job.settings.Partitions)
	err = w.job.eachPartition(ctx, func(ctx context.Context, p int) (err error) {
		leases[p], err = w.job.lease(ctx, partitionLease(p), w.config.Lease)
		return err
	})
	if err != nil {
		return err
	}
	for p, l := range leases {
		group.Go(func() error { return w.attend(ctx, p, l) })
	}
	balancer.watch(ctx, w.setLimit)
	return nil
}

// watchJob returns when the job has been upgraded or deleted.
func (w *Worker) watchJob(ctx context.Context) error {
	for natslog.Sleep(ctx, w.config.Lease/4) {
		w.rejections.flush(logRejectionsEvery)
		var current plan
		switch found, err := w.job.stateStore(planStore).loadLabel(ctx, &current); {
		case err != nil:
			return err
		case found == nil, current.Created != w.plan.Created: // and made again under the same name
			return natslog.ErrDeleted
		case current.Revision > w.plan.Revision:
			return ErrUpgraded
		}
	}
	return nil
}

// Partitions returns the partitions that the worker is running, in order.
func (w *Worker) Partitions() []int { return slices.Sorted(maps.Keys(w.runs())) }

// runs leaves out the partitions whose lease JetStream has not confirmed of late.
func (w *Worker) runs() map[int]*partitionRun {
	w.mu.Lock()
	defer w.mu.Unlock()
	runs := map[int]*partitionRun{}
	for p, a := range w.assignments {
		if a.run != nil && (a.lease == nil || a.lease.isCurrent()) {
			runs[p] = a.run
		}
	}
	return runs
}

// Digest returns the [Delivery.Digest] with which the worker has applied an idempotency
// key of a source, or false if it has not, or not yet.
func (w *Worker) Digest(source, key string) (int64, bool) {
	for _, r := range w.runs() {
		for _, signal := range []string{"", signalRejects} {
			if digest, known := r.inbox.seen.digestOf(hashOf(source, signal, key)); known {
				return digest, true
			}
		}
	}
	return 0, false
}

// attend asks for a partition whenever the worker has room, and runs it while it has it.
func (w *Worker) attend(ctx context.Context, partition int, l *lease) error {
	logger := w.job.client.Logger.With("partition", partition)
	for ctx.Err() == nil {
		if w.job.client.Conn().IsClosed() {
			return nats.ErrConnectionClosed
		}
		if !w.hasRoom() {
			natslog.Sleep(ctx, w.config.Lease/16)
			continue
		}
		if l != nil && l.ask(ctx) != nil {
			continue
		}
		a := w.assign(ctx, partition, l)
		if a == nil {
			l.release(ctx)
			continue
		}
		err := w.hold(partition, a)
		w.unassign(partition)
		switch {
		case errors.Is(err, natslog.ErrConflict):
			logger.Warn("weir: fenced off from a partition by its new owner")
		case errors.Is(err, errLeaseLost), errors.Is(err, errHandoverTime):
			logger.Warn("weir: lost a partition", "reason", err)
		case err != nil:
			l.release(ctx)
			return fmt.Errorf("partition %d: %w", partition, err)
		case l != nil:
			l.release(ctx)
			logger.Info("weir: handed over a partition")
		}
	}
	return nil
}

// hold runs a partition while keeping its lease. It returns nil after a last checkpoint.
func (w *Worker) hold(partition int, a *assignment) error {
	ctx, stop := context.WithCancelCause(context.WithoutCancel(a.leaving))
	defer stop(nil)
	defer context.AfterFunc(a.leaving, func() {
		natslog.Sleep(ctx, handoverTime)
		stop(errHandoverTime)
	})()
	run := func(ctx context.Context) error { return w.runPartition(ctx, partition, a) }
	if a.lease == nil {
		return run(ctx)
	}
	return a.lease.hold(ctx, run)
}

func (w *Worker) runPartition(ctx context.Context, partition int, a *assignment) error {
	r, err := w.newPartitionRun(partition)
	if err != nil {
		return err
	}
	if w.config.Watch != nil {
		defer w.config.Watch(partition, r.graph)()
	}
	defer func() { r.run.Close() }()
	if err := r.resume(ctx); err != nil {
		return err
	}
	w.mu.Lock()
	a.run = r
	w.mu.Unlock()
	if a.lease != nil {
		w.job.client.Logger.Info("weir: took a partition", "partition", partition, "from", r.position.Load()+1)
	}
	return r.serve(ctx, a.leaving.Done())
}

func (w *Worker) hasRoom() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.assignments) < w.limit
}

// assign returns nil if other leases came first, and there is no room after all.
func (w *Worker) assign(ctx context.Context, partition int, l *lease) *assignment {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.assignments) >= w.limit {
		return nil
	}
	a := &assignment{lease: l}
	a.leaving, a.leave = context.WithCancel(ctx)
	w.assignments[partition] = a
	return a
}

func (w *Worker) unassign(partition int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.assignments[partition].leave()
	delete(w.assignments, partition)
}

// setLimit hands over the partitions beyond limit, and returns how many are left.
func (w *Worker) setLimit(limit int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.limit = limit
	staying := slices.DeleteFunc(slices.Sorted(maps.Keys(w.assignments)), func(p int) bool { return w.assignments[p].leaving.Err() != nil })
	kept := min(limit, len(staying))
	for _, p := range staying[kept:] {
		w.assignments[p].leave()
	}
	return kept
}
