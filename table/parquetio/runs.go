package parquetio

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"
)

// runs reads Parquet's hybrid of repeated and bit-packed numbers, as many at a time as are
// wanted. A few bytes can hold billions, so a page's are never all in memory.
type runs struct {
	data  []byte
	width uint // bits in a number

	repeats int // left of value
	value   int32
	groups  int     // of eight packed numbers, at the front of data
	spare   []int32 // left of a group
	group   [8]int32
}

// start begins the next run, unless the current one has more. It reports whether there is one.
func (r *runs) start() bool {
	for r.repeats == 0 && r.groups == 0 && len(r.spare) == 0 {
		header, n := binary.Uvarint(r.data)
		if n <= 0 || r.width > 32 {
			return false
		}
		r.data = r.data[n:]
		count, size := int(min(header>>1, 1<<31-1)), int(r.width+7)/8
		switch {
		case header&1 == 1 && r.width == 0:
			r.repeats, r.value = 8*count, 0
		case header&1 == 1:
			r.groups = min(count, (len(r.data)+int(r.width)-1)/int(r.width)) // some writers cut the last one short
		case len(r.data) < size:
			return false
		default:
			var value [4]byte
			copy(value[:], r.data[:size])
			r.repeats, r.value, r.data = count, int32(binary.LittleEndian.Uint32(value[:])), r.data[size:]
		}
	}
	return true
}

// skipRepeats takes the next n numbers if they are all value, in one run.
func (r *runs) skipRepeats(value int32, n int) bool {
	if !r.start() || r.repeats < n || r.value != value {
		return false
	}
	r.repeats -= n
	return true
}

func (r *runs) read(dst []int32) error {
	for len(dst) > 0 {
		n := 0
		switch {
		case !r.start():
			return errTooFewValues
		case r.repeats > 0:
			n = min(r.repeats, len(dst))
			fill(dst[:n], r.value)
			r.repeats -= n
		case len(r.spare) > 0:
			n = copy(dst, r.spare)
			r.spare = r.spare[n:]
		case len(dst) >= len(r.group) && len(r.data) >= int(r.width):
			n = 8 * min(r.groups, len(dst)/8, len(r.data)/int(r.width))
			r.unpack(dst[:n])
		default:
			var padded [32 + bitpack.PaddingInt32]byte
			size := copy(padded[:r.width], r.data)
			bitpack.Unpack(r.group[:], padded[:], r.width)
			r.spare, r.data, r.groups = r.group[:8*size/int(r.width)], r.data[size:], r.groups-1
		}
		dst = dst[n:]
	}
	return nil
}

// unpack takes whole groups.
func (r *runs) unpack(dst []int32) {
	bitpack.Unpack(dst, r.data[:cap(r.data)], r.width) // its portable code reads whole words, within the length
	r.data, r.groups = r.data[len(dst)/8*int(r.width):], r.groups-len(dst)/8
}

func fill[T any](values []T, value T) {
	const few = 16
	for i := range min(len(values), few) {
		values[i] = value
	}
	for done := few; done < len(values); done *= 2 {
		copy(values[done:], values[:done])
	}
}
