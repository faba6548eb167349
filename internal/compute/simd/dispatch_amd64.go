//go:build !purego

package simd

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Each method here hands the whole blocks of its input to assembly, and returns
// how many values that was. The callers have checked the lengths. Kernels
// are called by name, since the arguments of a function value would escape to the heap.

func detect() level {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasPOPCNT:
		return portable
	// No kernel uses VBMI2. It marks Ice Lake, Zen 4 and later: earlier CPUs
	// lower their clock for 512-bit work, which slows the rest of the program.
	case x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512VL && x.HasAVX512VBMI2:
		return avx512
	}
	return avx2
}

// step returns how many values the kernels of this level need at a time: a register of 32-bit ones.
func (l level) step() int {
	if l == avx512 {
		return 2 * block
	}
	return block
}

// blocks returns how many of n values assembly takes at this level.
func (l level) blocks(n int) int {
	if l == portable {
		return 0
	}
	return n &^ (l.step() - 1)
}

// gatherBlocks leaves a bad index to the portable loop, which panics.
func (l level) gatherBlocks(index []int32, limit int) int {
	n := l.blocks(len(index))
	if n == 0 || !l.inRange32(index[:n], int32(min(limit, math.MaxInt32))) {
		return 0
	}
	return n
}

func (l level) gather64Blocks(dst, src []int64, index []int32) int {
	n := l.gatherBlocks(index, len(src))
	if n > 0 {
		gather64Unrolled(&dst[0], &src[0], &index[0], n)
	}
	return n
}

func (l level) gather32Blocks(dst, src, index []int32) int {
	n := l.gatherBlocks(index, len(src))
	if n > 0 {
		gather32Unrolled(&dst[0], &src[0], &index[0], n)
	}
	return n
}

// compact64Blocks moves c on instead of returning a number.
func (l level) compact64Blocks(c *Compactor, mask []byte, end int) {
	n, kept := l.blocks(end-c.done), 0
	dst, src := func(i int) *int64 { return &c.columns[i].dst[c.kept] }, func(i int) *int64 { return &c.columns[i].src[c.done] }
	for i := 0; n > 0 && i < len(c.columns); i += 3 {
		switch m, left := &mask[c.done/block], len(c.columns)-i; {
		case left == 1 && l == avx512:
			kept = compact64x1AVX512(dst(i), src(i), m, n)
		case left == 1:
			kept = compact64x1AVX2(dst(i), src(i), m, n)
		case left == 2 && l == avx512:
			kept = compact64x2AVX512(dst(i), src(i), dst(i+1), src(i+1), m, n)
		case left == 2:
			kept = compact64x2AVX2(dst(i), src(i), dst(i+1), src(i+1), m, n)
		case l == avx512:
			kept = compact64x3AVX512(dst(i), src(i), dst(i+1), src(i+1), dst(i+2), src(i+2), m, n)
		default:
			kept = compact64x3AVX2(dst(i), src(i), dst(i+1), src(i+1), dst(i+2), src(i+2), m, n)
		}
	}
	c.done, c.kept = c.done+n, c.kept+kept
}

func (l level) compact32Blocks(dst, src []int32, mask []byte) (done, kept int) {
	switch done = l.blocks(len(src)); {
	case done == 0:
	case l == avx512:
		kept = compact32AVX512(&dst[0], &src[0], &mask[0], done)
	default:
		kept = compact32AVX2(&dst[0], &src[0], &mask[0], done)
	}
	return done, kept
}

func (l level) prefetchBlocks(values []int64) {
	if n := l.blocks(len(values)); n > 0 {
		prefetch64(&values[0], n)
	}
}

func (l level) sortedBlocks(values []int64) (done int, sorted bool) {
	switch done = l.blocks(max(len(values)-1, 0)); {
	case done == 0:
		return 0, true
	case l == avx512:
		return done, fallsAVX512(&values[0], done) == 0
	}
	return done, fallsAVX2(&values[0], done) == 0
}

func (l level) mergeChains(mask []byte, a, b []int64, heads *[chains]head) {
	if l == portable {
		mergeInStep(mask, a, b, heads)
		return
	}
	mergeUnrolled(&mask[0], &a[0], &b[0], &heads[0].a, len(mask)/chains)
}

// weaveBlocks stops while a and b both have a step left, as the kernels read ahead.
func (l level) weaveBlocks(mask []byte, a, b int) (done, fromB int) {
	done = l.blocks(a + b)
	fromB = ones(mask, done)
	for done > 0 && (a-(done-fromB) < l.step() || b-fromB < l.step()) {
		done -= l.step()
		fromB -= ones(mask[done/block:], l.step())
	}
	return done, fromB
}

func (l level) weave64Blocks(dst, a, b [][]int64, mask []byte) (done, fromB int) {
	done, fromB = l.weaveBlocks(mask, len(a[0]), len(b[0]))
	for c := 0; done > 0 && c < len(dst); c += 3 {
		switch d, a, b := dst[c:], a[c:], b[c:]; {
		case len(d) == 1 && l == avx512:
			weave64x1AVX512(&d[0][0], &a[0][0], &b[0][0], &mask[0], done)
		case len(d) == 1:
			weave64x1AVX2(&d[0][0], &a[0][0], &b[0][0], &mask[0], done)
		case len(d) == 2 && l == avx512:
			weave64x2AVX512(&d[0][0], &a[0][0], &b[0][0], &d[1][0], &a[1][0], &b[1][0], &mask[0], done)
		case len(d) == 2:
			weave64x2AVX2(&d[0][0], &a[0][0], &b[0][0], &d[1][0], &a[1][0], &b[1][0], &mask[0], done)
		case l == avx512:
			weave64x3AVX512(&d[0][0], &a[0][0], &b[0][0], &d[1][0], &a[1][0], &b[1][0], &d[2][0], &a[2][0], &b[2][0], &mask[0], done)
		default:
			weave64x3AVX2(&d[0][0], &a[0][0], &b[0][0], &d[1][0], &a[1][0], &b[1][0], &d[2][0], &a[2][0], &b[2][0], &mask[0], done)
		}
	}
	return done, fromB
}

