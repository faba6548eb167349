package tableio

import (
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/cell"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// A field forgets its symbols past these sizes, so that an endless supply takes bounded memory.
const (
	maxSymbols     = 1 << 16
	maxSymbolsSize = 32 << 20
)

// field reads the cells of one column into a batch. A row is set in place, and is
// simply set again if it turns out to be bad.
type field struct {
	typ     column.Type
	null    []bool
	anyNull bool    // may be set
	longs   []int64 // also a Timestamp's, and a Bool's as 0 or 1
	doubles []float64
	codes   []int32 // a Symbol's; or where a String's rows start, and the last ends
	text    []byte
	symbols *column.Interner
	cached  symbolCache

	numbers cell.Numbers
	times   cell.Times
	name    string

	valid, bools column.Bitmap
	result       column.Vector
}

// resize makes room for so many rows.
func (f *field) resize(rows int) {
	f.null = resize(f.null, rows)
	switch {
	case f.typ.IsText():
		f.codes = resize(f.codes, rows+1)
	case f.typ == column.Double:
		f.doubles = resize(f.doubles, rows)
	default:
		f.longs = resize(f.longs, rows)
	}
}

func resize[T any](s []T, n int) []T { return slices.Grow(s, max(n-len(s), 0))[:n] }

func (f *field) reset() {
	f.anyNull = false
	if f.typ == column.Symbol && (f.symbols == nil || f.symbols.Len() > maxSymbols || f.symbols.Size() > maxSymbolsSize) {
		f.symbols, f.cached = new(column.Interner), make(symbolCache, 1)
	}
}

func (f *field) setNull(row int) {
	f.null[row], f.anyNull = true, true
	switch f.typ {
	case column.Symbol:
		f.codes[row] = 0
	case column.String:
		f.codes[row+1] = f.codes[row]
	case column.Double:
		f.doubles[row] = 0
	default:
		f.longs[row] = 0
	}
}

// setText takes text that is UTF-8.
func (f *field) setText(row int, text []byte) {
	f.null[row] = false
	if f.typ == column.Symbol {
		f.codes[row] = f.symbols.Code(unsafe.String(unsafe.SliceData(text), len(text))) // which copies what it keeps
		return
	}
	f.text = append(f.text[:f.codes[row]], text...)
	f.codes[row+1] = int32(len(f.text))
}

func (f *field) setBool(row int, on bool) {
	f.null[row], f.longs[row] = false, 0
	if on {
		f.longs[row] = 1
	}
}

// setPlain sets a row from the commonest spellings, and reports whether text is one.
func (f *field) setPlain(row int, text []byte) bool {
	n := 0
	switch f.typ {
	case column.Double:
		f.doubles[row], n = cell.ScanFloat(text, f.numbers.Mark)
	case column.Long:
		f.longs[row], n = cell.ScanInt(text)
	case column.Timestamp:
		f.longs[row], n = f.times.Scan(text)
	case column.Bool:
		f.setBool(row, len(text) == len("true"))
		return string(text) == "true" || string(text) == "false"
	}
	f.null[row] = false
	return n == len(text) && n > 0
}

// parse sets a row from text in any spelling. The caller decides when a text column is null.
func (f *field) parse(row int, text []byte) (err error) {
	if f.typ.IsText() {
		if !utf8.Valid(text) {
			return errNotUTF8
		}
		f.setText(row, text)
		return nil
	}
	text = textscan.Trim(text)
	if cell.IsNull(text) || f.typ != column.Double && cell.IsNaN(text) {
		f.setNull(row)
		return nil
	}
	f.null[row] = false
	switch f.typ {
	case column.Double:
		f.doubles[row], err = f.numbers.Float(text)
	case column.Long:
		f.longs[row], err = f.numbers.Int(text)
	case column.Timestamp:
		f.longs[row], err = f.times.Parse(text)
	default:
		var on bool
		on, err = cell.Bool(text)
		f.setBool(row, on)
	}
	if err != nil && !utf8.Valid(text) {
		return errNotUTF8
	}
	return err
}

// convention is what a column has shown of how its cells are written. A part of it
// that is known never changes.
type convention struct {
	mark  byte
	order string
}

func (f *field) convention() convention     { return convention{f.numbers.Mark, f.times.Order} }
func (f *field) setConvention(c convention) { f.numbers.Mark, f.times.Order = c.mark, c.order }

// vector returns the first n rows, until the field is next changed.
func (f *field) vector(n int) (_ *column.Vector, err error) {
	v := &f.result
	switch f.typ {
	case column.Symbol:
		v, err = column.FromCodes(f.codes[:n], f.symbols.Dictionary())
	case column.String:
		v, err = column.FromOffsets(f.codes[:n+1], f.text[:f.codes[n]])
	case column.Double:
		*v = *column.Doubles(f.doubles[:n])
	case column.Long:
		*v = *column.Longs(f.longs[:n])
	case column.Timestamp:
		*v = *column.Timestamps(f.longs[:n])
	default:
		f.bools = pack(f.bools, f.longs[:n], 1)
		v, err = column.FromBitmap(f.bools, n)
	}
	if err != nil || !f.anyNull || !slices.Contains(f.null[:n], true) {
		return v, err
	}
	f.valid = pack(f.valid, f.null[:n], false)
	f.result = *v.WithValidity(f.valid)
	return &f.result, nil
}

// pack returns a bitmap of the values that equal set.
func pack[T comparable](bits column.Bitmap, values []T, set T) column.Bitmap {
	bits = resize(bits, (len(values)+7)/8)
	clear(bits)
	for i, value := range values {
		var bit byte
		if value == set {
			bit = 1
		}
		bits[i>>3] |= bit << (i & 7)
	}
	return bits
}
