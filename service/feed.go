package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"time"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/column"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// messageOverhead is more than the headers of a message of input.
const messageOverhead = 1024

// Record is one message of a [Source].
type Record struct {
	// Data is a JSON object, an array of objects, JSON Lines or an Arrow IPC stream, read under
	// the source's settings. What cannot be read goes to the source's rejected output. Empty
	// data gives no rows, and only moves the offset on.
	Data []byte
	// Columns sets text columns of the source in all of the record's rows, such as its topic.
	Columns map[string]string
	// Split names a sequence of records, such as one partition of a topic, or is "". Within
	// it, Offset only grows. If offsets can start again, as in a topic that is made anew, the
	// name must change too: rows at old offsets are dropped as repeats.
	Split  string
	Offset int64
}

// Feed is a [Source]'s way into the job.
type Feed struct {
	runner    *sourceRunner
	schema    *table.Schema
	publisher *cluster.Publisher
	decoder   *tableio.Decoder
	rows      *table.Builder
	reasons   []string // for the bad rows of the record that is being read

	bookmark *cluster.Bookmark
	position sourcePosition
	moved    bool // since it was saved
	saved    time.Time
}

// sourcePosition is where a source resumes. It is saved after the rows that it covers, and
// may be behind them: the offsets that are logged with the rows drop those that come again.
type sourcePosition struct {
	Offsets map[string]int64 `json:"offsets,omitempty"`
	Follow  followPosition   `json:"follow,omitzero"`
	Cursor  *cluster.Cursor  `json:"cursor,omitempty"`
}

func newFeed(ctx context.Context, r *sourceRunner) (*Feed, error) {
	s := r.service
	n, err := s.graph.Node(r.spec.Name)
	if err != nil {
		return nil, err
	}
	f := &Feed{runner: r, schema: n.Schema(), publisher: s.job.Publisher(), rows: table.NewBuilder(n.Schema()), bookmark: s.job.Bookmark(r.key())}
	f.position.Offsets = map[string]int64{}
	f.decoder, err = tableio.NewDecoder(readingOptions(r.spec, &f.reasons))
	if err != nil {
		return nil, err
	}
	_, err = f.bookmark.Load(ctx, &f.position)
	return f, err
}

// readingOptions returns a source's options, with its bad rows going to reasons if it rejects them.
func readingOptions(source pipeline.Source, reasons *[]string) tableio.Options {
	options := source.Options
	options.Name = source.Name
	if source.BadRows == pipeline.BadRowsReject {
		options.OnBadRow = func(bad *tableio.RowError) error {
			*reasons = append(*reasons, bad.WithText())
			return nil
		}
	}
	return options
}

// Job returns the job's [cluster.Job.ID]. With Name, it can name a session on the other side.
func (f *Feed) Job() string { return f.runner.service.job.ID() }

// Logger returns the service's logger, with the source's name.
func (f *Feed) Logger() *slog.Logger { return f.runner.service.config.Logger.With("source", f.Name()) }

// Name returns the source's name.
func (f *Feed) Name() string { return f.runner.spec.Name }

// Schema returns the source's columns.
func (f *Feed) Schema() *table.Schema { return f.schema }

// AcceptGap reports whether the source may go on past records that have expired. If not, it
// must fail, naming them.
func (f *Feed) AcceptGap() bool { return f.runner.service.config.AcceptGap }

// Offsets returns the offset to go on from, for each split that has had a record. To start a
// split at its end for good, append an empty record with the offset before that.
func (f *Feed) Offsets() map[string]int64 { return maps.Clone(f.position.Offsets) }

// SetLag says that the source is connected, and how many records it has yet to append. A
// heartbeat waits until it is 0. It may be called from any goroutine.
func (f *Feed) SetLag(records int64) {
	f.setLag(records)
	f.runner.worked(0)
}

func (f *Feed) setLag(lag int64) {
	f.runner.update(func(s *ConnectorStatus) { s.Lag = lag })
	f.runner.setCaughtUp(lag <= 0)
}

// Append returns nil once the records are durable, and they may then be acknowledged. It
// waits while the job is behind. A call costs far more than a record, so give it all that
// are at hand. After an error, Run must return.
func (f *Feed) Append(ctx context.Context, records ...Record) error {
	if ctx == nil {
		return errors.New("the context is nil")
	}
	var splits []string
	bySplit, isNew := map[string][]Record{}, false
	for _, r := range records {
		if bySplit[r.Split] == nil {
			splits = append(splits, r.Split)
		}
		bySplit[r.Split] = append(bySplit[r.Split], r)
		if _, known := f.position.Offsets[r.Split]; !known && r.Split != "" {
			f.position.Offsets[r.Split], isNew = r.Offset, true
			if len(r.Data) == 0 {
				f.position.Offsets[r.Split]++
			}
		}
	}
	if isNew { // or a restart might begin the split further on, and skip what came between
		f.moved = true
		if err := f.save(ctx, 0); err != nil {
			return err
		}
	}
	for _, split := range splits {
		d, err := f.decode(split, bySplit[split])
		if err == nil {
			err = f.deliver(ctx, d)
		}
		if err != nil {
			return err
		}
		if last := bySplit[split][len(bySplit[split])-1]; split != "" {
			f.position.Offsets[split], f.moved = max(f.position.Offsets[split], last.Offset+1), true
		}
	}
	return f.save(ctx, bookmarkEvery)
}

