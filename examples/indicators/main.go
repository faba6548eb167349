// Command indicators turns made-up trades into live one-minute bars, and those
// into MACD, RSI and Bollinger bands. It then corrects a trade three bars back,
// and shows the indicators of that bar and the later ones being put right.
//
//	go run ./examples/indicators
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
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

const (
	minutes   = 45
	perMinute = 6
	mistyped  = (minutes-3)*perMinute - 1 // the id of the last trade of a bar
)

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Stdout, 10); err != nil {
		log.Fatal(err)
	}
}

// run sends one trade with its price off by slip, and later corrects it.
func run(ctx context.Context, w io.Writer, slip float64) error {
	g, sym := dag.New(), []string{"sym"}
	trades := g.Source("trades", table.MustSchema("time TIMESTAMP, sym SYMBOL, id LONG, price DOUBLE"))
	indicators := trades.
		Then("tagged", status.Config{Key: []string{"sym", "id"}, Time: "time", TTL: 10 * time.Minute}).
		Then("bars", timeseries.Config{
			Time: "time", Key: sym, Size: time.Minute, Retain: 5 * time.Minute, Emit: timeseries.EmitImmediate,
			Metrics: expr.List("close = last(price)"),
		}).
		Then("indicators", reactive.Config{Key: sym, Metrics: expr.List(
			"macd = ema(close, 12) - ema(close, 26)",
			"signal = ema(macd, 9)",
			"rsi = rsi(close, 14)",
			"lower = mavg(close, 20) - 2 * mstdp(close, 20)",
			"upper = mavg(close, 20) + 2 * mstdp(close, 20)",
		)})
	latest := indicators.
		Then("recent", operator.Filter{Where: `window_start >= "2026-01-05T10:10:00Z"`}).
		Then("rounded", operator.Select{Columns: expr.List("sym", "window_start", "close", "macd = round(macd, 3)",
			"signal = round(signal, 3)", "rsi = round(rsi, 1)", "lower = round(lower, 2)", "upper = round(upper, 2)")}).
		Keyed()

	running, err := g.Start(ctx)
	if err != nil {
		return err
	}
	defer running.Close()
	prices := madeUpPrices()
	send := func(id int, price float64) error {
		at := time.Date(2026, 1, 5, 9, 30, 60/perMinute*id, 0, time.UTC)
		return trades.AppendRow(ctx, at, "ACME", id, price)
	}
	for id, price := range prices {
		if id == mistyped {
			price += slip
		}
		if err := send(id, price); err != nil {
			return err
		}
	}
	fmt.Fprint(w, "Made-up trades. The last one before 10:12 has a mistyped price:\n\n")
	if err := table.Print(w, latest); err != nil {
		return err
	}
	if err := send(mistyped, prices[mistyped]); err != nil {
		return err
	}
	fmt.Fprint(w, "\nAfter its correction:\n\n")
	return table.Print(w, latest)
}

func madeUpPrices() []float64 {
	random, cents, prices := rand.New(rand.NewPCG(1, 2)), 10_000.0, make([]float64, minutes*perMinute)
	for i := range prices {
		cents += math.Round(10 * random.NormFloat64())
		prices[i] = cents / 100
	}
	return prices
}
