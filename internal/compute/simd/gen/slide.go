package main

import (
	"log"
	"math"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/reg"
)

// The kernels here belong to package running, whose slide_amd64.go declares them
// and holds these constants to its own.
const (
	blockShift  = 7
	summarySize = 40
	chunk       = 32
	lookAhead   = 8
	missing     = 0x7ff8_dead_0000_0001
)

// includeOffsets makes the compiler's offsets of struct fields available to member.
func includeOffsets() {
	pass.Compile = pass.Concat(pass.Func(func(f *ir.File) error {
		f.Includes = append(f.Includes, "go_asm.h")
		return nil
	}), pass.Compile)
}

// member addresses a field, named as type_field, of the struct at base.
func member(base reg.Register, name string) operand.Mem {
	return operand.Mem{Symbol: operand.Symbol{Name: name}, Base: base}
}

func word(from operand.Mem) reg.GPVirtual {
	r := asm.GP64()
	asm.MOVQ(from, r)
	return r
}

func double(from operand.Mem) reg.VecVirtual {
	v := asm.XMM()
	asm.VMOVSD(from, v)
	return v
}

// apply emits an instruction with a new register for its result.
func apply(instruction func(...operand.Op), operands ...operand.Op) reg.VecVirtual {
	v := asm.XMM()
	instruction(append(operands, v)...)
	return v
}

// lesser is Go's min: NaN wins, and -0 is less than 0.
func lesser(a, b, to reg.VecVirtual) {
	first := apply(asm.VMINSD, a, b)
	asm.VORPD(apply(asm.VMINSD, b, first), first, to)
}

// A tally is a running.summary in registers, with its fields in pairs.
type tally struct{ countAndSum, offsetsAndSquares, extreme reg.VecVirtual }

func newTally() tally { return tally{asm.XMM(), asm.XMM(), asm.XMM()} }

func (t tally) load(summary reg.Register) {
	asm.VMOVUPD(member(summary, "summary_n"), t.countAndSum)
	asm.VMOVUPD(member(summary, "summary_offsets"), t.offsetsAndSquares)
	asm.VMOVSD(member(summary, "summary_extreme"), t.extreme)
}

func (t tally) store(summary reg.Register) {
	asm.VMOVUPD(t.countAndSum, member(summary, "summary_n"))
	asm.VMOVUPD(t.offsetsAndSquares, member(summary, "summary_offsets"))
	asm.VMOVSD(t.extreme, member(summary, "summary_extreme"))
}

// offsetAndSquare returns what x adds to a tally's second pair.
func offsetAndSquare(x reg.VecVirtual, origin operand.Op) reg.VecVirtual {
	offset := apply(asm.VSUBSD, origin, x)
	return apply(asm.VUNPCKLPD, apply(asm.VMULSD, offset, offset), offset)
}

// doubleParam loads a parameter without an SSE instruction, which is slow among AVX ones.
func doubleParam(name string) reg.VecVirtual {
	value, err := asm.Param(name).Resolve()
	if err != nil {
		log.Fatal(err)
	}
	return double(value.Addr)
}

// signAndOne loads the parameter that makes either extreme a minimum.
func signAndOne() (sign, one reg.VecVirtual) {
	sign = doubleParam("sign")
	return sign, apply(asm.VMULSD, sign, sign)
}

// A slider holds the registers of slideAVX that last from row to row.
type slider struct {
	blocks, stretch, row    reg.Register
	sign, one, zero, fewest reg.VecVirtual
}

