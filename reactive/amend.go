package reactive

import (
	"github.com/weir/weir/internal/compute/running"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// An amendment is the fast path for a live feed: a batch of one UPDATE, which leaves its
// key's newest row where it is. Without a filter nothing needs the old version, so the
// new one takes its slots and the history stays as it was.
type amendment struct {
	key, from, to, base, handle [1]int32
	place                       [1]int64

	step  running.Steps
	tags  rowstate.Tags
	batch table.Batch
}

// newAmendment returns nil if the step has no use for one.
func newAmendment(r *reviser) *amendment {
	if r.statusAt < 0 || r.filter != nil || r.ttl != nil || r.reset != nil || !tuning.FastPaths() {
		return nil
	}
	a := new(amendment)
	a.step = running.Steps{Keys: a.key[:], From: a.from[:], To: a.to[:], Base: a.base[:]}
	a.tags = rowstate.Tags{Handles: a.handle[:], Keys: r, Places: a.place[:]}
	a.batch, _ = table.NewBuilder(r.output).Batch() // its columns are all empty, so they match
	return a
}

// amended returns the row that the only one of the batch amends, or none.
func (r *reviser) amended(key int32) int32 {
	number, l := r.held.Current(r.held.IDs[0]), &r.lines[key]
	if r.held.Flags[0] != rowstate.Update || l.end == l.first || l.at(l.end-1).row != number || r.Share != nil {
		return none
	}
	if r.timeAt >= 0 && (r.input[r.timeAt].IsNull(0) || r.input[r.timeAt].Longs()[0] != l.newest.time) {
		return none
	}
	return number
}

func (r *reviser) amend(number int32, b table.Batch, out operator.Output) error {
	a, changed := r.amendment, &r.rows[number]
	l := &r.lines[changed.key]
	a.key[0], a.from[0], a.to[0], a.base[0] = changed.key, l.base.version, changed.version, l.base.version
	if l.end-1 > l.first {
		a.from[0] = l.at(l.end - 2).version
	}
	r.held.End()
	r.dataStore.PutRow(changed.data, r.input, 0)
	metrics, err := r.machine.Run(&a.step, r.input)
	if err != nil {
		return err
	}
	r.metricStore.PutRow(changed.version, metrics, 0)
	columns := a.batch.Columns()
	copy(columns[copy(columns, b.Columns()):], metrics)
	columns[r.statusAt] = rowstate.OneUpdate
	if !r.TagsWanted || !r.stream.Keyed {
		return r.Send(out, a.batch, nil)
	}
	a.handle[0], a.place[0] = number, changed.place
	return r.Send(out, a.batch, &a.tags)
}
