package query

import "github.com/weir/weir/table"

// A folder applies the corrections of a stream with a status column.
type folder struct {
	schema *table.Schema // of the result
	keyed  *table.Keyed  // if there is a row key
	all    *table.Table  // otherwise
}

func newFolder(schema *table.Schema) (*folder, error) {
	f := &folder{all: table.New(schema)}
	empty, err := table.Fold(f.all)
	if err != nil {
		return nil, err
	}
	f.schema = empty.Schema()
	if len(schema.Revision().RowKey) > 0 {
		f.keyed, err = table.NewKeyed(schema)
	}
	return f, err
}

func (f *folder) append(b table.Batch) error {
	if f.keyed != nil {
		return f.keyed.Append(b)
	}
	return f.all.Append(b)
}

// finalize makes another row of any that comes with one of the row keys.
func (f *folder) finalize(rowKeys table.Batch) error {
	if f.keyed == nil {
		return nil
	}
	return f.keyed.Finalize(rowKeys)
}

func (f *folder) each(to sink) error {
	var rows table.Rows = f.keyed
	if f.keyed == nil {
		folded, err := table.Fold(f.all)
		if err != nil {
			return err
		}
		rows = folded
	}
	for b := range rows.Batches() {
		if err := inPieces(b, to); err != nil {
			return err
		}
	}
	return nil
}
