package parquetio

import (
	"bytes"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/internal/encoding/safeipc"
)

// arrowSchemaKey is where writers keep the Arrow schema, in base64.
const arrowSchemaKey = "ARROW:schema"

const maxDepth = 1000

// node is a field of a file's schema.
type node struct {
	field    arrow.Field
	children []node // of a group

	// The rest are a leaf's.
	column   int // its place in a row group
	physical format.Type
	width    int   // bytes in a value, with 1 for a boolean; 0 for a byte array
	defined  int32 // the definition level of a value that is not null
}

// unreadable is the Arrow type of a field that no column can hold.
type unreadable string

func (unreadable) ID() arrow.Type               { return arrow.EXTENSION }
func (t unreadable) Name() string               { return string(t) }
func (t unreadable) String() string             { return string(t) }
func (t unreadable) Fingerprint() string        { return string(t) }
func (unreadable) Layout() arrow.DataTypeLayout { return arrow.DataTypeLayout{} }

// schemaTree reads a schema's elements, which come depth first.
type schemaTree struct {
	elements []format.SchemaElement
	leaves   int
}

func (t *schemaTree) next(depth int, defined int32) (node, error) {
	if len(t.elements) == 0 || depth > maxDepth {
		return node{}, errors.New(damaged + ": its schema is not well formed")
	}
	e := &t.elements[0]
	t.elements = t.elements[1:]
	if depth > 0 && e.RepetitionType.V != format.Required {
		defined++
	}
	n := node{field: arrow.Field{Name: strings.Clone(e.Name), Nullable: true}, defined: defined}
	for range e.NumChildren.V {
		child, err := t.next(depth+1, defined)
		if err != nil {
			return node{}, err
		}
		n.children = append(n.children, child)
	}
	if n.children == nil && e.Type.Valid {
		n.column, n.physical = t.leaves, e.Type.V
		n.width, n.field.Type = leafType(e)
		t.leaves++
		if _, isUUID := e.LogicalType.Value.(*format.UUIDType); isUUID {
			n.field.Metadata = arrow.NewMetadata([]string{"ARROW:extension:name"}, []string{"arrow.uuid"})
		}
	} else {
		n.field.Type = groupType(e, n.fields())
	}
	if e.RepetitionType.V == format.Repeated {
		n.field.Type = unreadable("list")
	}
	return n, nil
}

func (n *node) fields() []arrow.Field {
	fields := make([]arrow.Field, len(n.children))
	for i, child := range n.children {
		fields[i] = child.field
	}
	return fields
}

// schema returns the root's fields, with the metadata and the dictionaries of a stored schema, which may be nil.
func (n *node) schema(stored *arrow.Schema) *arrow.Schema {
	fields := n.fields()
	if stored == nil {
		return arrow.NewSchema(fields, nil)
	}
	for i, f := range fields {
		switch was, found := stored.FieldsByName(f.Name); {
		case !found:
		case was[0].Type.ID() == arrow.DICTIONARY && f.Type.ID() == arrow.BINARY:
			fields[i].Type = codedText()
		case was[0].Type.ID() == arrow.DECIMAL256 && f.Type.ID() == arrow.FIXED_SIZE_BINARY:
			fields[i].Type = unreadable("int128") // Polars' own, whose bytes Parquet does not define
		}
	}
	metadata := stored.Metadata()
	return arrow.NewSchema(fields, &metadata)
}

func codedText() arrow.DataType {
	return &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.Binary}
}

func groupType(e *format.SchemaElement, fields []arrow.Field) arrow.DataType {
	switch logicalType(e).(type) {
	case *format.ListType:
		return unreadable("list")
	case *format.MapType:
		return unreadable("map")
	case *format.VariantType:
		return unreadable("variant")
	}
	return arrow.StructOf(fields...)
}

// logicalType translates the annotations of older writers.
func logicalType(e *format.SchemaElement) format.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: &format.MilliSeconds{}}, format.TimeUnit{Value: &format.MicroSeconds{}}
	switch e.ConvertedType.V {
	case deprecated.List:
		return &format.ListType{}
	case deprecated.Map, deprecated.MapKeyValue:
		return &format.MapType{}
	case deprecated.Decimal:
		return &format.DecimalType{Scale: e.Scale.V, Precision: e.Precision.V}
	case deprecated.Date:
		return &format.DateType{}
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: millis}
	case deprecated.TimestampMicros:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: micros}
	case deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{}
	}
	return nil
}

