package dag

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/operator"
)

// CheckPartition returns why the graph cannot run as independent copies, each fed
// the rows that share some values of the key columns, with results that are the
// same on every replay; or nil if it can. A source that lacks the key columns may
// feed only the tables of lookups, and every copy must then get all of its rows.
func (g *Graph) CheckPartition(key ...string) error {
	if err := g.Err(); err != nil {
		return err
	}
	if len(key) == 0 {
		return errors.New("the partition key has no columns")
	}
	carried, whole := map[*Stream][]string{}, map[*Node]bool{}
	for _, n := range g.nodes.all() {
		by := key
		if n.source != nil {
			_, _, err := n.schema.FindAll(key)
			whole[n] = err != nil && n.onlyFillsTables()
			if whole[n] {
				by = nil
			}
		}
		wholeTable := false
		for i, input := range n.inputs {
			if whole[input.node] {
				wholeTable = isTable(n, i)
				whole[n], by = !wholeTable, carried[n.inputs[0]]
				continue
			}
			if i > 0 && !slices.Equal(by, carried[input]) {
				return n.wrap(fmt.Errorf("its inputs are partitioned by different columns, %v and %v", by, carried[input]))
			}
			by = carried[input]
		}
		for _, s := range n.streams() {
			carried[s] = by
		}
		op, err := n.newOperator()
		switch partitioner, ok := op.(operator.Partitioner); {
		case err != nil, wholeTable, whole[n] && n.source != nil:
		case !ok:
			err = errors.New("its operator is not an operator.Partitioner")
		default:
			carried[n.Stream], err = partitioner.Partition(by)
		}
		if _, ok := op.(operator.Saver); !ok && err == nil {
			err = errNoSaver
		}
		if err != nil {
			return n.wrap(err)
		}
	}
	return nil
}

// isTable reports whether a node only looks the rows of its first input up in this one.
func isTable(n *Node, input int) bool {
	op, _ := n.newOperator()
	lookup, ok := op.(interface{ LooksUpIn(input int) bool })
	return ok && lookup.LooksUpIn(input)
}

// onlyFillsTables reports whether the node has readers, and each is a lookup's table
// or a step of one input that leads only to such.
func (n *Node) onlyFillsTables() bool {
	read := false
	for _, s := range n.streams() {
		for _, e := range s.edges.all() {
			if !isTable(e.node, e.input) && (len(e.node.inputs) > 1 || !e.node.onlyFillsTables()) {
				return false
			}
			read = true
		}
	}
	return read
}
