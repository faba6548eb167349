package rows

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
)

// Snapshot adds the rows in slots to a table, under the given names and a prefix.
func (s *Store) Snapshot(t *snapshot.Table, prefix string, names []string, slots []int32) {
	for c, f := range s.columns {
		b := t.Builder(f.typ)
		s.AppendColumn(b, c, slots)
		t.Put(prefix+names[c], b.Vector())
	}
}

// Restore reads such rows into the slots from 0 on. A column that was not saved is null.
func (s *Store) Restore(t *snapshot.Table, prefix string, names []string) {
	columns := make([]*column.Vector, len(s.columns))
	for c, f := range s.columns {
		columns[c] = t.GetOrNull(prefix+names[c], f.typ)
	}
	s.Fill(columns, t.Len())
}

// Fill puts n rows in the slots from 0 on.
func (s *Store) Fill(columns []*column.Vector, n int) {
	s.Grow(n)
	s.Put(grow.Count(nil, n), columns, nil)
	for c := range s.columns {
		s.columns[c].encoded = nil // far more than a batch needs
	}
}
