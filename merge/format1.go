package merge

import (
	"slices"

	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/operator"
)

// This file reads lookup and asof from checkpoint format 1.

// The state is the rows by arrival, and whether each is final.
func (l *streamLookup) readFormat1(r *wire.Reader) {
	columns := r.Vectors(l.tableSchema.Types())
	final := make([]bool, columns[0].Len())
	for row := range final {
		final[row] = r.Bool()
	}
	l.table.FillFormat1(columns, func(row int) bool { return final[row] })
}

// The state is the clocks, the left queue, the rejected row keys and the right rows.
func (j *timeJoin) readFormat1(r *wire.Reader) {
	m, ok := j.right.(*backwardMatcher)
	if !ok {
		r.Failf("saved state is that of a backward asof")
		return
	}
	j.inputStates.readFormat1(r)
	j.newest, j.watermark, j.reached, j.answered = r.Int64(), r.Int64(), r.Int64(), r.Int64()
	held := j.waiting.readFormat1(r)
	j.dropsPlaces = held > 0
	j.signals.all = wire.GetSlice(r, func() (s leftSignal) {
		s.after = r.Int64()
		if r.Below(format1Final+1) == format1Final {
			s.signal = readFinal(r, j.keySchema)
		} else {
			s.signal = operator.Watermark{Column: r.Text(), At: r.Int64()}
		}
		return s
	})
	if u := j.unsent; u != nil {
		key, n := rowstate.ReadKeys(r, rowstate.Pick(u.stream.Types, u.stream.Key))
		u.fill(key, n, nil, r.Failf)
	}
	keys := m.index.Load(r)
	m.growKeys()
	for id := range keys {
		m.first[id] = r.Int64()
	}
	for range m.rows.readFormat1(r) {
		m.key = append(m.key, int32(r.Below(keys)))
	}
	if !slices.IsSorted(m.times()) {
		r.Failf("the saved right rows are out of order")
	}
}