// slide emits fused.slide. It also asks for the memory of later rows while it computes, which Go cannot.
func slide() {
	function("slideAVX", "(blocks, p *byte, row int, sign float64) int", "is fused.slide.")
	g := slider{blocks: param("blocks"), stretch: param("p"), row: param("row"), zero: asm.XMM()}
	g.sign, g.one = signAndOne()
	g.fewest = double(member(g.stretch, "stretch_fewest"))
	asm.VXORPD(g.zero, g.zero, g.zero)
	keys, rows := word(member(g.stretch, "stretch_keys")), word(member(g.stretch, "stretch_keys").Offset(8))
	xs, valid, later := word(member(g.stretch, "stretch_xs")), word(member(g.stretch, "stretch_valid")), word(member(g.stretch, "stretch_later"))

	asm.Label("next")
	asm.TESTQ(later, later)
	asm.JZ(operand.LabelRef("row"))
	g.prefetch(later)

	asm.Label("row")
	b, position := g.block(keys)
	asm.CMPL(position.As32(), member(b, "block_stop"))
	asm.JEQ(operand.LabelRef("done"))
	asm.INCL(member(b, "block_at"))
	slot := at(word(member(b, "block_values")), position, 8, 0)
	asm.TESTQ(valid, valid)
	asm.JNZ(operand.LabelRef("mayBeNull"))

	asm.Label("value")
	x := double(at(xs, g.row, 8, 0))
	asm.VUCOMISD(x, x)
	asm.JPS(operand.LabelRef("nan"))
	asm.Label("store")
	asm.VMOVSD(x, slot)
	asm.CMPQ(member(b, "summary_n"), operand.U8(0))
	asm.JEQ(operand.LabelRef("first"))

	asm.Label("add")
	back := newTally()
	asm.VADDPD(member(b, "summary_offsets"), offsetAndSquare(x, member(b, "block_backOrigin")), back.offsetsAndSquares)
	asm.VADDPD(member(b, "summary_n"), apply(asm.VUNPCKLPD, x, g.one), back.countAndSum)
	lesser(apply(asm.VMULSD, g.sign, x), double(member(b, "summary_extreme")), back.extreme)
	back.store(b)

	asm.Label("merge")
	g.merge(b, frontTally(b, position), back)
	asm.INCQ(g.row)
	asm.CMPQ(g.row, rows)
	asm.JLT(operand.LabelRef("next"))
	asm.Label("done")
	asm.VMOVSD(g.fewest, member(g.stretch, "stretch_fewest"))
	asm.Store(g.row, asm.ReturnIndex(0))
	asm.RET()

	asm.Label("first")
	asm.VMOVSD(x, member(b, "block_backOrigin"))
	asm.JMP(operand.LabelRef("add"))

	asm.Label("nan")
	scratch := asm.GP64()
	asm.MOVQ(operand.U64(math.Float64bits(math.NaN())), scratch)
	asm.VMOVQ(scratch, x)
	asm.JMP(operand.LabelRef("store"))

	asm.Label("mayBeNull")
	asm.MOVQ(g.row, scratch)
	asm.SHRQ(operand.U8(3), scratch)
	asm.MOVBLZX(at(valid, scratch, 1, 0), scratch.As32())
	asm.IMUL3L(operand.U32(0x01010101), scratch.As32(), scratch.As32()) // so that bit row%32 is bit row%8
	asm.BTL(g.row.(reg.GPVirtual).As32(), scratch.As32())
	asm.JCS(operand.LabelRef("value"))
	asm.MOVQ(operand.U64(missing), scratch)
	asm.MOVQ(scratch, slot)
	back.load(b)
	asm.CMPQ(member(b, "summary_n"), operand.U8(0))
	asm.JNE(operand.LabelRef("merge"))
	// An empty back leaves the front where it is.
	asm.MOVQ(word(member(b, "block_frontOrigin")), member(b, "block_backOrigin"))
	asm.JMP(operand.LabelRef("merge"))
}

// block finds the block of this row's entry in keys, and how far it is filled.
func (g slider) block(keys reg.Register) (b, position reg.GPVirtual) {
	b, position = asm.GP64(), asm.GP64()
	asm.MOVL(at(keys, g.row, 4, 0), b.As32())
	asm.SHLQ(operand.U8(blockShift), b)
	asm.ADDQ(g.blocks, b)
	asm.MOVL(member(b, "block_at"), position.As32())
	return b, position
}

// frontTally returns the address of the tally for a position of block b.
func frontTally(b, position reg.GPVirtual) reg.Register {
	front := asm.GP64()
	asm.MOVL(position.As32(), front.As32())
	asm.ANDL(operand.U8(chunk-1), front.As32())
	asm.LEAQ(at(front, front, summarySize/8-1, 0), front)
	asm.SHLQ(operand.U8(3), front)
	asm.ADDQ(member(b, "block_tallies"), front)
	return front
}

