package step

import (
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/table"
)

// SaveRows adds a table with the rows that an operator holds in a builder.
func SaveRows(s *snapshot.Snapshot, name string, rows *table.Builder) {
	b, _ := rows.Batch() // its columns are of one length between calls
	s.AddShared(name, b.Len()).PutAll(rowstate.DataPrefix, b.Schema().Names(), b.Columns())
}

// RestoreRows reads that table into an empty builder. A column that was not saved is null.
func RestoreRows(s *snapshot.Snapshot, name string, rows *table.Builder) {
	b, _ := rows.Batch()
	t := s.Table(name)
	for c, f := range b.Schema().Fields() {
		rows.Columns()[c].AppendRange(t.GetOrNull(rowstate.DataPrefix+f.Name, f.Type), 0, t.Len())
	}
}
