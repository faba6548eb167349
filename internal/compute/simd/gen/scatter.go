package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func scatters() {
	scatter("scatterAVX2", false)
	scatter("scatterThroughAVX2", true)
}

// scatter emits a kernel that transposes four rows of four columns at a time, so that
// a row is one store. A block's addresses are all worked out before its first store,
// since loads that follow a store may wait for its address. That takes every register.
func scatter(name string, through bool) {
	signature := "(cells *int64, stride uintptr, limit int, slots *int32, columns *[4]*int64, n int"
	if through {
		signature += ", through *int32, codes int"
	}
	function(name, signature+") int", "stores rows up to the first block with a slot out of range, and returns how many.")
	inPlace := func(name string) operand.Mem {
		parameter, err := asm.Param(name).Resolve()
		if err != nil {
			panic(err)
		}
		return parameter.Addr
	}
	stopAt := func(slot reg.Register, limit string) {
		asm.CMPQ(slot, inPlace(limit))
		asm.JCC(operand.LabelRef("done"))
	}
	slots, list, i := param("slots"), param("columns"), asm.GP64()
	var table reg.Register
	if through {
		table = param("through")
	}
	var columns [4]reg.Register
	for c := range columns {
		columns[c] = asm.GP64()
		asm.MOVQ(operand.Mem{Base: list, Disp: 8 * c}, columns[c])
	}
	asm.XORQ(i, i)
	asm.Label("loop")
	var to [block]reg.GPVirtual
	for k := range to {
		to[k] = asm.GP64()
		asm.MOVL(at(slots, i, 4, k), to[k].As32())
		if through {
			stopAt(to[k], "codes")
			asm.MOVL(at(table, to[k], 4, 0), to[k].As32())
		}
		stopAt(to[k], "limit")
		asm.IMULQ(inPlace("stride"), to[k])
		asm.ADDQ(inPlace("cells"), to[k])
	}
	for _, column := range columns {
		prefetch(at(column, i, 8, 0))
	}
	var pairs [2][2][2]reg.VecVirtual // by half and pair of columns: the even rows, then the odd
	for h, half := range halves {
		for p := range pairs[h] {
			left, right := load(at(columns[2*p], i, 8, half)), load(at(columns[2*p+1], i, 8, half))
			pairs[h][p] = [2]reg.VecVirtual{asm.YMM(), asm.YMM()}
			asm.VUNPCKLPD(right, left, pairs[h][p][0])
			asm.VUNPCKHPD(right, left, pairs[h][p][1])
		}
	}
	for k := range to {
		row, left, right := asm.YMM(), pairs[k/4][0][k%2], pairs[k/4][1][k%2]
		if k%4 < 2 {
			asm.VINSERTF128(operand.U8(1), right.AsX(), left, row)
		} else {
			asm.VPERM2F128(operand.U8(0x31), right, left, row)
		}
		asm.VMOVDQU(row, operand.Mem{Base: to[k]})
	}
	asm.ADDQ(operand.U8(block), i)
	asm.CMPQ(i, inPlace("n"))
	asm.JLT(operand.LabelRef("loop"))
	asm.Label("done")
	asm.Store(i, asm.ReturnIndex(0))
	leave()
}
