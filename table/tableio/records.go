package tableio

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/arrowvec"
	"github.com/weir/weir/internal/encoding/colname"
	"github.com/weir/weir/table"
)

// NewRecordReader reads Arrow records from any source as it would those of a
// file: with columns found by name, text and numbers converted to the declared
// types, and bad rows reported. It does not release in. If in is an [io.Closer],
// the reader's Close closes it, as does a failure here.
func NewRecordReader(in array.RecordReader, options Options) (*Reader, error) {
	return newReader(options, func(r *Reader) (source, error) {
		if closer, ok := in.(io.Closer); ok {
			r.closers = append(r.closers, closer)
		}
		return newRecords(r.settings, in.Schema(), func() (arrow.Record, error) {
			if in.Next() {
				return in.Record(), nil
			}
			if err := in.Err(); err != nil {
				return nil, err
			}
			return nil, io.EOF
		})
	})
}

// records is the source for Arrow records. Columns that already have their type
// are shared. If any must be converted or has a bad value, that batch goes
// through a rowBuilder.
type records struct {
	*rowBuilder
	settings *settings
	next     func() (arrow.Record, error)
	columns  []recordColumn
	vectors  []*column.Vector

	record arrow.Record
	at     int64 // in record
	done   int   // rows before at, in all records
}

type recordColumn struct {
	position  int
	importer  *arrowvec.Importer
	wallClock bool               // its times are to be moved to the zone
	checked   *column.Dictionary // known to be UTF-8
}

func newRecords(s *settings, in *arrow.Schema, next func() (arrow.Record, error)) (*records, error) {
	schema, positions, err := bindArrow(s, in)
	if err != nil {
		return nil, err
	}
	r := &records{rowBuilder: newRowBuilder(s, schema), settings: s}
	return r, r.start(in, positions, next)
}

// start begins a stream whose columns at positions are the schema's.
func (r *records) start(in *arrow.Schema, positions []int, next func() (arrow.Record, error)) error {
	r.next, r.record, r.at, r.done = next, nil, 0, 0
	r.columns, r.vectors = make([]recordColumn, len(positions)), make([]*column.Vector, len(positions))
	for i, at := range positions {
		from, to := in.Field(at).Type, r.fields[i].typ
		natural, ok := arrowvec.TypeOf(from)
		if !ok {
			return fmt.Errorf("column %q has the type %s, which cannot be read as %v", r.fields[i].name, from, to)
		}
		if arrowvec.Fits(natural, to) || from.ID() == arrow.NULL {
			natural = to
		}
		stamp, isStamp := from.(*arrow.TimestampType)
		zoneless := isStamp && stamp.TimeZone == "" || from.ID() == arrow.DATE32 || from.ID() == arrow.DATE64
		r.columns[i] = recordColumn{
			position: at, importer: arrowvec.NewImporter(natural),
			wallClock: zoneless && to == column.Timestamp && r.settings.Zone != "",
		}
	}
	return nil
}

// bindArrow returns the schema to read, and where in is each of its columns.
func bindArrow(s *settings, in *arrow.Schema) (*table.Schema, []int, error) {
	names := fieldNames(in)
	var positions []int
	var usable []arrow.Field
	var unusable []string
	for at, name := range colname.Distinct(names) {
		t := in.Field(at).Type
		if _, ok := arrowvec.TypeOf(t); ok {
			positions, usable = append(positions, at), append(usable, arrow.Field{Name: name, Type: t})
		} else {
			unusable = append(unusable, fmt.Sprintf("column %s has the type %s, which no column type holds", quote(name), t))
		}
	}
	metadata := in.Metadata()
	stored, storedErr := table.SchemaFromArrow(arrow.NewSchema(usable, &metadata))
	if s.Schema == nil {
		if len(usable) == 0 && len(unusable) > 0 {
			return nil, nil, errors.New(unusable[0])
		}
		for _, why := range unusable {
			s.note("%s, so it is left out", why)
		}
		return stored, positions, storedErr
	}

	positions, err := colname.Bind(s.Schema.Names(), names)
	if err != nil {
		return nil, nil, fmt.Errorf("it has %w", err)
	}
	if storedErr == nil && stored.StatusIndex() >= 0 && s.Schema.StatusIndex() < 0 {
		revised, err := s.Schema.WithRevision(stored.Revision())
		if err == nil {
			return revised, positions, nil
		}
		s.note("its rows correct one another, but are all read as new, since the declared columns do not fit: %v", err)
	}
	return s.Schema, positions, nil
}

