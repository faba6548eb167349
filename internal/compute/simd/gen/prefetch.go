package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func prefetches() {
	function("prefetchElements", "(first *byte, stride, last uintptr, at *int32, n int)",
		"asks for the first byte and byte last of the n > 0 elements whose positions are at.")
	first, stride, last, at, n := param("first"), param("stride"), param("last"), param("at"), param("n")
	eachStep("loop", n, 1, func(i reg.Register) {
		element := asm.GP64()
		asm.MOVLQSX(operand.Mem{Base: at, Index: i, Scale: 4}, element)
		asm.IMULQ(stride, element)
		asm.ADDQ(first, element)
		asm.PREFETCHT0(operand.Mem{Base: element})
		asm.PREFETCHT0(operand.Mem{Base: element, Index: last, Scale: 1})
	})
	asm.RET()

	function("prefetchByte", "(p *byte)", "asks for one byte.")
	asm.PREFETCHT0(operand.Mem{Base: param("p")})
	asm.RET()
}
