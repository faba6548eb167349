// Command venues merges the trades of two venues into one tape, gives each trade
// the quote that was in force, and makes bars. The data is made up.
//
//	go run ./examples/venues
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

var (
	tradeSchema = table.MustSchema("time TIMESTAMP, sym SYMBOL, id LONG, price DOUBLE, size DOUBLE")
	quoteSchema = table.MustSchema("time TIMESTAMP, sym SYMBOL, bid DOUBLE, ask DOUBLE")
)

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, w io.Writer) error {
	g, sym := dag.New(), []string{"sym"}
	northFeed, southFeed, quotes := g.Source("northFeed", tradeSchema), g.Source("southFeed", tradeSchema), g.Source("quotes", quoteSchema)

	// A second row with the same id corrects the first. Both venues count from 1,
	// so the merge adds the venue to the row key.
	tag := status.Config{Key: []string{"id"}, Time: "time", TTL: 10 * time.Minute}
	tape := g.Add("tape", merge.Config{Using: "time", Label: "venue"}, northFeed.Then("north", tag), southFeed.Then("south", tag))

	// Quotes are kept for as long as bars are, so a corrected trade finds its own.
	const retain = 5 * time.Minute
	quoted := g.Add("quoted", merge.AsOf{Time: "time", Key: sym, Retain: retain}, tape, quotes)
	bars := quoted.Then("bars", timeseries.Config{
		Time: "time", Key: sym, Size: time.Minute, Retain: retain,
		Metrics: expr.List("trades = count()", "high = max(price)", "offMid = round(wavg(abs(price - (bid + ask) / 2), size), 3)"),
	})
	quotedRows, barRows := quoted.Table(), bars.Table()

	running, err := g.Start(ctx)
	if err != nil {
		return err
	}
	defer running.Close()

	open := time.Date(2026, 1, 5, 9, 30, 0, 0, time.UTC)
	for _, row := range []struct {
		source *dag.Source
		second int
		values []any
	}{
		{quotes, 0, []any{99.9, 100.1}},
		{northFeed, 5, []any{1, 100.1, 200}},
		{northFeed, 40, []any{2, 100.4, 100}},
		{southFeed, 20, []any{1, 1000.0, 300}}, // mistyped
		{quotes, 30, []any{100.2, 100.4}},
		{quotes, 60, []any{100.5, 100.7}},
		{southFeed, 65, []any{2, 100.5, 100}},
		{southFeed, 20, []any{1, 100.0, 300}}, // the correction
		{northFeed, 70, []any{3, 100.7, 400}},
	} {
		if err := row.source.AppendRow(ctx, append([]any{open.Add(time.Duration(row.second) * time.Second), "ACME"}, row.values...)...); err != nil {
			return err
		}
	}
	for _, node := range []*dag.Node{tape, quoted} {
		stats := node.Stats()
		fmt.Fprintf(w, "%s waits for %s; rows held: %d\n", node.Name(), stats.WaitingFor, stats.Held)
	}
	if err := running.Finish(ctx); err != nil {
		return err
	}
	fmt.Fprintf(w, "\nMade-up trades of two venues, each with the quote of its own time:\n\n%v\n", quotedRows)
	fmt.Fprintf(w, "\nTheir bars. The correction comes after the first has been sent:\n\n%v\n", barRows)
	return nil
}
