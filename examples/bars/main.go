// Command bars turns trades into one-minute bars, and shows a late correction
// changing a bar that was already sent.
//
//	go run ./examples/bars             # a seeded, made-up feed
//	go run ./examples/bars trades.csv  # your own, with columns time, sym, id, price and size
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
	"github.com/weir/weir/timeseries"
)

var schema = table.MustSchema("time TIMESTAMP, sym SYMBOL, id LONG, price DOUBLE, size DOUBLE")

func main() {
	log.SetFlags(0)
	if len(os.Args) > 2 {
		log.Fatal("usage: bars [trades.csv]")
	}
	if err := run(context.Background(), os.Stdout, os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, w io.Writer, paths []string) error {
	g := dag.New()
	trades := g.Source("trades", schema)
	bars := trades.
		// A second row with the same sym and id corrects the first.
		Then("tagged", status.Config{Key: []string{"sym", "id"}, Time: "time", TTL: 10 * time.Minute}).
		// A bar is sent when its minute is over, and again if it is corrected within five more.
		Then("bars", timeseries.Config{
			Time: "time", Key: []string{"sym"}, Size: time.Minute, Retain: 5 * time.Minute,
			Metrics: expr.List(
				"open = first(price)", "high = max(price)", "low = min(price)", "close = last(price)",
				"volume = round(sum(size), 6)", "vwap = round(wavg(price, size), 2)"),
		})
	out := bars.Table()

	running, err := g.Start(ctx)
	if err != nil {
		return err
	}
	defer running.Close()
	if len(paths) > 0 {
		err = feedFile(ctx, running, trades, paths[0])
	} else {
		fmt.Fprint(w, "Made-up trades. One in the first minute has a mistyped price, and is corrected two\nminutes later: watch the high of ACME's first bar.\n\n")
		err = feedMadeUp(ctx, trades)
	}
	if err != nil {
		return err
	}
	if err := running.Finish(ctx); err != nil {
		return err
	}
	return table.Print(w, out)
}

func feedFile(ctx context.Context, running *dag.Run, trades *dag.Source, path string) error {
	file, err := tableio.Open(path, tableio.Options{Schema: schema})
	if err != nil {
		return err
	}
	return errors.Join(running.Replay(ctx, dag.Feed{Source: trades, Reader: file}), file.Close())
}
