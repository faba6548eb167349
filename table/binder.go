package table

import (
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/arrowvec"
	"github.com/weir/weir/internal/suggest"
)

// Binder fits the successive batches or Arrow records of a stream to one schema.
// It finds columns by name, ignores those it does not need, and converts
// Symbol and String to each other and integers to Double. Where the types
// match, nothing is copied.
//
// A result is borrowed: it is valid while its input is, and until the next call.
type Binder struct {
	schema    *Schema
	importers []*arrowvec.Importer
	arrays    []arrow.ArrayData
	columns   []*column.Vector
	boundTo   any   // the *Schema or *arrow.Schema that positions is for
	positions []int // of each column in the input
}

// NewBinder returns a binder to schema.
func NewBinder(schema *Schema) *Binder {
	b := &Binder{schema: schema}
	if schema != nil {
		for _, f := range schema.fields {
			b.importers = append(b.importers, arrowvec.NewImporter(f.Type))
		}
		b.columns, b.positions = make([]*column.Vector, schema.Len()), make([]int, schema.Len())
		b.arrays = make([]arrow.ArrayData, schema.Len())
	}
	return b
}

// Bind returns in's rows in the binder's schema.
func (b *Binder) Bind(in Batch) (Batch, error) {
	if b.schema == nil || in.schema == nil {
		return Batch{}, errNoSchema
	}
	if in.schema == b.schema {
		return in, nil
	}
	if b.boundTo != in.schema {
		b.boundTo = nil
		for i, f := range b.schema.fields {
			at, err := in.schema.Find(f.Name)
			if err != nil {
				return Batch{}, fmt.Errorf("the batch has %w", err)
			}
			if t := in.schema.fields[at].Type; !arrowvec.Fits(t, f.Type) {
				return Batch{}, fmt.Errorf("column %q is %v, but got %v values", f.Name, f.Type, t)
			}
			b.positions[i] = at
		}
		b.boundTo = in.schema
	}
	for i, at := range b.positions {
		b.columns[i] = b.importers[i].Convert(in.columns[at])
	}
	return NewBatch(b.schema, b.columns...)
}

// BindArrow returns record's rows in the binder's schema.
func (b *Binder) BindArrow(record arrow.Record) (Batch, error) {
	if b.schema == nil {
		return Batch{}, errNoSchema
	}
	if record == nil || len(record.Columns()) != record.Schema().NumFields() {
		return Batch{}, errNoRecord
	}
	if b.boundTo != record.Schema() {
		if err := b.locate(record.Schema()); err != nil {
			return Batch{}, err
		}
	}
	defer clear(b.arrays)
	columns, rows := record.Columns(), int(record.NumRows())
	for i, at := range b.positions { // apart from the rest, so that the waits for memory overlap
		b.arrays[i] = columns[at].Data()
	}
	for i, data := range b.arrays {
		v, err := b.importers[i].Import(data)
		if err != nil {
			return Batch{}, fmt.Errorf("column %q: %w", b.schema.fields[i].Name, err)
		}
		if rows < v.Len() {
			v = v.Slice(0, rows) // Arrow lets a column be longer than its record
		}
		b.columns[i] = v
	}
	return NewBatch(b.schema, b.columns...)
}

func (b *Binder) locate(in *arrow.Schema) error {
	b.boundTo = nil
	for i, f := range b.schema.fields {
		switch at := in.FieldIndices(f.Name); len(at) {
		case 1:
			b.positions[i] = at[0]
		case 0:
			names := make([]string, in.NumFields())
			for c := range names {
				names[c] = in.Field(c).Name
			}
			return fmt.Errorf("the record has %w", suggest.Missing("column", f.Name, names))
		default:
			return fmt.Errorf("the record has %d columns called %q", len(at), f.Name)
		}
	}
	b.boundTo = in
	return nil
}
