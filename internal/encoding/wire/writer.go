// Package wire encodes saved state. Stored checkpoints depend on every byte
// that it writes: add to it, but never change what exists.
//
// Integers are zigzag varints, floats are 8 little-endian bytes, and text and
// slices follow their length.
package wire

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/weir/weir/column"
)

// Writer appends values to a buffer.
type Writer struct{ buf []byte }

// NewWriter starts a buffer with the version of the layout that follows.
func NewWriter(version byte) *Writer { return &Writer{buf: []byte{version}} }

// Data returns what was written.
func (w *Writer) Data() []byte { return w.buf }

// Reset empties w, and keeps its memory.
func (w *Writer) Reset() { w.buf = w.buf[:0] }

// Int64 writes x.
func (w *Writer) Int64(x int64) { w.buf = binary.AppendVarint(w.buf, x) }

// Int writes x.
func (w *Writer) Int(x int) { w.Int64(int64(x)) }

// Int32 writes x.
func (w *Writer) Int32(x int32) { w.Int64(int64(x)) }

// Float writes the bits of x.
func (w *Writer) Float(x float64) {
	w.buf = binary.LittleEndian.AppendUint64(w.buf, math.Float64bits(x))
}

// Bool writes x.
func (w *Writer) Bool(x bool) {
	if x {
		w.Int(1)
	} else {
		w.Int(0)
	}
}

// Bytes writes b and its length.
func (w *Writer) Bytes(b []byte) {
	w.Int(len(b))
	w.buf = append(w.buf, b...)
}

// Text writes s and its length.
func (w *Writer) Text(s string) { w.Bytes([]byte(s)) }

// PutSlice writes the length of s, then each element through put, such as w.Float.
func PutSlice[T any](w *Writer, s []T, put func(T)) {
	w.Int(len(s))
	for _, x := range s {
		put(x)
	}
}

// Vector writes v's length, whether it has nulls, and its rows. Each row of a
// vector with nulls starts with whether it is null. Symbols are written as text.
func (w *Writer) Vector(v *column.Vector) {
	nullable := v.Validity() != nil && v.Validity().Count(v.Len()) < v.Len()
	if v.Type() != column.Bool {
		w.buf = slices.Grow(w.buf, v.Len()*9) // a time's bytes; growing by steps would leave five times as many behind
	}
	w.Int(v.Len())
	w.Bool(nullable)
	for i := range v.Len() {
		if nullable {
			w.Bool(v.IsNull(i))
			if v.IsNull(i) {
				continue
			}
		}
		switch v.Type() {
		case column.Double:
			w.Float(v.Doubles()[i])
		case column.Long, column.Timestamp:
			w.Int64(v.Longs()[i])
		case column.Bool:
			w.Bool(v.Bools().Get(i))
		default:
			w.Bytes(v.Bytes(i))
		}
	}
}

// Vectors writes each of columns.
func (w *Writer) Vectors(columns []*column.Vector) {
	for _, v := range columns {
		w.Vector(v)
	}
}
