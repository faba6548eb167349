package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/weir/weir/cluster/internal/natslog"
	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

// Publisher appends to a job's sources. When a call returns nil, what it was given
// is stored once, after all that the publisher sent before, whatever was retried on
// the way. Each call waits for JetStream, so give it large batches.
//
// If ctx ends during a call, some partitions may have their rows and others not.
// The publisher then refuses all further calls. Calls from several goroutines take
// turns, and a job can have any number of publishers.
type Publisher struct {
	job *Job
	id  string // the last token of its subjects, which nobody else writes to

	mu     sync.Mutex
	router router
	lanes  []lane
	err    error
}

// lane is a publisher's side of one partition.
type lane struct {
	log    *natslog.Log
	last   map[string]uint64 // by source: the sequence of its newest message
	rows   []int32
	pieces []piece
}

// Publisher returns a new publisher.
func (j *Job) Publisher() *Publisher {
	return &Publisher{job: j, id: rand.Text(), router: router{settings: j.settings}, lanes: make([]lane, j.settings.Partitions)}
}

// Publish splits b by the job's key, and appends each share to its partition.
func (p *Publisher) Publish(ctx context.Context, source string, b table.Batch) error {
	if err := checkSourceName(source); err != nil || b.Len() == 0 {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.split(b, p.job.room(headerRoom)); err != nil {
		return err
	}
	return p.send(ctx, source, "", func(l *lane) []piece { return l.pieces })
}

// split gives each lane its pieces. Nothing is sent unless all of them fit.
func (p *Publisher) split(b table.Batch, room int) error {
	partitions, err := p.router.route(b)
	if err != nil {
		return err
	}
	for i := range p.lanes {
		p.lanes[i].rows = p.lanes[i].rows[:0]
	}
	for row, partition := range partitions {
		p.lanes[partition].rows = append(p.lanes[partition].rows, int32(row))
	}
	builder := table.NewBuilder(b.Schema())
	for i := range p.lanes {
		builder.Reset()
		builder.AppendRows(b, p.lanes[i].rows)
		share, err := builder.Batch()
		if err != nil {
			return err
		}
		if p.lanes[i].pieces, err = encodeInput(share, room); err != nil {
			return err
		}
	}
	return nil
}

// Broadcast appends all of b to every partition. It is for a source that lacks the
// key columns: the table of a lookup by some other key.
func (p *Publisher) Broadcast(ctx context.Context, source string, b table.Batch) error {
	if err := checkSourceName(source); err != nil {
		return err
	}
	pieces, err := encodeInput(b, p.job.room(headerRoom))
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.send(ctx, source, "", func(*lane) []piece { return pieces })
}

// Advance sends a watermark to the source in every partition. See [dag.Source.Advance].
func (p *Publisher) Advance(ctx context.Context, source, timeColumn string, t time.Time) error {
	if _, err := column.Nanos(t); err != nil {
		return err
	}
	body, err := json.Marshal(watermark{timeColumn, t.UTC()})
	if err != nil {
		return err
	}
	return p.signal(ctx, source, signalAdvance, body)
}

// Idle tells merges and joins in every partition not to wait for the source, until
// its next row there.
func (p *Publisher) Idle(ctx context.Context, source string) error {
	return p.signal(ctx, source, signalIdle, nil)
}

// End ends the source in every partition, for good: open windows and held rows
// come out, and later messages for it are rejected.
func (p *Publisher) End(ctx context.Context, source string) error {
	return p.signal(ctx, source, signalEnd, nil)
}

// Reject records a row that could not be read, and so has no key, in the source's
// rejected output in partition 0. A reason longer than a message is cut. See [dag.Source.Reject].
func (p *Publisher) Reject(ctx context.Context, source, reason string) error {
	if err := checkSourceName(source); err != nil {
		return err
	}
	body := []byte(reason[:min(len(reason), p.job.room(headerRoom))])
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.send(ctx, source, signalReject, func(l *lane) []piece {
		if l != &p.lanes[0] {
			return nil
		}
		return []piece{{data: body}}
	})
}

// Wait returns when workers have stored the results of all that is in the job's
// input so far.
func (p *Publisher) Wait(ctx context.Context) error {
	marks, err := p.mark(ctx)
	if err != nil {
		return err
	}
	return p.job.wrap(p.job.eachPartition(ctx, func(ctx context.Context, partition int) error {
		return p.job.awaitMark(ctx, partition, marks[partition])
	}))
}

// mark returns the sequence, in each partition, of a new mark.
func (p *Publisher) mark(ctx context.Context) ([]uint64, error) {
	const noSource = "_"
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.send(ctx, noSource, signalMark, func(*lane) []piece { return []piece{{}} })
	marks := make([]uint64, len(p.lanes))
	for i := range marks {
		marks[i] = p.lanes[i].last[noSource]
	}
	return marks, err
}

func (p *Publisher) signal(ctx context.Context, source, signal string, body []byte) error {
	if err := checkSourceName(source); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.send(ctx, source, signal, func(*lane) []piece { return []piece{{data: body}} })
}

func encodeInput(b table.Batch, room int) ([]piece, error) {
	if b.Len() == 0 {
		return nil, nil
	}
	pieces, err := appendPieces(nil, b, room)
	for _, piece := range pieces {
		if len(piece.data) > room {
			return nil, fmt.Errorf("one row takes %d bytes, and a message has room for %d; raise the server's max_payload", len(piece.data), room)
		}
	}
	return pieces, err
}

// send has one message under way per partition, so a retry cannot overtake anything.
func (p *Publisher) send(ctx context.Context, source, signal string, piecesOf func(*lane) []piece) error {
	if p.err != nil {
		return fmt.Errorf("the publisher has stopped, since an earlier call may be stored in part: %w", p.err)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	p.err = p.job.wrap(p.job.eachPartition(ctx, func(ctx context.Context, partition int) error {
		for _, piece := range piecesOf(&p.lanes[partition]) {
			m := nats.NewMsg(p.job.subject(input, partition, source+"."+p.id))
			if m.Data = piece.data; signal != "" {
				m.Header.Set(signalHeader, signal)
			}
			if err := p.append(ctx, partition, source, m); err != nil {
				return err
			}
		}
		return nil
	}))
	return p.err
}

func (p *Publisher) append(ctx context.Context, partition int, source string, m *nats.Msg) (err error) {
	l := &p.lanes[partition]
	if l.log == nil {
		if l.log, err = p.job.client.Open(ctx, p.job.stream(input, partition)); err != nil {
			return err
		}
		l.last = map[string]uint64{}
	}
	sequence, err := l.log.AppendToSubject(ctx, m, l.last[source])
	if errors.Is(err, natslog.ErrEmptied) { // its earlier messages have aged out
		sequence, err = l.log.AppendToSubject(ctx, m, 0)
	}
	if errors.Is(err, natslog.ErrConflict) {
		return fmt.Errorf("the stream %s has lost rows that it had acknowledged", l.log.Name)
	}
	l.last[source] = sequence
	return err
}
