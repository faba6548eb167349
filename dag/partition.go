package dag

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/operator"
)

// CheckPartition returns why the graph cannot run as independent copies, each fed
// the rows that share some values of the key columns, with results that are the
// same on every replay; or nil if it can.
func (g *Graph) CheckPartition(key ...string) error {
	if err := g.Err(); err != nil {
		return err
	}
	if len(key) == 0 {
		return errors.New("the partition key has no columns")
	}
	carried := map[*Stream][]string{}
	for _, n := range g.nodes.all() {
		by := key
		for i, input := range n.inputs {
			if i > 0 && !slices.Equal(by, carried[input]) {
				return n.wrap(fmt.Errorf("its inputs are partitioned by different columns, %v and %v", by, carried[input]))
			}
			by = carried[input]
		}
		for _, s := range n.streams() {
			carried[s] = by
		}
		op, err := n.newOperator()
		if partitioner, ok := op.(operator.Partitioner); ok {
			carried[n.Stream], err = partitioner.Partition(by)
		} else if err == nil {
			err = errors.New("its operator is not an operator.Partitioner")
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
