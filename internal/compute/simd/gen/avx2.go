package main

import (
	"fmt"
	"math"
	"strings"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// halves are the offsets of the two registers that a block of 64-bit values fills.
var halves = [2]int{0, 4}

// operations are in the order of simd.Operation.
var operations = []string{"add", "subtract", "multiply", "divide"}

func load(from operand.Mem) reg.VecVirtual {
	v := asm.YMM()
	asm.VMOVDQU(from, v)
	return v
}

// doubles emits the arithmetic kernel of a level. compute stores one block of a op b, with nan for every NaN.
func doubles(name string, canonicalNaN operand.Mem, vector func() reg.VecVirtual, compute func(op func(...operand.Op), dst, a, b operand.Mem, nan reg.VecVirtual)) {
	function(name, "(which uint8, dst, a, b *float64, n int)", "applies an Operation.")
	dst, a, b, n := param("dst"), param("a"), param("b"), param("n")
	nan := vector()
	asm.VBROADCASTSD(canonicalNaN, nan)
	instructions := []func(...operand.Op){asm.VADDPD, asm.VSUBPD, asm.VMULPD, asm.VDIVPD}
	eachCase(operations, func(which int) {
		eachBlock(operations[which]+"Loop", n, func(i reg.Register) {
			prefetch(at(a, i, 8, 0))
			prefetch(at(b, i, 8, 0))
			compute(instructions[which], at(dst, i, 8, 0), at(a, i, 8, 0), at(b, i, 8, 0), nan)
		})
	})
	leave()
}

func nanData() operand.Mem {
	return asm.ConstData("canonicalNaN", operand.U64(math.Float64bits(math.NaN())))
}

func avx2Arithmetic() {
	canonicalNaN := nanData()
	doubles("doublesAVX2", canonicalNaN, asm.YMM, func(op func(...operand.Op), dst, a, b operand.Mem, nan reg.VecVirtual) {
		for _, half := range halves {
			v, isNaN := load(a.Offset(8*half)), asm.YMM()
			op(b.Offset(8*half), v, v)
			asm.VCMPPD(operand.U8(unordered), v, v, isNaN)
			asm.VBLENDVPD(isNaN, nan, v, v)
			asm.VMOVDQU(v, dst.Offset(8*half))
		}
	})

	function("sqrtAVX2", "(dst, a *float64, n int)", "takes square roots.")
	dst, a, n := param("dst"), param("a"), param("n")
	nan := asm.YMM()
	asm.VBROADCASTSD(canonicalNaN, nan)
	eachBlock("loop", n, func(i reg.Register) {
		for _, half := range halves {
			v, isNaN := asm.YMM(), asm.YMM()
			asm.VSQRTPD(at(a, i, 8, half), v)
			asm.VCMPPD(operand.U8(unordered), v, v, isNaN)
			asm.VBLENDVPD(isNaN, nan, v, v)
			asm.VMOVDQU(v, at(dst, i, 8, half))
		}
	})
	leave()

	function("longsAVX2", "(which uint8, dst, a, b *int64, n int) uint32", "adds or subtracts, and returns 0 unless that overflowed.")
	dst, a, b, n := param("dst"), param("a"), param("b"), param("n")
	signs := asm.YMM()
	asm.VPXOR(signs, signs, signs)
	eachCase(operations[:2], func(which int) {
		eachBlock(operations[which]+"Loop", n, func(i reg.Register) {
			prefetch(at(a, i, 8, 0))
			prefetch(at(b, i, 8, 0))
			for _, half := range halves {
				x, y, result := load(at(a, i, 8, half)), load(at(b, i, 8, half)), asm.YMM()
				if operations[which] == "add" {
					asm.VPADDQ(y, x, result)
					asm.VPXOR(result, y, y)
				} else {
					asm.VPSUBQ(y, x, result)
					asm.VPXOR(x, y, y)
				}
				asm.VPXOR(result, x, x)
				asm.VPAND(x, y, x)
				asm.VPOR(x, signs, signs)
				asm.VMOVDQU(result, at(dst, i, 8, half))
			}
		})
	})
	overflow := asm.GP32()
	asm.VMOVMSKPD(signs, overflow)
	asm.Store(overflow, asm.ReturnIndex(0))
	leave()
}

func avx2Moves() {
	avx2Compact("compact32AVX2", 4, 1, newPermutations("permutations32", 8, toFront))
	orders := newPermutations("permutations64", 4, toFront)
	for columns := 1; columns <= 3; columns++ {
		avx2Compact(fmt.Sprintf("compact64x%dAVX2", columns), 8, columns, orders)
	}
	gather("gather32Unrolled", 4)
	gather("gather64Unrolled", 8)

	function("prefetch64", "(values *int64, n int)", "asks for each cache line of values.")
	values := param("values")
	eachBlock("loop", param("n"), func(i reg.Register) { asm.PREFETCHT0(at(values, i, 8, 0)) })
	asm.RET()
}

// gather emits plain loads, unrolled and unchecked: AVX2's gather instruction is no faster.
func gather(name string, size uint8) {
	function(name, fmt.Sprintf("(dst, src *int%d, index *int32, n int)", 8*size), "gathers by indexes that are known to be in range.")
	dst, src, index, n := param("dst"), param("src"), param("index"), param("n")
	move, sized := asm.MOVQ, reg.GPVirtual.As64
	if size == 4 {
		move, sized = asm.MOVL, reg.GPVirtual.As32
	}
	eachBlock("loop", n, func(i reg.Register) {
		var from [block]reg.GPVirtual
		for k := range from {
			from[k] = asm.GP64()
			asm.MOVL(at(index, i, 4, k), from[k].As32())
		}
		for _, v := range from {
			move(at(src, v, size, 0), sized(v))
		}
		for k, v := range from {
			move(sized(v), at(dst, i, size, k))
		}
	})
	asm.RET()
}

// compactFunction starts a kernel that compacts, and loads its columns.
func compactFunction(name string, size uint8, columns int) (dst, src []reg.Register) {
	var parameters []string
	for c := range columns {
		parameters = append(parameters, fmt.Sprintf("dst%d, src%[1]d *int%d", c, 8*size))
	}
	function(name, "("+strings.Join(parameters, ", ")+", mask *byte, n int) int", "compacts, and returns the number of values kept.")
	for c := range columns {
		dst, src = append(dst, param(fmt.Sprint("dst", c))), append(src, param(fmt.Sprint("src", c)))
	}
	return dst, src
}

// avx2Compact emits a kernel that permutes the chosen values of a register to
// its front, stores all of it, and moves on by their number.
func avx2Compact(name string, size uint8, columns int, orders permutations) {
	dst, src := compactFunction(name, size, columns)
	mask, n := param("mask"), param("n")
	table, kept := orders.address(), asm.GP64()
	asm.XORQ(kept, kept)
	eachBlock("loop", n, func(i reg.Register) {
		for c := range columns {
			prefetchFar(at(src[c], i, size, 0))
		}
		for first := 0; first < block; first += orders.lanes {
			order, count := orders.lookUp(table, mask, first)
			for c := range columns {
				asm.VMOVDQU(permute(at(src[c], i, size, first), order), at(dst[c], kept, size, 0))
			}
			asm.ADDQ(count, kept)
		}
		asm.INCQ(mask)
	})
	asm.Store(kept, asm.ReturnIndex(0))
	leave()
}

func avx2Bounds() {
	function("maxUint32AVX2", "(values *int32, n int) uint32", "returns the greatest value, read as unsigned.")
	values, n := param("values"), param("n")
	top := asm.YMM()
	asm.VPXOR(top, top, top)
	inQuarters(values, n, 4, block, func(first operand.Mem) { asm.VPMAXUD(first, top, top) })
	returnMax(top)
}

// returnMax ends a kernel with the greatest of eight unsigned values.
func returnMax(top reg.VecVirtual) {
	other := asm.XMM()
	asm.VEXTRACTI128(operand.U8(1), top, other)
	asm.VPMAXUD(other, top.AsX(), top.AsX())
	for _, swap := range []operand.U8{0b01_00_11_10, 0b10_11_00_01} {
		asm.VPSHUFD(swap, top.AsX(), other)
		asm.VPMAXUD(other, top.AsX(), top.AsX())
	}
	result := asm.GP32()
	asm.VMOVD(top.AsX(), result)
	asm.Store(result, asm.ReturnIndex(0))
	leave()
}

func avx2Between() {
	function("between32AVX2", "(mask *byte, codes *int32, from, to int32, n int)", "marks the codes in a range.")
	mask, codes := param("mask"), param("codes")
	from, to := asm.YMM(), asm.YMM()
	for i, bound := range []reg.VecVirtual{from, to} {
		asm.VMOVD(asm.Load(asm.ParamIndex(2+i), asm.GP32()), bound.AsX())
		asm.VPBROADCASTD(bound.AsX(), bound)
	}
	eachBlock("loop", param("n"), func(i reg.Register) {
		prefetch(at(codes, i, 4, 0))
		x, below, verdicts := load(at(codes, i, 4, 0)), asm.YMM(), asm.GP32()
		asm.VPCMPGTD(x, from, below)
		asm.VPCMPGTD(x, to, x)
		asm.VPANDN(x, below, x)
		asm.VMOVMSKPS(x, verdicts)
		asm.MOVB(verdicts.As8(), operand.Mem{Base: mask})
		asm.INCQ(mask)
	})
	leave()
}
