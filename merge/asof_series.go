package merge

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/rows"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/table"
)

// rowPicker is the seriesReader of an as-of join: it picks one right row for each left one.
type rowPicker struct {
	store     *rows.Store
	addedAt   []int // the right input's columns that go out
	direction Direction
	within    uint64

	picked  []int32
	columns []*column.Vector
	matched []*column.Builder
}

func newSeriesMatcher(j *timeJoin, schema *table.Schema, added []int, direction Direction, within uint64) *series {
	p := &rowPicker{addedAt: added, direction: direction, within: within}
	s := newSeries(j, p, rowstate.Pick(schema.Names(), added), rowstate.Pick(schema.Types(), added))
	p.store = s.store
	for _, t := range s.types {
		p.matched = append(p.matched, column.NewBuilder(t))
	}
	return s
}

func (p *rowPicker) values(b table.Batch) ([]*column.Vector, error) {
	p.columns = rowstate.PickInto(p.columns, b.Columns(), p.addedAt)
	return p.columns, nil
}

func (*rowPicker) added([]*column.Vector, []int64, []keySeries, []int32, []int32) {}

func (p *rowPicker) read(k *keySeries, t, reached int64) bool {
	// A row after t is the match if it is at most reach away.
	match, reach := int32(none), p.within
	var next int
	switch {
	case p.direction == Forward:
		next = k.seek(&k.to, t)
	case !isPast(t, reached):
		return false
	default:
		next = k.seek(&k.to, shifted(t, 1))
		if next > 0 && distance(k.rows[next-1].time, t) <= reach {
			match, reach = k.rows[next-1].slot, max(distance(k.rows[next-1].time, t), 1)-1
		}
	}
	switch {
	case p.direction == Backward:
	case next < len(k.rows):
		if distance(t, k.rows[next].time) <= reach {
			match = k.rows[next].slot
		}
	case reached != math.MaxInt64 && (reached <= t || distance(t, reached) <= reach):
		return false
	}
	p.picked = append(p.picked, match)
	return true
}

func (p *rowPicker) skip() { p.picked = append(p.picked, none) }

func (p *rowPicker) match(_ table.Batch, columns []*column.Vector) ([]*column.Vector, error) {
	for c, b := range p.matched {
		b.Reset()
		p.store.AppendColumn(b, c, p.picked)
		columns = append(columns, b.Vector())
	}
	p.picked = p.picked[:0]
	return columns, nil
}

func (p *rowPicker) trim(k *keySeries, horizon int64) int {
	n := k.seek(&k.to, horizon)
	if p.direction != Forward && n > 0 && distance(k.rows[n-1].time, horizon) <= p.within {
		n-- // it is in force at the horizon
	}
	return n
}

func (*rowPicker) size() int { return 0 }
