package safeipc

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/weir/weir/internal/encoding/arrowvec"
)

// Arrow v17 refuses a whole schema that has a 32- or 64-bit decimal, or Polars' 128-bit
// integer. So each is shown to it as fixed-size binary, which has the same layout, and
// what it reads is then widened to a decimal that it knows.

// standIn says how to restore a field. The zero value leaves it as it is.
type standIn struct {
	decimal  arrow.DataType
	unsigned bool
	children []standIn // nil if none of them is changed
}

// replaceUnknown changes the types of some fields of a schema that has been checked.
func replaceUnknown(parent flat, slot int) []standIn {
	const kindInt, kindDecimal, kindFixedBinary = 2, 7, 15
	start, count := parent.vector(slot, 4)
	standIns, changed := make([]standIn, count), false
	for i := range standIns {
		field, s := parent.follow(start+4*i), &standIns[i]
		s.children = replaceUnknown(field, fieldChildren)
		kind, t := field.slot(fieldTypeKind), field.table(fieldType)
		number := func(slot int) int32 {
			if t.slot(slot) == 0 {
				return 0
			}
			return int32(t.uint32At(t.slot(slot)))
		}
		var bits int32
		switch {
		case kind == 0 || t.slot(0) == 0:
		case field.buf[kind] == kindInt && number(0) == 128:
			bits, s.decimal = 128, &arrow.Decimal256Type{Precision: 39}
			s.unsigned = t.slot(1) == 0 || t.buf[t.slot(1)] == 0
		case field.buf[kind] == kindDecimal && (number(2) == 32 || number(2) == 64):
			bits, s.decimal = number(2), &arrow.Decimal128Type{Precision: number(0), Scale: number(1)}
		}
		if bits != 0 {
			field.buf[kind] = kindFixedBinary
			binary.LittleEndian.PutUint32(field.buf[t.slot(0):], uint32(bits/8))
		}
		changed = changed || bits != 0 || s.children != nil
	}
	if !changed {
		return nil
	}
	return standIns
}

func newReader(schema *arrow.Schema, standIns []standIn, next func() (arrow.Record, error)) *Reader {
	if standIns == nil {
		return &Reader{schema, next}
	}
	metadata := schema.Metadata()
	schema = arrow.NewSchema(restoreFields(schema.Fields(), standIns), &metadata)
	return &Reader{schema, func() (arrow.Record, error) {
		record, err := next()
		if err != nil {
			return nil, err
		}
		columns := slices.Clone(record.Columns())
		for i, c := range columns {
			columns[i] = array.MakeFromData(standIns[i].restore(c.Data(), schema.Field(i).Type))
		}
		return array.NewRecord(schema, columns, record.NumRows()), nil
	}}
}

// restoreFields goes into structs, but not into lists and maps, which are never read.
func restoreFields(fields []arrow.Field, standIns []standIn) []arrow.Field {
	for i, s := range standIns {
		switch t := fields[i].Type.(type) {
		case *arrow.StructType:
			fields[i].Type = arrow.StructOf(restoreFields(t.Fields(), s.children)...)
		case *arrow.DictionaryType:
			if s.decimal != nil {
				fields[i].Type = &arrow.DictionaryType{IndexType: t.IndexType, ValueType: s.decimal}
			}
		case *arrow.FixedSizeBinaryType:
			fields[i].Type = cmp.Or(s.decimal, fields[i].Type)
		}
	}
	return fields
}

// restore returns data as the type that restoreFields gave it.
func (s standIn) restore(data arrow.ArrayData, to arrow.DataType) arrow.ArrayData {
	if s.decimal == nil && s.children == nil {
		return data
	}
	buffers, children := slices.Clone(data.Buffers()), slices.Clone(data.Children())
	switch to := to.(type) {
	case *arrow.StructType:
		for i, child := range s.children {
			children[i] = child.restore(children[i], to.Field(i).Type)
		}
	case *arrow.DictionaryType:
		values := s.restore(data.Dictionary(), to.ValueType).(*array.Data)
		return array.NewDataWithDictionary(to, data.Len(), buffers, data.NullN(), data.Offset(), values)
	case arrow.DecimalType:
		if buffers[1] != nil {
			narrow, wide := data.DataType().(arrow.FixedWidthDataType).Bytes(), to.(arrow.FixedWidthDataType).Bytes()
			buffers[1] = memory.NewBufferBytes(arrowvec.Widen(buffers[1].Bytes(), narrow, wide, !s.unsigned))
		}
	}
	return array.NewData(to, data.Len(), buffers, children, data.NullN(), data.Offset())
}
