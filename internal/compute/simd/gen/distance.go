package main

import (
	"math"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// distances emits running.sumDistances.
func distances() {
	function("sumDistancesAVX2", "(xs *float64, n int, last, share float64) (offset, distances float64)", "is sumDistances, for n of at least 4.")
	xs, n, fours := param("xs"), param("n"), asm.GP64()
	asm.MOVQ(n, fours)
	asm.ANDQ(operand.I8(-4), fours)
	from, unsigned := asm.YMM(), asm.YMM()
	asm.VBROADCASTSD(doubleParam("last"), from)

	// sum adds up the values less from, after finish has been applied to each.
	sum := func(label string, finish func(v reg.Register, width func(reg.VecVirtual) reg.Register)) reg.VecVirtual {
		lanes, total, i := asm.YMM(), asm.XMM(), asm.GP64()
		asm.VXORPD(lanes, lanes, lanes)
		eachStep(label+"Fours", fours, 4, func(i reg.Register) {
			v := asm.YMM()
			asm.VMOVUPD(at(xs, i, 8, 0), v)
			asm.VSUBPD(from, v, v)
			finish(v, reg.VecVirtual.AsY)
			asm.VADDPD(v, lanes, lanes)
		})
		asm.VEXTRACTF128(operand.U8(1), lanes, total)
		asm.VADDPD(total, lanes.AsX(), total)
		asm.VADDSD(apply(asm.VUNPCKHPD, total, total), total, total)
		asm.MOVQ(fours, i)
		asm.Label(label + "Rest")
		asm.CMPQ(i, n)
		asm.JEQ(operand.LabelRef(label + "Done"))
		v := apply(asm.VSUBSD, from.AsX(), double(at(xs, i, 8, 0)))
		finish(v, reg.VecVirtual.AsX)
		asm.VADDSD(v, total, total)
		asm.INCQ(i)
		asm.JMP(operand.LabelRef(label + "Rest"))
		asm.Label(label + "Done")
		return total
	}
	offset := apply(asm.VMULSD, doubleParam("share"), sum("offset", func(reg.Register, func(reg.VecVirtual) reg.Register) {}))
	asm.VBROADCASTSD(apply(asm.VADDSD, offset, from.AsX()), from)
	mask := asm.GP64()
	asm.MOVQ(operand.U64(math.MaxInt64), mask)
	asm.VMOVQ(mask, unsigned.AsX())
	asm.VBROADCASTSD(unsigned.AsX(), unsigned)
	total := sum("distance", func(v reg.Register, width func(reg.VecVirtual) reg.Register) { asm.VANDPD(width(unsigned), v, v) })
	asm.VZEROUPPER()
	asm.Store(offset, asm.Return("offset"))
	asm.Store(total, asm.Return("distances"))
	asm.RET()
}
