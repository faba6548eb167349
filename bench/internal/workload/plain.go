package workload

import (
	"math"
	"slices"
	"time"
)

// This file is the baseline: what one would write by hand, a row at a time, with a
// channel and a map. It handles these data and no more. In factors, it has no nulls.

type plainTrade struct {
	Trade
	sym string
}

// Plain runs the workload as plain Go.
func (w Workload) Plain(d *Data) Digest {
	trades := make(chan plainTrade, 1024)
	go func() {
		defer close(trades)
		for _, t := range d.Trades {
			trades <- plainTrade{t, d.Symbols[t.Sym]}
		}
	}()
	out := Digest{ordered: w.ordered}
	w.plain(trades, &out)
	return out
}

func plainStatus(trades <-chan plainTrade, out *Digest) {
	latest := map[string]plainTrade{}
	for t := range trades {
		flag := "NEW"
		if _, seen := latest[t.sym]; seen {
			flag = "UPDATE"
		}
		latest[t.sym] = t
		out.add(float64(len(flag)))
	}
}

type plainBar struct {
	minute                                       int64
	open, high, low, last, volume, worth, priced float64
}

func (b *plainBar) add(t Trade) {
	if !t.Priced {
		t.Price = 0
	}
	if b.volume == 0 {
		b.open = t.Price
	}
	b.last, b.volume = t.Price, b.volume+t.Size
	if !t.Priced {
		return
	}
	if b.priced == 0 {
		b.high, b.low = t.Price, t.Price
	}
	b.high, b.low = max(b.high, t.Price), min(b.low, t.Price)
	b.worth, b.priced = b.worth+t.Price*t.Size, b.priced+t.Size
}

func (b *plainBar) send(out *Digest) {
	out.add(b.open, b.high, b.low, b.last, b.volume, b.worth/max(b.priced, 1))
}

func plainBars(trades <-chan plainTrade, out *Digest) {
	open := map[string]*plainBar{}
	for t := range trades {
		bar, minute := open[t.sym], t.Time/int64(time.Minute)
		if bar == nil || bar.minute != minute {
			if bar != nil {
				bar.send(out)
			}
			bar = &plainBar{minute: minute}
			open[t.sym] = bar
		}
		bar.add(t.Trade)
	}
	for _, bar := range open {
		bar.send(out)
	}
}

func plainRevised(trades <-chan plainTrade, out *Digest) {
	held, byID := map[string][]*Trade{}, map[int64]*Trade{}
	closeBefore := func(sym string, clock int64) {
		rows := held[sym]
		for len(rows) > 0 && rows[0].Time/int64(time.Minute) < clock/int64(time.Minute) {
			bar := plainBar{minute: rows[0].Time / int64(time.Minute)}
			for ; len(rows) > 0 && rows[0].Time/int64(time.Minute) == bar.minute; rows = rows[1:] {
				bar.add(*rows[0])
				delete(byID, rows[0].ID)
			}
			bar.send(out)
		}
		held[sym] = rows
	}
	for t := range trades {
		closeBefore(t.sym, t.Time-int64(5*time.Second))
		if old := byID[t.ID]; old != nil {
			*old = t.Trade
			continue
		}
		row := new(t.Trade)
		byID[t.ID], held[t.sym] = row, append(held[t.sym], row)
	}
	for sym := range held {
		closeBefore(sym, math.MaxInt64)
	}
}

func plainFactors(trades <-chan plainTrade, out *Digest) {
	const n = 20
	type state struct {
		window [n]float64
		seen   int
		ema    float64
	}
	states := map[string]*state{}
	for t := range trades {
		s := states[t.sym]
		if s == nil {
			s = new(state)
			states[t.sym] = s
		}
		s.window[s.seen%n] = t.Price
		s.seen++
		if s.seen < n {
			out.add()
			continue
		}
		var sum, squares float64
		for _, x := range s.window {
			sum += x
		}
		for _, x := range s.window {
			squares += (x - sum/n) * (x - sum/n)
		}
		s.ema += (t.Price - s.ema) * 2 / (n + 1)
		if s.seen == n {
			s.ema = sum / n
		}
		out.add(s.ema, sum/n, math.Sqrt(squares/(n-1)), slices.Max(s.window[:]))
	}
}

// eachInstant hands over the trades of each distinct time, by input.
func eachInstant(trades <-chan plainTrade, f func(first, second []plainTrade)) {
	var first, second []plainTrade
	var now int64
	for t := range trades {
		if t.Time != now {
			f(first, second)
			first, second, now = first[:0], second[:0], t.Time
		}
		if t.Second {
			second = append(second, t)
		} else {
			first = append(first, t)
		}
	}
	f(first, second)
}

func plainMerge(trades <-chan plainTrade, out *Digest) {
	eachInstant(trades, func(first, second []plainTrade) {
		for _, t := range first {
			out.add(t.Size)
		}
		for _, t := range second {
			out.add(t.Size)
		}
	})
}

func plainAsOf(trades <-chan plainTrade, out *Digest) {
	latest := map[string]plainTrade{}
	eachInstant(trades, func(left, right []plainTrade) {
		for _, t := range right {
			latest[t.sym] = t
		}
		for _, t := range left {
			out.add(latest[t.sym].Size)
		}
	})
}

func plainFilter(trades <-chan plainTrade, out *Digest) {
	for t := range trades {
		if t.Priced && t.Price*t.Size > 25000 {
			out.add(t.Size)
		}
	}
}
