package aggregate

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/term"
)

// A candle is first, max, min and last of one DOUBLE. They are so often wanted
// together that they share a loop and a cache line.
type candle struct {
	first, last corner
	low, high   float64 // high is negated, since min is the cheaper; both are +Inf with no values
}

// A corner is a choice with its null flag packed in.
type corner struct {
	time  int64
	order int64 // twice the arrival number, plus one if the value is null
	value float64
}

func (c *corner) after(time, order int64) bool {
	return c.time > time || c.time == time && c.order>>1 > order>>1
}

// orCandle is the aggregate that is part of a candle for a DOUBLE, and other for the rest.
func orCandle(part func(*candle) (float64, bool), other term.Function) term.Function {
	return func(call *term.Call) (column.Type, error) {
		if len(call.Args) != 1 || call.Args[0].Type != column.Double {
			return other(call)
		}
		return Fold[candle, float64]{
			Family: "candle",
			Empty: candle{
				first: corner{time: math.MaxInt64, order: math.MaxInt64}, last: corner{time: math.MinInt64, order: -1},
				low: math.Inf(1), high: math.Inf(1),
			},
			Add: addCandles, Merge: (*candle).merge, Result: part, NullsIn: true,
		}.Define(call, column.Double)
	}
}

func (c *candle) open() (float64, bool)  { return c.first.value, c.first.order&1 == 0 }
func (c *candle) close() (float64, bool) { return c.last.value, c.last.order&1 == 0 }
func (c *candle) min() (float64, bool)   { return c.low, !(c.low > -c.high) }
func (c *candle) max() (float64, bool)   { return -c.high, !(c.low > -c.high) }

func (c *candle) merge(d *candle) {
	if c.first.after(d.first.time, d.first.order) {
		c.first = d.first
	}
	if !c.last.after(d.last.time, d.last.order) {
		c.last = d.last
	}
	c.low, c.high = min(c.low, d.low), min(c.high, d.high)
}

func (c *candle) place(time, order int64, x float64) {
	if c.first.after(time, order) {
		c.first.time, c.first.order, c.first.value = time, order, x
	}
	if !c.last.after(time, order) {
		c.last.time, c.last.order, c.last.value = time, order, x
	}
}

func addCandles(candles []candle, rows *Rows) {
	slots, valid := rows.Slots, rows.arguments[0].Validity()
	times, arrivals := rows.Order()
	xs, times, arrivals := rows.Doubles(0)[:len(slots)], times[:len(slots)], arrivals[:len(slots)]
	if valid == nil {
		addWholeCandles(candles, slots, xs, times, arrivals)
		return
	}
	for i, slot := range slots {
		if c, x := &candles[slot], xs[i]; valid.Get(rows.from + i) {
			c.low, c.high = min(c.low, x), min(c.high, -x)
			c.place(times[i], arrivals[i]<<1, x)
		} else {
			c.place(times[i], arrivals[i]<<1|1, 0)
		}
	}
}

func addWholeCandles(candles []candle, slots []Slot, xs []float64, times, arrivals []int64) {
	xs, times, arrivals = xs[:len(slots)], times[:len(slots)], arrivals[:len(slots)]
	for i, slot := range slots {
		c, x, time, order := &candles[slot], xs[i], times[i], arrivals[i]<<1
		c.low, c.high = min(c.low, x), min(c.high, -x)
		if c.first.time >= time && c.first.after(time, order) {
			c.first.time, c.first.order, c.first.value = time, order, x
		}
		if c.last.time < time || !c.last.after(time, order) {
			c.last.time, c.last.order, c.last.value = time, order, x
		}
	}
}
