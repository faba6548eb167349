package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/weir/weir/cluster/internal/natslog"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/table"
)

// Results wait for others to share their message: twice as long as the last ones took to
// store, up to longestLinger. So when JetStream is slow, time still goes to the input,
// and a partition that has fallen behind catches up.
const (
	shortestLinger = 5 * time.Millisecond
	longestLinger  = time.Second
	// markEvery is how stale a job's status may be.
	markEvery = time.Second
)

// partitionRun is one worker's time with one partition: from loading its checkpoint to
// handing it over, or to being fenced off.
type partitionRun struct {
	worker    *Worker
	partition int
	graph     *dag.Graph
	run       *dag.Run // nil until it has resumed
	clock     *logClock
	log       *natslog.Log
	inbox     *inbox
	outbox    *outbox
	store     *stateStore

	saved      checkpointLabel // of the newest checkpoint
	savedBytes int
	logged     int    // bytes of input and results since then
	marked     uint64 // the position at the last mark
	muted      bool

	position  atomic.Uint64 // the last input message that was applied
	savedAt   atomic.Int64  // Unix nanoseconds; at first, when the run began
	malformed atomic.Int64
}

// newPartitionRun builds a partition's graph, with its outputs going to an outbox.
func (w *Worker) newPartitionRun(partition int) (r *partitionRun, err error) {
	r = &partitionRun{worker: w, partition: partition, clock: newLogClock(), store: w.job.stateStore(strconv.Itoa(partition))}
	r.graph, err = w.config.build(partition, r.clock)
	if err != nil {
		return nil, err
	}
	r.outbox = &outbox{job: w.job, partition: partition, names: w.plan.outputNames(), pending: make([]*table.Builder, len(w.plan.Outputs))}
	for i, output := range w.plan.Outputs {
		if output.Retired {
			continue
		}
		schema, err := output.schema()
		if err != nil {
			return nil, err
		}
		r.outbox.pending[i] = table.NewBuilder(schema)
		if output.Name == Malformed {
			continue
		}
		stream, err := r.graph.Stream(output.Name)
		if err != nil {
			return nil, err
		}
		if !stream.Schema().Equal(schema) {
			return nil, fmt.Errorf("%s has the columns %v here, but %v in the graph of partition 0", output.Name, stream.Schema(), schema)
		}
		stream.Each(func(_ context.Context, b table.Batch) error {
			r.take(i, b)
			return nil
		})
	}
	r.inbox, err = newInbox(w.job, partition, r.graph, w.config)
	if err != nil {
		return nil, err
	}
	r.inbox.upgraded = w.plan.Revision > 0
	return r, nil
}

func (r *partitionRun) take(output int, b table.Batch) {
	name := r.outbox.names[output]
	fresh := r.outbox.take(output, b)
	if fresh.Len() == 0 || !strings.HasSuffix(name, ".rejected") {
		return
	}
	reasons := fresh.Columns()[fresh.Schema().Len()-1]
	if name == Malformed {
		reasons = fresh.Column("reason")
		r.malformed.Add(1)
	}
	r.worker.rejections.add(name, r.partition, fresh.Len(), reasons)
}

