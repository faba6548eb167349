package dag

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/weir/weir/column"
	"github.com/weir/weir/dag/internal/onerow"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// Source is a node that rows are appended to.
//
// An append applies all of its rows or none. Columns are found by name, as by a
// [table.Binder]. What was appended is the caller's again when the call returns.
// The context bounds only the wait for the append's turn.
type Source struct {
	*Node
	position position
	refusal  string // see Reject
}

type position struct {
	value int64
	known bool
}

// source is the part of a node that only sources have.
type source struct {
	schema  *table.Schema
	plain   bool       // it adds no signals to its rows
	buffers list[port] // the inputs downstream that can be full
	readers list[*Reader]
	lookups atomic.Int32 // how many have both of their inputs from here

	direct, queued inlet          // for appends from outside and from callbacks, which can overlap
	part           *table.Builder // some rows of a batch
	fedDirectly    bool
	fedByCallback  bool

	position   atomic.Int64
	positioned atomic.Bool
}

// inlet fits what is appended to the source's schema.
type inlet struct {
	binder *table.Binder
	row    *onerow.Row
}

// Source adds a source. Names and errors are as for [Graph.Add].
func (g *Graph) Source(name string, schema *table.Schema) *Source {
	return g.SourceWith(name, schema, SourceConfig{})
}

// SourceWith adds a source whose feed has flags of its own, or that makes watermarks.
func (g *Graph) SourceWith(name string, schema *table.Schema, config SourceConfig) *Source {
	n := newNode(g, name, feedConfig(config))
	schema, err := config.revise(schema)
	n.source = &source{schema: schema, plain: config.TTL == 0 && config.Watermark == WatermarkConfig{}}
	if err == nil {
		n.source.direct = inlet{table.NewBinder(schema), onerow.NewRow(schema)}
		n.source.queued = inlet{table.NewBinder(schema), onerow.NewRow(schema)}
		n.source.part = table.NewBuilder(schema)
		err = n.build()
	}
	return &Source{Node: g.register(n, err)}
}

// Source returns the node as a source, or nil if it is a step.
func (n *Node) Source() *Source {
	if n.source == nil {
		return nil
	}
	return &Source{Node: n}
}

func (s *Source) stream() *Stream {
	if s == nil {
		return nil
	}
	return s.Node.stream()
}

// At returns the same source, but its appends also record the caller's position
// in the feed, such as an offset. A checkpoint stores it with the state.
func (s *Source) At(offset int64) *Source {
	return &Source{Node: s.Node, position: position{offset, true}}
}

// Position returns the position of the last append that had one, which after
// [Run.Load] is where to resume. It reports false if none had.
func (s *Source) Position() (int64, bool) {
	known := s.source.positioned.Load()
	return s.source.position.Load(), known
}

// Append appends a batch.
func (s *Source) Append(ctx context.Context, b table.Batch) error {
	return s.send(ctx, nil, func(in *inlet) (table.Batch, error) { return in.binder.Bind(b) })
}

// AppendArrow appends an Arrow record, without copying columns whose types match.
func (s *Source) AppendArrow(ctx context.Context, record arrow.Record) error {
	return s.send(ctx, nil, func(in *inlet) (table.Batch, error) { return in.binder.BindArrow(record) })
}

// AppendRow appends one row, given as to [table.Builder.AppendRow].
func (s *Source) AppendRow(ctx context.Context, values ...any) error {
	return s.send(ctx, nil, func(in *inlet) (table.Batch, error) { return in.row.Of(values) })
}

// Reject records a row of the feed that could not be read. It is counted, and comes
// out of [Node.Rejected] as nulls with the reason, which should quote it.
func (s *Source) Reject(ctx context.Context, reason string) error {
	if s.err != nil {
		return s.err
	}
	refusing := &Source{s.Node, s.position, cmp.Or(reason, "it could not be read")}
	return refusing.AppendRow(ctx, make([]any, s.source.schema.Len())...)
}

// Advance sends a watermark: the named time column has reached t, so windows up to
// there can close without waiting for another row.
func (s *Source) Advance(ctx context.Context, timeColumn string, t time.Time) error {
	if s.err != nil {
		return s.err
	}
	at, err := column.Nanos(t)
	if err == nil {
		_, err = s.schema.Find(timeColumn, column.Timestamp)
	}
	if err != nil {
		return s.wrap(err)
	}
	return s.send(ctx, operator.Watermark{Column: timeColumn, At: at}, nil)
}

