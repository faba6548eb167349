package dag

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/dag/internal/shard"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// This file decides when a keyed step runs as several copies. That changes no result, so
// it can go by the time that batches take.
//
// Unless it says that it is quick, a step is split as its first large batch comes, which costs
// nothing; later, moving its state costs far more than building it did. It is joined again once
// the copies have lost as much time as joining takes or, if its rows are quick, as soon as they
// lose any. It is split again when it has run so long that another failed attempt would hardly show.
const (
	splitRows     = 1024                   // in a batch; smaller ones are not worth dividing
	rowsPerCopy   = 512                    // likewise
	slowRow       = 45 * time.Nanosecond   // passing a quicker one to another core can cost what it saves
	tolerance     = 500 * time.Microsecond // of time lost, beyond the cost of joining
	retryAfter    = 50                     // times the cost of an attempt
	rebuildByte   = 5 * time.Nanosecond    // about what it costs to save and restore state
	busiestShare  = 0.8                    // of the rows; with more on one copy, the others would idle
	workIfUnsplit = 0.85                   // of the copies' work, some of which each repeats
)

// splitter is a node's record of how it has run.
type splitter struct {
	group  *shard.Group  // nil while the operator is a single one
	wanted *shard.Layout // to change to, between appends
	// balance is the time that the copies have lost or, without them, that large batches have taken.
	balance, due time.Duration
	fastest      time.Duration // the least time for a row, since the last attempt
	downstream   time.Duration // of the call at hand
	timing       bool
	// restless is how many batches there are from one change to the next in tests, and 0 otherwise.
	restless, batches int
}

// newSplitter returns nil if the node's operator cannot be split.
func (n *Node) newSplitter() *splitter {
	_, whole := n.op.(shard.Operator)
	config := n.graph.config
	// Copies would race for a memory budget, and for the first text that a cast cannot read.
	if !whole || n.link.Sharding == nil || config.Workers < 2 || config.MemoryBudget > 0 || slices.ContainsFunc(n.link.Programs, (*term.Program).CastsText) {
		return nil
	}
	return &splitter{fastest: math.MaxInt64, restless: tuning.Threshold(0, 5)}
}

// pushTimed is Push for a node that has a splitter.
func (n *Node) pushTimed(input int, b table.Batch, tags *rowstate.Tags) error {
	s := n.splitter
	large := b.Len() >= splitRows || s.restless > 0
	if s.group == nil && large && n.in.Load() == int64(b.Len()) && !n.link.Sharding.Quick {
		if layout, ok := n.layoutFor(input, b); ok && n.rehost(layout) == nil {
			n.link.In, n.link.TagsWanted, n.link.Unread = tags, n.tagsWanted.Load(), n.unread()
		}
	}
	if s.group == nil && !large {
		return n.op.Push(input, b, &n.out)
	}
	if s.group != nil {
		s.group.Upstream = n.upstreamGroup(input)
	}
	start := time.Now()
	s.timing, s.downstream = true, 0
	err := n.op.Push(input, b, &n.out)
	s.timing = false
	if s.wanted == nil && n.wantsChange(b.Len(), time.Since(start)-s.downstream) {
		layout, ok := shard.Layout{Width: 1}, true
		if s.group == nil {
			layout, ok = n.layoutFor(input, b)
		}
		s.balance, s.due, s.fastest = 0, 0, math.MaxInt64
		if ok {
			s.wanted, n.run.rehosting = &layout, true
		}
	}
	return err
}

// wantsChange takes note of a batch, and reports whether to split or join.
func (n *Node) wantsChange(rows int, took time.Duration) bool {
	s := n.splitter
	s.batches++
	switch g := s.group; {
	case g != nil && g.Layout.Width == 1:
		return true
	case s.restless > 0:
		return s.batches%s.restless == 0
	case g != nil:
		alone := time.Duration(workIfUnsplit * float64(g.Work))
		if rows < splitRows {
			alone /= time.Duration(g.Layout.Width)
		}
		s.balance = max(s.balance+g.Elapsed-alone, -4*tolerance)
		if s.balance > tolerance/4 && rows >= splitRows && g.Work < time.Duration(rows)*slowRow {
			return true
		}
		if s.balance > max(s.due, tolerance) {
			s.due = tolerance + n.rehostCost()
		}
		return s.balance > max(s.due, tolerance)
	}
	s.balance, s.fastest = s.balance+took, min(s.fastest, took/time.Duration(rows))
	if s.balance > s.due {
		s.due = retryAfter * (tolerance + n.rehostCost())
	}
	if s.balance > s.due && s.fastest < slowRow {
		s.balance, s.fastest = 0, math.MaxInt64
	}
	return s.balance > s.due
}

