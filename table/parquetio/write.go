package parquetio

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"io"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/arrowvec"
	"github.com/weir/weir/internal/encoding/output"
	"github.com/weir/weir/table"
)

// A row group is held in memory until it has this much.
const (
	groupRows  = 1 << 20
	groupBytes = 64 << 20
)

// Writer writes batches as Parquet, compressed with Snappy. It is a [table.Appender].
type Writer struct{ out *output.Writer }

// Create starts a file, which appears at path only when Finish succeeds.
func Create(path string, schema *table.Schema) (*Writer, error) {
	return newWriter(output.Create(path, schema, opener(schema)))
}

// NewWriter writes to w, which it does not close.
func NewWriter(w io.Writer, schema *table.Schema) (*Writer, error) {
	return newWriter(output.New(w, schema, opener(schema)))
}

func newWriter(out *output.Writer, err error) (*Writer, error) {
	if err != nil {
		return nil, err
	}
	return &Writer{out}, nil
}

// WriteFile writes rows to a file, whole or not at all.
func WriteFile(path string, rows table.Rows) error {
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

// encoder hands symbols to pqarrow as plain strings, so that Parquet builds one
// dictionary per row group however the batches' own change. The schema that it
// stores is the real one, from which readers get the symbols back.
type encoder struct {
	out    *bufio.Writer // keeps the first error, some of which pqarrow drops
	plain  *arrow.Schema
	file   *pqarrow.FileWriter
	inHand int // bytes in the current row group
}

func opener(schema *table.Schema) output.Opener {
	return func(w io.Writer) (output.Encoder, error) {
		var stored bytes.Buffer
		if err := ipc.NewWriter(&stored, ipc.WithSchema(schema.Arrow())).Close(); err != nil {
			return nil, err
		}
		fields := schema.Arrow().Fields()
		for i, t := range schema.Types() {
			if t == column.Symbol {
				fields[i].Type = arrow.BinaryTypes.String
			}
		}
		metadata := arrow.NewMetadata([]string{arrowSchemaKey}, []string{base64.StdEncoding.EncodeToString(stored.Bytes())})
		e := &encoder{out: bufio.NewWriter(w), plain: arrow.NewSchema(fields, &metadata)}
		properties := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy), parquet.WithMaxRowGroupLength(groupRows))
		var err error
		e.file, err = pqarrow.NewFileWriter(e.plain, e.out, properties, pqarrow.DefaultWriterProps())
		return e, err
	}
}

func (e *encoder) Encode(b table.Batch) (err error) {
	defer recoverAs("write Parquet", &err)
	if e.inHand >= groupBytes {
		e.file.NewBufferedRowGroup()
		e.inHand = 0
	}
	arrays := make([]arrow.Array, len(b.Columns()))
	for i, v := range b.Columns() {
		if v.Type().IsText() {
			v = ownStrings(v)
		}
		arrays[i] = array.MakeFromData(arrowvec.Export(v))
		e.inHand += v.Size()
	}
	if err := e.file.WriteBuffered(array.NewRecord(e.plain, arrays, int64(b.Len()))); err != nil {
		return err
	}
	_, err = e.out.Write(nil)
	return err
}

// ownStrings copies text, since a column's statistics keep pointing into it
// after the batch has gone back to its owner.
func ownStrings(v *column.Vector) *column.Vector {
	if v.Type() == column.String {
		return v.Clone()
	}
	return arrowvec.NewImporter(column.String).Convert(v)
}

func (e *encoder) Finish() (err error) {
	defer recoverAs("write Parquet", &err)
	return errors.Join(e.file.Close(), e.out.Flush())
}
