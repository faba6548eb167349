package tableio

import (
	"bufio"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/arrowvec"
	"github.com/weir/weir/internal/encoding/feed"
	"github.com/weir/weir/table"
)

// streamEncoder gives each record a dictionary of only the texts that it uses.
type streamEncoder struct {
	schema *table.Schema
	stream *ipc.Writer
}

func newStreamEncoder(w io.Writer, schema *table.Schema) *streamEncoder {
	return &streamEncoder{schema, ipc.NewWriter(w, ipc.WithSchema(schema.Arrow()))}
}

func (e *streamEncoder) Encode(b table.Batch) error {
	arrays := make([]arrow.Array, e.schema.Len())
	for i, v := range b.Columns() {
		if v.Type() == column.Symbol {
			v = recode(v, new(column.Interner))
		}
		arrays[i] = exportFromStart(v)
	}
	return e.stream.Write(array.NewRecord(e.schema.Arrow(), arrays, int64(b.Len())))
}

func (e *streamEncoder) Finish() error { return e.stream.Close() }

// recode returns v's texts as codes of symbols.
func recode(v *column.Vector, symbols *column.Interner) *column.Vector {
	codes := make([]int32, v.Len())
	var known []int32 // by old code, the new one plus 1; not worth it for a large dictionary
	if v.Len() > 0 && v.Dictionary().Len() <= v.Len() {
		known = make([]int32, v.Dictionary().Len())
	}
	for i, code := range v.Codes() {
		switch {
		case v.IsNull(i):
		case known == nil:
			codes[i] = symbols.Code(v.Dictionary().Value(code))
		default:
			if known[code] == 0 {
				known[code] = symbols.Code(v.Dictionary().Value(code)) + 1
			}
			codes[i] = known[code] - 1
		}
	}
	b := column.NewBuilder(column.Symbol)
	copy(b.FillCodes(len(codes), symbols.Dictionary()), codes)
	b.SetValidity(v.Validity())
	return b.Vector()
}

// exportFromStart copies a slice of strings, which Arrow's writer would give
// the wrong text: it looks only at an array's own offset to rebase them.
func exportFromStart(v *column.Vector) arrow.Array {
	if offsets, text := v.Offsets(); len(offsets) > 0 && (offsets[0] != 0 || int(offsets[v.Len()]) != len(text)) {
		v = v.Clone()
	}
	return array.MakeFromData(arrowvec.Export(v))
}

// fileEncoder works around the file format's one dictionary per column, which is
// not known until the last row. Records wait in a spool, with their symbols as
// bare codes, and are given the dictionaries at the end.
type fileEncoder struct {
	out     io.Writer
	schema  *table.Schema
	symbols []column.Interner
	coded   *arrow.Schema
	spool   *feed.Spool
	buffer  *bufio.Writer
	stream  *ipc.Writer
}

func newFileEncoder(w io.Writer, schema *table.Schema) (*fileEncoder, error) {
	spool, err := feed.NewSpool()
	if err != nil {
		return nil, err
	}
	fields := schema.Arrow().Fields()
	for i, t := range schema.Types() {
		if t == column.Symbol {
			fields[i].Type = arrow.PrimitiveTypes.Int32
		}
	}
	e := &fileEncoder{
		out: w, schema: schema, symbols: make([]column.Interner, schema.Len()),
		coded: arrow.NewSchema(fields, nil), spool: spool, buffer: bufio.NewWriter(spool),
	}
	e.stream = ipc.NewWriter(e.buffer, ipc.WithSchema(e.coded))
	return e, nil
}

func (e *fileEncoder) Encode(b table.Batch) error {
	arrays := make([]arrow.Array, e.schema.Len())
	for i, v := range b.Columns() {
		if v.Type() == column.Symbol {
			arrays[i] = exportFromStart(recode(v, &e.symbols[i])).(*array.Dictionary).Indices()
		} else {
			arrays[i] = exportFromStart(v)
		}
	}
	return e.stream.Write(array.NewRecord(e.coded, arrays, int64(b.Len())))
}

func (e *fileEncoder) Finish() error {
	if err := errors.Join(e.stream.Close(), e.buffer.Flush()); err != nil {
		return err
	}
	if _, err := e.spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	spooled, err := ipc.NewReader(bufio.NewReader(e.spool))
	if err != nil {
		return err
	}
	defer spooled.Release()
	file, err := ipc.NewFileWriter(&positioned{Writer: e.out}, ipc.WithSchema(e.schema.Arrow()))
	if err != nil {
		return err
	}
	dictionaries := make([]arrow.Array, e.schema.Len())
	for i, t := range e.schema.Types() {
		if t == column.Symbol {
			dictionaries[i] = exportFromStart(e.symbols[i].Dictionary().Values())
		}
	}
	for spooled.Next() {
		arrays := slices.Clone(spooled.Record().Columns())
		for i, dictionary := range dictionaries {
			if dictionary != nil {
				arrays[i] = array.NewDictionaryArray(arrowvec.DataType(column.Symbol), arrays[i], dictionary)
			}
		}
		if err := file.Write(array.NewRecord(e.schema.Arrow(), arrays, spooled.Record().NumRows())); err != nil {
			return err
		}
	}
	return errors.Join(spooled.Err(), file.Close())
}

func (e *fileEncoder) Close() error { return e.spool.Close() }

// positioned is enough of an io.Seeker for Arrow's file writer, which only asks
// where it is.
type positioned struct {
	io.Writer
	written int64
}

func (p *positioned) Write(b []byte) (int, error) {
	n, err := p.Writer.Write(b)
	p.written += int64(n)
	return n, err
}

func (p *positioned) Seek(offset int64, whence int) (int64, error) {
	if offset != 0 || whence != io.SeekCurrent {
		return 0, errors.ErrUnsupported
	}
	return p.written, nil
}
