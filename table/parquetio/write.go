package parquetio

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/feed"
	"github.com/weir/weir/internal/encoding/output"
	"github.com/weir/weir/internal/encoding/safeipc"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// A row group is held in memory until it has this much.
const (
	groupRows  = 1 << 20
	groupBytes = 64 << 20
)

// Past this size, a column's dictionary gives way to plain values.
const dictionaryBytes = 256 << 10

// Writer writes batches as Parquet. It is a [table.Appender].
type Writer struct{ out *output.Writer }

// Create starts a file, which appears at path only when Finish succeeds. It has
// Snappy compression and times in nanoseconds.
func Create(path string, schema *table.Schema) (*Writer, error) {
	return CreateWith(path, schema, tableio.WriteOptions{})
}

// CreateWith is Create under the options Compression and TimeUnit.
func CreateWith(path string, schema *table.Schema, options tableio.WriteOptions) (*Writer, error) {
	return newWriter(output.Create(path, schema, opener(schema, options)))
}

// NewWriter writes to w, which it does not close.
func NewWriter(w io.Writer, schema *table.Schema) (*Writer, error) {
	return NewWriterWith(w, schema, tableio.WriteOptions{})
}

// NewWriterWith is NewWriter under the options Compression and TimeUnit.
func NewWriterWith(w io.Writer, schema *table.Schema, options tableio.WriteOptions) (*Writer, error) {
	return newWriter(output.New(w, schema, opener(schema, options)))
}

func newWriter(out *output.Writer, err error) (*Writer, error) {
	if err != nil {
		return nil, err
	}
	return &Writer{out}, nil
}

// WriteFile writes rows to a file, whole or not at all.
func WriteFile(path string, rows table.Rows) error {
	if feed.IsNil(rows) {
		return output.ErrNilRows
	}
	w, err := Create(path, rows.Schema())
	if err != nil {
		return err
	}
	return w.out.WriteAll(rows)
}

// Append writes a batch, whose columns are found by name.
func (w *Writer) Append(b table.Batch) error { return w.out.Append(b) }

// Finish completes the output, puts a file in its place, and frees the writer.
func (w *Writer) Finish() error { return w.out.Finish() }

// Close does nothing after Finish, so it can be deferred. Before it, Close
// discards the file, and returns an error that says so.
func (w *Writer) Close() error { return w.out.Close() }

// encoder stores the Arrow schema too, from which readers get the symbols and the revision back.
type encoder struct {
	file        *parquet.GenericWriter[any]
	unit        int64 // of times, in nanoseconds
	rows, bytes int   // in the current row group
	values      []parquet.Value
}

func opener(schema *table.Schema, options tableio.WriteOptions) output.Opener {
	return func(w io.Writer) (_ output.Encoder, err error) {
		defer safeipc.Recover("write Parquet", &err)
		codec, ok := map[tableio.Compression]compress.Codec{
			"": &parquet.Snappy, tableio.Snappy: &parquet.Snappy, tableio.Zstd: &parquet.Zstd,
			tableio.Gzip: &parquet.Gzip, tableio.Uncompressed: &parquet.Uncompressed,
		}[options.Compression]
		if !ok {
			return nil, fmt.Errorf("compression is %q; for Parquet it must be snappy, zstd, gzip or none", options.Compression)
		}
		unit, ok := map[tableio.Epoch]parquet.TimeUnit{
			"": parquet.Nanosecond, tableio.EpochNanos: parquet.Nanosecond, tableio.EpochMicros: parquet.Microsecond, tableio.EpochMillis: parquet.Millisecond,
		}[options.TimeUnit]
		if !ok {
			return nil, fmt.Errorf("the time unit is %q; it must be ns, us or ms", options.TimeUnit)
		}
		stored, err := encodeSchema(schema, unit.Duration())
		if err != nil {
			return nil, err
		}
		return &encoder{unit: int64(unit.Duration()), file: parquet.NewGenericWriter[any](w,
			parquet.NewSchema("schema", columnsOf(schema, unit)), parquet.Compression(codec), parquet.DataPageVersion(1),
			parquet.DictionaryMaxBytes(dictionaryBytes), parquet.KeyValueMetadata(arrowSchemaKey, stored),
		)}, nil
	}
}

