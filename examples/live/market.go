package main

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/weir/weir/dag"
)

const (
	tick    = 20 * time.Millisecond
	history = 4 * time.Minute // sent at once, so that the charts start full
)

type trade struct {
	id    int
	time  time.Time
	sym   string
	price float64
	size  int
}

type share struct {
	sym          string
	price, drift float64
}

// market makes up a trade at each tick, and quotes once a second.
type market struct {
	trades, quotes *dag.Source
	random         *rand.Rand
	shares         []share
	corrections    map[int][]trade // by the tick at which they are sent
}

func newMarket(trades, quotes *dag.Source) *market {
	return &market{
		trades: trades, quotes: quotes, random: rand.New(rand.NewPCG(1, 2)), corrections: map[int][]trade{},
		shares: []share{{sym: "ALDER", price: 104}, {sym: "BIRCH", price: 47}, {sym: "CEDAR", price: 212}, {sym: "ELM", price: 68}},
	}
}

// run trades until the context ends.
func (m *market) run(ctx context.Context) error {
	start := time.Now().Add(-history).Truncate(time.Second)
	for n := 0; ; n++ {
		now := start.Add(time.Duration(n) * tick)
		time.Sleep(time.Until(now))
		if err := m.step(ctx, n, now); err != nil {
			return err
		}
	}
}

func (m *market) step(ctx context.Context, n int, now time.Time) error {
	const perSecond = int(time.Second / tick)
	if n%perSecond == 0 {
		for _, s := range m.shares {
			if err := m.quotes.AppendRow(ctx, now, s.sym, cents(s.price*0.9998), cents(s.price*1.0002)); err != nil {
				return err
			}
		}
	}
	s := &m.shares[m.random.IntN(len(m.shares))]
	s.drift = 0.995*s.drift + 2e-6*m.random.NormFloat64()
	s.price *= 1 + s.drift + 2e-4*m.random.NormFloat64()
	t := trade{n, now, s.sym, cents(s.price), 10 * (1 + int(8*m.random.ExpFloat64()))}
	if m.random.IntN(40*perSecond) == 0 {
		t.time = time.Time{}
	} else if m.random.IntN(4*perSecond) == 0 {
		due := n + (3+m.random.IntN(5))*perSecond
		m.corrections[due] = append(m.corrections[due], t)
		t.price, t.size = cents(t.price*(1+0.008*float64(2*m.random.IntN(2)-1))), 10*t.size
	}
	for _, t := range append(m.corrections[n], t) {
		if err := m.trades.AppendRow(ctx, t.id, t.time, t.sym, t.price, t.size); err != nil {
			return err
		}
	}
	delete(m.corrections, n)
	return nil
}

func cents(price float64) float64 { return math.Round(100*price) / 100 }