// serve applies the input until ctx ends, or until leave is closed and it has
// stored a last checkpoint.
func (r *partitionRun) serve(ctx context.Context, leave <-chan struct{}) error {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	entries, next := make(chan natslog.Entry), r.position.Load()+1
	helpers.Go(func() { stop(r.log.Follow(ctx, "", next, entries)) })
	helpers.Go(func() { stop(r.logTicks(ctx)) })

	checkpointDue, markDue := time.NewTimer(r.worker.config.CheckpointEvery), time.Tick(markEvery)
	checkpoint := func() error {
		defer checkpointDue.Reset(r.worker.config.CheckpointEvery)
		return r.checkpoint(ctx)
	}
	linger, flushed := shortestLinger, time.Time{}
	var flushDue <-chan time.Time
	flush := func() error {
		start := time.Now()
		r.logged += int(r.outbox.bytes.Load())
		err := r.outbox.flush(ctx, r.position.Load())
		flushed = time.Now()
		flushDue, linger = nil, min(max(shortestLinger, 2*flushed.Sub(start)), longestLinger)
		return err
	}
	for {
		var err error
		select {
		case m := <-entries:
			err = r.apply(ctx, m)
			switch queued := r.outbox.bytes.Load(); {
			case err != nil:
			case r.isDueForTrimming():
				err = checkpoint()
			case queued > largestMessage:
				err = flush()
			case queued > 0 && flushDue == nil: // after a quiet time, at once
				flushDue = time.After(linger - min(time.Since(flushed), linger))
			}
		case <-flushDue:
			err = flush()
		case <-markDue:
			if r.marked != r.position.Load() {
				err = r.mark(ctx)
			}
		case <-checkpointDue.C:
			err = checkpoint()
		case <-leave:
			return r.checkpoint(ctx)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// logTicks appends a tick to the input whenever a time comes that the graph waits for.
// During a replay those times are long past, and one tick covers them all.
func (r *partitionRun) logTicks(ctx context.Context) error {
	var due <-chan time.Time
	for logged := int64(0); ; {
		select {
		case <-r.clock.asked:
			due = nil
			if r.clock.wanted.Load() > logged {
				due = time.After(r.clock.untilWanted())
			}
		case now := <-due:
			logged = now.UnixNano()
			m := nats.NewMsg(r.worker.job.subject(input, r.partition, noSource))
			m.Header.Set(signalHeader, signalTick)
			m.Data = strconv.AppendInt(nil, logged, 10)
			if _, err := r.log.Add(ctx, m); err != nil {
				return err
			}
		case <-ctx.Done():
			return nil
		}
	}
}

// apply gives the graph one message at a time, so that a replay has the same batches.
func (r *partitionRun) apply(ctx context.Context, m natslog.Entry) error {
	if m.Sequence != r.position.Load()+1 {
		if err := r.passGap(ctx, m.Sequence); err != nil {
			return err
		}
	}
	r.position.Store(m.Sequence)
	r.logged += len(m.Data)
	r.outbox.replaying = m.Sequence <= r.outbox.stored.Input
	if r.muted && !r.outbox.replaying {
		r.muted = false
		if err := r.run.Mute(ctx, false); err != nil {
			return err
		}
	}
	signal := m.Header.Get(signalHeader)
	r.clock.moveTo(m.Time)
	if signal == signalTick { // the server's clock may be behind the owner's
		nanos, _ := strconv.ParseInt(string(m.Data), 10, 64) // without one, the message's own time counts
		r.clock.moveTo(time.Unix(0, nanos))
	}
	if err := r.run.Flush(ctx); err != nil { // the timers that are due come before the rows
		return err
	}
	switch {
	case signal == signalTick, signal == signalMark && r.outbox.replaying:
		return nil
	case signal == signalMark:
		return r.mark(ctx)
	}
	refusal := r.inbox.deliver(ctx, m, r.clock.Now())
	if err := r.run.Flush(ctx); err != nil || refusal == nil {
		return err
	}
	if errors.Is(refusal, dag.ErrFull) {
		return fmt.Errorf("%w; the rows that it waits for are further on in the same log, so raise maxBuffered and start again", refusal)
	}
	return r.refuse(m, refusal)
}

func (r *partitionRun) refuse(m natslog.Entry, reason error) error {
	row, err := malformedRow(m, reason)
	if err == nil {
		r.take(slices.Index(r.outbox.names, Malformed), row)
	}
	return err
}

// passGap is called when the log goes on at next, past messages that were not applied.
func (r *partitionRun) passGap(ctx context.Context, next uint64) error {
	switch stale, err := r.store.isStale(ctx); {
	case err != nil:
		return err
	case stale: // another owner has checkpointed them, and trimmed the log
		return natslog.ErrConflict
	}
	gap := fmt.Errorf("%w: messages %d to %d were removed from %s before a checkpoint covered them", ErrGap, r.position.Load()+1, next-1, r.log.Name)
	if !r.worker.config.AcceptGap {
		return fmt.Errorf("%w, so results would be wrong", gap)
	}
	r.worker.job.client.Logger.Warn("weir: going on after a gap", "partition", r.partition, "gap", gap)
	r.position.Store(next - 1)
	r.outbox.replaying = next <= r.outbox.stored.Input
	if next-1 > r.outbox.stored.Input {
		clear(r.outbox.skip) // those rows came from the input that is gone
	}
	return r.refuse(natslog.Entry{Sequence: next - 1}, gap)
}

// mark stores the queued results, and says how far they go.
func (r *partitionRun) mark(ctx context.Context) error {
	r.marked = r.position.Load()
	r.logged += int(r.outbox.bytes.Load())
	if r.marked >= r.outbox.stored.Input {
		if err := r.outbox.flush(ctx, r.marked); err != nil {
			return err
		}
		r.outbox.stored.Ended = r.inbox.hasEnded(ctx)
	}
	return r.outbox.mark(ctx, r.marked)
}
