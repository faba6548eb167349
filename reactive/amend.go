package reactive

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/running"
	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// An amendment is the usual change on a live feed: a batch of one row, an UPDATE
// that leaves its key's newest row where it is. Without a filter nothing needs the
// old version, so the new one takes its slot and the ledger stays as it was.
type amendment struct {
	rowKeyRest []int // the row key's columns other than the key and the time

	key, from, to, base [1]int32
	step                running.Steps // of those

	columns []*column.Vector
	output  table.Batch // of those
}

// newAmendment returns nil if the plan has no use for one.
func newAmendment(p *plan, rowKeyAt []int) *amendment {
	if p.filter != nil || p.statusAt < 0 {
		return nil
	}
	a := new(amendment)
	a.rowKeyRest = slices.DeleteFunc(slices.Clone(rowKeyAt), func(c int) bool { return c == p.timeAt || slices.Contains(p.keyAt, c) })
	a.step = running.Steps{Keys: a.key[:], From: a.from[:], To: a.to[:], Base: a.base[:]}
	a.output, _ = table.NewBuilder(p.output).Batch() // its columns are all empty, so they match
	a.columns = a.output.Columns()
	return a
}

// amends reports whether an UPDATE, the only row of the input, is an amendment.
func (r *reviser) amends(key int32) bool {
	l := &r.lines[key]
	if !l.holds() || l.prev == unknown || r.expired(key) {
		return false
	}
	if r.timeAt >= 0 {
		if times := r.input[r.timeAt]; times.Longs()[0] != l.time || times.IsNull(0) {
			return false
		}
	}
	for _, c := range r.amendment.rowKeyRest {
		if !r.dataStore.Same(l.newest, c, r.input[c], 0) {
			return false
		}
	}
	return true
}

func (r *reviser) amend(key int32, b table.Batch, out operator.Output) error {
	a, l := r.amendment, &r.lines[key]
	a.key[0], a.from[0], a.to[0], a.base[0] = key, l.prev, l.newest, l.base
	r.arrivals++
	r.dataStore.PutRow(l.newest, r.input, 0)
	metrics, err := r.lane.Run(&a.step, r.input)
	if err != nil {
		return err
	}
	r.metricStore.PutRow(l.newest, metrics, 0)
	copy(a.columns, b.Columns())
	for m, v := range metrics {
		a.columns[len(b.Columns())+m] = v
	}
	a.columns[r.statusAt] = flags.One(flags.Update)
	return out.Emit(a.output)
}
