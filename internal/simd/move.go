package simd

import "math/bits"

// Gather64 sets dst[i] to src[index[i]]. It panics if an index is out of range.
func Gather64[T int64 | float64](dst, src []T, index []int32) { gather(dst, src, index) }

// Gather32 is Gather64 for 32-bit values.
func Gather32(dst, src, index []int32) { gather(dst, src, index) }

// Compact64 copies to the front of dst each src[i] whose bit i is set in mask,
// and returns their number. dst must be as long as src, and may be src itself;
// what it holds past the count is unspecified. Bits past len(src) are ignored.
func Compact64[T int64 | float64](dst, src []T, mask []byte) int { return compact(dst, src, mask) }

// Compact32 is Compact64 for 32-bit values.
func Compact32(dst, src []int32, mask []byte) int { return compact(dst, src, mask) }

func gather[T any](dst, src []T, index []int32) {
	dst = dst[:len(index)]
	for i, at := range index {
		dst[i] = src[at]
	}
}

func compact[T any](dst, src []T, mask []byte) int {
	n := 0
	for base := 0; base < len(src); base += 8 {
		m := mask[base/8]
		if rest := len(src) - base; rest < 8 {
			m &= 1<<rest - 1
		}
		for ; m != 0; m &= m - 1 {
			dst[n] = src[base+bits.TrailingZeros8(m)]
			n++
		}
	}
	return n
}
