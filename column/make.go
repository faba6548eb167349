package column

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/compute/simd"
)

// Doubles returns a Double vector that shares values.
func Doubles(values []float64) *Vector {
	return &Vector{typ: Double, n: len(values), doubles: values}
}

// Longs returns a Long vector that shares values.
func Longs(values []int64) *Vector { return &Vector{typ: Long, n: len(values), longs: values} }

// Timestamps returns a Timestamp vector that shares nanos. See [Nanos].
func Timestamps(nanos []int64) *Vector {
	return &Vector{typ: Timestamp, n: len(nanos), longs: nanos}
}

// Bools returns a Bool vector with a copy of values.
func Bools(values []bool) *Vector {
	b := NewBuilder(Bool)
	for _, x := range values {
		b.AppendBool(x)
	}
	return b.Vector()
}

// Strings returns a String vector with a copy of values.
func Strings(values []string) *Vector { return texts(String, values) }

// Symbols returns a Symbol vector with a copy of values.
func Symbols(values []string) *Vector { return texts(Symbol, values) }

func texts(t Type, values []string) *Vector {
	b := NewBuilder(t)
	for _, s := range values {
		b.AppendText(s)
	}
	return b.Vector()
}

// FromCodes returns a Symbol vector that shares codes, which are positions in dict.
func FromCodes(codes []int32, dict *Dictionary) (*Vector, error) {
	return new(Vector).setCodes(codes, dict) // inlined, so that the vector can be on the caller's stack
}

func (v *Vector) setCodes(codes []int32, dict *Dictionary) (*Vector, error) {
	if dict == nil {
		return nil, errors.New("codes need a dictionary")
	}
	if len(codes) > 0 && !simd.InRange32(codes, int32(dict.Len())) {
		row := slices.IndexFunc(codes, func(c int32) bool { return c < 0 || int(c) >= dict.Len() })
		return nil, fmt.Errorf("row %d has code %d, but the dictionary has %d values", row, codes[row], dict.Len())
	}
	v.typ, v.n, v.ints, v.dict = Symbol, len(codes), codes, dict
	return v, nil
}

// FromOffsets returns a String vector that shares the memory which
// [Vector.Offsets] describes.
func FromOffsets(offsets []int32, text []byte) (*Vector, error) {
	if len(offsets) == 0 {
		offsets = []int32{0}
	}
	if offsets[0] < 0 || int(offsets[len(offsets)-1]) > len(text) || !slices.IsSorted(offsets) {
		return nil, fmt.Errorf("string offsets must rise from 0 to at most %d, the length of the text", len(text))
	}
	return &Vector{typ: String, n: len(offsets) - 1, ints: offsets, bytes: text}, nil
}

// FromBitmap returns a Bool vector that shares the first n bits of values.
func FromBitmap(values Bitmap, n int) (*Vector, error) {
	if n < 0 || len(values) < bytesFor(n) {
		return nil, fmt.Errorf("a bitmap of %d bytes cannot hold %d rows", len(values), n)
	}
	return &Vector{typ: Bool, n: n, bytes: values[:bytesFor(n)]}, nil
}

// WithValidity returns v's values with exactly those rows null whose bit in
// valid is clear, and none if valid is nil. It shares both.
func (v *Vector) WithValidity(valid Bitmap) *Vector {
	w := *v
	w.valid = nil
	if valid != nil && valid.Count(v.n) < v.n {
		w.valid = valid[:bytesFor(v.n)]
	}
	return &w
}
