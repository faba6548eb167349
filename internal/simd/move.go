package simd

import (
	"math/bits"
	"unsafe"
)

// Gather64 sets dst[i] to src[index[i]]. It panics if an index is out of range.
func Gather64[T int64 | float64](dst, src []T, index []int32) {
	best.gather64(Words(dst), Words(src), index)
}

// Gather32 is Gather64 for 32-bit values.
func Gather32(dst, src, index []int32) { best.gather32(dst, src, index) }

// Compact64 copies to the front of dst each src[i] whose bit i is set in mask,
// and returns their number. dst must be as long as src, and may be src itself;
// what it holds past the count is unspecified. Bits past len(src) are ignored.
func Compact64[T int64 | float64](dst, src []T, mask []byte) int {
	return best.compact64([][]int64{Words(dst)}, [][]int64{Words(src)}, mask)
}

// CompactEach64 is Compact64 for one or more columns of one length. It takes
// several in step, which reads the mask once, and lets work on those in the cache
// hide the wait for those that are not.
func CompactEach64(dst, src [][]int64, mask []byte) int { return best.compact64(dst, src, mask) }

// Compact32 is Compact64 for 32-bit values.
func Compact32(dst, src []int32, mask []byte) int { return best.compact32(dst, src, mask) }

// Prefetch64 hints that values will soon be read.
func Prefetch64[T int64 | float64](values []T) { best.prefetchBlocks(Words(values)) }

func (l level) gather64(dst, src []int64, index []int32) {
	done := l.gather64Blocks(dst[:len(index)], src, index)
	gather(dst[done:], src, index[done:])
}

func (l level) gather32(dst, src, index []int32) {
	done := l.gather32Blocks(dst[:len(index)], src, index)
	gather(dst[done:], src, index[done:])
}

func (l level) compact64(dst, src [][]int64, mask []byte) int {
	n := len(src[0])
	for c := range src {
		_, _ = dst[c][:n], src[c][:n]
	}
	done, kept := l.compact64Blocks(dst, src, mask[:maskLen(n)])
	rest := 0
	for c := range src {
		rest = compact(dst[c][kept:], src[c][done:n], mask[done/block:])
	}
	return kept + rest
}

func (l level) compact32(dst, src []int32, mask []byte) int {
	done, n := l.compact32Blocks(dst[:len(src)], src, mask[:maskLen(len(src))])
	return n + compact(dst[n:], src[done:], mask[done/block:])
}

func gather[T any](dst, src []T, index []int32) {
	dst = dst[:len(index)]
	for i, at := range index {
		dst[i] = src[at]
	}
}

func compact[T any](dst, src []T, mask []byte) int {
	n := 0
	for base := 0; base < len(src); base += 64 {
		var word uint64
		rest := min(len(src)-base, 64)
		for i, m := range mask[base/8:][:maskLen(rest)] {
			word |= uint64(m) << (8 * i)
		}
		for word &= 1<<rest - 1; word != 0; word &= word - 1 {
			dst[n] = src[base+bits.TrailingZeros64(word)]
			n++
		}
	}
	return n
}

func maskLen(values int) int { return (values + 7) / 8 }

// Words returns the bits of values in place, so that one kernel can move both kinds.
func Words[T int64 | float64](values []T) []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(values))), len(values))
}
