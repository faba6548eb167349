package operator

import (
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
)

// This file reads checkpoint format 1.

// The state is the keys, shown ones first; how many are shown; and their rows.
func (f *retractingFilter) readFormat1(r *wire.Reader) {
	stream, live := rowstate.Of(f.schema), f.live.ReadFormat1(r)
	shown := r.Below(live + 1)
	f.shown = grow.To(grow.To(nil, shown, true), live, false)
	data := r.Vectors(rowstate.Pick(stream.Types, stream.Data()))
	if data[0].Len() != shown {
		r.Failf("saved state has %d rows, not %d", data[0].Len(), shown)
	}
	f.live.FillFormat1(data)
}

// The state is the held row, if there is one.
func (f *changelogFilter) readFormat1(r *wire.Reader) {
	for c, v := range r.Vectors(f.schema.Types()) {
		f.held.Columns()[c].AppendRange(v, 0, v.Len())
	}
}
