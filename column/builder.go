package column

import "slices"

// An interner outlives Reset, so that whoever reads the builder's vectors can
// keep what it knows about their codes; but only up to these sizes, so that an
// endless supply of symbols takes bounded memory.
const (
	maxKeptSymbols = 1 << 16
	maxKeptBytes   = 16 << 20
)

// Builder builds vectors of one type, reusing its memory from one to the next.
// Call only the methods that are meant for its type.
type Builder struct {
	v         Vector // the rows so far; n is kept up only for Bool, valid and dict by Vector
	valid     Bitmap // empty while no row is null; every bit past the last null is set
	symbols   *Interner
	interning bool // codes are symbols' own, rather than borrowed from v.dict
	rows      []int32
}

// NewBuilder returns an empty builder of vectors of type t.
func NewBuilder(t Type) *Builder {
	b := &Builder{v: Vector{typ: t}}
	if t == String {
		b.v.ints = []int32{0}
	}
	return b
}

// Type returns the type of the vectors that b builds.
func (b *Builder) Type() Type { return b.v.typ }

// Len returns the number of rows so far.
func (b *Builder) Len() int {
	switch b.v.typ {
	case String:
		return len(b.v.ints) - 1
	case Bool:
		return b.v.n
	}
	return len(b.v.longs) + len(b.v.doubles) + len(b.v.ints)
}

// Vector returns the rows so far. The result is borrowed: it is valid until b
// is next changed, and [Vector.Clone] keeps it.
func (b *Builder) Vector() *Vector {
	b.v.n = b.Len()
	if len(b.valid) > 0 || b.v.valid != nil || b.v.typ == Symbol {
		b.attachNullsAndDictionary()
	}
	return &b.v
}

func (b *Builder) attachNullsAndDictionary() {
	b.v.valid = nil
	if len(b.valid) > 0 {
		b.cover(b.v.n)
		b.v.valid = b.valid
	}
	if b.interning {
		b.v.dict = b.symbols.Dictionary()
	} else if b.v.dict == nil && b.v.typ == Symbol {
		b.v.dict = blank
	}
}

// Reset empties b and keeps its memory.
func (b *Builder) Reset() {
	b.valid = b.valid[:0]
	switch b.v.typ {
	case Symbol:
		b.v.ints, b.v.dict, b.interning = b.v.ints[:0], nil, false
		if b.symbols != nil && (b.symbols.Len() > maxKeptSymbols || len(b.symbols.list.text) > maxKeptBytes) {
			b.symbols = nil
		}
	case String:
		b.v.ints, b.v.bytes = b.v.ints[:1], b.v.bytes[:0]
	case Double:
		b.v.doubles = b.v.doubles[:0]
	case Bool:
		b.v.n, b.v.bytes = 0, b.v.bytes[:0]
	default:
		b.v.longs = b.v.longs[:0]
	}
}

// AppendDouble appends a value to a Double builder.
func (b *Builder) AppendDouble(x float64) { b.v.doubles = append(b.v.doubles, x) }

// AppendLong appends a value to a Long builder, or nanoseconds to a Timestamp one.
func (b *Builder) AppendLong(x int64) { b.v.longs = append(b.v.longs, x) }

// AppendBool appends a value to a Bool builder.
func (b *Builder) AppendBool(x bool) {
	if b.v.n&7 == 0 {
		b.v.bytes = append(b.v.bytes, 0)
	}
	Bitmap(b.v.bytes).Set(b.v.n, x)
	b.v.n++
}

// AppendText appends a copy of s to a Symbol or String builder.
func (b *Builder) AppendText(s string) {
	if b.v.typ == String {
		b.v.bytes = append(b.v.bytes, s...)
		b.v.ints = append(b.v.ints, int32(len(b.v.bytes)))
		return
	}
	if !b.interning {
		b.intern(b.v.ints)
	}
	b.v.ints = append(b.v.ints, b.symbols.Code(s))
}

// AppendBytes is AppendText for bytes.
func (b *Builder) AppendBytes(s []byte) { b.AppendText(view(s)) }

// AppendNull appends a null.
func (b *Builder) AppendNull() {
	switch b.v.typ {
	case Symbol:
		b.v.ints = append(b.v.ints, 0)
	case String:
		b.AppendText("")
	case Double:
		b.AppendDouble(0)
	case Bool:
		b.AppendBool(false)
	default:
		b.AppendLong(0)
	}
	b.SetNull(b.Len() - 1)
}

// SetNull makes row i, which has been appended, null.
func (b *Builder) SetNull(i int) {
	b.cover(i + 1)
	b.valid.Set(i, false)
}

// SetValidity makes exactly those rows so far null whose bit in valid is
// clear, and none if valid is nil.
func (b *Builder) SetValidity(valid Bitmap) {
	b.valid = b.valid[:0]
	if n := b.Len(); valid != nil && valid.Count(n) < n {
		b.valid = append(b.valid, valid[:bytesFor(n)]...)
		b.valid[len(b.valid)-1] |= ^lowBits((n-1)&7 + 1)
	}
}

func (b *Builder) cover(n int) {
	for len(b.valid) < bytesFor(n) {
		b.valid = append(b.valid, 0xff)
	}
}

// FillDoubles resets a Double builder to n rows, which the caller must set.
func (b *Builder) FillDoubles(n int) []float64 {
	b.valid = b.valid[:0]
	b.v.doubles = extend(b.v.doubles[:0], n)
	return b.v.doubles
}

// FillLongs resets a Long or Timestamp builder to n rows, which the caller must set.
func (b *Builder) FillLongs(n int) []int64 {
	b.valid = b.valid[:0]
	b.v.longs = extend(b.v.longs[:0], n)
	return b.v.longs
}

// FillBools resets a Bool builder to n rows, which the caller must set.
func (b *Builder) FillBools(n int) Bitmap {
	b.valid = b.valid[:0]
	b.v.n, b.v.bytes = n, extend(b.v.bytes[:0], bytesFor(n))
	return b.v.bytes
}

// FillCodes resets a Symbol builder to n rows, every one of which the caller
// must set to a code of dict.
func (b *Builder) FillCodes(n int, dict *Dictionary) []int32 {
	b.valid = b.valid[:0]
	b.v.ints, b.v.dict, b.interning = extend(b.v.ints[:0], n), dict, false
	return b.v.ints
}

// intern stops borrowing a dictionary, and recodes the rows that used it.
func (b *Builder) intern(borrowed []int32) {
	if b.symbols == nil {
		b.symbols = new(Interner)
	}
	if b.v.dict != nil {
		b.symbols.Recode(borrowed, b.v.dict)
	}
	b.interning = true
}

func extend[T any](s []T, n int) []T {
	if n > cap(s)-len(s) {
		s = slices.Grow(s, n)
	}
	return s[:len(s)+n]
}
