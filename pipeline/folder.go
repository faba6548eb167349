package pipeline

import (
	"context"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/table"
)

// newFolder returns a writer that applies a stream's corrections, and writes the
// outcome when it ends.
func newFolder(schema *table.Schema, open Destination) (Writer, error) {
	all := table.New(schema)
	empty, err := table.Fold(all)
	if err != nil {
		return nil, err
	}
	if len(schema.Revision().RowKey) == 0 {
		w, err := open(empty.Schema())
		return &folder{w, all}, err
	}
	f, err := newKeyedFolder(schema, empty.Schema())
	if err != nil {
		return nil, err
	}
	f.Writer, err = open(f.folded)
	return f, err
}

// folder folds a stream that has no row key.
type folder struct {
	Writer
	all *table.Table
}

func (f *folder) Append(b table.Batch) error { return f.all.Append(b) }

func (f *folder) Finish() error {
	current, err := table.Fold(f.all)
	if err == nil {
		err = table.Copy(f.Writer, table.NewReader(current))
	}
	if err != nil {
		return err
	}
	return f.Writer.Finish()
}

// keyedFolder folds a stream by its row key. A key that comes again after its row
// was final is a different row, so the rows are numbered, and folded by number.
type keyedFolder struct {
	Writer
	numbered, folded *table.Schema
	current          *table.Keyed

	keyAt   []int
	open    *keys.Index // the keys of rows that are not final
	numbers []int64     // by id in open, or 0
	last    int64
	column  *column.Builder
}

func newKeyedFolder(schema, folded *table.Schema) (*keyedFolder, error) {
	revision, name := schema.Revision(), "row"
	for schema.Index(name) >= 0 {
		name += "_"
	}
	keyAt, keyTypes, err := schema.FindAll(revision.RowKey)
	if err != nil {
		return nil, err
	}
	f := &keyedFolder{folded: folded, keyAt: keyAt, open: keys.New(keyTypes), column: column.NewBuilder(column.Long)}
	if f.numbered, err = table.NewSchema(append(schema.Fields(), table.Field{Name: name, Type: column.Long})...); err != nil {
		return nil, err
	}
	if f.numbered, err = f.numbered.WithRevision(revision); err != nil {
		return nil, err
	}
	f.current, err = table.NewKeyed(f.numbered, name)
	return f, err
}

func (f *keyedFolder) Append(b table.Batch) error {
	ids := f.open.Assign(b.Columns(), f.keyAt)
	f.numbers = grow.To(f.numbers, f.open.Cap(), 0)
	f.column.Reset()
	for _, id := range ids {
		if f.numbers[id] == 0 {
			f.last++
			f.numbers[id] = f.last
		}
		f.column.AppendLong(f.numbers[id])
	}
	b, err := table.NewBatch(f.numbered, append(slices.Clip(b.Columns()), f.column.Vector())...)
	if err != nil {
		return err
	}
	return f.current.Append(b)
}

func (f *keyedFolder) finalize(_ context.Context, finals table.Batch) error {
	for _, id := range f.open.Find(finals.Columns(), nil) {
		if id != keys.Absent && f.numbers[id] != 0 {
			f.numbers[id] = 0
			f.open.Remove(id)
		}
	}
	return nil
}

func (f *keyedFolder) Finish() error {
	for b := range f.current.Batches() {
		b, err := table.NewBatch(f.folded, b.Columns()[:f.folded.Len()]...)
		if err == nil {
			err = f.Writer.Append(b)
		}
		if err != nil {
			return err
		}
	}
	return f.Writer.Finish()
}
