package simd

import (
	"encoding/binary"
	"math/bits"
)

// AppendClear appends the positions from one up to another whose bits in mask are clear,
// at the cost of their number. A nil mask has none.
func AppendClear(positions []int32, mask []byte, from, to int) []int32 {
	if mask == nil {
		return positions
	}
	mask = mask[:(to+7)>>3]
	for at := from &^ 7; at < to; at += 64 {
		var word [8]byte
		copy(word[:], mask[at>>3:])
		unset := ^binary.LittleEndian.Uint64(word[:]) &^ (1<<max(from-at, 0) - 1) & (1<<min(to-at, 64) - 1)
		for ; unset != 0; unset &= unset - 1 {
			positions = append(positions, int32(at+bits.TrailingZeros64(unset)))
		}
	}
	return positions
}
