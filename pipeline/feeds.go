package pipeline

import (
	"slices"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/merge"
)

// turnRows is how much of a file is read before the others get a look in. It is
// not the batch size, so that the files interleave in one way whatever that is.
const turnRows = 4096

// ReadOrder returns a graph's sources in groups, to be read one group after another:
// a lookup's table is in an earlier group than the rows that are looked up in it.
func ReadOrder(g *dag.Graph) [][]*dag.Source {
	ranks := map[string]int{} // how many tables a node helps to fill, one behind the other
	var groups [][]*dag.Source
	for _, n := range slices.Backward(g.Nodes()) {
		for i, stream := range n.Inputs() {
			from, rank := nodeOf(stream.Name()), ranks[n.Name()]
			if isTable(n, i) {
				rank++
			}
			ranks[from] = max(ranks[from], rank)
		}
		if source, rank := n.Source(), ranks[n.Name()]; source != nil {
			for len(groups) <= rank {
				groups = append(groups, nil)
			}
			groups[rank] = slices.Insert(groups[rank], 0, source)
		}
	}
	slices.Reverse(groups)
	return groups
}

func isTable(n *dag.Node, input int) bool {
	_, isLookup := n.Config().(merge.Lookup)
	return isLookup && input > 0
}

// watched returns the nodes that feed a state which is written. A state is read
// before the input ends, so the sources among them stay open.
func (r *Runner) watched() map[string]bool {
	watched := map[string]bool{}
	for _, out := range r.outputs {
		if out.stateOf != nil {
			watched[out.stateOf.Name()] = true
		}
	}
	for _, n := range slices.Backward(r.graph.Nodes()) {
		for i, stream := range n.Inputs() {
			if watched[n.Name()] && !isTable(n, i) {
				watched[nodeOf(stream.Name())] = true
			}
		}
	}
	return watched
}

// feeds returns the inputs in groups, to be replayed one after another.
func (r *Runner) feeds() (groups [][]dag.Feed) {
	watched := r.watched()
	for _, sources := range ReadOrder(r.graph) {
		var group []dag.Feed
		for _, source := range sources {
			at := slices.IndexFunc(r.inputs, func(in *Input) bool { return in.name == source.Name() })
			if at < 0 {
				continue
			}
			feed := dag.Feed{Source: source, Reader: r.inputs[at], Turn: turnRows, KeepOpen: r.config.KeepOpen || watched[source.Name()]}
			if r.inputs[at].live || len(r.inputs) == 1 {
				feed.Turn = dag.TurnBatch
			}
			group = append(group, feed)
		}
		groups = append(groups, group)
	}
	return groups
}
