package main

import (
	"fmt"
	"math"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These kernels follow logAsSum and expOfSum of package simd, operation for operation.

const (
	ln2Hi = 0x1.62e42feep-1
	ln2Lo = math.Ln2 - ln2Hi
)

// A lanes is four doubles in a register, which its methods leave as it is.
type lanes struct{ reg.VecVirtual }

var wordsByValue = map[uint64]operand.Mem{}

// fourOf returns four copies of some bits, in memory.
func fourOf(bits uint64) operand.Mem {
	if _, ok := wordsByValue[bits]; !ok {
		wordsByValue[bits] = asm.GLOBL(fmt.Sprintf("four%016x", bits), asm.RODATA|asm.NOPTR)
		for i := range 4 {
			asm.DATA(8*i, operand.U64(bits))
		}
	}
	return wordsByValue[bits]
}

func number(x float64) operand.Mem { return fourOf(math.Float64bits(x)) }

// with returns an instruction's result for a and b, in that order.
func (a lanes) with(instruction func(...operand.Op), b operand.Op) lanes {
	if l, ok := b.(lanes); ok {
		b = l.VecVirtual
	}
	result := asm.YMM()
	instruction(b, a.VecVirtual, result)
	return lanes{result}
}

func (a lanes) plus(b operand.Op) lanes  { return a.with(asm.VADDPD, b) }
func (a lanes) minus(b operand.Op) lanes { return a.with(asm.VSUBPD, b) }
func (a lanes) times(b operand.Op) lanes { return a.with(asm.VMULPD, b) }

// fused returns c + a*b or c - a*b, as the instruction says, rounded once.
func fused(instruction func(...operand.Op), a, b, c lanes) lanes {
	result := asm.YMM()
	asm.VMOVAPD(c.VecVirtual, result)
	instruction(b.VecVirtual, a.VecVirtual, result)
	return lanes{result}
}

func plusProduct(c, a, b lanes) lanes  { return fused(asm.VFMADD231PD, a, b, c) }
func minusProduct(c, a, b lanes) lanes { return fused(asm.VFNMADD231PD, a, b, c) }
func constant(x float64) lanes         { return lanes{load(number(x))} }

func exactSum(a, b lanes) (hi, lo lanes) {
	hi = a.plus(b)
	ofB := hi.minus(a)
	return hi, a.minus(hi.minus(ofB)).plus(b.minus(ofB))
}

func cubic(x lanes, a, b, c, d operand.Op) lanes {
	return x.times(b).plus(a).plus(x.times(x).times(x.times(d).plus(c)))
}

func cubicOf(x lanes, a, b, c, d float64) lanes {
	return cubic(x, number(a), number(b), number(c), number(d))
}

func exponentials() {
	eachDouble("logsAVX2", "takes logarithms, of which only those of positive normal numbers are right.", logs)
	eachDouble("expsAVX2", "raises e to powers, of which only those up to 700 in size are right.", exps)
}

func eachDouble(name, doc string, compute func(lanes) lanes) {
	function(name, "(dst, a *float64, n int)", doc)
	dst, a, n := param("dst"), param("a"), param("n")
	eachStep("loop", n, block/2, func(i reg.Register) {
		asm.VMOVDQU(compute(lanes{load(at(a, i, 8, 0))}).VecVirtual, at(dst, i, 8, 0))
	})
	leave()
}

func logs(x lanes) lanes {
	const lessThan, wholeNumbers = 0x01, 0x1p52
	m := x.with(asm.VANDPD, fourOf(1<<52-1)).with(asm.VORPD, number(0.5))
	k := x.with(asm.VPSRLQ, operand.U8(52)).with(asm.VORPD, number(wholeNumbers)).minus(number(wholeNumbers + 1022))
	small := lanes{asm.YMM()}
	asm.VCMPPD(operand.U8(lessThan), number(1/math.Sqrt2), m.VecVirtual, small.VecVirtual)
	m, k = m.plus(small.with(asm.VANDPD, m)), k.minus(small.with(asm.VANDPD, number(1)))

	divisor, divisorLo := exactSum(m, constant(1))
	dividend := m.minus(number(1))
	s := dividend.with(asm.VDIVPD, divisor)
	sLo := minusProduct(minusProduct(dividend, s, divisor), s, divisorLo).with(asm.VDIVPD, divisor)
	square := s.times(s)
	fourth := square.times(square)
	series := cubic(fourth.times(fourth),
		cubicOf(square, 2./3, 2./5, 2./7, 2./9),
		cubicOf(square, 2./11, 2./13, 2./15, 2./17),
		cubicOf(square, 2./19, 2./21, 2./23, 2./25),
		number(0))
	tail := plusProduct(sLo.plus(sLo).times(square.plus(number(1))), s.times(square), series)
	hi, lo := exactSum(k.times(number(ln2Hi)), s.plus(s))
	return hi.plus(lo.plus(plusProduct(tail, k, constant(ln2Lo))))
}

func exps(x lanes) lanes {
	const toNearestEven, wholeNumbers = 0, 0x1.8p52
	k := lanes{asm.YMM()}
	asm.VROUNDPD(operand.U8(toNearestEven), x.with(asm.VDIVPD, number(math.Ln2)).VecVirtual, k.VecVirtual)
	r, rLo := exactSum(minusProduct(x, k, constant(ln2Hi)), minusProduct(constant(0), k, constant(ln2Lo)))
	square := r.times(r)
	series := cubic(square.times(square),
		cubicOf(r, 1./2, 1./6, 1./24, 1./120),
		cubicOf(r, 1./720, 1./5040, 1./40320, 1./362880),
		cubicOf(r, 1./3628800, 1./39916800, 1./479001600, 1./6227020800),
		number(1./87178291200))
	head, headLo := exactSum(constant(1), r)
	tail := plusProduct(plusProduct(headLo, rLo, head), square, series)
	return head.plus(tail).with(asm.VPADDQ, k.plus(number(wholeNumbers)).with(asm.VPSLLQ, operand.U8(52)))
}