func (f *Feed) decode(split string, records []Record) (d cluster.Delivery, err error) {
	d.Split = split
	f.rows.Reset()
	for _, r := range records {
		if len(bytes.TrimSpace(r.Data)) == 0 {
			continue
		}
		f.reasons = f.reasons[:0]
		b, err := f.decoder.Decode(r.Data)
		if err != nil {
			b, f.reasons = table.Batch{}, append(f.reasons[:0], fmt.Sprintf("%v; the message is: %.4096s", err, r.Data))
		}
		if err := f.appendRows(b, r.Columns); err != nil {
			return d, err
		}
		d.Rejected = append(d.Rejected, f.reasons...)
		for len(d.Offsets) < f.rows.Len() {
			d.Offsets = append(d.Offsets, r.Offset)
		}
		for len(d.RejectedOffsets) < len(d.Rejected) {
			d.RejectedOffsets = append(d.RejectedOffsets, r.Offset)
		}
	}
	d.Rows, err = f.rows.Batch()
	return d, err
}

func (f *Feed) appendRows(b table.Batch, texts map[string]string) error {
	for name := range texts {
		if _, err := f.schema.Find(name, column.Symbol, column.String); err != nil {
			return err
		}
	}
	for i, v := range b.Columns() {
		target := f.rows.Columns()[i]
		text, isSet := texts[f.schema.Field(i).Name]
		if !isSet {
			target.AppendRange(v, 0, b.Len())
			continue
		}
		for range b.Len() {
			target.AppendText(strings.ToValidUTF8(text, "?"))
		}
	}
	return nil
}

func (f *Feed) deliver(ctx context.Context, d cluster.Delivery) error {
	if err := f.runner.service.deliver(ctx, f.publisher, f.Name(), d); err != nil {
		return err
	}
	f.runner.worked(d.Rows.Len())
	return nil
}

// save stores the position if it has moved, and was last stored at least a time ago.
func (f *Feed) save(ctx context.Context, after time.Duration) error {
	if !f.moved || time.Since(f.saved) < after {
		return nil
	}
	f.moved, f.saved = false, time.Now()
	return f.bookmark.Store(ctx, f.position)
}

// numbered returns a delivery whose rows have the offsets from first on.
func numbered(split string, b table.Batch, first int64) cluster.Delivery {
	d := cluster.Delivery{Split: split, Rows: b, Offsets: make([]int64, b.Len())}
	for i := range d.Offsets {
		d.Offsets[i] = first + int64(i)
	}
	return d
}

// deliver waits for room, and logs a delivery. A row that no message can hold is rejected,
// since the source would otherwise never get past it.
func (s *Service) deliver(ctx context.Context, publisher *cluster.Publisher, source string, d cluster.Delivery) error {
	s.awaitRoom(ctx)
	err := publisher.Deliver(ctx, source, d)
	if !errors.Is(err, cluster.ErrRowTooLarge) {
		return err
	}
	oversized, fitting := cluster.Delivery{}, table.NewBuilder(d.Rows.Schema())
	if d.Split != "" {
		oversized.Split = d.Split + "\x00oversized"
	}
	offsets, limit := d.Offsets, int(s.conn.MaxPayload())-messageOverhead
	d.Offsets = nil
	for row, offset := range offsets {
		encoded, err := tableio.Encode(d.Rows.Slice(row, row+1))
		if err != nil {
			return err
		}
		if len(encoded) <= limit {
			fitting.AppendRange(d.Rows, row, row+1)
			d.Offsets = append(d.Offsets, offset)
			continue
		}
		oversized.Rejected = append(oversized.Rejected, fmt.Sprintf("a row at offset %d takes %d bytes, and the server's max_payload has room for %d", offset, len(encoded), limit))
		oversized.RejectedOffsets = append(oversized.RejectedOffsets, offset)
	}
	d.Rows, err = fitting.Batch()
	if err != nil {
		return err
	}
	return errors.Join(publisher.Deliver(ctx, source, d), publisher.Deliver(ctx, source, oversized))
}