func leafType(e *format.SchemaElement) (width int, t arrow.DataType) {
	const widest = 1 << 20
	switch e.Type.V {
	case format.Boolean:
		return 1, arrow.FixedWidthTypes.Boolean
	case format.Int32:
		width, t = 4, arrow.PrimitiveTypes.Int32
	case format.Int64:
		width, t = 8, arrow.PrimitiveTypes.Int64
	case format.Int96:
		return 12, arrow.FixedWidthTypes.Timestamp_ns
	case format.Float:
		return 4, arrow.PrimitiveTypes.Float32
	case format.Double:
		return 8, arrow.PrimitiveTypes.Float64
	case format.ByteArray:
		t = arrow.BinaryTypes.Binary
	case format.FixedLenByteArray:
		width = int(e.TypeLength.V)
		t = &arrow.FixedSizeBinaryType{ByteWidth: width}
		if width < 1 || width > widest {
			return 0, unreadable(t.String())
		}
	default:
		return 0, unreadable("unknown")
	}
	if e.ConvertedType.Valid && e.ConvertedType.V == deprecated.Interval {
		return width, unreadable("interval")
	}
	return width, annotate(t, logicalType(e))
}

// annotate returns the type that a physical one has under a logical one.
func annotate(t arrow.DataType, logical format.LogicalTypeValue) arrow.DataType {
	is32, is64 := t.ID() == arrow.INT32, t.ID() == arrow.INT64
	switch logical := logical.(type) {
	case *format.NullType:
		return arrow.Null
	case *format.GeometryType, *format.GeographyType:
		return unreadable("geometry")
	case *format.DecimalType:
		const most128, most256 = 38, 76
		switch {
		case logical.Precision <= most128:
			return &arrow.Decimal128Type{Precision: logical.Precision, Scale: logical.Scale}
		case logical.Precision <= most256:
			return &arrow.Decimal256Type{Precision: logical.Precision, Scale: logical.Scale}
		}
		return unreadable("decimal of over 76 digits")
	case *format.Float16Type:
		if fixed, ok := t.(*arrow.FixedSizeBinaryType); ok && fixed.ByteWidth == 2 {
			return arrow.FixedWidthTypes.Float16
		}
	case *format.IntType:
		if !logical.IsSigned && is32 {
			return arrow.PrimitiveTypes.Uint32
		} else if !logical.IsSigned && is64 {
			return arrow.PrimitiveTypes.Uint64
		}
	case *format.DateType:
		if is32 {
			return arrow.FixedWidthTypes.Date32
		}
	case *format.TimeType:
		if is32 {
			return arrow.FixedWidthTypes.Time32ms
		} else if is64 && logical.Unit.Value != nil {
			return &arrow.Time64Type{Unit: unitOf(logical.Unit.Value.Duration())}
		}
	case *format.TimestampType:
		if is64 && logical.Unit.Value != nil {
			return &arrow.TimestampType{Unit: unitOf(logical.Unit.Value.Duration()), TimeZone: map[bool]string{true: "UTC"}[logical.IsAdjustedToUTC]}
		}
	}
	return t
}

func unitOf(unit time.Duration) arrow.TimeUnit {
	return map[time.Duration]arrow.TimeUnit{
		time.Millisecond: arrow.Millisecond, time.Microsecond: arrow.Microsecond, time.Nanosecond: arrow.Nanosecond,
	}[unit]
}

// storedSchema returns the Arrow schema in a file's metadata, or nil if there is none.
func storedSchema(metadata []format.KeyValue) (*arrow.Schema, error) {
	at := slices.IndexFunc(metadata, func(entry format.KeyValue) bool { return entry.Key == arrowSchemaKey })
	if at < 0 {
		return nil, nil
	}
	message, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(metadata[at].Value, "="))
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(message, []byte(safeipc.StreamMagic)) { // as writers before Arrow 0.15 left it
		message = append([]byte(safeipc.StreamMagic), message...)
	}
	stream, err := safeipc.NewStream(bytes.NewReader(message), 0)
	if err != nil {
		return nil, err
	}
	return stream.Schema(), nil
}
