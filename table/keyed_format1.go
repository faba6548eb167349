package table

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/rowstate"
)

// readFormat1 fills a new view from checkpoint format 1, and returns the saved layout.
func (k *Keyed) readFormat1(r *wire.Reader, view *rowstate.View) (layout string) {
	layout, columns := r.Text(), r.Vectors(k.schema.Types())
	if k.input.status >= 0 {
		status := column.NewBuilder(column.Symbol)
		rowstate.FillStatus(status, make([]rowstate.Op, columns[0].Len()))
		columns = slices.Insert(columns, k.input.status, status.Vector())
	}
	view.FillFormat1(columns, func(int) bool { return false })
	return layout
}
