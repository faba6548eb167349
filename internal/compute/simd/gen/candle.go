package main

import (
	"fmt"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The layout of simd.Candle.
const (
	candleShift                          = 6
	candleFirst, candleLast, candleRange = 0, 24, 48
	cornerOrder, cornerValue             = 8, 16
)

func avx2Candles() {
	function("candlesAVX2", "(candles *int64, slots *int32, xs *float64, times, arrivals *int64, n int)", "adds rows to candles.")
	candles, slots, xs, times, arrivals, n := param("candles"), param("slots"), param("xs"), param("times"), param("arrivals"), param("n")
	negateHigh := asm.XMM()
	asm.VPCMPEQQ(negateHigh, negateHigh, negateHigh)
	asm.VPSLLQ(operand.U8(63), negateHigh, negateHigh)
	asm.VPSLLDQ(operand.U8(8), negateHigh, negateHigh)

	var rare []func() // kept out of the loop's straight path
	eachBlock("loop", n, func(i reg.Register) {
		prefetch(at(xs, i, 8, 0))
		for k := range block {
			label := func(name string) string { return fmt.Sprint(name, k) }
			c, time, order, x, pair, lesser := asm.GP64(), asm.GP64(), asm.GP64(), asm.XMM(), asm.XMM(), asm.XMM()
			field := func(offset int) operand.Mem { return operand.Mem{Base: c, Disp: offset} }
			set := func(corner int) {
				asm.MOVQ(time, field(corner))
				asm.MOVQ(order, field(corner+cornerOrder))
				asm.VMOVSD(x, field(corner+cornerValue))
			}
			// jumpByOrder follows a tie in time: Corner.After, on the order alone.
			jumpByOrder := func(corner int, after, notAfter string) {
				odd := asm.GP64()
				asm.LEAQ(operand.Mem{Base: order, Disp: 1}, odd)
				asm.CMPQ(field(corner+cornerOrder), odd)
				asm.JGT(operand.LabelRef(after))
				asm.JMP(operand.LabelRef(notAfter))
			}
			asm.MOVL(at(slots, i, 4, k), c.As32())
			asm.SHLQ(operand.U8(candleShift), c)
			asm.ADDQ(candles, c)
			asm.VMOVDDUP(at(xs, i, 8, k), x)
			asm.MOVQ(at(times, i, 8, k), time)
			asm.MOVQ(at(arrivals, i, 8, k), order)
			asm.ADDQ(order, order)

			// Go's min, in which NaN wins and -0 is less than 0, is the OR of both orders.
			old := asm.XMM()
			asm.VXORPD(negateHigh, x, pair)
			asm.VMOVUPD(field(candleRange), old)
			asm.VMINPD(pair, old, lesser)
			asm.VMINPD(old, lesser, pair)
			asm.VORPD(lesser, pair, pair)
			asm.VMOVUPD(pair, field(candleRange))

			asm.CMPQ(field(candleFirst), time)
			asm.JGE(operand.LabelRef(label("maybeFirst")))
			asm.Label(label("last"))
			asm.CMPQ(field(candleLast), time)
			asm.JGE(operand.LabelRef(label("maybeLast")))
			asm.Label(label("isLast"))
			set(candleLast)
			asm.Label(label("next"))

			rare = append(rare, func() {
				asm.Label(label("maybeFirst"))
				asm.JGT(operand.LabelRef(label("isFirst")))
				jumpByOrder(candleFirst, label("isFirst"), label("last"))
				asm.Label(label("isFirst"))
				set(candleFirst)
				asm.JMP(operand.LabelRef(label("last")))
				asm.Label(label("maybeLast"))
				asm.JGT(operand.LabelRef(label("next")))
				jumpByOrder(candleLast, label("next"), label("isLast"))
			})
		}
	})
	asm.RET()
	for _, emit := range rare {
		emit()
	}
}
