package merge

import "github.com/weir/weir/internal/encoding/wire"

// This file reads checkpoint format 1.

// The state is the rows by arrival, and whether each is final.
func (l *streamLookup) readFormat1(r *wire.Reader) {
	columns := r.Vectors(l.tableSchema.Types())
	final := make([]bool, columns[0].Len())
	for row := range final {
		final[row] = r.Bool()
	}
	l.table.FillFormat1(columns, func(row int) bool { return final[row] })
}
