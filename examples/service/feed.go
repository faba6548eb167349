package main

import (
	"iter"
	"math"
	"math/rand/v2"
	"time"
)

type trade struct {
	id        int64
	sym       string
	time      time.Time
	price     float64
	cancelled bool
}

// feed yields the messages after an offset, each with its own. The first has offset 1.
type feed func(after int64) iter.Seq2[int64, trade]

// madeUpFeed stands in for a log that can be read from any offset.
func madeUpFeed(stop <-chan struct{}, pace time.Duration) feed {
	return func(after int64) iter.Seq2[int64, trade] {
		return func(yield func(int64, trade) bool) {
			for offset := after + 1; yield(offset, message(offset)); offset++ {
				select {
				case <-stop:
					return
				case <-time.After(pace):
				}
			}
		}
	}
}

// message returns a new trade or, one time in five, a change to one of two minutes before.
func message(offset int64) trade {
	const lag = 61 // not a multiple of 5, so that message was a new trade
	if offset%5 != 0 || offset <= lag {
		return newTrade(offset)
	}
	t := newTrade(offset - lag)
	if offset%10 == 0 {
		return trade{id: t.id, cancelled: true}
	}
	t.price -= 2
	return t
}

func newTrade(id int64) trade {
	open := time.Date(2026, 1, 5, 9, 30, 0, 0, time.UTC)
	random := rand.New(rand.NewPCG(1, uint64(id)))
	share := random.IntN(2)
	return trade{
		id: id, sym: []string{"ACME", "BOLT"}[share], time: open.Add(time.Duration(id) * 2 * time.Second),
		price: 100 + math.Sin(float64(id)/100+float64(share)) + random.Float64(),
	}
}
