package reactive

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/running"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rows"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// appender is the engine for a stream whose rows never change. A key's id is its
// slot in the machine, and nothing is kept for corrections.
type appender struct {
	groups
	// newest has each key's newest row: the columns of the state that are listed in stored.
	// Those of the key are in the index.
	newest *rows.Store
	stored []int

	// A run is the rows of a batch that are computed together: all of them, unless
	// some are rejected or a key expires and returns.
	run     step.Subset
	runKeys []int32
	runs    int64
	inRun   []int64 // by key, under a ttl: the last run that it had a row in

	steps         running.Steps
	columns, kept []*column.Vector
	passing       *table.Builder
}

func newAppender(p *plan) *appender {
	a := &appender{passing: table.NewBuilder(p.output), runs: 1}
	a.init(p)
	a.Sharding = step.ShardBy(p.keyAt, p.stream, nil)
	a.stored = slices.DeleteFunc(rowstate.Of(p.state).Data(), func(c int) bool { return slices.Contains(p.keyAt, c) })
	a.newest = rows.New(rowstate.Pick(p.state.Types(), a.stored))
	return a
}

func (a *appender) Push(_ int, b table.Batch, out operator.Output) error {
	known := a.index.Len()
	ids := a.begin(b, b.Columns())
	a.makeRoom()
	if a.timeAt < 0 {
		for row := 0; known < a.index.Len(); row++ {
			if int(ids[row]) == known { // no key is ever removed, so new ones are numbered in order
				a.born[known] = a.arrivals.Of(row)
				known++
			}
		}
		return a.compute(ids, b, out)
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
	a.newest.Grow(n)
	if a.ttl != nil {
		a.inRun = grow.To(a.inRun, n, 0)
	}
}

// admit judges each row by its time, and computes those that pass.
func (a *appender) admit(ids []int32, b table.Batch, out operator.Output) error {
	times := b.Columns()[a.timeAt]
	simd.Prefetch(a.born, ids)
	simd.Prefetch(a.latest, ids)
	for row, key := range ids {
		time, reason := times.Longs()[row], rowstate.ReasonNullTime
		if a.expired(key, row) {
			if a.inRun[key] == a.runs { // its earlier rows must be computed first
				if err := a.endRun(b, out); err != nil {
					return err
				}
			}
			a.forget(key)
		}
		if !times.IsNull(row) {
			reason = a.refuses(key, row, time, true)
		}
		if reason != "" {
			out.Reject(0, b, row, reason)
			a.vacant = append(a.vacant, key)
			continue
		}
		a.touch(key, row, time)
		if a.ttl != nil {
			a.inRun[key] = a.runs
		}
		a.run.Rows, a.runKeys = append(a.run.Rows, int32(row)), append(a.runKeys, key)
	}
	return a.endRun(b, out)
}

func (a *appender) forget(key int32) {
	a.machine.Forget(key, key)
	a.vacate(key)
}

func (a *appender) endRun(b table.Batch, out operator.Output) error {
	ids := a.runKeys
	a.runKeys, a.runs = ids[:0], a.runs+1
	a.CausedBy(a.run.Rows)
	b, _, err := a.run.Take(b, nil)
	if err != nil {
		return err
	}
	return a.compute(ids, b, out)
}

// compute takes a step for each row, and emits those that pass the filter.
func (a *appender) compute(ids []int32, b table.Batch, out operator.Output) error {
	if len(ids) == 0 {
		return nil
	}
	a.steps = running.Appended(ids)
	results, err := a.machine.Run(&a.steps, b.Columns())
	if err != nil {
		return err
	}
	a.columns = append(append(a.columns[:0], b.Columns()...), results[:len(a.metrics)]...)
	a.kept = rowstate.PickInto(a.kept, a.columns, a.stored)
	a.newest.PutLast(ids, a.kept)
	if a.filter != nil {
		a.KeepCauses(results[len(a.metrics)].Bools())
	}
	for c := 0; a.filter != nil && c < len(a.columns); c++ {
		passing := a.passing.Columns()[c]
		passing.Reset()
		passing.AppendWhere(a.columns[c], results[len(a.metrics)].Bools())
		a.columns[c] = passing.Vector()
	}
	return a.SendColumns(out, a.output, a.columns, nil)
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
	a.index.AppendKeys(rowstate.Pick(state.Columns(), a.keyAt), ids)
	a.newest.Append(rowstate.Pick(state.Columns(), a.stored), ids)
	return state.Batch()
}

func (a *appender) Stats() operator.Stats {
	return operator.Stats{Keys: a.index.Len(), Bytes: a.size() + a.newest.Size() + grow.Bytes(a.inRun)}
}

func (a *appender) Snapshot() *snapshot.Snapshot {
	s := snapshot.New()
	t, ids := a.snapshotKeys(s)
	a.newest.Snapshot(t, "", rowstate.Pick(a.savedNames(), a.stored), ids)
	a.machine.Snapshot(t, ids, ids)
	return s
}

func (a *appender) Save() ([]byte, error) { return a.Snapshot().Bytes() }

func (a *appender) Restore(state []byte) error {
	return snapshot.Restore(state, a.readFormat1, func(s *snapshot.Snapshot) {
		t, ids := a.restoreKeys(s)
		a.makeRoom()
		a.newest.Restore(t, "", rowstate.Pick(a.savedNames(), a.stored))
		a.machine.Restore(t, ids, ids)
	})
}
