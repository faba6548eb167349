//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// This is fused.glide with a tally's fields in pairs. It also asks for the memory
// of later rows while it computes, which Go cannot.
//
//	AX row      BX its block     CX block.at    DX its front tally
//	SI stretch  DI blocks        R8 keys        R9 xs
//	R10 rows    R11 valid        R12 later keys
//	X0 x        X1 n, sum        X2 offsets, squares      X3 extreme
//	X11 fewest  X12 1            X13 0          X14 sign

// TALLY sets to to the address of the front tally for position at of a block.
#define TALLY(block, at, to) \
	MOVL at, to; \
	ANDL $(const_chunk-1), to; \
	LEAQ (to)(to*4), to; \
	SHLQ $3, to; \
	ADDQ block_tallies(block), to

// LESSER is Go's min: NaN wins, and -0 is less than 0. It overwrites a and X10.
#define LESSER(a, b, to) \
	VMINSD a, b, X10; \
	VMINSD b, X10, a; \
	VORPD  a, X10, to

// func glideAVX(blocks *block, p *stretch, row int, sign float64) int
TEXT ·glideAVX(SB), NOSPLIT, $0-40
	MOVQ   blocks+0(FP), DI
	MOVQ   p+8(FP), SI
	MOVQ   row+16(FP), AX
	VMOVSD sign+24(FP), X14
	MOVQ   stretch_keys(SI), R8
	MOVQ   (stretch_keys+8)(SI), R10
	MOVQ   stretch_xs(SI), R9
	MOVQ   stretch_valid(SI), R11
	MOVQ   stretch_later(SI), R12
	VMOVSD stretch_fewest(SI), X11
	VMULSD X14, X14, X12
	VXORPD X13, X13, X13

next:
	TESTQ      R12, R12
	JZ         row
	MOVL       (4*const_lookAhead)(R12)(AX*4), BX
	SHLQ       $7, BX
	PREFETCHT0 (DI)(BX*1)
	PREFETCHT0 64(DI)(BX*1)
	MOVL       (R12)(AX*4), BX
	SHLQ       $7, BX
	ADDQ       DI, BX
	MOVL       block_at(BX), CX
	TALLY(BX, CX, DX)
	PREFETCHT0 (DX)
	PREFETCHT0 summary_extreme(DX)
	MOVQ       block_values(BX), DX
	PREFETCHT0 (DX)(CX*8)
	ADDQ       stretch_nextChunk(SI), CX
	PREFETCHT1 (DX)(CX*8)

row:
	MOVL (R8)(AX*4), BX
	SHLQ $7, BX
	ADDQ DI, BX
	MOVL block_at(BX), CX
	CMPL CX, block_stop(BX)
	JEQ  done
	INCL block_at(BX)
	MOVQ block_values(BX), DX
	TESTQ R11, R11
	JNZ  mayBeNull

value:
	VMOVSD   (R9)(AX*8), X0
	VUCOMISD X0, X0
	JPS      nan

store:
	VMOVSD X0, (DX)(CX*8)
	CMPQ   summary_n(BX), $0
	JEQ    first

add:
	VSUBSD    block_backOrigin(BX), X0, X2
	VMULSD    X2, X2, X4
	VUNPCKLPD X4, X2, X2
	VADDPD    summary_offsets(BX), X2, X2
	VUNPCKLPD X0, X12, X1
	VADDPD    summary_n(BX), X1, X1
	VMULSD    X14, X0, X0
	VMOVSD    summary_extreme(BX), X4
	LESSER(X0, X4, X3)
	VMOVUPD   X1, summary_n(BX)
	VMOVUPD   X2, summary_offsets(BX)
	VMOVSD    X3, summary_extreme(BX)

