package tableio

import (
	"errors"
	"unicode/utf8"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/cell"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// field reads the cells of one column. It holds the current row's value until
// the whole row is known to be good.
type field struct {
	typ    column.Type
	null   bool
	long   int64 // also a Timestamp, and a Bool as 0 or 1
	double float64
	text   []byte // borrowed from the input
	out    *column.Builder

	numbers cell.Numbers
	times   cell.Times
	name    string
}

// parse sets the value from text. The caller decides when a text column is null.
func (f *field) parse(text []byte) (err error) {
	if f.typ.IsText() {
		if f.null, f.text = false, text; !utf8.Valid(text) {
			return errNotUTF8
		}
		return nil
	}
	text = textscan.Trim(text)
	if f.null = cell.IsNull(text) || f.typ != column.Double && cell.IsNaN(text); f.null {
		return nil
	}
	switch f.typ {
	case column.Double:
		f.double, err = f.numbers.Float(text)
	case column.Long:
		f.long, err = f.numbers.Int(text)
	case column.Timestamp:
		f.long, err = f.times.Parse(text)
	default:
		var on bool
		on, err = cell.Bool(text)
		f.setBool(on)
	}
	if err != nil && !utf8.Valid(text) {
		return errNotUTF8
	}
	return err
}

// parseWithPoint is parse for a value that a program wrote as a number, whatever
// mark the numbers in the input's text have.
func (f *field) parseWithPoint(text []byte) error {
	mark := f.numbers.Mark
	f.numbers.Mark = '.'
	err := f.parse(text)
	f.numbers.Mark = mark
	return err
}

func (f *field) setBool(on bool) {
	if f.long = 0; on {
		f.long = 1
	}
}

// rowBuilder gathers good rows into batches.
type rowBuilder struct {
	target   *table.Schema
	fields   []field
	builder  *table.Builder
	count    int
	inferred bool
}

func newRowBuilder(s *settings, schema *table.Schema) *rowBuilder {
	b := &rowBuilder{target: schema, builder: table.NewBuilder(schema), inferred: s.Schema == nil}
	for i, f := range schema.Fields() {
		b.fields = append(b.fields, field{typ: f.Type, name: f.Name, out: b.builder.Columns()[i]})
	}
	b.forgetConventions(s)
	return b
}

// forgetConventions leaves the fields knowing only what the settings say.
func (b *rowBuilder) forgetConventions(s *settings) {
	for i := range b.fields {
		f := &b.fields[i]
		f.numbers.Mark, f.numbers.PreferPoint, f.times = s.mark, true, s.times
	}
}

func (b *rowBuilder) schema() *table.Schema { return b.target }

func (b *rowBuilder) reset() {
	b.builder.Reset()
	b.count = 0
}

// commit appends the values that the fields hold.
func (b *rowBuilder) commit() {
	for i := range b.fields {
		switch f := &b.fields[i]; {
		case f.null:
			f.out.AppendNull()
		case f.typ == column.Double:
			f.out.AppendDouble(f.double)
		case f.typ == column.Long || f.typ == column.Timestamp:
			f.out.AppendLong(f.long)
		case f.typ == column.Bool:
			f.out.AppendBool(f.long != 0)
		default:
			f.out.AppendBytes(f.text)
		}
	}
	b.count++
}

// batch returns the rows so far, with the error that ended them, if any.
func (b *rowBuilder) batch(ending error) (table.Batch, error) {
	batch, err := b.builder.Batch()
	if err != nil {
		return table.Batch{}, err
	}
	return batch, ending
}

// badCell words an error from f.parse.
func (b *rowBuilder) badCell(f *field, text []byte, err error) *RowError {
	reason := quote(text) + " " + err.Error()
	if b.inferred && !f.typ.IsText() && !errors.Is(err, cell.ErrAmbiguous) {
		reason += "; the column was inferred to be " + f.typ.String() + ", so declare the columns if that is wrong"
	}
	return &RowError{Column: f.name, Reason: reason}
}
