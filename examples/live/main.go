// Command live shows a made-up market on the live page. Now and then a trade comes with a wrong
// price and is corrected some seconds later, which changes its bar and the indicators after it.
// A few have no time, and are rejected.
//
//	go run ./examples/live [PORT]
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/live"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

func main() {
	log.SetFlags(0)
	port := "8080"
	if len(os.Args) > 1 {
		port = os.Args[1]
	}
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", port))
	if err != nil {
		log.Fatalf("%v; give another port as the argument", err)
	}
	fmt.Printf("Open http://%s/#node=bars\n", listener.Addr())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err = run(ctx, listener)
	stop()
	if !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
}

func run(ctx context.Context, listener net.Listener) error {
	g := dag.New()
	trades := g.Source("trades", table.MustSchema("id LONG, time TIMESTAMP, sym SYMBOL, price DOUBLE, size LONG"))
	quotes := g.Source("quotes", table.MustSchema("time TIMESTAMP, sym SYMBOL, bid DOUBLE, ask DOUBLE"))
	sym := []string{"sym"}

	tagged := trades.Then("tagged", status.Config{Key: []string{"id"}, Time: "time", TTL: time.Minute})
	quoted := g.Add("quoted", merge.AsOf{Time: "time", Key: sym, Retain: time.Minute}, tagged, quotes)
	tagged.
		Then("bars", timeseries.Config{Time: "time", Key: sym, Size: 2 * time.Second, Retain: time.Minute, Metrics: expr.List(
			"open = first(price)", "high = max(price)", "low = min(price)", "close = last(price)", "volume = sum(size)")}).
		Then("trend", reactive.Config{Key: sym, Metrics: expr.List("average = round(ema(close, 10), 3)", "lead = round(close - average, 3)")})
	quoted.Then("totals", timeseries.Config{Key: sym, Emit: timeseries.EmitBatch, Metrics: expr.List(
		"turnover = round(sum(price * size))", "spread = round(avg(ask - bid), 4)", "trades = count()")})

	page := live.New(g, live.Config{Title: "A made-up market"})
	defer page.Close()
	server := &http.Server{Handler: page, ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // it ends at Close
	defer server.Close()      //nolint:errcheck // the program is ending

	running, err := g.Start(ctx)
	if err != nil {
		return err
	}
	defer running.Close()
	return newMarket(trades, quotes).run(ctx)
}
