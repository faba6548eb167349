package dag

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/dag/internal/shard"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// Node is a source or a step. As a [Stream] it is its own main output.
type Node struct {
	*Stream
	graph      *Graph
	config     operator.Config
	source     *source // nil for a step
	inputs     []*Stream
	rejections *Stream
	sides      map[string]*Stream
	err        error
	warnings   []string
	byBatch    bool // see step.Link
	run        *Run // nil until the graph is started

	dropped atomic.Bool
	full    []atomic.Bool // by input, if the operator is Buffering
	wake    atomic.Int64  // when the operator wants a Tick, in Unix nanoseconds
	counters

	// running guards the rest. Those who take it only to look hold visiting too, so
	// that one of them can tell another from a batch that is being applied.
	running, visiting sync.Mutex

	op        operator.Operator
	link      *step.Link // the operator's, or else one that nothing reads
	splitter  *splitter  // nil if the operator is always a single one
	out       output
	ended     []bool
	idle      []bool
	rejected  *step.Rejections
	rejecting bool // it has rows; asking it after every batch shows on single rows
	warned    bool
}

func newNode(g *Graph, name string, config operator.Config) *Node {
	n := &Node{graph: g, config: config, link: new(step.Link)}
	n.Stream, n.rejections = &Stream{node: n, name: name}, &Stream{node: n, name: name + ".rejected"}
	n.out.node = n
	n.wake.Store(wakeNow)
	return n
}

func (n *Node) build() error {
	op, err := n.newOperator()
	if err != nil {
		return err
	}
	var names []string
	var schemas []*table.Schema
	for _, input := range n.operatorInputs() {
		names, schemas = append(names, input.Name), append(schemas, input.Schema)
	}
	if n.rejected, err = step.NewRejections(names, schemas); err != nil {
		return err
	}
	n.host(op)
	n.byBatch = n.link.ByBatch
	n.ended, n.idle, n.warnings = make([]bool, len(names)), make([]bool, len(names)), n.link.Warnings
	if _, ok := op.(operator.Buffering); ok {
		n.full = make([]atomic.Bool, len(names))
	}
	return guard(func() error {
		n.schema, n.rejections.schema = op.Schema(), n.rejected.Schema()
		if n.schema == nil {
			return errors.New("the operator has no schema")
		}
		if diverter, ok := op.(operator.Diverter); ok {
			n.sides = map[string]*Stream{}
			for side, schema := range diverter.Sides() {
				n.sides[side] = &Stream{node: n, name: n.name + "." + side, schema: schema}
			}
		}
		return nil
	})
}

// host makes op the node's operator.
func (n *Node) host(op operator.Operator) {
	n.op, n.link = op, linkOf(op)
	if n.splitter == nil {
		n.splitter = n.newSplitter()
	} else {
		n.splitter.group, _ = op.(*shard.Group)
		n.splitter.wanted = nil
	}
	if n.graph.config.MemoryBudget > 0 {
		n.link.Reserve = n.reserve
		for _, p := range n.link.Programs {
			p.LimitText(n.link.CheckBudget)
		}
	}
}

func linkOf(op operator.Operator) *step.Link {
	if linked, ok := op.(step.Linked); ok {
		return linked.HostLink()
	}
	return new(step.Link)
}

// visit calls f with the operator to itself, while the graph is still.
func (n *Node) visit(f func()) {
	n.visiting.Lock()
	defer n.visiting.Unlock()
	n.running.Lock()
	defer n.running.Unlock()
	f()
}

// tryVisit is visit at any time. It reports false if the operator is in the middle of a call.
func (n *Node) tryVisit(f func()) bool {
	if !n.running.TryLock() {
		return false
	}
	defer n.running.Unlock()
	f()
	return true
}

func (n *Node) newOperator() (op operator.Operator, err error) {
	err = guard(func() error {
		op, err = n.config.Build(n.operatorInputs()...)
		return err
	})
	return op, err
}

func (n *Node) operatorInputs() []operator.Input {
	if n.source != nil {
		return []operator.Input{{Name: n.name, Schema: n.source.schema}}
	}
	inputs := make([]operator.Input, len(n.inputs))
	for i, s := range n.inputs {
		inputs[i] = operator.Input{Name: s.name, Schema: s.schema}
	}
	return inputs
}

// guard turns a panic in a user's code into an error.
func guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = panicError(cause)
		}
	}()
	return call()
}

// fail marks a node that could not be built. What is put after it does nothing.
func (n *Node) fail(err error) {
	n.err, n.schema, n.rejections.schema, n.sides = n.wrap(err), nil, nil, nil
}

