package cluster

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/weir/weir/cluster/internal/natslog"
	"github.com/weir/weir/column"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// inbox turns a partition's messages into appends to its graph.
type inbox struct {
	partition int
	prefix    string // of subjects, before the source's name
	router    router
	sources   map[string]*inboxSource
	reasons   *tableio.Decoder
	upgraded  bool // so a message may lack columns that were added since
	seen      deduplicator
	repeated  atomic.Int64 // rows that were dropped, having come before
}

type inboxSource struct {
	*dag.Source
	// A publisher's messages have the source's own columns. Those of other producers
	// are read under all of the source's settings.
	published, foreign *tableio.Decoder
	keyed              bool // false if every partition gets all rows
	maxAhead           TimeLimit
	badRows            []string // the reasons, for the message at hand
}

func newInbox(j *Job, partition int, g *dag.Graph, config WorkerConfig) (in *inbox, err error) {
	in = &inbox{partition: partition, prefix: j.subject(input, partition, ""), router: router{settings: j.settings}, sources: map[string]*inboxSource{}}
	for _, n := range g.Nodes() {
		if n.Source() == nil {
			continue
		}
		in.sources[n.Name()], err = newInboxSource(n, j.settings, config)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", n.Name(), err)
		}
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(config.Formats)), slices.Sorted(maps.Keys(config.MaxAhead))) {
		if _, err := in.source(name); err != nil {
			return nil, fmt.Errorf("formats or maxAhead: %w", err)
		}
	}
	in.reasons, err = tableio.NewDecoder(tableio.Options{Schema: reasonSchema})
	return in, err
}

func newInboxSource(n *dag.Node, job settings, config WorkerConfig) (*inboxSource, error) {
	_, _, err := n.Schema().FindAll(job.Key)
	s := &inboxSource{Source: n.Source(), keyed: err == nil && job.Partitions > 1, maxAhead: config.MaxAhead[n.Name()]}
	if s.maxAhead != (TimeLimit{}) {
		if _, err := n.Schema().Find(s.maxAhead.Column, column.Timestamp); err != nil {
			return nil, fmt.Errorf("maxAhead: %w", err)
		}
	}
	options := config.Formats[n.Name()]
	options.Schema, options.Name = n.Schema(), n.Name()
	if allow := options.OnBadRow; allow != nil {
		options.OnBadRow = func(bad *tableio.RowError) error {
			s.badRows = append(s.badRows, bad.WithText())
			return allow(bad)
		}
	}
	s.foreign, err = tableio.NewDecoder(options)
	if err != nil {
		return nil, err
	}
	s.published, err = tableio.NewDecoder(formatOf(options).options(n.Name(), n.Schema()))
	return s, err
}

func (in *inbox) source(name string) (*inboxSource, error) {
	if source, ok := in.sources[name]; ok {
		return source, nil
	}
	return nil, suggest.Missing("source", name, slices.Sorted(maps.Keys(in.sources)))
}

// deliver applies a message, but for the rows that have come before. now is the wall
// clock by the log. If it fails and the run goes on, the graph has not changed.
func (in *inbox) deliver(ctx context.Context, m natslog.Entry, now time.Time) error {
	body, repeated, err := in.dropRepeats(m)
	if err != nil || repeated < 0 {
		return err
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(m.Subject, in.prefix), ".")
	source, err := in.source(name)
	if err != nil {
		return err
	}
	switch signal := m.Header.Get(signalHeader); signal {
	case "":
		b, err := in.decode(source, body, m.Header.Get(originHeader) != "")
		if err != nil {
			return err
		}
		err = source.appendTimely(ctx, b.Slice(min(repeated, b.Len()), b.Len()), now)
		for i := 0; i < len(source.badRows) && err == nil; i++ {
			err = source.Reject(ctx, strings.ToValidUTF8(source.badRows[i], "?"))
		}
		return err
	case signalAdvance:
		var w watermark
		if err := json.Unmarshal(body, &w); err != nil {
			return fmt.Errorf("watermark: %w", err)
		}
		return source.Advance(ctx, w.Column, w.Time)
	case signalIdle:
		return source.Idle(ctx)
	case signalEnd:
		return source.End(ctx)
	case signalReject:
		return source.Reject(ctx, strings.ToValidUTF8(string(body), "?"))
	case signalRejects:
		b, err := in.reasons.Decode(body)
		for row := repeated; err == nil && row < b.Len(); row++ {
			err = source.Reject(ctx, b.Columns()[0].Text(row))
		}
		return err
	default:
		return suggest.Missing("signal", signal, []string{signalAdvance, signalIdle, signalEnd, signalReject})
	}
}

