package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/weir/weir/cluster/internal/natslog"
	"github.com/weir/weir/table"
)

// outbox collects a partition's results and stores each row once. It has one message
// under way at a time, so none can leave a gap, and any of its writes fails with
// natslog.ErrConflict once another owner has claimed the log.
//
// Outputs can take rows concurrently with each other, but with nothing else.
type outbox struct {
	job       *Job
	partition int
	log       *natslog.Log
	names     []string
	pending   []*table.Builder // nil for an output that is retired
	bytes     atomic.Int64     // in pending

	stored    progress
	sequence  uint64  // of the last message in the log
	replaying bool    // the results of the input that is being applied are stored
	skip      []int64 // by output: how many of the rows after those are, too
}

// take queues the rows of b that are not stored yet, and returns them.
func (o *outbox) take(output int, b table.Batch) table.Batch {
	if o.replaying {
		return b.Slice(0, 0)
	}
	skip := min(o.skip[output], int64(b.Len()))
	o.skip[output] -= skip
	b = b.Slice(int(skip), b.Len())
	if b.Len() > 0 {
		o.pending[output].AppendRange(b, 0, b.Len())
		o.bytes.Add(int64(b.Size()) + 1)
	}
	return b
}

// claim learns how far the results go beyond a checkpoint, and fences off whoever wrote them.
func (o *outbox) claim(ctx context.Context, from checkpointLabel, owner string, revision int, acceptGap bool) error {
	for {
		stored, sequence, err := o.lastProgress(ctx, from)
		if errors.Is(err, ErrGap) && acceptGap {
			o.job.client.Logger.Warn("weir: going on after a gap; row ids may repeat", "partition", o.partition, "gap", err)
			stored, err = from.Stored, nil
		}
		switch {
		case err != nil:
			return err
		case stored.Revision > revision:
			return ErrUpgraded
		case len(stored.Rows) > len(o.names):
			return fmt.Errorf("%s holds the results of another graph", o.log.Name)
		}
		o.sequence = sequence
		o.stored = progress{Rows: o.perOutput(stored.Rows), Input: stored.Input, Ahead: o.perOutput(stored.Ahead), Revision: revision, Owner: owner, Ended: stored.Ended}
		if stored.Ahead == nil {
			o.stored.Input = from.Position
			for i, emitted := range o.perOutput(from.Emitted) {
				o.stored.Ahead[i] = o.stored.Rows[i] - emitted
			}
		}
		o.skip = slices.Clone(o.stored.Ahead)
		if err := o.mark(ctx, 0); !errors.Is(err, natslog.ErrConflict) {
			return err
		}
	}
}

// perOutput returns a copy of counts, with zeros for the outputs that were added since.
func (o *outbox) perOutput(counts []int64) []int64 {
	all := make([]int64, len(o.names))
	copy(all, counts)
	return all
}

// lastProgress returns what the log's last message says, and its sequence.
func (o *outbox) lastProgress(ctx context.Context, from checkpointLabel) (progress, uint64, error) {
	for missing := uint64(0); ; {
		state, err := stateFrom(ctx, o.log, from.Sequence)
		if err != nil || state.LastSeq == from.Sequence {
			return from.Stored, from.Sequence, err
		}
		if state.LastSeq == missing {
			return progress{}, missing, fmt.Errorf("%w: the newest results have been removed from %s, so it is not known how far they went", ErrGap, o.log.Name)
		}
		last, err := o.log.At(ctx, state.LastSeq)
		if err != nil {
			return progress{}, 0, err
		}
		if last != nil {
			stored, err := progressOf(last)
			return stored, last.Sequence, err
		}
		missing = state.LastSeq // the old owner may just have written more, and trimmed
	}
}

// stateFrom returns the state of a log that is known to have reached a sequence.
func stateFrom(ctx context.Context, log *natslog.Log, reached uint64) (jetstream.StreamState, error) {
	// A leader that has not yet noticed that it was replaced can be behind for a moment.
	for deadline := time.Now().Add(3 * time.Second); ; natslog.Sleep(ctx, 250*time.Millisecond) {
		state, err := log.State(ctx)
		if err != nil || state.LastSeq >= reached {
			return state, err
		}
		if time.Now().After(deadline) {
			return state, fmt.Errorf("%s ends at message %d, but once had %d: it has been replaced, or the servers have lost data", log.Name, state.LastSeq, reached)
		}
	}
}

// flush stores the queued rows, which complete the results of the input up to position.
func (o *outbox) flush(ctx context.Context, position uint64) error {
	const digits = 28 // of an output's two counts, with their commas
	room := o.job.roomToGet(headerRoom + digits*len(o.names))
	if room < headerRoom {
		return fmt.Errorf("the server's max_payload is too small for a graph with %d outputs", len(o.names))
	}
	queued := func(rows *table.Builder) bool { return rows != nil && rows.Len() > 0 }
	for output, pending := range o.pending {
		if !queued(pending) {
			continue
		}
		b, err := pending.Batch()
		if err != nil {
			return err
		}
		parts, err := encodeInParts(nil, b, room, 0)
		if err != nil {
			return err
		}
		for i, rows := range parts {
			completes := uint64(0)
			if i == len(parts)-1 && !slices.ContainsFunc(o.pending[output+1:], queued) {
				completes = position
			}
			if err := o.store(ctx, output, rows, room, completes); err != nil {
				return err
			}
		}
		pending.Reset()
	}
	o.bytes.Store(0)
	return nil
}

// store sends a row that is too large in several messages. It counts only with the last.
func (o *outbox) store(ctx context.Context, output int, rows encodedRows, room int, completes uint64) error {
	parts := slices.Collect(slices.Chunk(rows.data, room))
	for i, part := range parts {
		m := nats.NewMsg(o.job.subject(results, o.partition, o.names[output]))
		m.Data = part
		m.Header.Set(rowHeader, strconv.FormatInt(o.stored.Rows[output], 10))
		if o.stored.Revision > 0 {
			m.Header.Set(revisionHeader, strconv.Itoa(o.stored.Revision))
		}
		if len(parts) > 1 {
			m.Header.Set(partHeader, fmt.Sprintf("%d/%d", i+1, len(parts)))
		}
		if i == len(parts)-1 {
			o.stored.Rows[output] += int64(rows.rows)
			o.stored.Ahead[output] += int64(rows.rows)
			o.complete(completes)
		}
		if err := o.append(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// complete notes that all results of the input up to position are stored.
func (o *outbox) complete(position uint64) {
	if position >= o.stored.Input && position > 0 {
		o.stored.Input = position
		copy(o.stored.Ahead, o.skip)
	}
}

// mark stores the queued rows, and then says that the input up to position is done.
func (o *outbox) mark(ctx context.Context, position uint64) error {
	if err := o.flush(ctx, position); err != nil {
		return err
	}
	o.complete(position)
	return o.append(ctx, nats.NewMsg(o.job.subject(results, o.partition, ownerSubject)))
}

func (o *outbox) append(ctx context.Context, m *nats.Msg) error {
	header, err := json.Marshal(o.stored)
	if err != nil {
		return err
	}
	m.Header.Set(progressHeader, string(header))
	sequence, err := o.log.Append(ctx, m, o.sequence)
	if err == nil {
		o.sequence = sequence
	}
	return err
}
