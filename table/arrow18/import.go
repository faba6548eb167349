package arrow18

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	arrow17 "github.com/apache/arrow/go/v17/arrow"
	array17 "github.com/apache/arrow/go/v17/arrow/array"
	memory17 "github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/weir/weir/internal/encoding/arrowvec"
)

// importer rewraps the records of one schema.
type importer struct {
	schema  *arrow17.Schema
	columns []*part
	leftOut []arrow.Field
}

// part is a field that v17 can hold.
type part struct {
	position int
	field    arrow17.Field
	children []*part // of a struct; or a dictionary's values

	// The last dictionary, so that one which is used again keeps its identity.
	from arrow.ArrayData
	to   *array17.Data
}

func newImporter(schema *arrow.Schema) *importer {
	im := new(importer)
	var fields []arrow17.Field
	im.columns, fields = im.parts(schema.Fields())
	metadata := metadataOf(schema.Metadata())
	im.schema = arrow17.NewSchema(fields, &metadata)
	return im
}

func metadataOf(m arrow.Metadata) arrow17.Metadata { return arrow17.NewMetadata(m.Keys(), m.Values()) }

func (im *importer) parts(from []arrow.Field) (parts []*part, fields []arrow17.Field) {
	for i, f := range from {
		p := im.part(f)
		if p == nil {
			im.leftOut = append(im.leftOut, f)
			continue
		}
		p.position = i
		parts, fields = append(parts, p), append(fields, p.field)
	}
	return parts, fields
}

// part returns nil for a type that weir does not read.
func (im *importer) part(f arrow.Field) *part {
	p := &part{field: arrow17.Field{Name: f.Name, Nullable: true, Metadata: metadataOf(f.Metadata)}}
	switch t := f.Type.(type) {
	case arrow.ExtensionType:
		return im.part(arrow.Field{Name: f.Name, Type: t.StorageType(), Metadata: arrow.NewMetadata([]string{"ARROW:extension:name"}, []string{t.ExtensionName()})})
	case *arrow.StructType:
		var fields []arrow17.Field
		p.children, fields = im.parts(t.Fields())
		p.field.Type = arrow17.StructOf(fields...)
	case *arrow.DictionaryType:
		values := im.part(arrow.Field{Type: t.ValueType})
		if values == nil {
			return nil
		}
		p.children, p.field.Type = []*part{values}, &arrow17.DictionaryType{IndexType: plainType(t.IndexType), ValueType: values.field.Type}
	default:
		p.field.Type = plainType(t)
	}
	if p.field.Type == nil {
		return nil
	}
	return p
}

// plainType returns v17's type for one that has no other inside it, or nil.
func plainType(t arrow.DataType) arrow17.DataType {
	switch t := t.(type) {
	case *arrow.TimestampType:
		return &arrow17.TimestampType{Unit: arrow17.TimeUnit(t.Unit), TimeZone: t.TimeZone}
	case *arrow.Time32Type:
		return &arrow17.Time32Type{Unit: arrow17.TimeUnit(t.Unit)}
	case *arrow.Time64Type:
		return &arrow17.Time64Type{Unit: arrow17.TimeUnit(t.Unit)}
	case *arrow.DurationType:
		return &arrow17.DurationType{Unit: arrow17.TimeUnit(t.Unit)}
	case *arrow.FixedSizeBinaryType:
		return &arrow17.FixedSizeBinaryType{ByteWidth: t.ByteWidth}
	case *arrow.Decimal256Type:
		return &arrow17.Decimal256Type{Precision: t.Precision, Scale: t.Scale}
	case arrow.DecimalType: // v17 has none narrower
		return &arrow17.Decimal128Type{Precision: t.GetPrecision(), Scale: t.GetScale()}
	}
	numbers, texts := arrow17.PrimitiveTypes, arrow17.BinaryTypes
	same := []arrow17.DataType{
		arrow17.Null, arrow17.FixedWidthTypes.Boolean, arrow17.FixedWidthTypes.Float16, numbers.Float32, numbers.Float64,
		numbers.Int8, numbers.Int16, numbers.Int32, numbers.Int64, numbers.Uint8, numbers.Uint16, numbers.Uint32, numbers.Uint64,
		numbers.Date32, numbers.Date64, texts.String, texts.LargeString, texts.StringView, texts.Binary, texts.LargeBinary, texts.BinaryView,
	}
	if at := slices.IndexFunc(same, func(s arrow17.DataType) bool { return s.Name() == t.Name() }); at >= 0 {
		return same[at]
	}
	return nil
}

func (im *importer) record(record arrow.RecordBatch) (_ arrow17.Record, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("the Arrow record is malformed or was released")
		}
	}()
	arrays := make([]arrow17.Array, len(im.columns))
	for i, p := range im.columns {
		arrays[i] = array17.MakeFromData(p.data(record.Column(p.position).Data()))
	}
	return array17.NewRecord(im.schema, arrays, record.NumRows()), nil
}

func (p *part) data(from arrow.ArrayData) *array17.Data {
	buffers := make([]*memory17.Buffer, len(from.Buffers()))
	for i, buffer := range from.Buffers() {
		if buffer != nil {
			buffers[i] = memory17.NewBufferBytes(buffer.Bytes())
		}
	}
	var children []arrow17.ArrayData
	switch p.field.Type.ID() {
	case arrow17.DICTIONARY:
		if values := from.Dictionary(); values != p.from {
			p.from, p.to = values, p.children[0].data(values)
		}
		return array17.NewDataWithDictionary(p.field.Type, from.Len(), buffers, from.NullN(), from.Offset(), p.to)
	case arrow17.STRUCT:
		for _, child := range p.children {
			children = append(children, child.data(from.Children()[child.position]))
		}
	case arrow17.DECIMAL128:
		const wide = 16
		if narrow, ok := from.DataType().(arrow.FixedWidthDataType); ok && narrow.Bytes() < wide && buffers[1] != nil {
			buffers[1] = memory17.NewBufferBytes(arrowvec.Widen(buffers[1].Bytes(), narrow.Bytes(), wide, true))
		}
	}
	return array17.NewData(p.field.Type, from.Len(), buffers, children, from.NullN(), from.Offset())
}
