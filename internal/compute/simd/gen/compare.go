package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Predicates of VCMPPD.
const (
	equalOrdered          = 0x00
	unordered             = 0x03
	notEqualUnordered     = 0x04
	lessOrdered           = 0x11
	lessOrEqualOrdered    = 0x12
	greaterOrEqualOrdered = 0x1d
	greaterOrdered        = 0x1e
)

// Predicates of VPCMP.
const (
	equalInteger          = 0
	lessInteger           = 1
	lessOrEqualInteger    = 2
	notEqualInteger       = 4
	greaterOrEqualInteger = 5
	greaterInteger        = 6
)

// These are in the order of simd.Relation.
var (
	relations         = []string{"equal", "notEqual", "less", "lessOrEqual", "greater", "greaterOrEqual"}
	doublePredicates  = []operand.U8{equalOrdered, notEqualUnordered, lessOrdered, lessOrEqualOrdered, greaterOrdered, greaterOrEqualOrdered}
	integerPredicates = []operand.U8{equalInteger, notEqualInteger, lessInteger, lessOrEqualInteger, greaterInteger, greaterOrEqualInteger}
)

// A blockComparison compares a block of values with one in memory, into a byte of mask.
// left gives a register of the values, from the one at an offset in the block.
type blockComparison func(relation int, left func(load loader, offset int) reg.VecVirtual, right, mask operand.Mem)

type loader func(from operand.Mem) reg.VecVirtual

func avx2Comparisons() {
	doubles := inHalves(func(relation int, x reg.VecVirtual, y operand.Mem) bool {
		asm.VCMPPD(doublePredicates[relation], y, x, x)
		return false
	})
	comparison("compareDoublesAVX2", "float64", doubles)
	resultComparison("compareResultsAVX2", doubles)
	comparison("compareLongsAVX2", "int64", inHalves(func(relation int, x reg.VecVirtual, y operand.Mem) bool {
		switch relations[relation] {
		case "equal", "notEqual":
			asm.VPCMPEQQ(y, x, x)
		case "less", "greaterOrEqual":
			asm.VPCMPGTQ(x, load(y), x)
		default:
			asm.VPCMPGTQ(y, x, x)
		}
		return relation%2 == 1
	}))
}

// inHalves compares with AVX2. compare leaves its verdicts in x, and says whether
// they are the opposite of those wanted.
func inHalves(compare func(relation int, x reg.VecVirtual, y operand.Mem) (opposite bool)) blockComparison {
	return func(relation int, left func(loader, int) reg.VecVirtual, right, mask operand.Mem) {
		verdicts, opposite := [2]reg.GPVirtual{asm.GP32(), asm.GP32()}, false
		for k, half := range halves {
			x := left(load, half)
			opposite = compare(relation, x, right.Offset(8*half))
			asm.VMOVMSKPD(x, verdicts[k])
		}
		asm.SHLL(operand.U8(4), verdicts[1])
		asm.ORL(verdicts[1], verdicts[0])
		if opposite {
			asm.NOTL(verdicts[0])
		}
		asm.MOVB(verdicts[0].As8(), mask)
	}
}

func avx512Comparisons() {
	doubles := atOnce(asm.VCMPPD, doublePredicates)
	comparison("compareDoublesAVX512", "float64", doubles)
	resultComparison("compareResultsAVX512", doubles)
	comparison("compareLongsAVX512", "int64", atOnce(asm.VPCMPQ, integerPredicates))
}

// atOnce compares with AVX-512.
func atOnce(compare func(...operand.Op), predicates []operand.U8) blockComparison {
	return func(relation int, left func(loader, int) reg.VecVirtual, right, mask operand.Mem) {
		verdicts := asm.K()
		compare(predicates[relation], right, left(loadWide, 0), verdicts)
		asm.KMOVB(verdicts, mask)
	}
}

func comparison(name, element string, compare blockComparison) {
	function(name, "(which uint8, mask *byte, a, b *"+element+", stride uintptr, n int)", "tests a Relation. The blocks of b are stride bytes apart.")
	mask, a, b, stride, n := param("mask"), param("a"), param("b"), param("stride"), param("n")
	eachCase(relations, func(which int) {
		eachBlock(relations[which]+"Loop", n, func(i reg.Register) {
			prefetch(at(a, i, 8, 0))
			compare(which, func(load loader, offset int) reg.VecVirtual {
				return load(at(a, i, 8, offset))
			}, operand.Mem{Base: b}, operand.Mem{Base: mask})
			asm.INCQ(mask)
			asm.ADDQ(stride, b)
		})
	})
	leave()
}

// resultComparison does not prefetch, which slowed it on Zen 3.
func resultComparison(name string, compare blockComparison) {
	function(name, "(which uint8, mask *byte, x, y, b *float64, stride uintptr, n int)",
		"compares x op y with b, whose blocks are stride bytes apart. which is 6*Operation + Relation.")
	mask, x, y, b, stride, n := param("mask"), param("x"), param("y"), param("b"), param("stride"), param("n")
	instructions := []func(...operand.Op){asm.VADDPD, asm.VSUBPD, asm.VMULPD}
	var cases []string
	for op := range instructions {
		for _, relation := range relations {
			cases = append(cases, operations[op]+"_"+relation)
		}
	}
	eachCase(cases, func(which int) {
		eachBlock(cases[which]+"Loop", n, func(i reg.Register) {
			compare(which%len(relations), func(load loader, offset int) reg.VecVirtual {
				v := load(at(x, i, 8, offset))
				instructions[which/len(relations)](at(y, i, 8, offset), v, v)
				return v
			}, operand.Mem{Base: b}, operand.Mem{Base: mask})
			asm.INCQ(mask)
			asm.ADDQ(stride, b)
		})
	})
	leave()
}
