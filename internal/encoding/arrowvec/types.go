// Package arrowvec converts single columns between Arrow and weir.
package arrowvec

import (
	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/weir/weir/column"
)

// TypeOf returns the type that best holds values of an Arrow type, if any does.
func TypeOf(t arrow.DataType) (column.Type, bool) {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		values, ok := TypeOf(t.ValueType)
		if values == column.String {
			return column.Symbol, ok
		}
		return values, ok
	case arrow.ExtensionType:
		return TypeOf(t.StorageType())
	}
	switch t.ID() {
	case arrow.STRING, arrow.LARGE_STRING, arrow.STRING_VIEW, arrow.NULL,
		arrow.BINARY, arrow.LARGE_BINARY, arrow.BINARY_VIEW, arrow.FIXED_SIZE_BINARY:
		return column.String, true
	case arrow.TIMESTAMP, arrow.DATE32, arrow.DATE64:
		return column.Timestamp, true
	case arrow.FLOAT16, arrow.FLOAT32, arrow.FLOAT64, arrow.DECIMAL128, arrow.DECIMAL256:
		return column.Double, true
	case arrow.TIME32, arrow.TIME64, arrow.DURATION:
		return column.Long, true
	case arrow.BOOL:
		return column.Bool, true
	}
	return column.Long, arrow.IsInteger(t.ID())
}

// Fits reports whether values of type from can be held in a column of type to.
func Fits(from, to column.Type) bool {
	return from == to || from.IsText() && to.IsText() || from == column.Long && to == column.Double
}

// DataType returns the Arrow type that has the layout of t.
func DataType(t column.Type) arrow.DataType {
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

// Export returns v as Arrow data that shares its memory. That memory is Go's,
// so the result need not be released.
func Export(v *column.Vector) *array.Data {
	buffers, nulls := make([]*memory.Buffer, 1, 3), 0
	if valid := v.Validity(); valid != nil {
		buffers[0], nulls = memory.NewBufferBytes(valid), v.Len()-valid.Count(v.Len())
	}
	add := func(b []byte) { buffers = append(buffers, memory.NewBufferBytes(b)) }
	var dict *array.Data
	switch v.Type() {
	case column.Symbol:
		add(arrow.GetBytes(v.Codes()))
		dict = Export(v.Dictionary().Values())
	case column.String:
		offsets, text := v.Offsets()
		add(arrow.GetBytes(offsets))
		add(text)
	case column.Double:
		add(arrow.GetBytes(v.Doubles()))
	case column.Bool:
		add(v.Bools())
	default:
		add(arrow.GetBytes(v.Longs()))
	}
	return array.NewDataWithDictionary(DataType(v.Type()), v.Len(), buffers, nulls, 0, dict)
}
