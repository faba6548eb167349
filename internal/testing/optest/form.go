package optest

import (
	"fmt"
	"strconv"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

// form checks that a stream with a row key is well formed. A nil one checks nothing.
type form struct {
	rowKey []string
	live   map[string]bool
}

func newForm(schema *table.Schema) *form {
	revision := schema.Revision()
	if revision.StatusColumn == "" || !revision.Keyed() || revision.Changelog {
		return nil
	}
	return &form{revision.RowKey, map[string]bool{}}
}

func keyOf(columns []*column.Vector, row int) (key string) {
	for _, v := range columns {
		if v.IsNull(row) {
			key += "null "
		} else {
			key += strconv.Quote(v.Text(row)) + " "
		}
	}
	return key
}

func (f *form) checkRows(b table.Batch) error {
	if f == nil {
		return nil
	}
	var columns []*column.Vector
	for _, name := range f.rowKey {
		columns = append(columns, b.Column(name))
	}
	for row := range b.Len() {
		key, flag := keyOf(columns, row), b.Columns()[b.Schema().StatusIndex()].Text(row)
		known := flag == table.StatusNew || flag == table.StatusUpdate || flag == table.StatusDelete
		if !known || f.live[key] == (flag == table.StatusNew) {
			return fmt.Errorf("ill-formed output: %q for key %s(live and not final: %v)", flag, key, f.live[key])
		}
		f.live[key] = flag != table.StatusDelete
	}
	return nil
}

func (f *form) finalize(keys table.Batch) {
	for row := 0; f != nil && row < keys.Len(); row++ {
		delete(f.live, keyOf(keys.Columns(), row))
	}
}