func fieldNames(schema *arrow.Schema) []string {
	names := make([]string, schema.NumFields())
	for i := range names {
		names[i] = schema.Field(i).Name
	}
	return names
}

func (r *records) read() (_ table.Batch, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("damaged Arrow data: %v", p)
		}
	}()
	for r.record == nil || r.at == r.record.NumRows() {
		if r.record, err = r.next(); err != nil {
			return table.Batch{}, err
		}
		r.at = 0
	}
	from := r.at
	r.at += min(r.record.NumRows()-from, int64(r.settings.batchRows(len(r.fields))))

	ready := true
	for i := range r.columns {
		c := &r.columns[i]
		v, err := c.slice(r.record, from, r.at)
		ready = ready && err == nil && v.Type() == r.fields[i].typ && !c.wallClock && c.isUTF8(v)
		r.vectors[i] = v
	}
	if ready {
		r.done += int(r.at - from)
		return table.NewBatch(r.target, r.vectors...)
	}
	r.reset()
	for row := from; row < r.at; row++ {
		r.done++
		if bad := r.convertRow(row, int(row-from)); bad == nil {
			r.commit()
		} else if err := r.settings.reject(bad); err != nil {
			return r.batch(err)
		}
	}
	return r.batch(nil)
}

func (c *recordColumn) slice(record arrow.Record, from, to int64) (*column.Vector, error) {
	data := record.Column(c.position).Data()
	if from > 0 || to != int64(data.Len()) {
		data = array.NewSliceData(data, from, to)
		defer data.Release() // the record still holds the buffers
	}
	return c.importer.Import(data)
}

func (c *recordColumn) isUTF8(v *column.Vector) bool {
	if v.Type() == column.Symbol {
		if v.Dictionary() == c.checked {
			return true
		}
		if !c.isUTF8(v.Dictionary().Values()) {
			return false
		}
		c.checked = v.Dictionary()
		return true
	}
	offsets, text := v.Offsets()
	return len(offsets) == 0 || utf8.Valid(text[offsets[0]:offsets[len(offsets)-1]])
}

// convertRow sets the fields from a row of the record, which is row i of r.vectors.
func (r *records) convertRow(row int64, i int) *RowError {
	for k, v := range r.vectors {
		c, f, at := &r.columns[k], &r.fields[k], i
		if v == nil { // some row of the batch is bad
			var err error
			if v, err = c.slice(r.record, row, row+1); err != nil {
				return &RowError{Line: r.done, Column: f.name, Reason: strings.TrimPrefix(err.Error(), "row 0: ")}
			}
			at = 0
		}
		if err := convert(f, v, at, c.wallClock); err != nil {
			return &RowError{Line: r.done, Column: f.name, Reason: quote(v.Text(at)) + " " + err.Error()}
		}
	}
	return nil
}

func convert(f *field, v *column.Vector, i int, wallClock bool) (err error) {
	f.null = v.IsNull(i)
	switch {
	case f.null:
	case v.Type().IsText() && !utf8.Valid(v.Bytes(i)):
		return errors.New("is binary, not UTF-8 text; declare the columns that you need, without this one")
	case v.Type().IsText():
		return f.parse(v.Bytes(i))
	case v.Type() == column.Double && f.typ == column.Long && math.Abs(v.Doubles()[i]) >= 1<<53:
		return errors.New("is too large to be an exact LONG")
	case v.Type() != f.typ:
		return f.parseWithPoint([]byte(v.Text(i)))
	case wallClock:
		f.long, err = f.times.FromWallClock(v.Longs()[i])
	case f.typ == column.Double:
		f.double = v.Doubles()[i]
	case f.typ == column.Bool:
		f.setBool(v.Bools().Get(i))
	default:
		f.long = v.Longs()[i]
	}
	return err
}
