package pipeline

import (
	"context"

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
	current, err := table.NewKeyed(schema)
	if err != nil {
		return nil, err
	}
	w, err := open(empty.Schema())
	return &keyedFolder{w, current}, err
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

// keyedFolder folds a stream by its row key.
type keyedFolder struct {
	Writer
	current *table.Keyed
}

func (f *keyedFolder) Append(b table.Batch) error { return f.current.Append(b) }

func (f *keyedFolder) finalize(_ context.Context, keys table.Batch) error {
	return f.current.Finalize(keys)
}

func (f *keyedFolder) Finish() error {
	if err := table.Copy(f.Writer, table.NewReader(f.current)); err != nil {
		return err
	}
	return f.Writer.Finish()
}
