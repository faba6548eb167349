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
	c := Compactor{columns: []transfer{{Words(dst)[:len(src)], Words(src)}}}
	best.compact64(&c, mask, len(src))
	return c.kept
}

// A Compactor is Compact64 for any number of columns of one length, a stretch at a
// time. It takes several in step, which reads the mask once, and lets work on those
// in the cache hide the wait for those that are not.
type Compactor struct {
	columns    []transfer
	done, kept int
}

type transfer struct{ dst, src []int64 }

// Reset forgets the columns.
func (c *Compactor) Reset() { *c = Compactor{columns: c.columns[:0]} }

// Add adds a column, before the first Advance.
func (c *Compactor) Add(dst, src []int64) {
	c.columns = append(c.columns, transfer{dst[:len(src)], src})
}

// Advance goes on through the rows before end, which is a multiple of 8 except the last time.
func (c *Compactor) Advance(mask []byte, end int) { best.compact64(c, mask, end) }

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

func (l level) compact64(c *Compactor, mask []byte, end int) {
	for i := range c.columns {
		_, _ = c.columns[i].dst[:end], c.columns[i].src[:end]
	}
	l.compact64Blocks(c, mask[:maskLen(end)], end)
	if c.done == end {
		return
	}
	rest := 0
	for _, t := range c.columns {
		rest = compact(t.dst[c.kept:], t.src[c.done:end], mask[c.done/block:])
	}
	c.done, c.kept = end, c.kept+rest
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