// Idle tells merges and joins not to wait for this source, until its next row.
func (s *Source) Idle(ctx context.Context) error { return s.send(ctx, operator.Idle{}, nil) }

// End ends this source, as [Run.Finish] ends all. Ending it again does nothing.
func (s *Source) End(ctx context.Context) error {
	if err := s.send(ctx, operator.End{}, nil); !errors.Is(err, ErrEnded) {
		return err
	}
	return nil
}

// send sends a signal, or else the rows that bind gives.
func (s *Source) send(ctx context.Context, signal operator.Signal, bind func(*inlet) (table.Batch, error)) error {
	run := s.graph.run.Load()
	if s.err != nil {
		return s.err
	}
	if run == nil {
		return ErrNotStarted
	}
	if ctx == nil {
		return errNilContext
	}
	if run.isCallback(ctx) {
		return run.enqueue(s, signal, bind)
	}
	for _, r := range s.source.readers.all() {
		if err := r.waitForRoom(ctx, run); err != nil {
			return err
		}
	}
	return run.inTurn(ctx, func() error {
		e := event{signal: signal, refusal: s.refusal}
		err := s.prepare(&e, &s.source.direct, bind)
		if err == nil && signal == nil && s.refusal == "" {
			err = s.checkBuffers()
		}
		if err != nil {
			return err
		}
		s.source.fedDirectly = true
		if err := s.deliver(&e); err != nil {
			return err
		}
		return run.drain()
	})
}

// prepare gives e its rows, unless it is a signal.
func (s *Source) prepare(e *event, in *inlet, bind func(*inlet) (table.Batch, error)) (err error) {
	if s.hasEnded() {
		return s.wrap(fmt.Errorf("%w (by End, Finish, Drop, or Replay without KeepOpen)", ErrEnded))
	}
	if e.signal == nil {
		e.rows, err = bind(in)
	}
	return s.wrap(err)
}

func (s *Source) checkBuffers() error {
	for _, p := range s.source.buffers.all() {
		if p.node.full[p.input].Load() {
			return p.node.wrap(fmt.Errorf("%w: it holds more rows of %s than maxBuffered, and waits for %s",
				ErrFull, p.node.inputs[p.input].name, p.node.Stats().WaitingFor))
		}
	}
	return nil
}

// deliver is called during the caller's turn.
func (s *Source) deliver(e *event) (err error) {
	if s.run.rehosting {
		s.run.rehostWanted()
	}
	switch rows, most := e.rows.Len(), s.mostRows(); {
	case e.signal != nil || e.refusal != "":
		err = s.apply(0, e)
	case rows > most:
		for from := 0; from < rows && err == nil; from += most {
			s.source.part.Reset()
			s.source.part.AppendRange(e.rows, from, min(from+most, rows))
			part, _ := s.source.part.Batch() // its columns are of one length
			err = s.deliverRows(&event{rows: part})
		}
	case rows > 0:
		err = s.deliverRows(e)
	}
	if err == nil && s.position.known {
		s.source.setPosition(s.position)
	}
	return err
}

// mostRows returns how many rows may go through the graph together.
func (s *Source) mostRows() int {
	const bytesPerRow, leastRows = 2048, 1024
	switch budget := s.graph.config.MemoryBudget; {
	case s.source.lookups.Load() > 0:
		return 1 // or a row would see what later rows of its batch do to the table
	case budget > 0:
		return int(min(max(budget/bytesPerRow, leastRows), math.MaxInt32))
	}
	return math.MaxInt
}

func (s *Source) deliverRows(e *event) error {
	if !s.source.plain || len(s.sinks.all()) > 0 {
		return s.apply(0, e)
	}
	s.idle[0] = false // no code of the user's runs for this node, so there is nothing to guard
	s.in.Add(int64(e.rows.Len()))
	s.counters.out.Add(int64(e.rows.Len()))
	return s.forward(e)
}

func (s *source) setPosition(p position) {
	s.position.Store(p.value)
	s.positioned.Store(p.known)
}
