package main

import (
	"slices"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/merge"
)

// turnRows is how much of a file is read before the others get a look in. It is
// not the batch size, so that the files interleave in one way whatever that is.
const turnRows = 4096

// planFeeds returns the feeds in groups, to be replayed one after another: a
// lookup's table is in an earlier group than the rows that are looked up in it.
func (j *job) planFeeds() [][]dag.Feed {
	// A node's rank is how many tables it helps to fill, one behind the other.
	ranks := map[*dag.Node]int{}
	// A state is read before the input ends, so the sources behind it stay open.
	watched := map[*dag.Node]bool{}
	for _, out := range j.outputs {
		watched[out.stateOf] = true
	}
	for _, n := range slices.Backward(j.graph.Nodes()) {
		_, isLookup := n.Config().(merge.Lookup)
		for i, stream := range n.Inputs() {
			from, _ := j.graph.Node(nodeOf(stream.Name()))
			if isLookup && i > 0 {
				ranks[from] = max(ranks[from], ranks[n]+1)
			} else {
				ranks[from], watched[from] = max(ranks[from], ranks[n]), watched[from] || watched[n]
			}
		}
	}

	var groups [][]dag.Feed
	for i, in := range j.inputs {
		reader := respelled{in.reader, j.pipeline.Sources[i].Options.Schema}
		feed := dag.Feed{Source: in.source, Reader: reader, Turn: turnRows, KeepOpen: j.keepOpen || watched[in.source.Node]}
		if in.live || len(j.inputs) == 1 {
			feed.Turn = dag.TurnBatch
		}
		rank := ranks[in.source.Node]
		for len(groups) <= rank {
			groups = append(groups, nil)
		}
		groups[rank] = append(groups[rank], feed)
	}
	slices.Reverse(groups)
	return groups
}
