package column

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"time"
	"unsafe"

	"github.com/weir/weir/internal/encoding/cell"
)

// Vector is a read-only sequence of values of one type.
//
// The slices that its methods return are its own memory: do not change them.
// A method for another type than the vector's returns nil. What a slice holds
// at a null row is unspecified, except that a code is always a valid one.
type Vector struct {
	typ     Type
	n       int
	valid   Bitmap // nil if no row is null
	longs   []int64
	doubles []float64
	ints    []int32 // a Symbol's codes, or a String's n+1 offsets
	bytes   []byte  // a String's text, or a Bool's bits
	dict    *Dictionary
}

// Type returns the type of the values.
func (v *Vector) Type() Type { return v.typ }

// Len returns the number of rows.
func (v *Vector) Len() int { return v.n }

// IsNull reports whether row i is null.
func (v *Vector) IsNull(i int) bool { return v.valid != nil && !v.valid.Get(i) }

// Validity returns a bitmap with the non-null rows set, or nil, which means
// that no row is null.
func (v *Vector) Validity() Bitmap { return v.valid }

// Longs returns the values of a Long vector, or the nanoseconds of a Timestamp one.
func (v *Vector) Longs() []int64 { return v.longs }

// Doubles returns the values of a Double vector.
func (v *Vector) Doubles() []float64 { return v.doubles }

// Bools returns the values of a Bool vector.
func (v *Vector) Bools() Bitmap {
	if v.typ != Bool {
		return nil
	}
	return v.bytes
}

// Codes returns a Symbol vector's positions in its Dictionary. Different codes
// may stand for the same text.
func (v *Vector) Codes() []int32 {
	if v.typ != Symbol {
		return nil
	}
	return v.ints
}

// Dictionary returns the dictionary of a Symbol vector.
func (v *Vector) Dictionary() *Dictionary { return v.dict }

// Offsets returns a String vector's memory: row i is text[offsets[i]:offsets[i+1]].
func (v *Vector) Offsets() (offsets []int32, text []byte) {
	if v.typ != String {
		return nil, nil
	}
	return v.ints, v.bytes
}

// Bytes returns row i of a Symbol or String vector without copying it.
func (v *Vector) Bytes(i int) []byte {
	switch v.typ {
	case Symbol:
		return v.dict.bytes(v.ints[i])
	case String:
		return v.bytes[v.ints[i]:v.ints[i+1]:v.ints[i+1]]
	}
	return nil
}

// Time returns row i of a Timestamp vector, in UTC; the zero time if it is null.
func (v *Vector) Time(i int) time.Time {
	if v.typ != Timestamp || v.IsNull(i) {
		return time.Time{}
	}
	return time.Unix(0, v.longs[i]).UTC()
}

// Text returns row i of a vector of any type as text that the caller may keep:
// a time in RFC 3339, a number in the fewest digits that identify it, null as "".
func (v *Vector) Text(i int) string {
	if v.IsNull(i) {
		return ""
	}
	switch v.typ {
	case Symbol:
		return v.dict.Value(v.ints[i])
	case Timestamp:
		return string(cell.AppendTime(make([]byte, 0, 32), v.longs[i]))
	case Double:
		return string(cell.AppendFloat(make([]byte, 0, 32), v.doubles[i]))
	case Long:
		return strconv.FormatInt(v.longs[i], 10)
	case Bool:
		return strconv.FormatBool(v.Bools().Get(i))
	}
	return string(v.Bytes(i))
}

// Value returns row i as a string, time.Time, float64, int64 or bool, or nil if
// it is null. It allocates; loops should use the typed methods.
func (v *Vector) Value(i int) any {
	if v.IsNull(i) {
		return nil
	}
	switch v.typ {
	case Timestamp:
		return v.Time(i)
	case Double:
		return v.doubles[i]
	case Long:
		return v.longs[i]
	case Bool:
		return v.Bools().Get(i)
	}
	return v.Text(i)
}

// Same reports whether row i of v and row j of w, which has the same type, are
// indistinguishable: null is the same as null, NaN as NaN, but 0 not as -0.
func (v *Vector) Same(i int, w *Vector, j int) bool {
	if a, b := v.IsNull(i), w.IsNull(j); a || b {
		return a == b
	}
	switch v.typ {
	case Timestamp, Long:
		return v.longs[i] == w.longs[j]
	case Double:
		x, y := v.doubles[i], w.doubles[j]
		return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
	case Bool:
		return v.Bools().Get(i) == w.Bools().Get(j)
	}
	return bytes.Equal(v.Bytes(i), w.Bytes(j))
}

// Slice returns rows [from, to), sharing v's memory.
func (v *Vector) Slice(from, to int) *Vector {
	s := &Vector{typ: v.typ, n: to - from, valid: v.valid.Slice(from, to), dict: v.dict}
	switch v.typ {
	case Symbol:
		s.ints = v.ints[:v.n:v.n][from:to]
	case String:
		s.ints, s.bytes = v.ints[: v.n+1 : v.n+1][from:to+1], v.bytes
	case Double:
		s.doubles = v.doubles[:v.n:v.n][from:to]
	case Bool:
		s.bytes = v.Bools().Slice(from, to)
	default:
		s.longs = v.longs[:v.n:v.n][from:to]
	}
	return s
}

// Clone returns a copy that stays valid when v's memory is reused.
func (v *Vector) Clone() *Vector {
	c := &Vector{
		typ: v.typ, n: v.n, dict: v.dict,
		valid: slices.Clone(v.valid), longs: slices.Clone(v.longs),
		doubles: slices.Clone(v.doubles), ints: slices.Clone(v.ints),
	}
	if v.typ != String {
		c.bytes = slices.Clone(v.bytes)
		return c
	}
	first := v.ints[0]
	c.bytes = slices.Clone(v.bytes[first:v.ints[v.n]])
	for i := range c.ints {
		c.ints[i] -= first
	}
	return c
}

// Size returns the bytes that the rows take, without a dictionary, which is shared.
func (v *Vector) Size() int {
	text := len(v.bytes)
	if v.typ == String {
		text = int(uint32(v.ints[v.n] - v.ints[0]))
	}
	return len(v.valid) + 8*(len(v.longs)+len(v.doubles)) + 4*len(v.ints) + text
}

// view reads b as a string for as long as b does not change.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
