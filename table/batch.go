package table

import (
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/weir/weir/column"
)

var errNoSchema = errors.New("there is no schema")

// Batch is some rows: one vector per column of a schema, all of one length.
// It is a small read-only value, to be passed as such. The zero Batch has no
// schema and no rows.
//
// A batch that weir hands to a function is borrowed: it is valid until that
// function returns, and Clone keeps it.
type Batch struct {
	schema  *Schema
	columns []*column.Vector
}

// Rows is a [Batch], a [Table] or a [Keyed] table.
type Rows interface {
	Schema() *Schema
	// Batches yields the rows as they are when iteration starts.
	Batches() iter.Seq[Batch]
}

// NewBatch returns a batch that shares columns, which must match schema. It
// does not allocate, so an operator can wrap its reused vectors on every call.
func NewBatch(schema *Schema, columns ...*column.Vector) (Batch, error) {
	if schema == nil {
		return Batch{}, errNoSchema
	}
	if len(columns) != len(schema.fields) {
		return Batch{}, fmt.Errorf("got %d columns, but the schema has %d (%v)", len(columns), len(schema.fields), schema)
	}
	for i, v := range columns {
		switch f := &schema.fields[i]; {
		case v == nil:
			return Batch{}, fmt.Errorf("column %q is nil", f.Name)
		case v.Type() != f.Type:
			return Batch{}, fmt.Errorf("column %q is %v, but got %v values", f.Name, f.Type, v.Type())
		case v.Len() != columns[0].Len():
			return Batch{}, fmt.Errorf("column %q has %d rows, but %q has %d", f.Name, v.Len(), schema.fields[0].Name, columns[0].Len())
		case f.Type == column.String:
			if _, text := v.Offsets(); len(text) > math.MaxInt32 {
				return Batch{}, fmt.Errorf("column %q has more than 2 GiB of text in one batch", f.Name)
			}
		}
	}
	return Batch{schema, columns}, nil
}

// Schema returns the batch's schema.
func (b Batch) Schema() *Schema { return b.schema }

// Len returns the number of rows.
func (b Batch) Len() int {
	if len(b.columns) == 0 {
		return 0
	}
	return b.columns[0].Len()
}

// Columns returns the vectors in the schema's order. Do not change the slice.
func (b Batch) Columns() []*column.Vector { return b.columns }

// Column returns the named vector, or nil if there is none. [Values] and
// [Structs] read columns with a check of name and type.
func (b Batch) Column(name string) *column.Vector {
	if b.schema == nil || b.schema.Index(name) < 0 {
		return nil
	}
	return b.columns[b.schema.Index(name)]
}

// Batches yields b.
func (b Batch) Batches() iter.Seq[Batch] {
	return func(yield func(Batch) bool) { yield(b) }
}

// Slice returns rows [from, to), sharing b's memory.
func (b Batch) Slice(from, to int) Batch {
	if from == 0 && to == b.Len() {
		return b
	}
	return b.apply(func(v *column.Vector) *column.Vector { return v.Slice(from, to) })
}

// Clone returns a copy that the caller owns.
func (b Batch) Clone() Batch { return b.apply((*column.Vector).Clone) }

func (b Batch) apply(f func(*column.Vector) *column.Vector) Batch {
	columns := make([]*column.Vector, len(b.columns))
	for i, v := range b.columns {
		columns[i] = f(v)
	}
	return Batch{b.schema, columns}
}

// Size returns the bytes that the rows take, without dictionaries.
func (b Batch) Size() int {
	size := 0
	for _, v := range b.columns {
		size += v.Size()
	}
	return size
}

// Concat copies rows into one batch.
func Concat(rows Rows) (Batch, error) {
	if missing(rows) {
		return Batch{}, errNoSchema
	}
	out := NewBuilder(rows.Schema())
	for b := range rows.Batches() {
		out.AppendRange(b, 0, b.Len())
	}
	return out.Batch()
}
