// Command quickstart is the README's example.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

func main() {
	ctx, g := context.Background(), dag.New()
	trades := g.Source("trades", table.MustSchema("id LONG, time TIMESTAMP, price DOUBLE"))
	bars := trades.
		Then("tagged", status.Config{Key: []string{"id"}}).
		Then("bars", timeseries.Config{Time: "time", Size: time.Minute,
			Metrics: expr.List("high = max(price)", "trades = count()")}).
		Table()
	run, err := g.Start(ctx) // reports every wiring, name and type error
	check(err)
	defer run.Close()

	at := time.Date(2026, 1, 5, 9, 30, 0, 0, time.UTC)
	check(trades.AppendRow(ctx, 1, at, 99.0))
	check(trades.AppendRow(ctx, 2, at, 10.0))
	check(trades.AppendRow(ctx, 1, at, 9.9)) // corrects trade 1
	check(run.Finish(ctx))
	fmt.Println(bars) // high 10, trades 2
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
