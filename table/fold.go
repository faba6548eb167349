package table

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/state/rowstate"
)

// Fold applies the corrections in a stream of rows. It returns the last version
// of each row in the place of its first, without deleted rows and without the
// status column. An append-only stream comes back as it is.
func Fold(rows Rows) (Batch, error) {
	if missing(rows) || rows.Schema().status < 0 {
		return Concat(rows)
	}
	if !rows.Schema().revision.Keyed() {
		return foldNewest(rows)
	}
	k, err := NewKeyed(rows.Schema())
	if err != nil {
		return Batch{}, err
	}
	if err := Copy(k, NewReader(rows)); err != nil {
		return Batch{}, err
	}
	return Concat(k)
}

// foldNewest folds a stream in which an UPDATE replaces its group's newest row.
func foldNewest(rows Rows) (Batch, error) {
	all, err := Concat(rows)
	if err != nil {
		return Batch{}, err
	}
	var current []int32 // the rows that stand, each in the place of its first version
	groups := rowstate.NewResolver(rowstate.Of(all.schema))
	groups.Begin(all.columns, nil, nil)
	for row, id := range groups.IDs {
		switch op, old := groups.Resolve(row); op {
		case rowstate.Rejected:
			return Batch{}, fmt.Errorf("row %d: %s", row, groups.Reason(row))
		case rowstate.Update:
			current[old] = int32(row)
		default:
			groups.Hold(id, int32(len(current)))
			current = append(current, int32(row))
		}
	}
	schema, err := withoutStatus(all.schema, nil)
	if err != nil {
		return Batch{}, err
	}
	out := NewBuilder(schema)
	out.AppendRows(Batch{schema, rowstate.Pick(all.columns, rowstate.Of(all.schema).Data())}, current)
	return out.Batch()
}

func withoutStatus(s *Schema, rowKey []string) (*Schema, error) {
	data, err := s.Select(slices.DeleteFunc(s.Names(), func(name string) bool { return name == s.revision.StatusColumn })...)
	if err != nil {
		return nil, err
	}
	return data.WithRevision(Revision{RowKey: rowKey, Single: s.revision.Single, Time: s.revision.Time})
}
