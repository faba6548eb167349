package dag

import (
	"errors"
	"fmt"
	"maps"
	"sync/atomic"

	"github.com/weir/weir/operator"
)

// ErrMemoryBudget stops a run whose operators hold more than [Config.MemoryBudget].
var ErrMemoryBudget = errors.New("the graph is over its memory budget")

// budgetRows is how many rows a node takes in between looks at the budget.
const budgetRows = 256

// Stats is what a node has done and what it holds.
type Stats struct {
	In, Out, Rejected int64 // rows
	operator.Stats
}

type counters struct {
	in, out, rejected atomic.Int64
	measured          atomic.Pointer[operator.Stats]
	wanted            atomic.Bool // someone found the operator busy, and got old stats
	unbudgeted        int
}

// Stats never waits, so it can be called from anywhere. If the operator is in the
// middle of a batch, what it holds is reported as it was when last asked.
func (n *Node) Stats() Stats {
	if n.latch.tryVisit(false) {
		n.measure()
		n.latch.leave()
	} else {
		n.wanted.Store(true)
	}
	stats := Stats{In: n.in.Load(), Out: n.counters.out.Load(), Rejected: n.counters.rejected.Load()}
	if measured := n.measured.Load(); measured != nil {
		stats.Stats = *measured
		stats.Counts = maps.Clone(stats.Counts)
	}
	return stats
}

// measure is called with the node's latch held.
func (n *Node) measure() {
	if reporter, ok := n.op.(operator.Reporter); ok {
		_ = guard(func() error { // an operator that has panicked may do so again; its old stats stand
			stats := reporter.Stats()
			stats.Counts = maps.Clone(stats.Counts)
			n.measured.Store(&stats)
			return nil
		})
	}
}

// account follows each call of the operator.
func (n *Node) account(rows int) error {
	if n.wanted.Load() {
		n.wanted.Store(false)
		n.measure()
	}
	budget := n.graph.config.MemoryBudget
	if n.unbudgeted += rows; budget == 0 || n.unbudgeted < budgetRows {
		return nil
	}
	n.unbudgeted = 0
	n.measure()
	total, most, largest := int64(0), 0, n
	for _, other := range n.graph.nodes.all() {
		if stats := other.measured.Load(); stats != nil {
			if total += int64(stats.Bytes); stats.Bytes > most {
				most, largest = stats.Bytes, other
			}
		}
	}
	if total <= budget {
		return nil
	}
	return n.lane.run.fail(largest.wrap(fmt.Errorf(
		"%w: it holds %d bytes of %d allowed, and this node the most, %d; bound it with ttl, retain, history or clock: stream",
		ErrMemoryBudget, total, budget, most)))
}
