package timeseries

import (
	"fmt"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/table"
)

// A single is the fast path for a live feed: under emit: immediate, a batch of one new row
// that fits its key's cursor. It is folded and sent at once, from vectors that are set in place.
type single struct {
	key, window [1]int32
	start, end  [1]int64

	inputs []*column.Vector // of the metrics
	shown  int              // how many of those are in the output
	batch  table.Batch
	tags   rowstate.Tags
}

// newSingle returns nil if the step has no use for one.
func newSingle(e *engine) *single {
	o := e.output
	if !e.sender.immediate || e.input.byArrival || e.market != nil || e.panes.set.KeepsBags() {
		return nil
	}
	s := new(single)
	for _, b := range o.keyColumns {
		s.inputs = append(s.inputs, b.Vector())
	}
	if o.start != nil {
		s.inputs = append(s.inputs, column.Timestamps(s.start[:]), column.Timestamps(s.end[:]))
	}
	s.shown, s.inputs = len(s.inputs), slices.Concat(s.inputs, e.panes.set.Vectors())
	s.batch, _ = table.NewBuilder(o.schema).Batch() // its columns are all empty, so they match
	columns := s.batch.Columns()
	copy(columns, s.inputs[:s.shown])
	columns[len(columns)-1] = rowstate.OneUpdate
	if o.closed != nil {
		columns[len(columns)-2] = column.Bools([]bool{false})
	}
	s.tags = rowstate.Tags{Handles: s.window[:], Keys: o}
	return s
}

// foldSingle applies the only row of a batch, and returns its window, or none if it is not that simple.
func (e *engine) foldSingle() id {
	c, k := &e.table.cursors[e.input.keys[0]], e.panes.kept
	switch t := e.clock.times[0]; {
	case !c.fits(t) || e.clock.own[0] >= e.cursorLimit() || e.Share != nil || e.output.since != nil:
		return 0
	case k == nil:
		c.newest = max(c.newest, t)
	default:
		p := &k.panes[c.slot]
		n := len(p.rows)
		if int(p.folded) != n || k.marksAt(p, n) || k.Flags[0] != rowstate.New || k.linkByCursors(e.table.cursors, e.input.keys, e.clock.times, 0) == 0 {
			return 0
		}
		p.folded++
		e.panes.set.Bind(e.input.values, e.clock.times, k.arriving)
	}
	if e.clock.shared {
		e.clock.newest = e.clock.running[0]
	}
	e.panes.set.AddAndEmit(c.slot)
	return c.pane
}

// sendSingle sends that window.
func (e *engine) sendSingle(w id) error {
	s, o, r := e.single, e.output, &e.table.all[w]
	s.key[0], s.window[0], s.start[0], s.end[0] = r.key, w, o.shown(r.start), o.shown(r.end)
	for k, b := range o.keyColumns {
		b.Reset()
		o.index.AppendColumn(b, k, s.key[:])
		s.inputs[k] = b.Vector()
	}
	metrics, err := o.metrics.Eval(1, s.inputs)
	if err != nil {
		return fmt.Errorf("metrics: %w", err)
	}
	copy(s.batch.Columns()[s.shown:], metrics)
	if e.panes.kept != nil {
		o.memos.overwrite(&r.other, metrics)
		e.panes.kept.End()
	}
	return e.Send(o.out, s.batch, &s.tags)
}
