package tableio

import (
	"errors"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/feed"
	"github.com/weir/weir/internal/encoding/safeipc"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// NewRecordReader reads Arrow records from any source as it would those of a
// file: with columns found by name, text and numbers converted to the declared
// types, and bad rows reported. It does not release in. If in is an [io.Closer],
// the reader's Close closes it, as does a failure here.
func NewRecordReader(in array.RecordReader, options Options) (*Reader, error) {
	if feed.IsNil(in) || in.Schema() == nil {
		return nil, errNilReader
	}
	closer, closes := in.(io.Closer)
	if err := options.Validate(); err != nil && closes {
		_ = closer.Close() // the error in the settings says more
	}
	return newReader(options, func(r *Reader) (source, error) {
		if closes {
			r.closers = append(r.closers, closer)
		}
		selects, _ := in.(selector)
		return newRecords(r.settings, in.Schema(), func() (arrow.Record, error) {
			if in.Next() {
				return in.Record(), nil
			}
			if err := in.Err(); err != nil {
				return nil, err
			}
			return nil, io.EOF
		}, selects)
	})
}

// selector is a record reader that decodes only what is wanted, as Parquet's does.
type selector interface {
	// SelectPaths makes the columns of the records those at the paths in the schema,
	// each a field's position and then those in the structs inside it.
	SelectPaths(paths [][]int)
}

// records is the source for Arrow records. Columns that already have their type are
// shared. The others, and any that has a bad value, go through a rowBuilder.
type records struct {
	*rowBuilder
	next    func() (arrow.Record, error)
	columns []recordColumn
	parts   [][]int // by field, its columns

	record arrow.Record
	at     int64 // in record
	done   int   // rows before at, in all records

	converted []int // the fields that are not shared, in this batch
	kept      []int32
	cells     []textscan.Cell
	text      []byte
}

func newRecords(s *settings, in *arrow.Schema, next func() (arrow.Record, error), selects selector) (*records, error) {
	b, err := bindArrow(s, in)
	if err != nil {
		return nil, err
	}
	if selects != nil {
		paths := make([][]int, len(b.leaves))
		for i := range b.leaves {
			paths[i], b.leaves[i].path = b.leaves[i].path, []int{i}
		}
		selects.SelectPaths(paths)
	}
	r := &records{rowBuilder: newRowBuilder(s, b.schema)}
	return r, r.start(b, next)
}

// start begins a stream of records.
func (r *records) start(b binding, next func() (arrow.Record, error)) error {
	r.next, r.record, r.at, r.done = next, nil, 0, 0
	r.columns, r.parts = r.columns[:0], make([][]int, len(b.parts))
	for i, parts := range b.parts {
		for _, at := range parts {
			c, err := newRecordColumn(r.settings, b.leaves[at], &r.fields[i], len(parts) > 1)
			if err != nil {
				return err
			}
			r.parts[i], r.columns = append(r.parts[i], len(r.columns)), append(r.columns, c)
		}
	}
	r.cells = make([]textscan.Cell, len(r.columns))
	return nil
}

func (r *records) read() (_ table.Batch, err error) {
	defer safeipc.Recover("damaged Arrow data", &err)
	for r.record == nil || r.at == r.record.NumRows() {
		if r.record, err = r.next(); err != nil {
			return table.Batch{}, err
		}
		r.at = 0
	}
	from := r.at
	r.at += min(r.record.NumRows()-from, int64(r.settings.batchRows(len(r.fields))))

	r.converted = r.converted[:0]
	for i, parts := range r.parts {
		for _, at := range parts {
			c := &r.columns[at]
			c.vector, _ = c.slice(r.record, from, r.at) // which row is bad is found below
		}
		c := &r.columns[parts[0]]
		r.vectors[i] = c.vector
		if c.vector == nil || c.converts || c.vector.Type() != r.fields[i].typ || !c.isUTF8(c.vector) {
			r.converted = append(r.converted, i)
		}
	}
	if len(r.converted) == 0 {
		r.done += int(r.at - from)
		return table.NewBatch(r.target, r.vectors...)
	}
	return r.convertRows(from)
}

func (r *records) convertRows(from int64) (_ table.Batch, err error) {
	var ending error
	r.reset()
	r.kept = r.kept[:0]
	for row := from; row < r.at && ending == nil; row++ {
		r.done++
		if bad := r.convertRow(row, int(row-from)); bad != nil {
			ending = r.settings.reject(bad)
			continue
		}
		r.commit()
		r.kept = append(r.kept, int32(row-from))
	}
	converted := r.converted
	for i, v := range r.vectors {
		if len(converted) > 0 && converted[0] == i {
			converted = converted[1:]
			if r.vectors[i], err = r.fields[i].vector(r.count); err != nil {
				return table.Batch{}, err
			}
		} else if r.count < v.Len() {
			good := column.NewBuilder(v.Type())
			good.AppendRows(v, r.kept)
			r.vectors[i] = good.Vector()
		}
	}
	b, err := table.NewBatch(r.target, r.vectors...)
	if err != nil {
		return table.Batch{}, err
	}
	return b, ending
}

// convertRow sets the converted fields from a row of the record, which is row i of the vectors.
func (r *records) convertRow(row int64, i int) *RowError {
	for _, k := range r.converted {
		f, parts := &r.fields[k], r.parts[k]
		for _, at := range parts {
			c := &r.columns[at]
			v, i := c.vector, i
			if v == nil { // some row of the batch is bad
				var err error
				if v, err = c.slice(r.record, row, row+1); err != nil {
					return &RowError{Line: r.done, Column: f.name, Reason: strings.TrimPrefix(err.Error(), "row 0: ")}
				}
				i = 0
			}
			if len(parts) > 1 {
				r.cells[at].Text = appendCell(r.cells[at].Text[:0], v, i)
			} else if err := r.convert(f, c, v, i); err != nil {
				return &RowError{Line: r.done, Column: f.name, Reason: quote(v.Text(i)) + " " + err.Error()}
			}
		}
		if len(parts) == 1 {
			continue
		}
		if joined := r.settings.join(&r.joined, r.cells, parts); joined.Kind == textscan.Null {
			f.setNull(r.count)
		} else if err := r.set(f, joined.Text); err != nil {
			return &RowError{Line: r.done, Column: f.name, Reason: quote(joined.Text) + " " + err.Error()}
		}
	}
	return nil
}

func (r *records) convert(f *field, c *recordColumn, v *column.Vector, i int) (err error) {
	switch {
	case v.IsNull(i):
		f.setNull(r.count)
	case v.Type().IsText() && !utf8.Valid(v.Bytes(i)):
		return errors.New("is binary, not UTF-8 text; declare the columns that you need, without this one")
	case v.Type().IsText() && c.spell == nil:
		return r.set(f, v.Bytes(i))
	case v.Type() == column.Double && f.typ == column.Long && math.Abs(v.Doubles()[i]) >= 1<<53:
		return errors.New("is too large to be an exact LONG")
	case v.Type() == column.Timestamp && f.typ == column.Timestamp:
		f.null[r.count], f.longs[r.count] = false, v.Longs()[i]
		if c.wallClock {
			f.longs[r.count], err = f.times.FromWallClock(v.Longs()[i])
		}
	default:
		r.text = appendCell(r.text[:0], v, i)
		return r.setNumber(f, r.text)
	}
	return err
}

// appendCell appends a value as text, or nothing for null.
func appendCell(dst []byte, v *column.Vector, row int) []byte {
	switch {
	case v.IsNull(row):
		return dst
	case v.Type().IsText():
		return append(dst, v.Bytes(row)...)
	}
	return appendValue(dst, v, row)
}
