package aggregate

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/compute/term"
)

// A candle is first, max, min and last of one DOUBLE. They are so often wanted
// together that they share a loop and a cache line. With no values, Low and High are +Inf.
type candle = simd.Candle

// orCandle is the aggregate that is part of a candle for a DOUBLE, and other for the rest.
func orCandle(part func(*candle) (float64, bool), other term.Function) term.Function {
	return func(call *term.Call) (column.Type, error) {
		if len(call.Args) != 1 || call.Args[0].Type != column.Double {
			return other(call)
		}
		return Fold[candle, float64]{
			Family: "candle",
			Empty: candle{
				First: simd.Corner{Time: math.MaxInt64, Order: math.MaxInt64}, Last: simd.Corner{Time: math.MinInt64, Order: -1},
				Low: math.Inf(1), High: math.Inf(1),
			},
			Add: addCandles, Merge: mergeCandles, Result: part, NullsIn: true,
		}.Define(call, column.Double)
	}
}

func opening(c *candle) (float64, bool) { return c.First.Value, c.First.Order&1 == 0 }
func closing(c *candle) (float64, bool) { return c.Last.Value, c.Last.Order&1 == 0 }
func lowest(c *candle) (float64, bool)  { return c.Low, !(c.Low > -c.High) }
func highest(c *candle) (float64, bool) { return -c.High, !(c.Low > -c.High) }

func mergeCandles(c, d *candle) {
	if c.First.After(d.First.Time, d.First.Order) {
		c.First = d.First
	}
	if !c.Last.After(d.Last.Time, d.Last.Order) {
		c.Last = d.Last
	}
	c.Low, c.High = min(c.Low, d.Low), min(c.High, d.High)
}

func place(c *candle, time, order int64, x float64) {
	if c.First.After(time, order) {
		c.First.Time, c.First.Order, c.First.Value = time, order, x
	}
	if !c.Last.After(time, order) {
		c.Last.Time, c.Last.Order, c.Last.Value = time, order, x
	}
}

func addCandles(candles []candle, rows *Rows) {
	slots, valid := rows.Slots, rows.arguments[0].Validity()
	times, arrivals := rows.Order()
	xs, times, arrivals := rows.Doubles(0)[:len(slots)], times[:len(slots)], arrivals[:len(slots)]
	if valid == nil && len(slots) > 1 {
		simd.AddToCandles(candles, slots, xs, times, arrivals)
		return
	}
	for i, slot := range slots {
		if c, x := &candles[slot], xs[i]; valid == nil || valid.Get(rows.from+i) {
			c.Low, c.High = min(c.Low, x), min(c.High, -x)
			place(c, times[i], arrivals[i]<<1, x)
		} else {
			place(c, times[i], arrivals[i]<<1|1, 0)
		}
	}
}