merge:
	TALLY(BX, CX, DX)
	VMOVUPD   summary_n(DX), X4
	VADDPD    X4, X1, X1
	VMOVSD    block_frontOrigin(BX), X5
	VSUBSD    block_backOrigin(BX), X5, X5
	VCMPSD    $1, X4, X13, X6
	VANDPD    X6, X5, X5                   // the distance between the origins; 0 if the front is empty
	VMULSD    X5, X4, X6
	VADDSD    summary_offsets(DX), X6, X6  // the front's offsets, moved
	VADDSD    summary_offsets(DX), X6, X7
	VMULSD    X5, X7, X7
	VADDSD    summary_squares(DX), X7, X7  // and its squares
	VUNPCKLPD X7, X6, X6
	VADDPD    X6, X2, X2
	VUNPCKLPD X1, X2, X6
	VMULPD    X6, X2, X2
	VUNPCKHPD X2, X2, X6
	VSUBSD    X2, X6, X6
	VMAXSD    X6, X13, X6                  // the scatter; NaN stays
	VMOVSD    summary_extreme(DX), X4
	LESSER(X3, X4, X3)
	VMULSD    X14, X3, X3
	VSUBSD    X12, X1, X7
	VMULSD    X1, X7, X7
	VMINSD    X1, X11, X11
	VMOVSD    X1, stretch_counts(SI)(AX*8)
	VMOVHPD   X1, stretch_sums(SI)(AX*8)
	VMOVSD    X3, stretch_extremes(SI)(AX*8)
	VMOVSD    X6, stretch_scatters(SI)(AX*8)
	VMOVSD    X7, stretch_divisors(SI)(AX*8)
	INCQ      AX
	CMPQ      AX, R10
	JLT       next

done:
	VMOVSD X11, stretch_fewest(SI)
	MOVQ   AX, ret+32(FP)
	RET

first:
	VMOVSD X0, block_backOrigin(BX)
	JMP    add

nan:
	MOVQ  $0x7ff8000000000001, R13
	VMOVQ R13, X0
	JMP   store

mayBeNull:
	MOVQ    AX, R13
	SHRQ    $3, R13
	MOVBLZX (R11)(R13*1), R13
	IMULL   $0x01010101, R13               // so that bit row%32 is bit row%8
	BTL     AX, R13
	JCS     value
	MOVQ    $const_missing, R13
	MOVQ    R13, (DX)(CX*8)
	VMOVUPD summary_n(BX), X1
	VMOVUPD summary_offsets(BX), X2
	VMOVSD  summary_extreme(BX), X3
	CMPQ    summary_n(BX), $0
	JNE     merge
	MOVQ    block_frontOrigin(BX), R13     // an empty back leaves the front where it is
	MOVQ    R13, block_backOrigin(BX)
	JMP     merge

// This is tallyBack, with the total in X1, X2 and X3 as above.
//
// func tallyBackAVX(tallies *summary, values []float64, total *summary, origin, sign float64)
TEXT ·tallyBackAVX(SB), NOSPLIT, $0-56
	MOVQ    tallies+0(FP), DX
	MOVQ    values_base+8(FP), SI
	MOVQ    values_len+16(FP), AX
	MOVQ    total+32(FP), BX
	VMOVSD  origin+40(FP), X5
	VMOVSD  sign+48(FP), X14
	VMULSD  X14, X14, X12
	MOVQ    $const_missing, R13
	VMOVUPD summary_n(BX), X1
	VMOVUPD summary_offsets(BX), X2
	VMOVSD  summary_extreme(BX), X3
	LEAQ    (AX)(AX*4), CX
	LEAQ    (DX)(CX*8), DX

previous:
	SUBQ      $summary__size, DX
	VMOVUPD   X1, summary_n(DX)
	VMOVUPD   X2, summary_offsets(DX)
	VMOVSD    X3, summary_extreme(DX)
	CMPQ      -8(SI)(AX*8), R13
	JEQ       added
	VMOVSD    -8(SI)(AX*8), X0
	VSUBSD    X5, X0, X6
	VMULSD    X6, X6, X4
	VUNPCKLPD X4, X6, X6
	VADDPD    X6, X2, X2
	VUNPCKLPD X0, X12, X4
	VADDPD    X4, X1, X1
	VMULSD    X14, X0, X0
	LESSER(X0, X3, X3)

added:
	DECQ    AX
	JNZ     previous
	VMOVUPD X1, summary_n(BX)
	VMOVUPD X2, summary_offsets(BX)
	VMOVSD  X3, summary_extreme(BX)
	RET
