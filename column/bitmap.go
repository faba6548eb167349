package column

import (
	"encoding/binary"
	"math/bits"
)

// Bitmap holds one bit per row, least significant bit first, as in Arrow.
// The bits past the last row mean nothing.
type Bitmap []byte

// Get reports whether bit i is set.
func (m Bitmap) Get(i int) bool { return m[i>>3]>>(i&7)&1 != 0 }

// Set sets bit i to on.
func (m Bitmap) Set(i int, on bool) {
	if on {
		m[i>>3] |= 1 << (i & 7)
	} else {
		m[i>>3] &^= 1 << (i & 7)
	}
}

// Count returns how many of the first n bits are set.
func (m Bitmap) Count(n int) int {
	count, i := 0, 0
	for ; i+64 <= n; i += 64 {
		count += bits.OnesCount64(binary.LittleEndian.Uint64(m[i>>3:]))
	}
	for ; i < n; i += 8 {
		count += bits.OnesCount8(m[i>>3] & lowBits(n-i))
	}
	return count
}

// Slice returns bits [from, to). It shares memory with m if from is a multiple
// of 8, and is a copy otherwise. The slice of a nil Bitmap is nil.
func (m Bitmap) Slice(from, to int) Bitmap {
	if m == nil {
		return nil
	}
	src, shift := m[from>>3:bytesFor(to)], from&7
	if shift == 0 {
		return src
	}
	out := make(Bitmap, bytesFor(to-from))
	for i := range out {
		out[i] = src[i] >> shift
		if i+1 < len(src) {
			out[i] |= src[i+1] << (8 - shift)
		}
	}
	return out
}

// appendSet appends the positions of the set bits among the first n.
func (m Bitmap) appendSet(rows []int32, n int) []int32 {
	for i := 0; i < n; i += 64 {
		for w := m.word(i, n); w != 0; w &= w - 1 {
			rows = append(rows, int32(i+bits.TrailingZeros64(w)))
		}
	}
	return rows
}

// word returns the 64 bits from i, a multiple of 8, with those from n on clear.
func (m Bitmap) word(i, n int) uint64 {
	if n-i >= 64 {
		return binary.LittleEndian.Uint64(m[i>>3:])
	}
	var last [8]byte
	copy(last[:], m[i>>3:bytesFor(n)])
	return binary.LittleEndian.Uint64(last[:]) & (1<<(n-i) - 1)
}

func bytesFor(n int) int { return (n + 7) >> 3 }

func lowBits(n int) byte { return byte(1<<min(n, 8) - 1) }
