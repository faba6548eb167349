package simd

// A Candle is the first, last, least and greatest of some values, in one cache
// line. Checkpoints and the assembly depend on its fields.
type Candle struct {
	First, Last Corner
	Low, High   float64 // High is negated, so that one min serves both
}

// A Corner is a value and its place among the rows.
type Corner struct {
	Time  int64
	Order int64 // twice the arrival number, plus one if the value is null
	Value float64
}

// After reports whether c comes after the given place.
func (c *Corner) After(time, order int64) bool {
	return c.Time > time || c.Time == time && c.Order>>1 > order>>1
}

// AddToCandles adds each xs[i], which has times[i] and arrivals[i], to
// candles[slots[i]]. It panics if a slot is out of range.
func AddToCandles(candles []Candle, slots []int32, xs []float64, times, arrivals []int64) {
	best.addToCandles(candles, slots, xs, times, arrivals)
}

func (l level) addToCandles(candles []Candle, slots []int32, xs []float64, times, arrivals []int64) {
	xs, times, arrivals = xs[:len(slots)], times[:len(slots)], arrivals[:len(slots)]
	for i := l.candlesBlocks(candles, slots, xs, times, arrivals); i < len(slots); i++ {
		c, x, time, order := &candles[slots[i]], xs[i], times[i], arrivals[i]<<1
		c.Low, c.High = min(c.Low, x), min(c.High, -x)
		if c.First.After(time, order) {
			c.First = Corner{time, order, x}
		}
		if !c.Last.After(time, order) {
			c.Last = Corner{time, order, x}
		}
	}
}