func encodeSchema(schema *table.Schema, unit time.Duration) (string, error) {
	fields, metadata := schema.Arrow().Fields(), schema.Arrow().Metadata()
	for i, t := range schema.Types() {
		if t == column.Timestamp {
			fields[i].Type = &arrow.TimestampType{Unit: unitOf(unit), TimeZone: "UTC"}
		}
	}
	var stored bytes.Buffer
	err := ipc.NewWriter(&stored, ipc.WithSchema(arrow.NewSchema(fields, &metadata))).Close()
	return base64.StdEncoding.EncodeToString(stored.Bytes()), err
}

// orderedGroup keeps its fields in the schema's order, where a Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func columnsOf(schema *table.Schema, unit parquet.TimeUnit) parquet.Node {
	leaves := map[column.Type]parquet.Node{
		column.Symbol: parquet.String(), column.String: parquet.String(), column.Timestamp: parquet.Timestamp(unit),
		column.Double: parquet.Leaf(parquet.DoubleType), column.Long: parquet.Leaf(parquet.Int64Type), column.Bool: parquet.Leaf(parquet.BooleanType),
	}
	g := orderedGroup{Group: parquet.Group{}}
	for _, f := range schema.Fields() {
		leaf := leaves[f.Type]
		if f.Type != column.Bool {
			leaf = parquet.Encoded(leaf, &parquet.RLEDictionary)
		}
		g.Group[f.Name] = parquet.Optional(leaf)
	}
	g.fields = g.Group.Fields()
	slices.SortFunc(g.fields, func(a, b parquet.Field) int { return schema.Index(a.Name()) - schema.Index(b.Name()) })
	return g
}

func (e *encoder) Encode(b table.Batch) (err error) {
	defer safeipc.Recover("write Parquet", &err)
	for from := 0; from < b.Len(); from += recordRows {
		if e.rows >= groupRows || e.bytes >= groupBytes {
			if err := e.file.Flush(); err != nil {
				return err
			}
			e.rows, e.bytes = 0, 0
		}
		part := b.Slice(from, min(from+recordRows, b.Len()))
		for i, w := range e.file.ColumnWriters() {
			if _, err := w.WriteRowValues(e.valuesOf(part.Columns()[i], i)); err != nil {
				return err
			}
		}
		e.rows, e.bytes = e.rows+part.Len(), e.bytes+part.Size()
	}
	return nil
}

func (e *encoder) valuesOf(v *column.Vector, position int) []parquet.Value {
	e.values = slices.Grow(e.values[:0], v.Len())[:v.Len()]
	for i := range e.values {
		var value parquet.Value
		switch t := v.Type(); {
		case v.IsNull(i):
			e.values[i] = value.Level(0, 0, position)
			continue
		case t == column.Double:
			value = parquet.DoubleValue(v.Doubles()[i])
		case t == column.Long, t == column.Timestamp && e.unit == 1:
			value = parquet.Int64Value(v.Longs()[i])
		case t == column.Timestamp:
			nanos := v.Longs()[i]
			value = parquet.Int64Value(nanos/e.unit + (nanos%e.unit)>>63) // rounded down
		case t == column.Bool:
			value = parquet.BooleanValue(v.Bools().Get(i))
		default:
			value = parquet.ByteArrayValue(v.Bytes(i))
		}
		e.values[i] = value.Level(0, 1, position)
	}
	return e.values
}

func (e *encoder) Finish() (err error) {
	defer safeipc.Recover("write Parquet", &err)
	return e.file.Close()
}
