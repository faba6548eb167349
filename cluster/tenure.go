package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/cluster/internal/natslog"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/table"
)

// Results wait for others to share their message: twice as long as the last ones took to
// store, within these bounds. So when JetStream is slow, time still goes to the input,
// and a partition that has fallen behind catches up.
const (
	shortestLinger = 5 * time.Millisecond
	longestLinger  = time.Second
)

// bookmark is what a checkpoint holds besides the graph's state.
type bookmark struct {
	Position uint64 `json:"position"` // the last input message that was applied
	ledger
}

// tenure is one worker's time with one partition: from loading its checkpoint to
// handing it over, or to being fenced off.
type tenure struct {
	graph  *dag.Graph
	run    *dag.Run
	log    *natslog.Log
	inbox  *inbox
	outbox *outbox
	shelf  *shelf
	saved  bookmark // in the newest checkpoint; its counts are not kept up

	position  atomic.Uint64
	savedAt   atomic.Int64 // Unix nanoseconds; at first, when the tenure began
	malformed atomic.Int64
}

// newTenure builds a partition's graph, with its outputs going to an outbox.
func (w *Worker) newTenure(partition int) (*tenure, error) {
	g, err := w.build(partition)
	if err != nil {
		return nil, err
	}
	names := w.plan.outputNames()
	t := &tenure{graph: g, shelf: w.job.shelf(strconv.Itoa(partition)), outbox: &outbox{job: w.job, partition: partition, names: names}}
	t.outbox.Emitted, t.outbox.Stored.Rows = make([]int64, len(names)), make([]int64, len(names))
	for i, output := range w.plan.Outputs {
		schema, err := output.schema()
		if err != nil {
			return nil, err
		}
		if t.outbox.pending = append(t.outbox.pending, table.NewBuilder(schema)); output.Name == Malformed {
			continue
		}
		stream, err := g.Stream(output.Name)
		if err != nil {
			return nil, err
		}
		if !stream.Schema().Equal(schema) {
			return nil, fmt.Errorf("%s has the columns %v here, but %v in the graph of partition 0", output.Name, stream.Schema(), schema)
		}
		stream.Each(func(_ context.Context, b table.Batch) error {
			t.outbox.take(i, b)
			return nil
		})
	}
	t.inbox, err = newInbox(w.job, partition, g, w.config.Formats)
	return t, err
}

// resume loads the checkpoint into the running graph, and claims the results.
func (t *tenure) resume(ctx context.Context) (err error) {
	job, partition := t.outbox.job, t.outbox.partition
	if t.log, err = job.client.Open(ctx, job.stream(input, partition)); err != nil {
		return err
	}
	if t.outbox.log, err = job.client.Open(ctx, job.stream(results, partition)); err != nil {
		return err
	}
	mark := bookmark{ledger: t.outbox.ledger}
	state, err := t.shelf.load(ctx, &mark)
	if err == nil && state != nil {
		err = t.run.Load(ctx, bytes.NewReader(state))
	}
	if err != nil {
		return err
	}
	t.outbox.ledger, t.saved = mark.ledger, mark
	t.position.Store(mark.Position)
	t.savedAt.Store(time.Now().UnixNano())
	t.malformed.Store(mark.Emitted[len(mark.Emitted)-1])

	inputState, err := stateFrom(ctx, t.log, mark.Position)
	if err != nil {
		return err
	}
	if inputState.FirstSeq > mark.Position+1 {
		return t.trimmed(inputState.FirstSeq)
	}
	return t.outbox.claim(ctx, mark.Position)
}

func (t *tenure) trimmed(first uint64) error {
	return fmt.Errorf("messages %d to %d were removed from %s before a checkpoint covered them, so results would be wrong; publish the feed again under a new job name, with a longer maximum age",
		t.position.Load()+1, first-1, t.log.Name)
}

// serve applies the input until ctx ends, or until leave is closed and it has
// stored a last checkpoint.
func (t *tenure) serve(ctx context.Context, leave <-chan struct{}, checkpointEvery time.Duration) error {
	var following sync.WaitGroup
	defer following.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	entries := make(chan natslog.Entry)
	following.Go(func() { stop(t.log.Follow(ctx, "", t.saved.Position+1, entries)) })

	checkpointDue, linger := time.After(checkpointEvery), shortestLinger
	var flushDue <-chan time.Time
	flush := func() error {
		start := time.Now()
		err := t.outbox.flush(ctx)
		flushDue, linger = nil, min(max(shortestLinger, 2*time.Since(start)), longestLinger)
		return err
	}
	for {
		var err error
		select {
		case m := <-entries:
			err = t.apply(ctx, m)
			if queued := t.outbox.bytes.Load(); err == nil && queued > largestMessage/2 {
				err = flush()
			} else if queued > 0 && flushDue == nil {
				flushDue = time.After(linger)
			}
		case <-flushDue:
			err = flush()
		case <-checkpointDue:
			err = t.checkpoint(ctx)
			checkpointDue = time.After(checkpointEvery)
		case <-leave:
			return t.checkpoint(ctx)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// apply gives the graph one message at a time, so that a replay has the same batches.
func (t *tenure) apply(ctx context.Context, m natslog.Entry) error {
	if m.Sequence != t.position.Load()+1 {
		return t.trimmed(m.Sequence)
	}
	defer t.position.Store(m.Sequence)
	if m.Header.Get(signalHeader) == signalMark {
		if m.Sequence <= t.outbox.Stored.Input {
			return nil
		}
		return t.outbox.mark(ctx, m.Sequence)
	}
	refusal := t.inbox.deliver(ctx, m)
	if err := t.run.Flush(ctx); err != nil || refusal == nil {
		return err
	}
	if errors.Is(refusal, dag.ErrFull) {
		return fmt.Errorf("%w; the rows that it waits for are further on in the same log, so raise maxBuffered and start again", refusal)
	}
	row, err := malformed(m, refusal)
	if err == nil {
		t.malformed.Add(1)
		t.outbox.take(len(t.outbox.names)-1, row)
	}
	return err
}

// checkpoint first stores the results that a replay from here would not give again.
// If the worker has been fenced off, that is also where it finds out. A claim is worth
// a checkpoint even without new input, since its message may age out of the log.
func (t *tenure) checkpoint(ctx context.Context) error {
	if position := t.position.Load(); position != t.saved.Position || t.outbox.Sequence != t.saved.Sequence {
		if err := t.outbox.mark(ctx, position); err != nil {
			return err
		}
		var state bytes.Buffer
		if err := t.run.Save(ctx, &state); err != nil {
			return err
		}
		t.saved = bookmark{position, t.outbox.ledger}
		if err := t.shelf.store(ctx, t.saved, state.Bytes()); err != nil {
			return err
		}
	}
	t.savedAt.Store(time.Now().UnixNano())
	return nil
}
