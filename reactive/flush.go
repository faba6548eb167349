package reactive

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/running"
	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/internal/state/rows"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// pending is the work that changes to the ledger have left for flush.
type pending struct {
	steps              running.Steps
	arrived, arrivedAt []int32 // the versions whose data is in the batch, and their rows there
	notices            []notice
	finals             []int32
}

// A notice is a change that downstream may need to hear of.
type notice struct {
	old       int32 // the version that is replaced, or none
	step      int32 // the step that computes its successor, or -1
	ifChanged bool  // the data is the same, so it is news only if a metric is not
}

func noticeOf(old int32) notice { return notice{old: old, step: -1} }

// A sender has the rows of the versions, and the memory for sending them.
type sender struct {
	lane                   *running.Lane
	dataStore, metricStore *rows.Store

	sources  []int32
	gathered *table.Builder // the data of the steps

	outSlots, outFlags []int32
	outRows            *table.Builder
	outStatus          *column.Builder
	outColumns         []*column.Vector

	finalKeys   *table.Builder
	finalSignal operator.Signal // finalKeys' batch, boxed once
}

func newSender(p *plan) sender {
	types := p.state.Types()
	s := sender{
		dataStore: rows.New(types[:p.data.Len()]), metricStore: rows.New(types[p.data.Len():]),
		gathered: table.NewBuilder(p.data), outRows: table.NewBuilder(p.state), outStatus: column.NewBuilder(column.Symbol),
	}
	if rowKey, err := p.data.Select(p.revision.RowKey...); err == nil {
		s.finalKeys = table.NewBuilder(rowKey)
		keys, _ := s.finalKeys.Batch() // its columns are all empty, so they match
		s.finalSignal = operator.Final{Keys: keys}
	}
	return s
}

// flush takes the pending steps, and sends the rows and then the finals.
func (r *reviser) flush(out operator.Output) error {
	if len(r.notices) > 0 {
		if err := r.sendRows(out); err != nil {
			return err
		}
	}
	if len(r.finals) > 0 {
		if err := r.sendFinals(out); err != nil {
			return err
		}
	}
	r.recycle()
	return nil
}

func (r *reviser) sendRows(out operator.Output) error {
	// Usually the steps are just the rows of the batch, whose columns can then be passed on.
	asArrived := len(r.arrived) == r.input[0].Len() && len(r.steps.To) == len(r.arrived)
	results, err := r.takeSteps(asArrived)
	if err != nil {
		return err
	}
	r.outSlots, r.outFlags = r.outSlots[:0], r.outFlags[:0]
	for _, n := range r.notices {
		r.judge(n, results)
	}
	asArrived = asArrived && slices.Equal(r.outSlots, r.arrived)
	s := &r.steps
	s.Keys, s.From, s.To, s.Base = s.Keys[:0], s.From[:0], s.To[:0], s.Base[:0]
	r.arrived, r.arrivedAt, r.notices = r.arrived[:0], r.arrivedAt[:0], r.notices[:0]

	data := r.input
	if !asArrived {
		r.outRows.Reset()
		r.dataStore.Append(r.outRows.Columns(), r.outSlots)
		r.metricStore.Append(r.outRows.Columns()[len(data):], r.outSlots)
		stored, err := r.outRows.Batch()
		if err != nil {
			return err
		}
		data, results = stored.Columns(), nil
	}
	return r.emit(data, results, out)
}

// emit sends the given columns, with outFlags in the status column's place among them.
func (r *reviser) emit(data, metrics []*column.Vector, out operator.Output) error {
	flags.Fill(r.outStatus, r.outFlags)
	r.outColumns = slices.Insert(append(append(r.outColumns[:0], data...), metrics...), r.output.StatusIndex(), r.outStatus.Vector())
	b, err := table.NewBatch(r.output, r.outColumns...)
	if err != nil {
		return err
	}
	return out.Emit(b)
}

// takeSteps computes and stores the new versions, and returns their metrics.
func (r *reviser) takeSteps(asArrived bool) ([]*column.Vector, error) {
	if len(r.steps.To) == 0 {
		return nil, nil
	}
	r.makeRoom()
	r.dataStore.Put(r.arrived, r.input, r.arrivedAt)
	data := r.input
	if !asArrived {
		r.sources = r.sources[:0]
		for _, slot := range r.steps.To {
			r.sources, r.versions[slot].source = append(r.sources, r.versions[slot].source), slot
		}
		r.gathered.Reset()
		r.dataStore.Append(r.gathered.Columns(), r.sources)
		b, err := r.gathered.Batch()
		if err != nil {
			return nil, err
		}
		data = b.Columns()
		r.dataStore.Put(r.steps.To, data, nil)
	}
	results, err := r.lane.Run(&r.steps, data)
	if err != nil {
		return nil, err
	}
	r.metricStore.Put(r.steps.To, results, nil)
	for i, slot := range r.steps.To {
		r.versions[slot].shown = r.filter == nil || results[len(r.metrics)].Bools().Get(i)
	}
	return results[:len(r.metrics)], nil
}

func (r *reviser) makeRoom() {
	r.machine.Grow(len(r.lines), len(r.versions))
	r.dataStore.Grow(len(r.versions))
	r.metricStore.Grow(len(r.versions))
}

// judge adds the row, if any, that tells downstream of a change.
func (r *reviser) judge(n notice, metrics []*column.Vector) {
	slot := int32(none)
	if n.step >= 0 {
		slot = r.steps.To[n.step]
	}
	flag := flags.Update
	switch was, is := r.versions[n.old].shown, r.versions[slot].shown; {
	case is && !was:
		flag = flags.New
	case was && !is:
		flag, slot = flags.Delete, n.old
	case !is || n.ifChanged && r.sameMetrics(n, metrics):
		return
	}
	r.outSlots = append(r.outSlots, slot)
	r.outFlags = append(r.outFlags, flag)
}

func (r *reviser) sameMetrics(n notice, metrics []*column.Vector) bool {
	for m, v := range metrics {
		if !r.metricStore.Same(n.old, m, v, int(n.step)) {
			return false
		}
	}
	return true
}

func (r *reviser) sendFinals(out operator.Output) error {
	shown := r.finals[:0]
	for _, slot := range r.finals {
		v := &r.versions[slot]
		if r.current[v.row], r.unheld = none, append(r.unheld, v.row); v.shown {
			shown = append(shown, slot)
		}
	}
	if r.finals = r.finals[:0]; len(shown) == 0 {
		return nil
	}
	for k, b := range r.finalKeys.Columns() {
		b.Reset()
		r.dataStore.AppendColumn(b, r.rowKeyAt[k], shown)
	}
	if _, err := r.finalKeys.Batch(); err != nil { // brings finalSignal's vectors up to date
		return err
	}
	return out.Signal(r.finalSignal)
}
