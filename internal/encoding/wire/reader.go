package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/weir/weir/column"
)

var errShort = errors.New("saved state ends too early")

// Reader reads what a Writer wrote. After the first error every read returns
// zero, so callers check once, with Close. No length can exceed the bytes that
// are left, so damaged data cannot make it allocate much.
type Reader struct {
	// Version is the one that was given to NewWriter.
	Version byte
	buf     []byte
	err     error
}

// NewReader reads data, whose version must be from 1 to newest.
func NewReader(data []byte, newest byte) *Reader {
	if len(data) == 0 {
		return &Reader{err: errShort}
	}
	r := &Reader{Version: data[0], buf: data[1:]}
	if r.Version == 0 || r.Version > newest {
		r.Failf("saved state has version %d, but this build of weir reads up to %d", r.Version, newest)
	}
	return r
}

// Continue reads data that does not start with a version, as a zero Writer writes it.
func Continue(data []byte) *Reader { return &Reader{buf: data} }

// Failf records an error, unless there is one already.
func (r *Reader) Failf(format string, args ...any) {
	if r.err == nil {
		r.err, r.buf = fmt.Errorf(format, args...), nil
	}
}

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Close returns the first error, or one if bytes are left over.
func (r *Reader) Close() error {
	if len(r.buf) > 0 {
		r.Failf("saved state has %d bytes too many", len(r.buf))
	}
	return r.err
}

// Int64 reads an integer.
func (r *Reader) Int64() int64 {
	x, n := binary.Varint(r.buf)
	if n <= 0 {
		r.Failf("%w", errShort)
		return 0
	}
	r.buf = r.buf[n:]
	return x
}

// Int reads an integer.
func (r *Reader) Int() int { return int(r.Int64()) }

// Int32 reads an integer.
func (r *Reader) Int32() int32 { return int32(r.Int64()) }

// Below reads an integer that must be in [0, limit).
func (r *Reader) Below(limit int) int {
	x := r.Int()
	if x < 0 || x >= limit {
		r.Failf("saved state has %d where less than %d is possible", x, limit)
		return 0
	}
	return x
}

// Len reads the number of the things that follow, each of at least one byte.
func (r *Reader) Len() int { return r.Below(len(r.buf)) }

// Float reads a float.
func (r *Reader) Float() float64 {
	if len(r.buf) < 8 {
		r.Failf("%w", errShort)
		return 0
	}
	x := binary.LittleEndian.Uint64(r.buf)
	r.buf = r.buf[8:]
	return math.Float64frombits(x)
}

// Bool reads a bool.
func (r *Reader) Bool() bool { return r.Below(2) == 1 }

// Bytes reads bytes, without copying them.
func (r *Reader) Bytes() []byte {
	n := r.Len()
	if n > len(r.buf) {
		r.Failf("%w", errShort)
		return nil
	}
	b := r.buf[:n:n]
	r.buf = r.buf[n:]
	return b
}

// Text reads a string.
func (r *Reader) Text() string { return string(r.Bytes()) }

// GetSlice reads what PutSlice wrote, each element through get, such as r.Float.
func GetSlice[T any](r *Reader, get func() T) []T {
	var s []T
	for n := r.Len(); n > 0 && r.err == nil; n-- {
		s = append(s, get())
	}
	return s
}

// Vector reads a vector of type t; an empty one after an error.
func (r *Reader) Vector(t column.Type) *column.Vector {
	b := column.NewBuilder(t)
	n, nullable := r.Len(), r.Bool()
	for ; n > 0 && r.err == nil; n-- {
		switch {
		case nullable && r.Bool():
			b.AppendNull()
		case t == column.Double:
			b.AppendDouble(r.Float())
		case t == column.Bool:
			b.AppendBool(r.Bool())
		case t.IsText():
			b.AppendBytes(r.Bytes())
		default:
			b.AppendLong(r.Int64())
		}
	}
	if r.err != nil {
		b.Reset()
	}
	return b.Vector()
}

// Vectors reads one vector of each type, all of one length; empty ones after an error.
func (r *Reader) Vectors(types []column.Type) []*column.Vector {
	columns := make([]*column.Vector, len(types))
	for c, t := range types {
		columns[c] = r.Vector(t)
		if columns[c].Len() != columns[0].Len() {
			r.Failf("saved columns have %d and %d rows", columns[0].Len(), columns[c].Len())
		}
	}
	if r.err != nil {
		for c := range columns {
			columns[c] = columns[c].Slice(0, 0)
		}
	}
	return columns
}
