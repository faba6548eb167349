package reactive

import (
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/running"
	"github.com/weir/weir/internal/state/expiry"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// appender is the engine for a stream whose rows never change. A key's id is its
// slot in the machine, and nothing is kept for corrections.
type appender struct {
	groups
	newest  *newestRows
	lane    *running.Lane // for a run that is not split
	steps   running.Steps
	gauge   gauge
	crew    *crew
	columns []*column.Vector // of the output
	passing *table.Builder

	// A run is the rows of a batch that are computed together: all of them, unless
	// some are rejected or a key expires and returns.
	runRows, runKeys []int32
	runs             int64
	inRun            []int64 // by key: the last run that it had a row in
	gathered         *table.Builder
}

func newAppender(p *plan) *appender {
	a := &appender{groups: newGroups(p), passing: table.NewBuilder(p.output), gathered: table.NewBuilder(p.data), runs: 1}
	a.gauge = newGauge()
	a.newest, a.lane = newNewestRows(p), a.machine.NewLane()
	return a
}

func (a *appender) Push(_ int, b table.Batch, out operator.Output) error {
	ids := a.index.Assign(b.Columns(), a.keyAt)
	if known := len(a.born); a.grow() {
		a.makeRoom()
		for key := known; a.timeAt < 0 && key < len(a.born); key++ {
			a.touch(int32(key), 0)
		}
	}
	if a.timeAt < 0 {
		return a.compute(ids, b.Columns(), out)
	}
	if err := a.admit(ids, b, out); err != nil {
		return err
	}
	a.sweep(a.forget)
	a.removeVacant()
	return nil
}

func (a *appender) makeRoom() {
	n := len(a.born)
	a.machine.Grow(n, n)
	if a.newest.grow(n); a.ttl != nil {
		a.inRun = grow.To(a.inRun, n, 0)
	}
}

// admit judges each row by its time, and computes those that pass.
func (a *appender) admit(ids []int32, b table.Batch, out operator.Output) error {
	times := b.Columns()[a.timeAt]
	for row, key := range ids {
		time := times.Longs()[row]
		if a.ttl != nil && !times.IsNull(row) {
			if a.ttl.See(time); a.expired(key) {
				if err := a.restart(key, b, out); err != nil {
					return err
				}
			}
		}
		var reason string
		switch {
		case times.IsNull(row):
			reason = expiry.ReasonNullTime
		case a.tooOld(key, time):
			reason = expiry.ReasonTooOld
		case a.born[key] != 0 && time < a.latest[key]:
			reason = reasonBehindNewest
		default:
			if a.touch(key, time); a.ttl != nil {
				a.inRun[key] = a.runs
			}
			a.runRows, a.runKeys = append(a.runRows, int32(row)), append(a.runKeys, key)
			continue
		}
		out.Reject(0, b, row, reason)
		a.vacant = append(a.vacant, key)
	}
	return a.endRun(b, out)
}

// restart forgets a key in the middle of a batch, once its earlier rows are computed.
func (a *appender) restart(key int32, b table.Batch, out operator.Output) (err error) {
	if a.inRun[key] == a.runs {
		err = a.endRun(b, out)
	}
	a.forget(key)
	return err
}

func (a *appender) forget(key int32) {
	a.machine.Forget(key, key)
	a.vacate(key)
}

func (a *appender) endRun(b table.Batch, out operator.Output) (err error) {
	picked, ids := a.runRows, a.runKeys
	a.runRows, a.runKeys, a.runs = picked[:0], ids[:0], a.runs+1
	if len(picked) == 0 {
		return nil
	}
	if len(picked) < b.Len() {
		a.gathered.Reset()
		a.gathered.AppendRows(b, picked)
		if b, err = a.gathered.Batch(); err != nil {
			return err
		}
	}
	return a.compute(ids, b.Columns(), out)
}

// compute takes a step for each row, and emits those that pass the filter.
func (a *appender) compute(ids []int32, data []*column.Vector, out operator.Output) error {
	results, err := a.results(ids, data, out)
	if err != nil {
		return err
	}
	a.columns = append(append(a.columns[:0], data...), results[:len(a.metrics)]...)
	b, err := table.NewBatch(a.output, a.columns...)
	if err != nil {
		return err
	}
	if a.filter != nil {
		a.passing.Reset()
		for c, kept := range a.passing.Columns() {
			kept.AppendWhere(a.columns[c], results[len(a.metrics)].Bools())
		}
		if b, err = a.passing.Batch(); err != nil {
			return err
		}
	}
	return out.Emit(b)
}

func (a *appender) results(ids []int32, data []*column.Vector, out operator.Output) ([]*column.Vector, error) {
	var start time.Time
	shareable := len(ids) >= minSplitRows && len(a.born) > 2*running.KeyGroup && out.Workers() > 1
	if shareable {
		if a.gauge.worthSharing(len(ids)) {
			if a.crew == nil {
				a.crew = newCrew(a, out.Workers())
			}
			return a.crew.run(ids, data, out)
		}
		start = time.Now()
	}
	a.steps = running.Appended(ids)
	results, err := a.lane.Run(&a.steps, data)
	if shareable {
		a.gauge.observe(len(ids), time.Since(start))
	}
	if err != nil {
		return nil, err
	}
	a.newest.keepData(ids, data)
	for m := range a.metrics {
		a.newest.keep(len(data)+m, results[m:])
	}
	return results, nil
}

func (a *appender) Signal(_ int, s operator.Signal, out operator.Output) error {
	switch s.(type) {
	case operator.Watermark, operator.Final:
		return out.Signal(s)
	}
	return nil
}

func (a *appender) State() (table.Batch, error) {
	ids, state := a.live(), table.NewBuilder(a.state)
	var keyColumns []*column.Builder
	for _, c := range a.keyAt {
		keyColumns = append(keyColumns, state.Columns()[c])
	}
	a.index.AppendKeys(keyColumns, ids)
	for c, store := range a.newest.each {
		store.Append(state.Columns()[c:], ids)
	}
	return state.Batch()
}

func (a *appender) Stats() operator.Stats {
	return operator.Stats{Keys: a.index.Len(), Bytes: a.size() + a.newest.size() + 8*cap(a.inRun)}
}

func (a *appender) Save() ([]byte, error) {
	w, ids := a.saveKeys()
	for _, store := range a.newest.each {
		store.Save(w, ids)
	}
	for _, key := range ids {
		a.machine.Save(w, key, key)
	}
	return w.Data(), nil
}

func (a *appender) Restore(state []byte) error {
	r, n := a.loadKeys(state)
	a.makeRoom()
	for _, store := range a.newest.each {
		store.Load(r, n)
	}
	for key := range int32(n) {
		a.machine.Load(r, key, key)
	}
	return r.Close()
}
