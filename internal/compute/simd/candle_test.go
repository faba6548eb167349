package simd

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAddToCandles(t *testing.T) {
	spell := func(c Candle) [8]uint64 {
		bits := func(x float64) uint64 { return math.Float64bits(Canonical(x)) }
		return [...]uint64{uint64(c.First.Time), uint64(c.First.Order), bits(c.First.Value), uint64(c.Last.Time), uint64(c.Last.Order), bits(c.Last.Value), bits(c.Low), bits(c.High)}
	}
	eachShape(t, func(t *testing.T, l level, s shape) {
		few := func() int64 { return s.Int64N(3) - 1 }
		slots, xs, times, arrivals := fill(s, func() int32 { return s.Int32N(12) }), s.doubles(), fill(s, few), fill(s, few)
		got := make([]Candle, 12)
		for i := range got {
			got[i] = Candle{Corner{few(), few(), 7}, Corner{few(), few(), 7}, math.Inf(1), math.Inf(1)}
		}
		want := slices.Clone(got)
		l.addToCandles(got, slots, xs, times, arrivals)
		for i, slot := range slots {
			c, row := &want[slot], Corner{times[i], 2 * arrivals[i], xs[i]}
			place := func(c Corner) []int64 { return []int64{c.Time, c.Order >> 1} }
			c.Low, c.High = min(c.Low, xs[i]), -max(-c.High, xs[i])
			if slices.Compare(place(row), place(c.First)) < 0 {
				c.First = row
			}
			if slices.Compare(place(row), place(c.Last)) >= 0 {
				c.Last = row
			}
		}
		for i := range want {
			require.Equal(t, spell(want[i]), spell(got[i]))
		}
	})
}

func BenchmarkAddToCandles(b *testing.B) {
	const n = 4096
	slots, xs, times := make([]int32, n), make([]float64, n), make([]int64, n)
	for i := range slots {
		slots[i], xs[i], times[i] = int32(i*7919%1000), math.Sin(float64(i)), int64(i)
	}
	for l := range best + 1 {
		b.Run(l.String(), func(b *testing.B) {
			candles := make([]Candle, 1000)
			for b.Loop() {
				clear(candles)
				l.addToCandles(candles, slots, xs, times, times)
			}
		})
	}
}
