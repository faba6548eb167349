// Command gen writes the assembly of packages simd and running. It is a module of its
// own, so that weir's users do not depend on avo. Run it with go generate.
//
// Every kernel of simd takes pointers and a count n that is a positive multiple of 8.
package main

import (
	"flag"
	"log"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const block = 8

// The argument names the set of kernels to write. Each set has a file of its own.
func main() {
	sets := map[string][]func(){
		"avx2":        {avx2Arithmetic, avx2Comparisons, avx2Moves, avx2Bounds, avx2Candles, avx2Order, avx2Between},
		"avx512":      {avx512Arithmetic, avx512Comparisons, avx512Moves, avx512Bounds, avx512Between, avx512Sorted},
		"slide":       {includeOffsets, slide, tallyBack, distances},
		"scatter":     {scatters},
		"prefetch":    {prefetches},
		"exponential": {exponentials},
	}
	flag.Parse()
	set, ok := sets[flag.Arg(0)]
	if !ok {
		log.Fatalf("there is no set of kernels called %q", flag.Arg(0))
	}
	asm.ConstraintExpr("!purego")
	for _, emit := range set {
		emit()
	}
	asm.Generate()
}

func function(name, signature, doc string) {
	asm.TEXT(name, asm.NOSPLIT, "func"+signature)
	asm.Pragma("noescape")
	asm.Doc(name + " " + doc)
}

func param(name string) reg.Register { return asm.Load(asm.Param(name), asm.GP64()) }

// eachBlock emits a loop that runs body with i at 0, 8, ... below n.
func eachBlock(label string, n reg.Register, body func(i reg.Register)) {
	eachStep(label, n, block, body)
}

// eachStep is eachBlock for any number of values at a time.
func eachStep(label string, n reg.Register, step int, body func(i reg.Register)) {
	i := asm.GP64()
	asm.XORQ(i, i)
	asm.Label(label)
	body(i)
	asm.ADDQ(operand.U8(step), i)
	asm.CMPQ(i, n)
	asm.JLT(operand.LabelRef(label))
}

// inQuarters emits a loop that runs body on each step of n values of the given size,
// perhaps twice. It goes through their quarters side by side, since a core reads four
// streams from memory faster than one.
func inQuarters(values, n reg.Register, size uint8, step int, body func(first operand.Mem)) {
	quarter, start := asm.GP64(), asm.GP64()
	asm.LEAQ(operand.Mem{Base: n, Disp: 4*step - 1}, quarter)
	asm.SHRQ(operand.U8(2), quarter)
	asm.ANDQ(operand.I32(-step), quarter)
	asm.SUBQ(quarter, n) // where the last quarter starts
	asm.XORQ(start, start)
	var firsts [4]reg.Register
	for k := range firsts {
		firsts[k] = asm.GP64()
		asm.CMPQ(start, n)
		asm.CMOVQGT(n, start)
		asm.LEAQ(at(values, start, size, 0), firsts[k])
		asm.ADDQ(quarter, start)
	}
	eachStep("loop", quarter, step, func(i reg.Register) {
		for _, first := range firsts {
			asm.PREFETCHT0(at(first, i, size, 0).Offset(512))
			body(at(first, i, size, 0))
		}
	})
}

// eachCase emits a switch on the parameter "which", with one case per label.
func eachCase(labels []string, body func(which int)) {
	which := asm.Load(asm.Param("which"), asm.GP8())
	for k, label := range labels[1:] {
		asm.CMPB(which, operand.U8(k+1))
		asm.JEQ(operand.LabelRef(label))
	}
	for k, label := range labels {
		asm.Label(label)
		body(k)
		asm.JMP(operand.LabelRef("done"))
	}
	asm.Label("done")
}

// at addresses element i+offset of the array at base, whose elements have the given size.
func at(base, i reg.Register, size uint8, offset int) operand.Mem {
	return operand.Mem{Base: base, Index: i, Scale: size, Disp: offset * int(size)}
}

// prefetch asks for memory some way ahead of a read. A batch that comes from a
// feed is not in any cache, and a CPU's own prefetching stops at each page.
func prefetch(read operand.Mem) {
	const distance = 1024
	asm.PREFETCHT0(read.Offset(distance))
}

// prefetchFar reaches 256 64-bit values ahead, which is the next piece of a filter's batch.
func prefetchFar(read operand.Mem) { prefetch(read.Offset(1024)) }

func leave() {
	asm.VZEROUPPER()
	asm.RET()
}
