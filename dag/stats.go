package dag

import (
	"errors"
	"fmt"
	"maps"
	"sync/atomic"

	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// ErrMemoryBudget stops a run whose operators hold more than [Config.MemoryBudget].
var ErrMemoryBudget = errors.New("the graph is over its memory budget")

// Stats is what a node has done and what it holds.
type Stats struct {
	In, Out, Rejected int64 // rows
	operator.Stats
}

type counters struct {
	in, out, rejected atomic.Int64
	measured          atomic.Pointer[operator.Stats]
	wanted            atomic.Bool // someone found the operator busy, and got old stats
	unbudgeted        int64       // the bytes of input since the budget was last checked
}

// Stats never waits, so it can be called from anywhere. If the operator is in the
// middle of a batch, what it holds is reported as it was when last asked.
func (n *Node) Stats() Stats {
	measured := false
	if n.visiting.TryLock() {
		measured = n.tryVisit(n.measure)
		n.visiting.Unlock()
	}
	n.wanted.Store(!measured)
	stats := Stats{In: n.in.Load(), Out: n.counters.out.Load(), Rejected: n.counters.rejected.Load()}
	if measured := n.measured.Load(); measured != nil {
		stats.Stats = *measured
		stats.Counts = maps.Clone(stats.Counts)
	}
	return stats
}

// measure is called while the operator is the caller's.
func (n *Node) measure() {
	if n.op == nil {
		return
	}
	_ = guard(func() error { // an operator that has panicked may do so again; its old stats stand
		var stats operator.Stats
		if reporter, ok := n.op.(operator.Reporter); ok {
			stats = reporter.Stats()
		}
		stats.Counts = maps.Clone(stats.Counts)
		for _, p := range n.link.Programs {
			stats.Counts, stats.Bytes = p.Counts(stats.Counts), stats.Bytes+p.TextSize()
		}
		n.measured.Store(&stats)
		return nil
	})
}

// account follows each call of the operator.
func (n *Node) account(rows table.Batch) error {
	if n.wanted.Swap(false) {
		n.measure()
	}
	// A row is taken to become at most so much state, unless the operator asks first.
	const bytesPerRow, looksPerBudget = 1024, 16
	budget := n.graph.config.MemoryBudget
	n.unbudgeted += int64(4*rows.Size() + bytesPerRow*rows.Len())
	if budget == 0 || n.unbudgeted < min(budget/looksPerBudget, 256*bytesPerRow) {
		return nil
	}
	return n.reserve(0)
}

// reserve stops the run if the graph cannot hold so many bytes more.
func (n *Node) reserve(bytes int) error {
	n.unbudgeted = 0
	n.measure()
	budget, total, most, largest := n.graph.config.MemoryBudget, int64(0), 0, n
	for _, other := range n.graph.nodes.all() {
		held := 0
		if stats := other.measured.Load(); stats != nil {
			held = stats.Bytes
		}
		if other == n {
			held += bytes
		}
		total += int64(held)
		if held > most {
			most, largest = held, other
		}
	}
	if total <= budget {
		return nil
	}
	return n.run.fail(largest.wrap(fmt.Errorf(
		"%w: it needs %d bytes of %d allowed, and this node the most, %d; bound it with ttl, retain, history or clock: stream",
		ErrMemoryBudget, total, budget, most)))
}
