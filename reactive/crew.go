package reactive

import (
	"math"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/grow"
	"github.com/weir/weir/internal/term"
	"github.com/weir/weir/operator"
)

const (
	minSplitRows = 512 // fewer are not worth waking a worker for
	// A worker has one range of keys, so that its state stays in its own cache. Ranges
	// are multiples of keyGrain, and are dealt again after so many runs.
	keyGrain    = 16
	runsPerDeal = 256
)

// A crew computes a run on several workers, in two rounds. In the first, each
// worker picks out the rows of its keys and computes them. In the second, each
// takes some of the columns and puts their values back in the rows' order.
type crew struct {
	owner        *appender
	workers      []*worker
	reads        []int // the data columns that expressions read
	split, merge func(worker int)

	runs   int
	sample []int32
	ids    []int32
	data   []*column.Vector
	merged []*column.Vector
}

type worker struct {
	share
	from, to   int32 // its keys
	rows, keys []int32
	picked     []int32           // rows as they are found: memory that others read is slow to write bit by bit
	gathered   []*column.Builder // by crew.reads
	data       []*column.Vector

	// In the second round, a worker joins the workers' lists end to end. Copying
	// them whole is much faster than picking values out of another core's cache.
	joinedRows       []int32
	places           []int32 // where each row of the run is in joinedRows
	allKeys, allRows []int32 // each key and its last row of the run
	joined, outputs  []*column.Builder
}

func newCrew(a *appender, size int) *crew {
	outputs := a.outputs()
	c := &crew{owner: a, merged: make([]*column.Vector, len(outputs))}
	c.split, c.merge = c.compute, c.collect
	for at, t := range a.inputs {
		if slices.ContainsFunc(outputs, func(output *term.Term) bool { return slices.Contains(output.Reads(), t.Name) }) {
			c.reads = append(c.reads, at)
		}
	}
	for i := range size {
		w := &worker{share: share{lane: a.machine.NewLane()}, data: make([]*column.Vector, len(a.inputs))}
		for _, at := range c.reads {
			w.gathered = append(w.gathered, column.NewBuilder(a.inputs[at].Type))
		}
		for at := i; at < len(outputs); at += size {
			w.joined, w.outputs = append(w.joined, column.NewBuilder(outputs[at].Type)), append(w.outputs, column.NewBuilder(outputs[at].Type))
		}
		c.workers = append(c.workers, w)
	}
	return c
}

func (c *crew) run(ids []int32, data []*column.Vector, out operator.Output) ([]*column.Vector, error) {
	if c.ids, c.data = ids, data; c.runs%runsPerDeal == 0 {
		c.deal()
	}
	c.runs++
	out.Parallel(len(c.workers), c.split)
	for _, w := range c.workers {
		if w.err != nil {
			return nil, w.err
		}
	}
	out.Parallel(len(c.workers), c.merge)
	return c.merged, nil
}

// deal gives each worker about as many rows, going by the end of this run.
func (c *crew) deal() {
	c.sample = append(c.sample[:0], c.ids[max(0, len(c.ids)-4*minSplitRows):]...)
	slices.Sort(c.sample)
	to := int32(math.MaxInt32)
	for i, w := range slices.Backward(c.workers) {
		from := (c.sample[i*len(c.sample)/len(c.workers)] + keyGrain/2) / keyGrain * keyGrain
		w.from, w.to, to = from, to, from
	}
	c.workers[0].from = 0
}

func (c *crew) compute(i int) {
	w := c.workers[i]
	rows, keys, n := grow.Scratch(w.picked, len(c.ids)), grow.Scratch(w.keys, len(c.ids)), 0
	from, count := w.from, uint32(w.to-w.from)
	for row, key := range c.ids {
		rows[n], keys[n] = int32(row), key
		n += oneIf(uint32(key-from) < count)
	}
	if w.picked, w.rows, w.keys = rows, append(w.rows[:0], rows[:n]...), keys[:n]; n == 0 {
		return
	}
	for g, at := range c.reads {
		w.gathered[g].Reset()
		w.gathered[g].AppendRows(c.data[at], w.rows)
		w.data[at] = w.gathered[g].Vector()
	}
	w.run(w.keys, w.data, c.owner.lastAt)
}

func (c *crew) collect(i int) {
	me, a := c.workers[i], c.owner
	me.joinRows(c.workers)
	for k, b := range me.outputs {
		at := i + k*len(c.workers)
		me.joined[k].Reset()
		for _, w := range c.workers {
			if len(w.rows) > 0 {
				me.joined[k].AppendRange(w.results[at], 0, len(w.rows))
			}
		}
		b.Reset()
		b.AppendRows(me.joined[k].Vector(), me.places)
		if c.merged[at] = b.Vector(); at < len(a.metrics) {
			a.keep(len(c.data)+at, me.allKeys, c.merged[at:], me.allRows)
		}
	}
	for at := len(c.workers) - 1 - i; at < len(c.data); at += len(c.workers) {
		a.keep(at, me.allKeys, c.data[at:], me.allRows)
	}
}

func (w *worker) joinRows(workers []*worker) {
	w.joinedRows, w.allKeys, w.allRows = w.joinedRows[:0], w.allKeys[:0], w.allRows[:0]
	for _, other := range workers {
		if len(other.rows) == 0 {
			continue
		}
		first, known := len(w.joinedRows), len(w.allRows)
		w.joinedRows, w.allKeys, w.allRows = append(w.joinedRows, other.rows...), append(w.allKeys, other.lastKeys...), append(w.allRows, other.lastRows...)
		for k, row := range w.allRows[known:] {
			w.allRows[known+k] = w.joinedRows[first+int(row)]
		}
	}
	places := grow.Scratch(w.places, len(w.joinedRows))
	for place, row := range w.joinedRows {
		places[row] = int32(place)
	}
	w.places = places
}
