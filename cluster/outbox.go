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

// ownerSubject is for messages without rows, by which an owner fences off the one
// before it, and says how far it has got.
const ownerSubject = "_owner"

// progress is how far a partition's results are stored. Every message in its log of
// results has it, so the last one is all that a new owner needs to read.
type progress struct {
	Rows  []int64 `json:"rows"`  // by output
	Input uint64  `json:"input"` // all results of the input up to here, at least
}

func progressOf(m *jetstream.RawStreamMsg) (p progress, err error) {
	if err := json.Unmarshal([]byte(m.Header.Get(progressHeader)), &p); err != nil {
		return p, fmt.Errorf("message %d on %s was not written by a worker: %w", m.Sequence, m.Subject, err)
	}
	return p, nil
}

// ledger is an outbox as a checkpoint keeps it.
type ledger struct {
	// Emitted is how many rows the graph has sent to each output. During a replay it
	// is behind Stored.
	Emitted  []int64  `json:"emitted"`
	Stored   progress `json:"stored"`
	Sequence uint64   `json:"sequence"` // of the last message in the log
}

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
	pending   []*table.Builder
	bytes     atomic.Int64 // in pending
	ledger
}

// take queues the rows of b that are not stored yet.
func (o *outbox) take(output int, b table.Batch) {
	skip := min(max(o.Stored.Rows[output]-o.Emitted[output], 0), int64(b.Len()))
	o.Emitted[output] += int64(b.Len())
	if b = b.Slice(int(skip), b.Len()); b.Len() > 0 {
		o.pending[output].AppendRange(b, 0, b.Len())
		o.bytes.Add(int64(b.Size()) + 1)
	}
}

// claim learns how far the results go beyond the ledger's, and fences off whoever
// wrote them.
func (o *outbox) claim(ctx context.Context, position uint64) error {
	for {
		if err := o.catchUp(ctx); err != nil {
			return err
		}
		if err := o.mark(ctx, position); !errors.Is(err, natslog.ErrConflict) {
			return err
		}
	}
}

func (o *outbox) catchUp(ctx context.Context) error {
	state, err := stateFrom(ctx, o.log, o.Sequence)
	if err != nil || state.LastSeq == o.Sequence {
		return err
	}
	last, err := o.log.At(ctx, state.LastSeq)
	if err != nil {
		return err
	}
	if last == nil {
		return fmt.Errorf("the newest results have been removed from %s, so it is not known how far they went", o.log.Name)
	}
	stored, err := progressOf(last)
	if err != nil {
		return err
	}
	if len(stored.Rows) != len(o.names) {
		return fmt.Errorf("%s holds the results of another graph", o.log.Name)
	}
	o.Stored, o.Sequence = stored, last.Sequence
	return nil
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

// flush stores the queued rows.
func (o *outbox) flush(ctx context.Context) error {
	const digits = 20 // of a count, with its comma
	room := o.job.room(headerRoom + digits*len(o.names))
	if room < headerRoom {
		return fmt.Errorf("the server's max_payload is too small for a graph with %d outputs", len(o.names))
	}
	for output, pending := range o.pending {
		if pending.Len() == 0 {
			continue
		}
		b, err := pending.Batch()
		if err != nil {
			return err
		}
		pieces, err := appendPieces(nil, b, room)
		if err != nil {
			return err
		}
		for _, piece := range pieces {
			if err := o.store(ctx, output, piece, room); err != nil {
				return err
			}
		}
		pending.Reset()
	}
	o.bytes.Store(0)
	return nil
}

// store sends a piece that is too large in parts. It counts only with the last.
func (o *outbox) store(ctx context.Context, output int, p piece, room int) error {
	parts := slices.Collect(slices.Chunk(p.data, room))
	for i, part := range parts {
		m := nats.NewMsg(o.job.subject(results, o.partition, o.names[output]))
		m.Header.Set(rowHeader, strconv.FormatInt(o.Stored.Rows[output], 10))
		if m.Data = part; len(parts) > 1 {
			m.Header.Set(partHeader, fmt.Sprintf("%d/%d", i+1, len(parts)))
		}
		if i == len(parts)-1 {
			o.Stored.Rows[output] += int64(p.rows)
		}
		if err := o.append(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// mark stores the queued rows, and then that the input up to position is done.
func (o *outbox) mark(ctx context.Context, position uint64) error {
	if err := o.flush(ctx); err != nil {
		return err
	}
	o.Stored.Input = max(o.Stored.Input, position)
	return o.append(ctx, nats.NewMsg(o.job.subject(results, o.partition, ownerSubject)))
}

func (o *outbox) append(ctx context.Context, m *nats.Msg) error {
	header, err := json.Marshal(o.Stored)
	if err != nil {
		return err
	}
	m.Header.Set(progressHeader, string(header))
	sequence, err := o.log.Append(ctx, m, o.Sequence)
	if errors.Is(err, natslog.ErrEmptied) {
		return natslog.ErrConflict
	}
	if err == nil {
		o.Sequence = sequence
	}
	return err
}

// awaitMark returns when a partition's results are stored up to a mark in its input.
func (j *Job) awaitMark(ctx context.Context, partition int, mark uint64) error {
	log, err := j.client.Open(ctx, j.stream(results, partition))
	if err != nil {
		return err
	}
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		last, err := log.Last(ctx, j.subject(results, partition, ownerSubject))
		if err != nil {
			return err
		}
		if last != nil {
			if stored, err := progressOf(last); err != nil || stored.Input >= mark {
				return err
			}
		}
		natslog.Sleep(ctx, pause)
	}
}
