package reactive

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/running"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rows"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/step/finals"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// A sender has the rows' data and metrics, and the work that changes to the history have left.
type sender struct {
	dataStore, metricStore *rows.Store // by number, and by version

	steps    running.Steps
	stepData []int32 // the number of each step's data
	notices  []notice
	causes   []step.Cause // of the notices, in one of several copies
	finals   []int32      // rows
	released []int32      // their ids

	reads     []int // the columns of the data that the machine needs
	gathered  *table.Builder
	sent      sentRows
	columns   []*column.Vector
	status    *column.Builder
	tags      rowstate.Tags
	finalKeys *finals.Sender
}

// A notice is a change that downstream may need to hear of.
type notice struct {
	row          int32
	was, wasData int32 // the version that is replaced, or empty, and its data
	step         int32 // the step that computes its successor, or none
	ifChanged    bool  // the data is the same, so it is news only if a metric is not
}

type sentRows struct {
	data, versions []int32
	flags          []rowstate.Op
}

func newSender(p *plan) sender {
	types := p.state.Types()
	s := sender{
		dataStore: rows.New(types[:p.data.Len()]), metricStore: rows.New(types[p.data.Len():]),
		gathered: table.NewBuilder(p.state), status: column.NewBuilder(column.Symbol), finalKeys: finals.NewSender(p.output),
	}
	for c, name := range p.data.Names() {
		if p.reads(name) {
			s.reads = append(s.reads, c)
		}
	}
	return s
}

// flush takes the pending steps, and sends the rows and then the finals.
func (r *reviser) flush(out operator.Output) (err error) {
	if len(r.notices) > 0 {
		err = r.sendRows(out)
	}
	if len(r.finals) > 0 && err == nil {
		err = r.sendFinals(out)
	}
	r.machine.Release(r.retiredVersions)
	r.recycle()
	return err
}

func (r *reviser) sendRows(out operator.Output) error {
	// Often the steps are just the rows of the batch, whose columns can then be passed on.
	asArrived := slices.Equal(r.stepData, r.fresh)
	metrics, err := r.takeSteps(asArrived)
	if err != nil {
		return err
	}
	r.judge(metrics)
	s := &r.steps
	sentAll := len(s.To) > 0 && slices.Equal(r.sent.versions, s.To)
	s.Keys, s.From, s.To, s.Base, r.stepData, r.notices = s.Keys[:0], s.From[:0], s.To[:0], s.Base[:0], r.stepData[:0], r.notices[:0]

	r.columns = append(append(r.columns[:0], r.input...), metrics...)
	for c, b := range r.gathered.Columns() {
		switch isData := c < len(r.input); {
		case sentAll && (asArrived || !isData):
			continue
		case isData:
			b.Reset()
			r.dataStore.AppendColumn(b, c, r.sent.data)
		default:
			b.Reset()
			r.metricStore.AppendColumn(b, c-len(r.input), r.sent.versions)
		}
		r.columns = grow.To(r.columns, c+1, nil)
		r.columns[c] = b.Vector()
	}
	rowstate.FillStatus(r.status, r.sent.flags)
	r.columns = slices.Insert(r.columns, r.output.StatusIndex(), r.status.Vector())
	if !r.TagsWanted || !r.stream.Keyed {
		return r.SendColumns(out, r.output, r.columns, nil)
	}
	r.tags.Keys = r
	return r.SendColumns(out, r.output, r.columns, &r.tags)
}

