package reactive

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/grow"
	"github.com/weir/weir/internal/term"
	"github.com/weir/weir/operator"
)

const (
	minSplitRows = 512 // fewer are not worth waking a worker for
	// Keys are dealt to workers in stripes of consecutive ids, so that no two
	// workers write to one cache line of state.
	keysPerStripe = 16
	stripes       = 64
)

// A crew computes a run on several workers, in two rounds. In the first, each
// worker picks out the rows of its keys and computes them. In the second, each
// takes some of the columns and puts their values back in the rows' order.
type crew struct {
	workers []*worker
	reads   []int // the data columns that expressions read
	merged  []*column.Vector

	*appender
	ids          []int32
	data         []*column.Vector
	split, merge func(worker int)
}

type worker struct {
	share
	owns       uint64 // a bit for each of its stripes
	rows, keys []int32
	gathered   []*column.Builder
	data       []*column.Vector

	lastInRun []int32 // lastRows, as rows of the run
	outputs   []*column.Builder
	joined    []*column.Builder // the workers' values, one after another
	places    []int32           // where each row of the run is in those
}

func (c *crew) hire(a *appender, n int) {
	*c = crew{appender: a}
	c.split, c.merge = c.compute, c.collect
	outputs := a.outputs()
	c.merged = make([]*column.Vector, len(outputs))
	for at, t := range a.inputs {
		if slices.ContainsFunc(outputs, func(output *term.Term) bool { return slices.Contains(output.Reads(), t.Name) }) {
			c.reads = append(c.reads, at)
		}
	}
	for i := range n {
		w := &worker{share: share{lane: a.machine.NewLane()}, data: make([]*column.Vector, a.plan.data.Len())}
		for stripe := i; stripe < stripes; stripe += n {
			w.owns |= 1 << stripe
		}
		for _, at := range c.reads {
			w.gathered = append(w.gathered, column.NewBuilder(a.plan.data.Field(at).Type))
		}
		for at := i; at < len(outputs); at += n {
			w.outputs = append(w.outputs, column.NewBuilder(outputs[at].Type))
			w.joined = append(w.joined, column.NewBuilder(outputs[at].Type))
		}
		c.workers = append(c.workers, w)
	}
}

func (c *crew) run(a *appender, ids []int32, data []*column.Vector, out operator.Output) ([]*column.Vector, error) {
	if n := min(out.Workers(), stripes); n != len(c.workers) {
		c.hire(a, n)
	}
	c.ids, c.data = ids, data
	out.Parallel(len(c.workers), c.split)
	for _, w := range c.workers {
		if w.err != nil {
			return nil, w.err
		}
	}
	out.Parallel(len(c.workers), c.merge)
	return c.merged, nil
}

func (c *crew) compute(i int) {
	w := c.workers[i]
	rows, keys, n, owns := grow.Scratch(w.rows, len(c.ids)), grow.Scratch(w.keys, len(c.ids)), 0, w.owns
	for row, key := range c.ids {
		rows[n], keys[n] = int32(row), key
		n += int(owns >> (uint32(key) / keysPerStripe % stripes) & 1)
	}
	w.rows, w.keys = rows[:n], keys[:n]
	if w.lastKeys, w.lastInRun = w.lastKeys[:0], w.lastInRun[:0]; n == 0 {
		return
	}
	for g, at := range c.reads {
		w.gathered[g].Reset()
		w.gathered[g].AppendRows(c.data[at], w.rows)
		w.data[at] = w.gathered[g].Vector()
	}
	w.run(w.keys, w.data, c.lastAt)
	for _, row := range w.lastRows {
		w.lastInRun = append(w.lastInRun, rows[row])
	}
}

func (c *crew) collect(i int) {
	me := c.workers[i]
	me.places = me.places[:0]
	for k, b := range me.outputs {
		at := i + k*len(c.workers)
		if b.Type() == column.Double {
			c.scatter(b, at)
		} else {
			c.gather(me, b, me.joined[k], at)
		}
		c.merged[at] = b.Vector()
		for _, w := range c.workers {
			if at < len(c.metrics) && len(w.rows) > 0 {
				c.keep(len(c.data)+at, w.lastKeys, c.merged[at:], w.lastInRun)
			}
		}
	}
	for at := len(c.workers) - 1 - i; at < len(c.data); at += len(c.workers) {
		for _, w := range c.workers {
			c.keep(at, w.lastKeys, c.data[at:], w.lastInRun)
		}
	}
}

// scatter merges the workers' results of type Double.
func (c *crew) scatter(b *column.Builder, at int) {
	merged := b.FillDoubles(len(c.ids))
	for _, w := range c.workers {
		if len(w.rows) == 0 {
			continue
		}
		v := w.results[at]
		for k, x := range v.Doubles()[:len(w.rows)] {
			merged[w.rows[k]] = x
		}
		for k := 0; v.Validity() != nil && k < len(w.rows); k++ {
			if v.IsNull(k) {
				b.SetNull(int(w.rows[k]))
			}
		}
	}
}

// gather merges the workers' results of any type.
func (c *crew) gather(me *worker, b, joined *column.Builder, at int) {
	placed := len(me.places) > 0
	me.places = grow.Scratch(me.places, len(c.ids))
	joined.Reset()
	for _, w := range c.workers {
		if len(w.rows) == 0 {
			continue
		}
		for k, first := 0, joined.Len(); !placed && k < len(w.rows); k++ {
			me.places[w.rows[k]] = int32(first + k)
		}
		joined.AppendRange(w.results[at], 0, len(w.rows))
	}
	b.Reset()
	b.AppendRows(joined.Vector(), me.places)
}