func (l level) weave32Blocks(dst, a, b []int32, mask []byte) (done, fromB int) {
	switch done, fromB = l.weaveBlocks(mask, len(a), len(b)); {
	case done == 0:
	case l == avx512:
		weave32AVX512(&dst[0], &a[0], &b[0], &mask[0], done)
	default:
		weave32AVX2(&dst[0], &a[0], &b[0], &mask[0], done)
	}
	return done, fromB
}

func (l level) between32Blocks(mask []byte, codes []int32, from, to int32) int {
	n := l.blocks(len(codes))
	switch {
	case n == 0:
	case l == avx512:
		between32AVX512(&mask[0], &codes[0], from, to, n)
	default:
		between32AVX2(&mask[0], &codes[0], from, to, n)
	}
	return n
}

func (l level) maxUint32Blocks(values []int32) (done int, top uint32) {
	switch done = l.blocks(len(values)); {
	case done == 0:
	case l == avx512:
		top = maxUint32AVX512(&values[0], done)
	default:
		top = maxUint32AVX2(&values[0], done)
	}
	return done, top
}

func (l level) doublesBlocks(op Operation, dst, a, b []float64) int {
	n := l.blocks(len(dst))
	switch {
	case n == 0:
	case l == avx512:
		doublesAVX512(uint8(op), &dst[0], &a[0], &b[0], n)
	default:
		doublesAVX2(uint8(op), &dst[0], &a[0], &b[0], n)
	}
	return n
}

func (l level) sqrtBlocks(dst, a []float64) int {
	n := l.blocks(len(dst))
	if n > 0 {
		sqrtAVX2(&dst[0], &a[0], n)
	}
	return n
}

func (l level) logsBlocks(dst, a []float64) int {
	n := l.blocks(len(dst))
	if n == 0 || !cpu.X86.HasFMA {
		return 0
	}
	logsAVX2(&dst[0], &a[0], n)
	return n
}

func (l level) expsBlocks(dst, a []float64) int {
	n := l.blocks(len(dst))
	if n == 0 || !cpu.X86.HasFMA {
		return 0
	}
	expsAVX2(&dst[0], &a[0], n)
	return n
}

func (l level) longsBlocks(op Operation, dst, a, b []int64) (done int, overflow bool) {
	switch done = l.blocks(len(dst)); {
	case done == 0:
	case l == avx512:
		overflow = longsAVX512(uint8(op), &dst[0], &a[0], &b[0], done) != 0
	default:
		overflow = longsAVX2(uint8(op), &dst[0], &a[0], &b[0], done) != 0
	}
	return done, overflow
}

func (l level) compareDoublesBlocks(r Relation, mask []byte, a, b []float64) int {
	n := l.blocks(len(a))
	if n > 0 {
		var repeated [block]float64
		right, stride := operand(b, n, &repeated)
		if l == avx512 {
			compareDoublesAVX512(uint8(r), &mask[0], &a[0], right, stride, n)
		} else {
			compareDoublesAVX2(uint8(r), &mask[0], &a[0], right, stride, n)
		}
	}
	return n
}

func (l level) compareResultsBlocks(op Operation, r Relation, mask []byte, x, y, b []float64) int {
	n := l.blocks(len(x))
	if n > 0 {
		var repeated [block]float64
		right, stride := operand(b, n, &repeated)
		if which := uint8(op)*uint8(GreaterOrEqual+1) + uint8(r); l == avx512 {
			compareResultsAVX512(which, &mask[0], &x[0], &y[0], right, stride, n)
		} else {
			compareResultsAVX2(which, &mask[0], &x[0], &y[0], right, stride, n)
		}
	}
	return n
}

func (l level) compareLongsBlocks(r Relation, mask []byte, a, b []int64) int {
	n := l.blocks(len(a))
	if n > 0 {
		var repeated [block]int64
		right, stride := operand(b, n, &repeated)
		if l == avx512 {
			compareLongsAVX512(uint8(r), &mask[0], &a[0], right, stride, n)
		} else {
			compareLongsAVX2(uint8(r), &mask[0], &a[0], right, stride, n)
		}
	}
	return n
}

// operand returns the first block of n values and the bytes from one block to
// the next. A single value is repeated in one block that is read over and over.
func operand[T int64 | float64](values []T, n int, repeated *[block]T) (first *T, stride uintptr) {
	if len(values) != 1 {
		_ = values[n-1]
		return &values[0], unsafe.Sizeof(*repeated)
	}
	for i := range repeated {
		repeated[i] = values[0]
	}
	return &repeated[0], 0
}

func (l level) candlesBlocks(candles []Candle, slots []int32, xs []float64, times, arrivals []int64) int {
	n := l.gatherBlocks(slots, len(candles))
	if n > 0 {
		candlesAVX2(&candles[0].First.Time, &slots[0], &xs[0], &times[0], &arrivals[0], n)
	}
	return n
}

// ones counts the set bits among the first n of mask, a multiple of 8.
func ones(mask []byte, n int) (count int) {
	for mask = mask[:n/block]; len(mask) >= 8; mask = mask[8:] {
		count += bits.OnesCount64(binary.LittleEndian.Uint64(mask))
	}
	for _, m := range mask {
		count += bits.OnesCount8(m)
	}
	return count
}
