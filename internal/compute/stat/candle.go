package stat

import (
	"math"

	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/snapshot"
)

// A candle is a fast path for first, max, min and last of one DOUBLE. They are so often
// wanted together that they share a loop and a cache line. With no values, Low and High
// are +Inf.
type candle = simd.Candle

// partOfCandle lets the aggregate that has just been defined come from a candle.
func partOfCandle(c *call, part string) {
	if c.frame != nil {
		return
	}
	c.Data.(*aggregate.Definition).Fused = aggregate.OfFold(reduce.Fold[candle, float64, float64]{
		Family: "candle", Read: reduce.Values[float64], Ordered: true, NullsIn: true,
		Empty: candle{
			First: simd.Corner{Time: math.MaxInt64, Order: math.MaxInt64}, Last: simd.Corner{Time: math.MinInt64, Order: math.MinInt64 + 1},
			Low: math.Inf(1), High: math.Inf(1),
		},
		Add: addToCandle, AddAll: addCandles, Merge: mergeCandles,
		Result: map[string]func(*candle) (float64, bool){"first": opening, "last": closing, "min": lowest, "max": highest}[part],
		Save:   func(t *snapshot.Table, _ string, state func(int) *candle) { saveCandles(t, c.Args[0], state) },
	})
}

func opening(c *candle) (float64, bool) { return c.First.Value, c.First.Order&1 == 0 }
func closing(c *candle) (float64, bool) { return c.Last.Value, c.Last.Order&1 == 0 }

func lowest(c *candle) (float64, bool) { return c.Low, c.Low != math.Inf(1) || c.High != math.Inf(1) }
func highest(c *candle) (float64, bool) {
	return -c.High, c.Low != math.Inf(1) || c.High != math.Inf(1)
}

func addToCandle(c *candle, x float64, at reduce.At) {
	corner := simd.Corner{Time: at.Time, Order: at.Place<<1 | 1}
	if !at.Null {
		c.Low, c.High, corner.Order, corner.Value = min(c.Low, x), min(c.High, -x), at.Place<<1, x
	}
	if c.First.After(corner.Time, corner.Order) {
		c.First = corner
	}
	if !c.Last.After(corner.Time, corner.Order) {
		c.Last = corner
	}
}

func addCandles(candles []candle, slots []int32, rows *reduce.Rows) {
	xs, valid := rows.Doubles(0), rows.Valid(1)
	times, places := rows.Order()
	if valid == nil {
		simd.AddToCandles(candles, slots, xs, times, places)
		return
	}
	for i, slot := range slots {
		addToCandle(&candles[slot], xs[i], reduce.At{Time: times[i], Place: places[i], Null: !valid.Get(rows.From + i)})
	}
}

func mergeCandles(c, d *candle) {
	if c.First.After(d.First.Time, d.First.Order) {
		c.First = d.First
	}
	if !c.Last.After(d.Last.Time, d.Last.Order) {
		c.Last = d.Last
	}
	c.Low, c.High = min(c.Low, d.Low), min(c.High, d.High)
}

// saveCandles writes or reads candles as the states of their four statistics.
func saveCandles(t *snapshot.Table, x *term.Term, state func(row int) *candle) {
	for _, e := range []end{earliest, latest} {
		corner := func(row int) *simd.Corner {
			if e == earliest {
				return &state(row).First
			}
			return &state(row).Last
		}
		empty := choices[float64](e, true).Empty
		savePart(t, term.Spell(string(e), x), func(row int) choice[float64] {
			if c := corner(row); c.Time != empty.At.Time {
				return choice[float64]{reduce.At{Time: c.Time, Place: c.Order >> 1, Null: c.Order&1 != 0}, c.Value}
			}
			return empty
		}, func(row int, c choice[float64]) {
			if c != empty {
				*corner(row) = simd.Corner{Time: c.At.Time, Order: c.At.Place<<1 | reduce.OneIf(c.At.Null), Value: c.Value}
			}
		})
	}
	asRecord := func(value float64, seen bool) record[float64] { return record[float64]{value, seen} }
	savePart(t, term.Spell(string(least), x),
		func(row int) record[float64] { return asRecord(lowest(state(row))) },
		func(row int, r record[float64]) { state(row).Low = r.Value })
	savePart(t, term.Spell(string(greatest), x),
		func(row int) record[float64] { return asRecord(highest(state(row))) },
		func(row int, r record[float64]) { state(row).High = -r.Value })
}

func savePart[S any](t *snapshot.Table, name string, get func(row int) S, set func(row int, s S)) {
	if !t.Reading() {
		var part S
		snapshot.Fields(t, name, func(row int) *S {
			part = get(row)
			return &part
		})
	} else if t.Wants(name) {
		parts := make([]S, t.Len())
		snapshot.Fields(t, name, func(row int) *S { return &parts[row] })
		for row, part := range parts {
			set(row, part)
		}
	}
}
