// Package workload defines what is benchmarked: made-up trades from a seeded
// generator, seven pipelines over them, and each again as plain Go.
package workload

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"
)

// Shape says what trades to make. The zero value is the standard data.
type Shape struct {
	Rows    int     // default 10 million
	Keys    int     // symbols; default 1,000
	Skewed  bool    // symbols follow Zipf's law instead of being uniform
	Nulls   float64 // the share of prices that are null
	Strings bool    // sym is plain utf8
	// FreshDictionary gives each record a dictionary of its own symbols.
	FreshDictionary bool
}

// Trade is a row. A null price is not Priced.
type Trade struct {
	Sym         int32
	Priced      bool
	Second      bool // it goes to the second input, where there are two
	ID, Time    int64
	Price, Size float64
}

// correctionReach is how many rows back a corrected trade was first sent, at most.
const correctionReach = 1000

// generate makes the same trades every time. With corrections, one row in ten is a
// new price and size for an earlier trade.
func (s Shape) generate(corrections bool) (trades []Trade, symbols []string) {
	symbols = make([]string, cmp.Or(s.Keys, 1000))
	for i := range symbols {
		symbols[i] = fmt.Sprintf("S%04d", i)
	}
	random := rand.New(rand.NewPCG(2026, 1))
	zipf := rand.NewZipf(random, 1.2, 1, uint64(len(symbols)-1))
	trades = make([]Trade, cmp.Or(s.Rows, 10_000_000))
	original := make([]bool, len(trades))
	now, price, id := time.Date(2026, 1, 5, 9, 30, 0, 0, time.UTC).UnixNano(), 100.0, int64(0)
	for i := range trades {
		now += random.Int64N(5) * int64(time.Millisecond)
		price += float64(0.001 * random.NormFloat64())
		t := Trade{Time: now, Price: price, Size: float64(1 + random.IntN(499)), Priced: random.Float64() >= s.Nulls, Second: random.IntN(2) == 1}
		original[i] = !corrections || i == 0 || random.IntN(10) > 0
		if original[i] {
			id++
			t.ID, t.Sym = id, random.Int32N(int32(len(symbols)))
			if s.Skewed {
				t.Sym = int32(zipf.Uint64())
			}
		} else {
			earlier := i
			for !original[earlier] {
				earlier = i - 1 - random.IntN(min(i, correctionReach))
			}
			t.ID, t.Sym, t.Time = trades[earlier].ID, trades[earlier].Sym, trades[earlier].Time
		}
		trades[i] = t
	}
	return trades, symbols
}
