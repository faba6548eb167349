package main

import (
	"encoding/binary"
	"math"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A permutations is a table that has, for each choice among a register's lanes, an
// order of its eight 32-bit words. The 256 choices of 8 lanes take a byte a word, to
// spare the cache. The 16 choices of 4 lanes are ready to use, which saves a shuffle.
type permutations struct {
	lanes int
	data  operand.Mem
}

// newPermutations emits a table. order is told which words are in chosen lanes.
func newPermutations(name string, lanes int, order func(chosen [8]bool) [8]int8) permutations {
	p := permutations{lanes, asm.GLOBL(name, asm.RODATA|asm.NOPTR)}
	size := 4
	if lanes == block {
		size = 1
	}
	var data []byte
	for choice := range 1 << lanes {
		var chosen [8]bool
		for word := range chosen {
			chosen[word] = choice>>(word*lanes/8)&1 == 1
		}
		for _, from := range order(chosen) {
			data = append(data, binary.LittleEndian.AppendUint32(nil, uint32(from))[:size]...)
		}
	}
	for at := 0; at < len(data); at += 8 {
		asm.DATA(at, operand.U64(binary.LittleEndian.Uint64(data[at:])))
	}
	return p
}

func (p permutations) address() reg.Register {
	table := asm.GP64()
	asm.LEAQ(p.data, table)
	return table
}

// lookUp returns the order for the bits of a mask byte from first on, and how many of them are set.
func (p permutations) lookUp(table, mask reg.Register, first int) (order reg.VecVirtual, count reg.GPVirtual) {
	order, count = asm.YMM(), asm.GP64()
	asm.MOVBQZX(operand.Mem{Base: mask}, count)
	switch {
	case p.lanes == block:
		asm.VPMOVSXBD(at(table, count, 8, 0), order)
	case first == 0:
		asm.ANDL(operand.U8(0x0f), count.As32())
		asm.SHLL(operand.U8(2), count.As32())
		asm.VMOVDQU(at(table, count, 8, 0), order)
	default:
		asm.ANDL(operand.U32(0xf0), count.As32())
		asm.VMOVDQU(at(table, count, 2, 0), order)
	}
	asm.POPCNTQ(count, count)
	return order, count
}

// permute loads first, since VPERMD from memory has half the throughput on Zen 3.
func permute(from operand.Mem, order reg.VecVirtual) reg.VecVirtual {
	v := load(from)
	asm.VPERMD(v, order, v)
	return v
}

// toFront is the order that compacts.
func toFront(chosen [8]bool) (order [8]int8) {
	kept := 0
	for word, keep := range chosen {
		if keep {
			order[kept] = int8(word)
			kept++
		}
	}
	return order
}

// woven gives each word its number in its own side, with the sign bit set if that is the chosen one.
func woven(chosen [8]bool) (order [8]int8) {
	next := map[bool]int8{false: 0, true: math.MinInt8}
	for word, side := range chosen {
		order[word] = next[side]
		next[side]++
	}
	return order
}
