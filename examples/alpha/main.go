// Command alpha computes a ranked factor over live bars of made-up trades. It then corrects
// a trade two bars back, and shows the ranks of that bar and the later ones being put right.
//
//	go run ./examples/alpha
//
// The factor is Alpha 1 of Zura Kakushadze's "101 Formulaic Alphas". For each symbol it takes
// the close or, after a fall, the deviation of the last 20 returns, squares that, and finds
// which of the last five bars has the largest. Those positions are ranked across the symbols.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"time"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/query"
	"github.com/weir/weir/rank"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

const (
	symbols  = "ABCDE"
	minutes  = 31
	mistyped = (minutes - 4) * len(symbols) // the id of a trade of A
)

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Stdout, -10); err != nil {
		log.Fatal(err)
	}
}

// run sends one trade with its price off by slip, and later corrects it.
func run(ctx context.Context, w io.Writer, slip float64) error {
	g, sym := dag.New(), []string{"sym"}
	trades := g.Source("trades", table.MustSchema("time TIMESTAMP, sym SYMBOL, id LONG, price DOUBLE"))
	alphas := trades.
		Then("tagged", status.Config{Key: []string{"id"}, Time: "time", TTL: 6 * time.Minute}).
		Then("bars", timeseries.Config{
			Time: "time", Key: sym, Size: time.Minute, Clock: timeseries.ClockStream, Retain: 5 * time.Minute,
			Metrics: expr.List("close = last(price)"),
		}).
		Then("peaks", reactive.Config{Key: sym, Metrics: expr.List(
			"returns = percentChange(close)",
			"base = returns < 0 ? mstd(returns, 20) : close",
			"peak = 5 - margmax(sign(base) * base ** 2, 5)", // 5 is the newest bar
		)}).
		Then("alphas", rank.CrossSection{Time: "window_start", Metrics: expr.List("alpha = pctRank(peak) - 0.5")}).
		Keyed()
	recent := query.From(alphas).Filter(`window_start >= "2026-01-05T09:56:00Z"`).
		GroupBy("window_start").Pivot("sym", "round(last(alpha), 2)")
	show := func(heading string) error {
		wide, err := recent.Collect()
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%s\n\n", heading)
		return table.Print(w, wide)
	}

	running, err := g.Start(ctx)
	if err != nil {
		return err
	}
	defer running.Close()
	prices := madeUpPrices()
	send := func(id int, price float64) error {
		minute, symbol := id/len(symbols), id%len(symbols)
		return trades.AppendRow(ctx, time.Date(2026, 1, 5, 9, 30+minute, symbol, 0, time.UTC), symbols[symbol:][:1], id, price)
	}
	for id, price := range prices {
		if id == mistyped {
			price += slip
		}
		if err := send(id, price); err != nil {
			return err
		}
	}
	if err := show("Alpha 1 of made-up trades. That of A at 09:57 has a mistyped price:"); err != nil {
		return err
	}
	if err := send(mistyped, prices[mistyped]); err != nil {
		return err
	}
	return show("\nAfter its correction:")
}

// madeUpPrices returns a trade a minute for each symbol, by id.
func madeUpPrices() []float64 {
	random, prices := rand.New(rand.NewPCG(1, 2)), make([]float64, minutes*len(symbols))
	for id := range prices {
		prices[id] = 100
		if id >= len(symbols) {
			prices[id] = prices[id-len(symbols)] + math.Round(20*random.NormFloat64())/100
		}
	}
	return prices
}