// dropRepeats returns a message's body, and how many of its first rows have come
// before, or -1 if all have.
func (in *inbox) dropRepeats(m natslog.Entry) (body []byte, repeated int, err error) {
	header := m.Header.Get(originHeader)
	if header == "" {
		return m.Data, 0, nil
	}
	o, body, err := decodeOrigin(header, m.Data)
	if err != nil {
		return nil, 0, err
	}
	repeated, err = in.seen.admit(o)
	in.repeated.Add(int64(repeated))
	if repeated == o.rows {
		repeated = -1
	}
	return body, repeated, err
}

func (in *inbox) decode(source *inboxSource, body []byte, published bool) (table.Batch, error) {
	decoder := source.foreign
	if published {
		decoder = source.published
	}
	source.badRows = source.badRows[:0]
	b, err := decoder.Decode(body)
	if err != nil && in.upgraded {
		if older, ok := decodeOlder(body, source.Schema()); ok {
			b, err = older, nil
		}
	}
	if err == nil && source.keyed {
		err = in.checkPlacement(b)
	}
	return b, err
}

// decodeOlder reads an Arrow message that has only some of the schema's columns.
func decodeOlder(body []byte, schema *table.Schema) (b table.Batch, ok bool) {
	own, err := schemaOf(body)
	if err != nil || !slices.ContainsFunc(own.Names(), func(name string) bool { return schema.Index(name) >= 0 }) {
		return b, false
	}
	decoder, err := tableio.NewDecoder(tableio.Options{Schema: own})
	if err == nil {
		b, err = decoder.Decode(body)
	}
	if err == nil {
		b, err = conform(b, schema)
	}
	return b, err == nil
}

// checkPlacement keeps a producer with a wrong hash from splitting a key's state in two.
func (in *inbox) checkPlacement(b table.Batch) error {
	partitions, err := in.router.route(b)
	for row, partition := range partitions {
		if int(partition) != in.partition {
			return fmt.Errorf("by its key %v, row %d belongs in partition %d, not %d", in.router.Key, row+1, partition, in.partition)
		}
	}
	return err
}

// appendTimely appends b, and rejects its rows that are too far ahead of now.
func (s *inboxSource) appendTimely(ctx context.Context, b table.Batch, now time.Time) error {
	if s.maxAhead.Limit == 0 {
		return s.Append(ctx, b)
	}
	times, limit, from := b.Column(s.maxAhead.Column), now.Add(s.maxAhead.Limit).UnixNano(), 0
	for row, t := range times.Longs() {
		if t <= limit || times.IsNull(row) {
			continue
		}
		if err := s.Append(ctx, b.Slice(from, row)); err != nil {
			return err
		}
		from = row + 1
		var text strings.Builder
		w, err := tableio.NewWriter(&text, b.Schema(), tableio.WriteOptions{Format: tableio.JSONLines})
		if err != nil {
			return err
		}
		reason := fmt.Sprintf("its %s is more than maxAhead, %v, past the wall clock, %s; the row is: ", s.maxAhead.Column, s.maxAhead.Limit, now.UTC().Format(time.RFC3339))
		if err := errors.Join(w.Append(b.Slice(row, from)), w.Finish(), s.Reject(ctx, reason+strings.TrimSpace(text.String()))); err != nil {
			return err
		}
	}
	return s.Append(ctx, b.Slice(from, b.Len()))
}

// hasEnded reports whether every source has. Only an ended one refuses an empty batch.
func (in *inbox) hasEnded(ctx context.Context) bool {
	for _, source := range in.sources {
		empty, err := table.NewBuilder(source.Schema()).Batch()
		if err != nil || !errors.Is(source.Append(ctx, empty), dag.ErrEnded) {
			return false
		}
	}
	return true
}

// malformedRow returns the row of the output Malformed for a message.
func malformedRow(m natslog.Entry, reason error) (table.Batch, error) {
	text := string(m.Data)
	if !utf8.ValidString(text) {
		text = "base64:" + base64.StdEncoding.EncodeToString(m.Data)
	}
	row := table.NewBuilder(table.MustSchema(malformedColumns))
	if err := row.AppendRow(int64(m.Sequence), strings.ToValidUTF8(m.Subject, "?"), strings.ToValidUTF8(reason.Error(), "?"), text); err != nil {
		return table.Batch{}, err
	}
	return row.Batch()
}