func (n *Node) wrap(err error) error {
	if err == nil {
		return nil
	}
	return &NodeError{n.name, err}
}

func (n *Node) connect() {
	for i, s := range n.inputs {
		if n.full != nil {
			s.eachSource(func(src *source) { src.buffers.add(port{n, i}) })
		}
		s.edges.add(port{n, i})
		if _, linked := n.op.(step.Linked); linked {
			s.tagsWanted.Store(true)
		}
	}
	n.eachSharedSource(func(src *source) { src.lookups.Add(1) })
}

// eachSharedSource calls f for each source that feeds both inputs of a lookup.
func (n *Node) eachSharedSource(f func(*source)) {
	if len(n.inputs) != 2 || !isTable(n, 1) {
		return
	}
	left := map[*source]bool{}
	n.inputs[0].eachSource(func(src *source) { left[src] = true })
	n.inputs[1].eachSource(func(src *source) {
		if left[src] {
			f(src)
		}
	})
}

func (n *Node) inputNames() []string {
	names := make([]string, len(n.inputs))
	for i, s := range n.inputs {
		names[i] = s.name
	}
	return names
}

func (n *Node) streams() []*Stream {
	streams := []*Stream{n.Stream, n.rejections}
	for _, side := range slices.Sorted(maps.Keys(n.sides)) {
		streams = append(streams, n.sides[side])
	}
	return streams
}

func (n *Node) stream() *Stream {
	if n == nil {
		return nil
	}
	return n.Stream
}

// Err returns why the node could not be built, or nil.
func (n *Node) Err() error { return n.err }

// Config returns what a step was built from; nil for a source.
func (n *Node) Config() operator.Config {
	if n.source != nil {
		return nil
	}
	return n.config
}

// Inputs returns the streams that the node reads.
func (n *Node) Inputs() []*Stream { return slices.Clone(n.inputs) }

// Rejected returns the rows that the node could not apply: its input's columns,
// then "input" if it has several, then "reason".
func (n *Node) Rejected() *Stream { return n.rejections }

// Side returns a side output, such as a dedup's "duplicates". If there is none of
// that name, Start says so, and the stream has no schema.
func (n *Node) Side(name string) *Stream {
	if s := n.sides[name]; s != nil {
		return s
	}
	if n.err == nil {
		n.graph.mu.Lock()
		defer n.graph.mu.Unlock()
		n.graph.report(n.wrap(suggest.Missing("side output", name, slices.Sorted(maps.Keys(n.sides)))))
	}
	return &Stream{node: n, name: n.name + "." + name}
}

// State returns a copy of the node's state, such as the latest row of each key or
// the open windows, after every append so far.
func (n *Node) State(ctx context.Context) (state table.Batch, err error) {
	run := n.graph.run.Load()
	read := func() {
		if stateful, ok := n.op.(operator.Stateful); !ok {
			err = errors.New("it has no state to read")
		} else if failure := guard(func() error { state, err = stateful.State(); return nil }); failure != nil {
			err = failure
		}
		err = n.wrap(err)
	}
	switch {
	case n.err != nil:
		return state, n.err
	case run == nil:
		return state, ErrNotStarted
	case ctx == nil || !run.isCallback(ctx):
		failure := run.whileStill(ctx, func() error {
			n.visit(read)
			return nil
		})
		return state, cmp.Or(failure, err)
	}
	n.visiting.Lock()
	defer n.visiting.Unlock()
	if !n.tryVisit(read) {
		err = n.wrap(errors.New("a callback cannot read the state of a node that is in the middle of a batch, as those upstream of it are; keep its rows with View instead"))
	}
	return state, err
}

// Drop removes the node and its sinks from the graph, running or not, and frees
// its name. It emits nothing. Steps that read the node must be dropped first.
func (n *Node) Drop() error {
	g := n.graph
	g.mu.Lock()
	defer g.mu.Unlock()
	if n.err != nil {
		return n.err
	}
	for _, s := range n.streams() {
		if edges := s.edges.all(); len(edges) > 0 {
			return n.wrap(fmt.Errorf("it cannot be dropped while %s reads it", edges[0].node.name))
		}
	}
	if n.dropped.Swap(true) {
		return nil
	}
	for _, s := range n.inputs {
		s.edges.remove(func(p port) bool { return p.node == n })
		s.eachSource(func(src *source) { src.buffers.remove(func(p port) bool { return p.node == n }) })
	}
	n.eachSharedSource(func(src *source) { src.lookups.Add(-1) })
	for _, s := range n.streams() {
		s.markEnded()
	}
	g.nodes.remove(func(other *Node) bool { return other == n })
	delete(g.byName, n.name)
	return nil
}
