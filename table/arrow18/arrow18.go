// Package arrow18 hands records between weir, which uses Arrow v17, and programs that
// use github.com/apache/arrow-go/v18, as DuckDB's and ADBC's drivers do.
//
// No values are copied, except decimals of 32 and 64 bits, which v17 lacks. A result shares
// the memory of what it came from, and neither retains nor releases that, so it lasts only
// as long as that does. It need not be released.
package arrow18

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrow17 "github.com/apache/arrow/go/v17/arrow"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/arrowvec"
	"github.com/weir/weir/internal/encoding/feed"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// Schema returns s as an Arrow schema, with its [table.Revision] in the metadata.
// A nil schema gives nil.
func Schema(s *table.Schema) *arrow.Schema {
	if s == nil {
		return nil
	}
	fields := make([]arrow.Field, s.Len())
	for i, f := range s.Fields() {
		fields[i] = arrow.Field{Name: f.Name, Type: typeOf(f.Type), Nullable: true}
	}
	stored := s.Arrow().Metadata()
	metadata := arrow.NewMetadata(stored.Keys(), stored.Values())
	return arrow.NewSchema(fields, &metadata)
}

func typeOf(t column.Type) arrow.DataType {
	switch t {
	case column.Symbol:
		return &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}
	case column.String:
		return arrow.BinaryTypes.String
	case column.Timestamp:
		return arrow.FixedWidthTypes.Timestamp_ns
	case column.Double:
		return arrow.PrimitiveTypes.Float64
	case column.Long:
		return arrow.PrimitiveTypes.Int64
	}
	return arrow.FixedWidthTypes.Boolean
}

// Record returns b as a record, which is borrowed if b is. The zero Batch gives nil.
func Record(b table.Batch) arrow.RecordBatch {
	if b.Schema() == nil {
		return nil
	}
	arrays := make([]arrow.Array, len(b.Columns()))
	for i, v := range b.Columns() {
		arrays[i] = array.MakeFromData(export(v))
	}
	return array.NewRecordBatch(Schema(b.Schema()), arrays, int64(b.Len()))
}

func export(v *column.Vector) *array.Data {
	data := arrowvec.Export(v)
	buffers := make([]*memory.Buffer, len(data.Buffers()))
	for i, buffer := range data.Buffers() {
		if buffer != nil {
			buffers[i] = memory.NewBufferBytes(buffer.Bytes())
		}
	}
	var dictionary *array.Data
	if v.Type() == column.Symbol {
		dictionary = export(v.Dictionary().Values())
	}
	return array.NewDataWithDictionary(typeOf(v.Type()), v.Len(), buffers, data.NullN(), 0, dictionary)
}

// V17 returns a record as Arrow v17 has it, for AppendArrow and [table.FromArrow].
// A column of a type that weir does not read, such as a list, is left out.
func V17(record arrow.RecordBatch) (arrow17.Record, error) {
	if feed.IsNil(record) {
		return nil, errors.New("the Arrow record is nil")
	}
	return newImporter(record.Schema()).record(record)
}

// NewReader reads a driver's records as [tableio.NewRecordReader] does. It does not release in.
func NewReader(in array.RecordReader, options tableio.Options) (*tableio.Reader, error) {
	if feed.IsNil(in) || in.Schema() == nil {
		return nil, errors.New("the reader is nil")
	}
	r := &reader{in: in, importer: newImporter(in.Schema())}
	for _, f := range r.leftOut {
		if options.OnNote != nil && options.Schema == nil {
			options.OnNote(fmt.Sprintf("column %q has the type %s, which no column type holds, so it is left out", f.Name, f.Type))
		}
	}
	return tableio.NewRecordReader(r, options)
}

// reader is a v17 array.RecordReader.
type reader struct {
	*importer
	in      array.RecordReader
	current arrow17.Record
	err     error
}

func (r *reader) Retain()                 {}
func (r *reader) Release()                {}
func (r *reader) Schema() *arrow17.Schema { return r.schema }
func (r *reader) Record() arrow17.Record  { return r.current }
func (r *reader) Err() error              { return r.err }

func (r *reader) Next() bool {
	if !r.in.Next() {
		r.err = r.in.Err()
		return false
	}
	r.current, r.err = r.record(r.in.RecordBatch())
	return r.err == nil
}
