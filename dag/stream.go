package dag

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"

	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// Stream is an output of a node. Any number of steps and sinks can read it, and
// they share its batches. One added to a running graph gets the rows from then on.
type Stream struct {
	node   *Node
	name   string
	schema *table.Schema
	edges  list[port]
	sinks  list[*sink]
	finals list[*sink] // take the keys of Final signals
	ended  atomic.Bool

	tagsWanted atomic.Bool // one of weir's own operators reads it
}

// port is one input of a node.
type port struct {
	node  *Node
	input int
}

type sink struct {
	take func(context.Context, table.Batch) error
	end  func() // may be nil
}

func (s *Stream) stream() *Stream { return s }

// Name returns the node's name, followed by ".rejected" or the like for another
// output than its main one.
func (s *Stream) Name() string { return s.name }

// Schema returns the schema of the rows; nil if the node could not be built.
func (s *Stream) Schema() *table.Schema { return s.schema }

// Then adds a step that reads s. See [Graph.Add].
func (s *Stream) Then(name string, config operator.Config) *Node {
	return s.node.graph.Add(name, config, s)
}

// Each calls f with every batch, one call at a time. The batch is borrowed:
// [table.Batch.Clone] keeps it. An error stops the run. The package documentation
// says what else f may do.
func (s *Stream) Each(f func(ctx context.Context, b table.Batch) error) {
	if f == nil {
		s.refuse(errors.New("the callback is nil"))
		return
	}
	s.addSink(&sink{take: f})
}

// EachFinal calls f with the row keys of rows that will never change again, in
// their place among the batches of [Stream.Each], and also while the run is muted.
// If such a key comes again, it is a different row: see [operator.Final].
func (s *Stream) EachFinal(f func(ctx context.Context, keys table.Batch) error) {
	if f == nil {
		s.refuse(errors.New("the callback is nil"))
		return
	}
	s.node.graph.mu.Lock()
	defer s.node.graph.mu.Unlock()
	s.finals.add(&sink{take: f})
}

// Into appends every batch to dst: a table of the caller's, or a file.
func (s *Stream) Into(dst table.Appender) {
	if v := reflect.ValueOf(dst); dst == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		s.refuse(errors.New("the destination is nil"))
		return
	}
	if typed, ok := dst.(table.Rows); ok && s.schema != nil {
		empty, _ := table.NewBuilder(s.schema).Batch()
		if _, err := table.NewBinder(typed.Schema()).Bind(empty); err != nil {
			s.refuse(fmt.Errorf("its rows do not fit the table: %w", err))
			return
		}
	}
	s.Each(func(_ context.Context, b table.Batch) error { return dst.Append(b) })
}

// Table returns a table that collects every row, corrections and all.
func (s *Stream) Table() *table.Table {
	t := table.New(s.schema)
	s.Into(t)
	return t
}

// Keyed returns a table that holds the current version of each row. The key is
// the stream's row key, unless columns are given. If there is none, Start says so
// and the result is nil. Like any sink it misses muted rows and is not in checkpoints;
// see [Stream.View].
func (s *Stream) Keyed(key ...string) *table.Keyed {
	k, err := table.NewKeyed(s.schema, key...)
	if err != nil {
		s.refuse(err)
		return nil
	}
	s.Into(k)
	if rowKey := s.schema.Revision().RowKey; len(rowKey) > 0 && len(key) > 0 && !step.SameNames(key, rowKey) && s.schema.StatusIndex() >= 0 {
		s.EachFinal(func(_ context.Context, keys table.Batch) error { return k.Finalize(keys) })
	}
	return k
}

// refuse reports a sink that cannot be added. On a running graph that stops the
// run, since rows would otherwise go missing unnoticed.
func (s *Stream) refuse(err error) {
	g := s.node.graph
	if s.schema == nil {
		return
	}
	if run := g.run.Load(); run != nil {
		run.cancel(s.node.wrap(err))
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.report(s.node.wrap(err))
}

func (s *Stream) addSink(k *sink) {
	s.node.graph.mu.Lock()
	defer s.node.graph.mu.Unlock()
	if !s.hasEnded() {
		s.sinks.add(k)
	} else if k.end != nil {
		k.end()
	}
}

func (s *Stream) hasEnded() bool { return s.ended.Load() }

// markEnded is called with the graph's mutex held, so that no reader misses the end.
func (s *Stream) markEnded() {
	s.ended.Store(true)
	for _, k := range s.sinks.all() {
		if k.end != nil {
			k.end()
		}
	}
}

// eachSource calls f once for each source that feeds s.
func (s *Stream) eachSource(f func(*source)) {
	seen := map[*Node]bool{}
	var visit func(n *Node)
	visit = func(n *Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		if n.source != nil {
			f(n.source)
		}
		for _, input := range n.inputs {
			visit(input.node)
		}
	}
	visit(s.node)
}

func (s *Stream) emit(b table.Batch, tags *rowstate.Tags) (err error) {
	if b.Len() == 0 {
		return nil
	}
	if b.Schema() != s.schema {
		if b, err = table.NewBatch(s.schema, b.Columns()...); err != nil {
			return fmt.Errorf("it emitted rows that do not fit its schema: %w", err)
		}
	}
	if sinks := s.sinks.all(); len(sinks) > 0 && (!s.node.run.muted.Load() || s == s.node.rejections) {
		if err := s.call(sinks, b); err != nil {
			return err
		}
	}
	return s.forward(&event{rows: b, tags: tags})
}

func (s *Stream) finalize(keys table.Batch, e *event) error {
	if keys.Len() > 0 {
		if err := s.call(s.finals.all(), keys); err != nil {
			return err
		}
	}
	return s.forward(e)
}

func (s *Stream) call(sinks []*sink, b table.Batch) error {
	for _, k := range sinks {
		if err := k.take(s.node.run.callbacks, b); err != nil {
			return s.node.run.fail(s.node.wrap(err))
		}
	}
	return nil
}

func (s *Stream) forward(e *event) error {
	for _, p := range s.edges.all() {
		if err := p.node.apply(p.input, e); err != nil {
			return err
		}
	}
	return nil
}
