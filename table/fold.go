package table

import (
	"fmt"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
)

// Fold applies the corrections in a stream of rows. It returns the last version
// of each row in the place of its first, without deleted rows and without the
// status column. An append-only stream comes back as it is.
func Fold(rows Rows) (Batch, error) {
	if rows == nil || rows.Schema() == nil || rows.Schema().status < 0 {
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
	ops, err := new(flagReader).read(all)
	if err != nil {
		return Batch{}, err
	}
	groupAt, groupTypes, err := all.schema.FindAll(all.schema.revision.Group)
	if err != nil {
		return Batch{}, err
	}
	groups := keys.New(groupTypes)
	ids := groups.Assign(all.columns, groupAt)
	newest := grow.To(nil, groups.Cap(), -1) // by group: its place in current
	var current []int32
	for row, id := range ids {
		switch {
		case ops[row] == flags.Delete:
			return Batch{}, fmt.Errorf("row %d is a DELETE, but the stream has no row key to say of which row", row)
		case ops[row] == flags.Update && newest[id] >= 0:
			current[newest[id]] = int32(row)
		default:
			newest[id], current = len(current), append(current, int32(row))
		}
	}
	schema, err := withoutStatus(all.schema, nil)
	if err != nil {
		return Batch{}, err
	}
	out := NewBuilder(schema)
	out.AppendRows(Batch{schema, dataColumns(nil, all)}, current)
	return out.Batch()
}

func withoutStatus(s *Schema, rowKey []string) (*Schema, error) {
	data, err := s.Select(slices.DeleteFunc(s.Names(), func(name string) bool { return name == s.revision.StatusColumn })...)
	if err != nil {
		return nil, err
	}
	return data.WithRevision(Revision{RowKey: rowKey, Single: s.revision.Single, Time: s.revision.Time})
}

func dataColumns(scratch []*column.Vector, b Batch) []*column.Vector {
	scratch = append(scratch[:0], b.columns...)
	if at := b.schema.status; at >= 0 {
		return slices.Delete(scratch, at, at+1)
	}
	return scratch
}

// flagReader reads a batch's flags for folding, which allows no unknown one.
type flagReader struct {
	reader flags.Reader
	ops    []int32
}

// read returns nil for an append-only batch.
func (r *flagReader) read(b Batch) ([]int32, error) {
	if b.schema.status < 0 {
		return nil, nil
	}
	v := b.columns[b.schema.status]
	if b.schema.revision.Changelog {
		return r.readChangelog(v)
	}
	ops := r.reader.Read(v)
	if row := slices.Index(ops, flags.Unknown); row >= 0 {
		return nil, fmt.Errorf("column %q, row %d: %s", b.schema.revision.StatusColumn, row, flags.Reason(v, row))
	}
	return ops, nil
}

// readChangelog takes -U for a DELETE: a filter may have dropped the +U after it.
func (r *flagReader) readChangelog(v *column.Vector) ([]int32, error) {
	r.ops = grow.Scratch(r.ops, v.Len())
	for row := range r.ops {
		switch op := v.Text(row); op {
		case "+I", "+U":
			r.ops[row] = flags.New
		case "-U", "-D":
			r.ops[row] = flags.Delete
		default:
			return nil, fmt.Errorf("row %d: unknown op %q (want +I, -U, +U or -D)", row, op)
		}
	}
	return r.ops, nil
}
