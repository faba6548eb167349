package reactive

import (
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/running"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/forkjoin"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/operator"
)

// A crew computes a run on several workers, in two rounds. In the first, each
// picks out the rows of its range of keys and computes them, and the first worker
// also keeps the keys' newest data. In the second, each takes some of the outputs,
// puts their values back in the rows' order, and keeps the newest of those.
//
// So state never leaves its worker's cache, and what does cross between the cores
// is read once, from start to end.
type crew struct {
	owner          *appender
	workers        []*worker
	reads          []int // the data columns that expressions read
	split, collect func(worker int)

	_     forkjoin.Gap
	ids   []int32 // a copy: memory that other cores read is slow to write a value at a time
	data  []*column.Vector
	start time.Time

	_       forkjoin.Gap
	dealer  dealer
	outputs []*column.Vector
}

type worker struct {
	_        forkjoin.Gap
	lane     *running.Lane
	steps    running.Steps
	keys     []int32
	gathered []*column.Builder // by crew.reads
	data     []*column.Vector
	weaver   weaver

	_          forkjoin.Gap // others read the rest
	from, to   int32        // its keys
	share      share
	busy, took time.Duration // in its functions, and from the start to the end of the round
	err        error
	_          forkjoin.Gap
}

func newCrew(a *appender, size int) *crew {
	outputs := a.outputs()
	c := &crew{owner: a, dealer: newDealer(size, len(a.born))}
	c.split, c.collect = c.computeShare, c.weaveOutputs
	for at, t := range a.inputs {
		if slices.ContainsFunc(outputs, func(output *term.Term) bool { return slices.Contains(output.Reads(), t.Name) }) {
			c.reads = append(c.reads, at)
		}
	}
	var shares []*share
	for i := range size {
		w := &worker{lane: a.machine.NewSharedLane(), data: make([]*column.Vector, len(a.inputs))}
		w.from, w.to = c.dealer.keysOf(i)
		for _, at := range c.reads {
			w.gathered = append(w.gathered, column.NewBuilder(a.inputs[at].Type))
		}
		c.workers, shares = append(c.workers, w), append(shares, &w.share)
	}
	for i, w := range c.workers {
		w.weaver.shares = append(slices.Clone(shares[i:]), shares[:i]...)
	}
	for at, t := range outputs {
		c.outputs = append(c.outputs, c.workers[at%size].weaver.add(at, t.Type))
	}
	return c
}

func (c *crew) run(ids []int32, data []*column.Vector, out operator.Output) ([]*column.Vector, error) {
	c.ids, c.data, c.start = append(c.ids[:0], ids...), data, time.Now()
	out.Parallel(len(c.workers), c.split)
	var busy time.Duration
	for i, w := range c.workers {
		if busy, c.dealer.took[i] = busy+w.busy, w.took; w.err != nil {
			return nil, w.err
		}
	}
	out.Parallel(len(c.workers), c.collect)
	c.owner.gauge.observe(len(ids), busy)
	if c.dealer.observe(len(c.owner.born)) {
		for i, w := range c.workers {
			w.from, w.to = c.dealer.keysOf(i)
		}
	}
	return c.outputs, nil
}

func (c *crew) computeShare(i int) {
	w := c.workers[i]
	mask, keys := grow.Scratch(w.share.mask, (len(c.ids)+7)/8), grow.Scratch(w.keys, len(c.ids))
	simd.Between32(mask, c.ids, w.from, w.to)
	w.keys = keys[:simd.Compact32(keys, c.ids, mask)]
	for g, at := range c.reads {
		w.gathered[g].Reset()
		w.gathered[g].AppendWhere(c.data[at], mask)
		w.data[at] = w.gathered[g].Vector()
	}
	w.steps = running.Appended(w.keys)
	start := time.Now()
	results, err := w.lane.Run(&w.steps, w.data)
	busy := time.Since(start)
	if i == 0 {
		c.owner.newest.keepData(c.ids, c.data)
	}
	w.share, w.err, w.busy, w.took = share{mask, results}, err, busy, time.Since(c.start)
}

func (c *crew) weaveOutputs(i int) {
	w := &c.workers[i].weaver
	w.weave(len(c.ids))
	for _, s := range w.strands {
		if s.at < len(c.owner.metrics) {
			c.owner.newest.keep(len(c.data)+s.at, c.outputs[s.at:])
		}
	}
}