// layoutFor returns how to split the node for batches like b, or false if it is better left whole.
func (n *Node) layoutFor(input int, b table.Batch) (shard.Layout, bool) {
	sharding := n.link.Sharding
	if n.boundariesMatter() || sharding.Bursts != nil && sharding.Bursts(input, b.Len()) {
		return shard.Layout{}, false
	}
	key, width, restless := sharding.Routes[input].Key, n.graph.config.Workers, n.splitter.restless > 0
	if up := n.upstreamGroup(input); up != nil && up.Layout.Width > 1 && slices.Equal(up.Key(), rowstate.Pick(b.Schema().Names(), key)) {
		return up.Layout, true
	}
	if !restless {
		width = min(width, b.Len()/rowsPerCopy)
	}
	layout, busiest := shard.Balance(width, b.Columns(), key)
	return layout, restless || busiest <= busiestShare
}

func (n *Node) upstreamGroup(input int) *shard.Group {
	if up := n.inputs[input].node; up.splitter != nil && n.inputs[input] == up.Stream {
		return up.splitter.group
	}
	return nil
}

// boundariesMatter reports whether results depend on where the node's batches end, which
// splitting changes: if a step after it sends by the batch, or hears from it in two ways.
func (n *Node) boundariesMatter() bool {
	seen := map[*Node]bool{}
	var visit func(from *Node) bool
	visit = func(from *Node) bool {
		for _, s := range from.streams() {
			for _, e := range s.edges.all() {
				again := seen[e.node]
				seen[e.node] = true
				if again || e.node.byBatch || visit(e.node) {
					return true
				}
			}
		}
		return false
	}
	return visit(n)
}

// followers returns the steps that may hold the handles of the node's rows, or of one another's.
func (n *Node) followers() (followers []*Node) {
	for _, other := range n.graph.nodes.all() {
		_, linked := other.op.(step.Linked)
		if linked && slices.ContainsFunc(other.inputs, func(s *Stream) bool {
			return s.schema.StatusIndex() >= 0 && (s.node == n || slices.Contains(followers, s.node))
		}) {
			followers = append(followers, other)
		}
	}
	return followers
}

func (n *Node) rehostCost() time.Duration {
	bytes := n.op.(operator.Reporter).Stats().Bytes
	for _, follower := range n.followers() {
		bytes += follower.Stats().Bytes
	}
	return time.Duration(bytes) * rebuildByte
}

// rehostWanted splits and joins the nodes that have asked for it. No rows are flowing.
func (r *Run) rehostWanted() {
	r.rehosting = false
	for _, n := range r.graph.nodes.all() {
		if n.splitter != nil && n.splitter.wanted != nil && !n.hasEnded() {
			layout := *n.splitter.wanted
			n.splitter.wanted = nil
			_ = n.rehostWithFollowers(layout) // after an error, all go on as they were
		}
	}
}

// rehostWithFollowers is rehost for a node that has sent rows. Its handles change, so its
// followers start afresh from their saved state, as after a Load.
func (n *Node) rehostWithFollowers(layout shard.Layout) (err error) {
	followers := n.followers()
	operators := make([]operator.Operator, len(followers))
	for i, follower := range followers {
		if follower.wake.Load() != wakeNever {
			return errors.New("a timer is not part of saved state")
		}
		follower.visit(func() { operators[i], err = follower.rebuilt() })
		if err != nil {
			return err
		}
	}
	n.visit(func() { err = n.rehost(layout) })
	for i := 0; i < len(followers) && err == nil; i++ {
		followers[i].visit(func() { followers[i].host(operators[i]) })
	}
	return err
}

// rehost gives the node's state to as many copies as a layout has.
func (n *Node) rehost(layout shard.Layout) error {
	return guard(func() (err error) {
		var op operator.Operator
		if g := n.splitter.group; g != nil {
			op, err = g.Join()
		} else {
			op, err = n.split(n.op, layout)
		}
		if err == nil {
			n.host(op)
		}
		return err
	})
}

func (n *Node) split(op operator.Operator, layout shard.Layout) (operator.Operator, error) {
	var schemas []*table.Schema
	for _, input := range n.inputs {
		schemas = append(schemas, input.schema)
	}
	return shard.Split(op.(shard.Operator), schemas, layout, func() (shard.Operator, error) {
		op, err := n.newOperator()
		built, ok := op.(shard.Operator)
		if err == nil && !ok {
			err = errors.New("its config built another kind of operator than before")
		}
		return built, err
	})
}

// rebuilt returns a new operator with the node's state, split as the present one is.
func (n *Node) rebuilt() (operator.Operator, error) {
	saved, err := n.save()
	if err != nil {
		return nil, err
	}
	saved.state = [][]byte{slices.Concat(saved.state...)}
	op, err := n.restored(saved)
	if g, ok := n.op.(*shard.Group); ok && err == nil && g.Layout.Width > 1 {
		return n.split(op, g.Layout)
	}
	return op, err
}