// takeSteps computes and stores the new versions, and returns their metrics.
func (r *reviser) takeSteps(asArrived bool) ([]*column.Vector, error) {
	if len(r.steps.To) == 0 {
		return nil, nil
	}
	r.makeRoom()
	r.columns = append(r.columns[:0], r.input...)
	for i := 0; !asArrived && i < len(r.reads); i++ {
		b := r.gathered.Columns()[r.reads[i]]
		b.Reset()
		r.dataStore.AppendColumn(b, r.reads[i], r.stepData)
		r.columns[r.reads[i]] = b.Vector()
	}
	results, err := r.machine.Run(&r.steps, r.columns)
	if err != nil {
		return nil, err
	}
	r.metricStore.Put(r.steps.To, results, nil)
	for i := 0; r.filter != nil && i < len(r.steps.To); i++ {
		r.shown[r.steps.To[i]] = results[len(r.metrics)].Bools().Get(i)
	}
	return results[:len(r.metrics)], nil
}

func (r *reviser) makeRoom() {
	r.machine.Grow(len(r.lines), r.versions.Cap())
	r.metricStore.Grow(r.versions.Cap())
	if r.filter != nil {
		r.shown = grow.To(r.shown, r.versions.Cap(), false)
	}
}

func (r *reviser) isShown(version int32) bool {
	return version != empty && (r.filter == nil || r.shown[version])
}

// judge lists the rows that tell downstream of the changes.
func (r *reviser) judge(metrics []*column.Vector) {
	sent, notices := &r.sent, r.notices
	most := len(notices)
	allData, versions, flags := grow.Scratch(sent.data, most), grow.Scratch(sent.versions, most)[:most], grow.Scratch(sent.flags, most)[:most]
	handles, stepData, n := grow.Scratch(r.tags.Handles, most)[:most], r.stepData[:len(r.steps.To)], 0
	for i := range notices {
		notice := &notices[i]
		flag, version, data := rowstate.Update, int32(empty), int32(none)
		if notice.step != none {
			version, data = r.steps.To[notice.step], stepData[notice.step]
		}
		switch was, is := r.isShown(notice.was), r.isShown(version); {
		case is && !was:
			flag = rowstate.New
		case was && !is:
			flag, version, data = rowstate.Delete, notice.was, notice.wasData
		case !is || notice.ifChanged && r.sameMetrics(*notice, metrics):
			continue
		}
		allData[n], versions[n], flags[n], handles[n] = data, version, flag, notice.row
		n++
		if r.Share != nil {
			r.Order.Causes = append(r.Order.Causes, r.causes[i])
		}
	}
	sent.data, sent.versions, sent.flags, r.tags.Handles, r.causes = allData[:n], versions[:n], flags[:n], handles[:n], r.causes[:0]
	r.tags.Places = grow.Scratch(r.tags.Places, n)
	for i := 0; r.TagsWanted && i < n; i++ {
		r.tags.Places[i] = r.rows[handles[i]].place
	}
}

func (r *reviser) sameMetrics(n notice, metrics []*column.Vector) bool {
	for m, v := range metrics {
		if !r.metricStore.Same(n.was, m, v, int(n.step)) {
			return false
		}
	}
	return true
}

func (r *reviser) sendFinals(out operator.Output) error {
	simd.Prefetch(r.rows, r.finals)
	shown := r.finals[:0]
	r.released = r.released[:0]
	for _, number := range r.finals {
		final := &r.rows[number]
		switch {
		case final.sealed:
			r.namesakes.forget(number)
		case r.stream.Keyed:
			r.released = append(r.released, final.id)
		case r.held.Current(final.id) == number: // otherwise the next row has taken its id
			r.held.Release(final.id)
		}
		if r.isShown(final.version) {
			shown = append(shown, number)
		}
	}
	r.held.ReleaseAll(r.released)
	r.finals = r.finals[:0]
	if len(shown) == 0 || r.finalKeys == nil {
		return nil
	}
	return r.finalKeys.Send(&r.Link, out, r, shown)
}

// AppendKeys implements [rowstate.KeySource]. A row's first data has its row key too.
func (r *reviser) AppendKeys(dst []*column.Builder, numbers []int32) {
	for k, c := range r.stream.Key {
		r.dataStore.AppendColumn(dst[k], slices.Index(r.dataAt, c), numbers)
	}
}
