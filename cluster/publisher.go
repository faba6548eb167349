package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/weir/weir/cluster/internal/natslog"
	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

// ErrRowTooLarge is in the error for a row that does not fit in a message. Nothing was sent.
var ErrRowTooLarge = errors.New("a row is too large")

// Publisher appends to a job's sources. When a call returns nil, what it was given
// is stored, and is applied once, after all that the publisher sent before, whatever was
// retried on the way. Each call waits for JetStream, so give it large batches.
//
// If ctx ends during a call, some partitions may have their rows and others not.
// The publisher then refuses all further calls. Calls from several goroutines take
// turns, and a job can have any number of publishers.
type Publisher struct {
	job *Job
	id  string // the last token of its subjects, and the origin of its own messages

	mu      sync.Mutex
	router  router
	writers []partitionWriter
	calls   int64
	err     error
}

// partitionWriter is a publisher's side of one partition.
type partitionWriter struct {
	log     *natslog.Log
	last    uint64 // the sequence of its newest message
	checked uint64 // the results up to here hold no refusal of its messages that it has not reported
	rows    []int32
	queue   []outgoing
}

// outgoing is a message that has yet to be sent.
type outgoing struct {
	signal, origin string
	body           []byte
}

// Publisher returns a new publisher.
func (j *Job) Publisher() *Publisher {
	return &Publisher{job: j, id: rand.Text(), router: router{settings: j.settings}, writers: make([]partitionWriter, j.settings.Partitions)}
}

// Publish splits b by the job's key, and appends each share to its partition.
func (p *Publisher) Publish(ctx context.Context, source string, b table.Batch) error {
	return p.send(ctx, source, func(own origin) error { return p.queueSplit(b, own) })
}

// Broadcast appends all of b to every partition. It is for a source that lacks the
// key columns: the table of a lookup by some other key.
func (p *Publisher) Broadcast(ctx context.Context, source string, b table.Batch) error {
	return p.send(ctx, source, func(own origin) error { return p.queueRows(p.writers, "", b, own) })
}

// Delivery is rows that may be sent again, by this publisher or another, and must still be
// applied once. They are known by a Key, or else by their offsets in a Split. With
// neither, each call counts as new.
type Delivery struct {
	// Rows go to every partition if they lack the job's key columns.
	Rows table.Batch
	// Rejected holds the reasons for rows that could not be read. See [Publisher.Reject].
	Rejected []string

	// Key is an idempotency key. A partition remembers its last 50,000 at least. Digest stands
	// for the content: a known key with another digest goes to [Malformed].
	Key    string
	Digest int64

	// Split names a sequence of records, such as a Kafka partition. Offsets has the offset
	// of each row's record and never falls, and RejectedOffsets is the same for Rejected. A
	// delivery holds whole records, and starts at or before the first that is not stored.
	// Rows at or before the last that was applied are dropped.
	Split                    string
	Offsets, RejectedOffsets []int64
}