// prefetch asks for the block of a row far ahead, and for what the block of a nearer one points to.
func (g slider) prefetch(later reg.Register) {
	far := asm.GP64()
	asm.MOVL(at(later, g.row, 4, lookAhead), far.As32())
	asm.SHLQ(operand.U8(blockShift), far)
	asm.PREFETCHT0(at(g.blocks, far, 1, 0))
	asm.PREFETCHT0(at(g.blocks, far, 1, 64))

	b, position := g.block(later)
	front := frontTally(b, position)
	asm.PREFETCHT0(member(front, "summary_n"))
	asm.PREFETCHT0(member(front, "summary_extreme"))
	slot := at(word(member(b, "block_values")), position, 8, 0)
	asm.PREFETCHT0(slot)
	asm.ADDQ(member(g.stretch, "stretch_nextChunk"), position)
	asm.PREFETCHT1(slot)
}

// merge joins the front and back of block b, and writes the row's results.
func (g slider) merge(b, front reg.Register, back tally) {
	const less = 1
	frontCount := asm.XMM()
	asm.VMOVUPD(member(front, "summary_n"), frontCount)
	count := apply(asm.VADDPD, frontCount, back.countAndSum) // and the sum above it

	// The front's offsets and squares are moved to the back's origin, unless it is empty.
	distance := apply(asm.VSUBSD, member(b, "block_backOrigin"), double(member(b, "block_frontOrigin")))
	asm.VANDPD(apply(asm.VCMPSD, operand.U8(less), frontCount, g.zero), distance, distance)
	offsets := apply(asm.VADDSD, member(front, "summary_offsets"), apply(asm.VMULSD, distance, frontCount))
	squares := apply(asm.VMULSD, distance, apply(asm.VADDSD, member(front, "summary_offsets"), offsets))
	asm.VADDSD(member(front, "summary_squares"), squares, squares)
	both := apply(asm.VADDPD, apply(asm.VUNPCKLPD, squares, offsets), back.offsetsAndSquares)

	products := apply(asm.VMULPD, apply(asm.VUNPCKLPD, count, both), both)
	scatter := apply(asm.VSUBSD, products, apply(asm.VUNPCKHPD, products, products))
	asm.VMAXSD(scatter, g.zero, scatter) // NaN stays
	extreme := asm.XMM()
	lesser(back.extreme, double(member(front, "summary_extreme")), extreme)
	asm.VMULSD(g.sign, extreme, extreme)
	divisor := apply(asm.VMULSD, count, apply(asm.VSUBSD, g.one, count))
	asm.VMINSD(count, g.fewest, g.fewest)

	result := func(name string) operand.Mem { return member(g.stretch, "stretch_"+name).Idx(g.row, 8) }
	asm.VMOVSD(count, result("counts"))
	asm.VMOVHPD(count, result("sums"))
	asm.VMOVSD(extreme, result("extremes"))
	asm.VMOVSD(scatter, result("scatters"))
	asm.VMOVSD(divisor, result("divisors"))
}

func tallyBack() {
	function("tallyBackAVX", "(tallies *byte, values *float64, n int, total *byte, origin, sign float64)", "is tallyBack.")
	to, values, n, total := param("tallies"), param("values"), param("n"), param("total")
	origin, null, t := doubleParam("origin"), asm.GP64(), newTally()
	sign, one := signAndOne()
	t.load(total)
	size := asm.GP64()
	asm.IMUL3Q(operand.U8(summarySize), n, size)
	asm.ADDQ(size, to)
	asm.MOVQ(operand.U64(missing), null)

	asm.Label("previous")
	asm.SUBQ(operand.U8(summarySize), to)
	t.store(to)
	asm.CMPQ(at(values, n, 8, -1), null)
	asm.JEQ(operand.LabelRef("added"))
	x := double(at(values, n, 8, -1))
	asm.VADDPD(offsetAndSquare(x, origin), t.offsetsAndSquares, t.offsetsAndSquares)
	asm.VADDPD(apply(asm.VUNPCKLPD, x, one), t.countAndSum, t.countAndSum)
	lesser(apply(asm.VMULSD, sign, x), t.extreme, t.extreme)
	asm.Label("added")
	asm.DECQ(n)
	asm.JNZ(operand.LabelRef("previous"))
	t.store(total)
	asm.RET()
}
