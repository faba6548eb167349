package timeseries

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/onerow"
	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/table"
)

// solo is the short way for live bars: under emit: immediate, a batch of one row that
// fits its key's lane. Such a row changes one window, which is open and has been sent,
// so it is folded and sent at once, from vectors that are set in place.
type solo struct {
	start, end *onerow.Cell
	inputs     []*column.Vector // of the metrics: the key, the window and the aggregates
	shown      int              // how many of those are in the output
	computed   bool             // some metric is more than an aggregate
	output     table.Batch
	arrival    [1]int64
}

// newSolo returns nil unless each window is one pane.
func newSolo(e *engine, m metrics) *solo {
	_, isTumbling := e.shape.(tumbling)
	switch o := e.output; {
	case !e.immediate, e.byArrival, o.remembering, e.ledger != nil && !e.ledger.byRowKey:
		return nil
	case !isTumbling && !e.config.endless():
		return nil
	case slices.ContainsFunc(o.keys, func(b *column.Builder) bool { return b.Type() == column.Double }):
		return nil // the input's key may be -0, where the output's is 0
	}
	s := &solo{start: onerow.NewCell(column.Timestamp), end: onerow.NewCell(column.Timestamp), inputs: make([]*column.Vector, len(e.keyAt))}
	if isTumbling {
		s.inputs = append(s.inputs, s.start.Vector(), s.end.Vector())
	}
	s.shown, s.inputs = len(s.inputs), append(s.inputs, e.set.Shown()...)
	s.output, _ = table.NewBuilder(e.output.schema).Batch() // its columns are all empty, so they match
	columns := s.output.Columns()
	copy(columns, s.inputs[:s.shown])
	for i, metric := range m.terms {
		at := slices.Index(m.calls, metric)
		if s.computed = s.computed || at < 0; at >= 0 {
			columns[s.shown+i] = s.inputs[s.shown+at]
		}
	}
	if columns[len(columns)-1] = flags.One(flags.Update); e.output.closed != nil {
		columns[len(columns)-2] = column.Bools([]bool{false})
	}
	return s
}

// foldSolo applies the only row of a batch, and returns its pane, or nil if it is not that simple.
func (e *engine) foldSolo() *pane {
	id, times, arguments := e.in.ids[0], e.in.times, e.in.arguments
	lane, p, l, t := &e.lanes[id], e.current[id], e.ledger, times[0]
	if !lane.fits(t) || t >= e.laneLimit() {
		return nil
	}
	if l == nil {
		e.set.AddNow(lane.slot, arguments, times, e.zeros)
	} else if !e.reviseSolo(p, times, arguments) {
		return nil
	}
	if e.arrived++; e.oneClock {
		e.newest = max(e.newest, t)
	} else {
		lane.newest = max(lane.newest, t)
	}
	return p
}

func (e *engine) reviseSolo(p *pane, times []int64, arguments []*column.Vector) bool {
	l := e.ledger
	row, id, op := l.numbers[0], l.ids[0], l.ops[0]
	switch old := l.held(id); {
	case old == none && op == flags.New:
		l.keep(row, id, p, times[0], e.arrived)
		if p.rows = append(p.rows, row); p.folded == len(p.rows)-1 && p.folded < (len(p.marks)+1)*markRows {
			p.folded++
			e.solo.arrival[0] = e.arrived
			e.set.AddNow(p.slot, arguments, times, e.solo.arrival[:])
			return true
		}
	case old != none && op <= flags.Update && l.records[old].slot == p.slot:
		l.replace(old, row, times[0])
	default:
		return false
	}
	l.foldAll(p)
	l.run()
	return true
}

// sendSolo sends the window of a pane, which has just taken the row in b.
func (e *engine) sendSolo(b table.Batch, p *pane) error {
	s, columns := e.solo, e.solo.output.Columns()
	for k, at := range e.keyAt {
		columns[k] = b.Columns()[at]
	}
	s.start.SetLong(p.start - e.shift)
	s.end.SetLong(p.end - e.shift)
	if e.set.Show(p.slot); s.computed {
		copy(s.inputs, columns[:len(e.keyAt)])
		metrics, err := e.output.evaluate(1, s.inputs)
		if err != nil {
			return err
		}
		copy(columns[s.shown:], metrics)
	}
	return e.out.Emit(s.output)
}