// Deliver appends a delivery. If it fails, delivering it again completes it.
func (p *Publisher) Deliver(ctx context.Context, source string, d Delivery) error {
	if d.Split != "" && (d.Key != "" || len(d.Offsets) != d.Rows.Len() || len(d.RejectedOffsets) != len(d.Rejected) ||
		!slices.IsSorted(d.Offsets) || !slices.IsSorted(d.RejectedOffsets)) {
		return errors.New("a delivery with a split needs an offset for each row, in order, and no key")
	}
	return p.send(ctx, source, func(own origin) error {
		originOf := func(signal string, offsets []int64) origin {
			switch {
			case d.Key != "":
				return origin{id: hashOf(source, signal, d.Key), keyed: true, start: place{offset: d.Digest}}
			case d.Split != "":
				return origin{id: hashOf(source, signal, d.Split), offsets: offsets}
			}
			return origin{id: hashOf(p.id, signal), start: own.start}
		}
		if err := p.queueReasons(d.Rejected, originOf(signalRejects, d.RejectedOffsets)); err != nil || d.Rows.Len() == 0 {
			return err
		}
		if _, _, err := d.Rows.Schema().FindAll(p.job.settings.Key); err != nil {
			return p.queueRows(p.writers, "", d.Rows, originOf("", d.Offsets))
		}
		return p.queueSplit(d.Rows, originOf("", d.Offsets))
	})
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
// rejected output in partition 0. A reason longer than half a message is cut. See [dag.Source.Reject].
func (p *Publisher) Reject(ctx context.Context, source, reason string) error {
	return p.Deliver(ctx, source, Delivery{Rejected: []string{reason}})
}

func (p *Publisher) signal(ctx context.Context, source, signal string, body []byte) error {
	return p.send(ctx, source, func(own origin) error {
		p.queueSignal(signal, body, own)
		return nil
	})
}

func (p *Publisher) queueSignal(signal string, body []byte, own origin) {
	own.rows = 1
	header, _ := own.encode(nil)
	for i := range p.writers {
		p.writers[i].queue = append(p.writers[i].queue, outgoing{signal, header, body})
	}
}

func (p *Publisher) queueReasons(reasons []string, from origin) error {
	if len(reasons) == 0 {
		return nil
	}
	texts := column.NewBuilder(column.String)
	for _, reason := range reasons {
		texts.AppendText(strings.ToValidUTF8(reason[:min(len(reason), p.job.room(headerRoom)/2)], "?"))
	}
	b, err := table.NewBatch(reasonSchema, texts.Vector())
	if err != nil {
		return err
	}
	return p.queueRows(p.writers[:1], signalRejects, b, from)
}

// queueSplit queues each row for its partition.
func (p *Publisher) queueSplit(b table.Batch, from origin) error {
	if b.Len() == 0 {
		return nil
	}
	if _, _, err := b.Schema().FindAll(p.job.settings.Key); err != nil {
		return fmt.Errorf("partition key: %w", err)
	}
	if len(p.writers) == 1 {
		return p.queueRows(p.writers, "", b, from)
	}
	partitions, err := p.router.route(b)
	if err != nil {
		return err
	}
	for i := range p.writers {
		p.writers[i].rows = p.writers[i].rows[:0]
	}
	for row, partition := range partitions {
		p.writers[partition].rows = append(p.writers[partition].rows, int32(row))
	}
	builder := table.NewBuilder(b.Schema())
	for i := range p.writers {
		builder.Reset()
		builder.AppendRows(b, p.writers[i].rows)
		rows, err := builder.Batch()
		if err != nil {
			return err
		}
		own := from
		if from.offsets != nil {
			own.offsets = make([]int64, rows.Len())
			for k, row := range p.writers[i].rows {
				own.offsets[k] = from.offsets[row]
			}
		}
		if err := p.queueRows(p.writers[i:i+1], "", rows, own); err != nil {
			return err
		}
	}
	return nil
}

// queueRows queues all of b for each of some partitions.
func (p *Publisher) queueRows(to []partitionWriter, signal string, b table.Batch, from origin) error {
	if b.Len() == 0 {
		return nil
	}
	room, perRow, offsets := p.job.room(headerRoom), 0, from.offsets
	if offsets != nil {
		perRow, from.start.offset = maxTrailerPerRow, offsets[0]
	}
	parts, err := encodeInParts(nil, b, room, perRow)
	if err != nil {
		return err
	}
	for _, part := range parts {
		from.rows = part.rows
		if offsets != nil {
			from.offsets, offsets = offsets[:part.rows], offsets[part.rows:]
		}
		header, body := from.encode(part.data)
		if len(body) > room {
			return fmt.Errorf("%w: it takes %d bytes, and a message has room for %d; raise the server's max_payload", ErrRowTooLarge, len(body), room)
		}
		for i := range to {
			to[i].queue = append(to[i].queue, outgoing{signal, header, body})
		}
		from.start = from.end()
	}
	return nil
}

// send sends the messages that queue makes, unless it fails. own is the origin of this call.
func (p *Publisher) send(ctx context.Context, source string, queue func(own origin) error) error {
	if err := checkSourceName(source); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sendLocked(ctx, source, queue)
}

// sendLocked has one message under way per partition, so a retry cannot overtake anything,
// and a copy that arrives late is known by its origin.
func (p *Publisher) sendLocked(ctx context.Context, source string, queue func(own origin) error) error {
	switch {
	case ctx == nil:
		return errNilContext
	case p.err != nil:
		return fmt.Errorf("the publisher has stopped, since an earlier call may be stored in part: %w", p.err)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	defer func() {
		for i := range p.writers {
			p.writers[i].queue = nil
		}
	}()
	p.calls++
	if err := queue(origin{id: hashOf(p.id, ""), start: place{offset: p.calls}}); err != nil {
		return err
	}
	p.err = p.job.wrap(p.job.eachPartition(ctx, func(ctx context.Context, partition int) error {
		for _, m := range p.writers[partition].queue {
			if err := p.append(ctx, partition, source, m); err != nil {
				return err
			}
		}
		return nil
	}))
	return p.err
}

func (p *Publisher) append(ctx context.Context, partition int, source string, m outgoing) (err error) {
	w := &p.writers[partition]
	if w.log == nil {
		resultsLog, err := p.job.openLog(ctx, results, partition)
		if err != nil {
			return err
		}
		w.checked = resultsLog.Stream.CachedInfo().State.LastSeq
		w.log, err = p.job.openLog(ctx, input, partition)
		if err != nil {
			return err
		}
	}
	header := nats.Header{originHeader: {m.origin}}
	if m.signal != "" {
		header.Set(signalHeader, m.signal)
	}
	sequence, err := w.log.Add(ctx, &nats.Msg{Subject: p.job.subject(input, partition, source+"."+p.id), Header: header, Data: m.body})
	if err == nil && sequence <= w.last {
		return fmt.Errorf("the stream %s has lost rows that it had acknowledged", w.log.Name)
	}
	w.last = sequence
	return err
}
