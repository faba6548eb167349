package main

import (
	"fmt"
	"strings"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func avx2Order() {
	function("fallsAVX2", "(values *int64, n int) uint32", "returns 0 unless one of n values is greater than the next.")
	values, n := param("values"), param("n")
	falls := asm.YMM()
	asm.VPXOR(falls, falls, falls)
	inQuarters(values, n, 8, block, func(first operand.Mem) {
		for _, half := range halves {
			v := load(first.Offset(8 * half))
			asm.VPCMPGTQ(first.Offset(8*half+8), v, v)
			asm.VPOR(v, falls, falls)
		}
	})
	result := asm.GP32()
	asm.VMOVMSKPD(falls, result)
	asm.Store(result, asm.ReturnIndex(0))
	leave()

	mergeUnrolled()
	avx2Weave("weave32AVX2", 4, 1, newPermutations("weaves32", 8, woven))
	weaves := newPermutations("weaves64", 4, woven)
	for columns := 1; columns <= 3; columns++ {
		avx2Weave(fmt.Sprintf("weave64x%dAVX2", columns), 8, columns, weaves)
	}
}

func mergeUnrolled() {
	function("mergeUnrolled", "(mask *byte, a, b *int64, heads *int, n int)", "fills n bytes of mask from each of four heads.")
	heads := param("heads")
	var i, j [4]reg.GPVirtual
	for k := range i {
		i[k], j[k] = asm.GP64(), asm.GP64()
		asm.MOVQ(operand.Mem{Base: heads, Disp: 16 * k}, i[k])
		asm.MOVQ(operand.Mem{Base: heads, Disp: 16*k + 8}, j[k])
	}
	mask, a, b, n := param("mask"), param("a"), param("b"), param("n")
	left := asm.AllocLocal(8)
	asm.MOVQ(n, left)
	asm.Label("loop")
	bytes := asm.GP32() // one for each head
	asm.XORL(bytes, bytes)
	for step := range block {
		for k := range i {
			// i goes on by a block at a time, and steps back for each value of b.
			v := asm.GP64()
			asm.MOVQ(at(a, i[k], 8, step), v)
			asm.CMPQ(v, at(b, j[k], 8, 0))
			asm.SETGT(v.As8())
			asm.MOVBQZX(v.As8(), v)
			asm.SUBQ(v, i[k])
			asm.ADDQ(v, j[k])
			asm.SHLL(operand.U8(8*k+step), v.As32())
			asm.ORL(v.As32(), bytes)
		}
	}
	to := asm.GP64()
	asm.MOVQ(mask, to)
	for k := range i {
		asm.MOVB(bytes.As8(), operand.Mem{Base: to})
		asm.SHRL(operand.U8(8), bytes)
		asm.ADDQ(n, to)
		asm.ADDQ(operand.U8(block), i[k])
	}
	asm.INCQ(mask)
	asm.DECQ(left)
	asm.JNE(operand.LabelRef("loop"))
	asm.RET()
}

// weaveFunction starts a kernel that weaves, and loads its columns.
func weaveFunction(name string, size uint8, columns int) (dst, a, b []reg.Register) {
	var parameters []string
	for c := range columns {
		parameters = append(parameters, fmt.Sprintf("dst%d, a%[1]d, b%[1]d *int%d", c, 8*size))
	}
	function(name, "("+strings.Join(parameters, ", ")+", mask *byte, n int)", "weaves, reading up to a register ahead.")
	for c := range columns {
		dst, a, b = append(dst, param(fmt.Sprint("dst", c))), append(a, param(fmt.Sprint("a", c))), append(b, param(fmt.Sprint("b", c)))
	}
	return dst, a, b
}

// avx2Weave emits a kernel that spreads a register of each side over the lanes
// that it fills, and blends the two.
func avx2Weave(name string, size uint8, columns int, weaves permutations) {
	dst, a, b := weaveFunction(name, size, columns)
	left := asm.AllocLocal(8)
	asm.MOVQ(param("n"), left)
	mask, table, i, j := param("mask"), weaves.address(), asm.GP64(), asm.GP64()
	asm.XORQ(i, i)
	asm.XORQ(j, j)
	asm.Label("loop")
	for c := range columns {
		prefetch(at(a[c], i, size, 0))
		prefetch(at(b[c], j, size, 0))
	}
	for first := 0; first < block; first += weaves.lanes {
		order, fromB := weaves.lookUp(table, mask, first)
		for c := range columns {
			x, y := permute(at(a[c], i, size, first), order), permute(at(b[c], j, size, 0), order)
			asm.VBLENDVPS(order, y, x, x)
			asm.VMOVDQU(x, operand.Mem{Base: dst[c], Disp: first * int(size)})
		}
		asm.SUBQ(fromB, i)
		asm.ADDQ(fromB, j)
	}
	for c := range columns {
		asm.ADDQ(operand.U8(block*size), dst[c])
	}
	asm.ADDQ(operand.U8(block), i)
	asm.INCQ(mask)
	asm.SUBQ(operand.U8(block), left)
	asm.JNE(operand.LabelRef("loop"))
	leave()
}
