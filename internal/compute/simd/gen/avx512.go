package main

import (
	"fmt"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The kernels here have the contracts of their AVX2 twins, except that for 32-bit
// values n is a multiple of 16, which fills a register.
//
// Two are absent on purpose. A square root waits for the divider at any width. The
// gather instructions lose to plain loads on AMD, and on Intel CPUs whose microcode
// guards against Downfall.

func loadWide(from operand.Mem) reg.VecVirtual {
	v := asm.ZMM()
	asm.VMOVDQU64(from, v)
	return v
}

func avx512Arithmetic() {
	doubles("doublesAVX512", nanData(), asm.ZMM, func(op func(...operand.Op), dst, a, b operand.Mem, nan reg.VecVirtual) {
		v, isNaN := loadWide(a), asm.K()
		op(b, v, v)
		asm.VCMPPD(operand.U8(unordered), v, v, isNaN)
		asm.VMOVAPD(nan, isNaN, v)
		asm.VMOVUPD(v, dst)
	})

	function("longsAVX512", "(which uint8, dst, a, b *int64, n int) uint32", "adds or subtracts, and returns 0 unless that overflowed.")
	dst, a, b, n := param("dst"), param("a"), param("b"), param("n")
	signs := asm.ZMM()
	asm.VPXORQ(signs, signs, signs)
	// VPTERNLOG takes a truth table, which is its formula applied to these columns.
	const p, q, r = 0xf0, 0xcc, 0xaa
	overflows := []operand.U8{(p ^ r) & (q ^ r), (p ^ q) & (p ^ r)}
	instructions := []func(...operand.Op){asm.VPADDQ, asm.VPSUBQ}
	eachCase(operations[:2], func(which int) {
		eachBlock(operations[which]+"Loop", n, func(i reg.Register) {
			prefetch(at(a, i, 8, 0))
			prefetch(at(b, i, 8, 0))
			x, y, result := loadWide(at(a, i, 8, 0)), loadWide(at(b, i, 8, 0)), asm.ZMM()
			instructions[which](y, x, result)
			asm.VPTERNLOGQ(overflows[which], result, y, x)
			asm.VPORQ(x, signs, signs)
			asm.VMOVDQU64(result, at(dst, i, 8, 0))
		})
	})
	negative, overflow := asm.K(), asm.GP32()
	asm.VPMOVQ2M(signs, negative)
	asm.KMOVB(negative, overflow)
	asm.Store(overflow, asm.ReturnIndex(0))
	leave()
}

// lanesOf holds the instructions that depend on the size of a value.
type lanesOf struct {
	size             uint8
	widen, moveMask  func(from, to operand.Op)
	compress, expand func(...operand.Op)
}

func lanes32() lanesOf { return lanesOf{4, asm.MOVWQZX, asm.KMOVW, asm.VPCOMPRESSD, asm.VPEXPANDD} }
func lanes64() lanesOf { return lanesOf{8, asm.MOVBQZX, asm.KMOVB, asm.VPCOMPRESSQ, asm.VPEXPANDQ} }

func (l lanesOf) count() int { return 64 / int(l.size) }

// nextMask reads a register's worth of mask and moves past it.
func (l lanesOf) nextMask(mask reg.Register) (set reg.OpmaskVirtual, ones reg.GPVirtual) {
	set, ones = asm.K(), asm.GP64()
	l.widen(operand.Mem{Base: mask}, ones)
	l.moveMask(ones.As32(), set)
	asm.POPCNTQ(ones, ones)
	asm.ADDQ(operand.U8(l.count()/8), mask)
	return set, ones
}

func avx512Moves() {
	avx512Compact("compact32AVX512", lanes32(), 1)
	avx512Weave("weave32AVX512", lanes32(), 1)
	for columns := 1; columns <= 3; columns++ {
		avx512Compact(fmt.Sprintf("compact64x%dAVX512", columns), lanes64(), columns)
		avx512Weave(fmt.Sprintf("weave64x%dAVX512", columns), lanes64(), columns)
	}
}

// avx512Compact emits a kernel that compresses a register in place and stores all
// of it. Compressing straight to memory is very slow on Zen 4.
func avx512Compact(name string, lanes lanesOf, columns int) {
	dst, src := compactFunction(name, lanes.size, columns)
	mask, n, kept := param("mask"), param("n"), asm.GP64()
	asm.XORQ(kept, kept)
	eachStep("loop", n, lanes.count(), func(i reg.Register) {
		chosen, count := lanes.nextMask(mask)
		for c := range columns {
			prefetchFar(at(src[c], i, lanes.size, 0))
			v := loadWide(at(src[c], i, lanes.size, 0))
			lanes.compress(v, chosen, v)
			asm.VMOVDQU64(v, at(dst[c], kept, lanes.size, 0))
		}
		asm.ADDQ(count, kept)
	})
	asm.Store(kept, asm.ReturnIndex(0))
	leave()
}

// avx512Weave emits a kernel that expands a register of each side into the lanes that it fills.
func avx512Weave(name string, lanes lanesOf, columns int) {
	dst, a, b := weaveFunction(name, lanes.size, columns)
	mask, n, j := param("mask"), param("n"), asm.GP64()
	asm.XORQ(j, j)
	eachStep("loop", n, lanes.count(), func(done reg.Register) {
		fromB, count := lanes.nextMask(mask)
		i, fromA := asm.GP64(), asm.K()
		asm.KNOTW(fromB, fromA)
		asm.MOVQ(done, i)
		asm.SUBQ(j, i)
		asm.ADDQ(j, count)
		for c := range columns {
			prefetch(at(a[c], i, lanes.size, 0))
			prefetch(at(b[c], j, lanes.size, 0))
			x, y := loadWide(at(a[c], i, lanes.size, 0)), loadWide(at(b[c], j, lanes.size, 0))
			lanes.expand(x, fromA, x)
			lanes.expand(y, fromB, x)
			asm.VMOVDQU64(x, at(dst[c], done, lanes.size, 0))
		}
		asm.MOVQ(count, j)
	})
	leave()
}

func avx512Bounds() {
	function("maxUint32AVX512", "(values *int32, n int) uint32", "returns the greatest value, read as unsigned.")
	values, n := param("values"), param("n")
	top, half := asm.ZMM(), asm.YMM()
	asm.VPXORQ(top, top, top)
	inQuarters(values, n, 4, 2*block, func(first operand.Mem) { asm.VPMAXUD(first, top, top) })
	asm.VEXTRACTI64X4(operand.U8(1), top, half)
	asm.VPMAXUD(top.AsY(), half, half)
	returnMax(half)
}

func avx512Between() {
	function("between32AVX512", "(mask *byte, codes *int32, from, to int32, n int)", "marks the codes in a range.")
	mask, codes := param("mask"), param("codes")
	from, to := asm.ZMM(), asm.ZMM()
	asm.VPBROADCASTD(asm.Load(asm.Param("from"), asm.GP32()), from)
	asm.VPBROADCASTD(asm.Load(asm.Param("to"), asm.GP32()), to)
	asm.VPSUBD(from, to, to)
	eachStep("loop", param("n"), 2*block, func(i reg.Register) {
		prefetch(at(codes, i, 4, 0))
		x, verdicts := loadWide(at(codes, i, 4, 0)), asm.K()
		asm.VPSUBD(from, x, x)
		asm.VPCMPUD(operand.U8(lessInteger), to, x, verdicts)
		asm.KMOVW(verdicts, operand.Mem{Base: mask})
		asm.ADDQ(operand.U8(2), mask)
	})
	leave()
}

func avx512Sorted() {
	function("fallsAVX512", "(values *int64, n int) uint32", "returns 0 unless one of n values is greater than the next.")
	values, n := param("values"), param("n")
	falls, result := asm.K(), asm.GP32()
	asm.XORL(result, result)
	asm.KMOVB(result, falls)
	inQuarters(values, n, 8, block, func(first operand.Mem) {
		greater := asm.K()
		asm.VPCMPGTQ(first.Offset(8), loadWide(first), greater)
		asm.KORB(greater, falls, falls)
	})
	asm.KMOVB(falls, result)
	asm.Store(result, asm.ReturnIndex(0))
	leave()
}
