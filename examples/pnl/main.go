// Command pnl keeps the profit and loss of each account up to date, while fills come
// and are cancelled and marks move. The data is made up.
//
//	go run ./examples/pnl
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, w io.Writer) error {
	g, sym := dag.New(), []string{"sym"}
	fills := g.Source("fills", table.MustSchema("id LONG, account SYMBOL, sym SYMBOL, qty LONG, price DOUBLE"))
	ticks := g.Source("ticks", table.MustSchema("sym SYMBOL, mark DOUBLE"))

	// A second fill with the same id corrects the first, or cancels it if its quantity is 0.
	positions := fills.Then("tagged", status.Config{Key: []string{"id"}, DeleteWhen: "qty == 0"}).
		Then("positions", timeseries.Config{Key: []string{"account", "sym"}, Metrics: expr.List("qty = sum(qty)", "cost = sum(qty * price)")})
	marks := ticks.Then("marks", status.Config{Key: sym})

	// A new mark reprices every position in its symbol. One without a mark counts for nothing yet.
	pnl := g.Add("priced", merge.Join{Key: sym, Kind: merge.Left}, positions, marks).
		Then("pnl", timeseries.Config{Key: []string{"account"}, Metrics: expr.List("pnl = sum(qty * mark - cost)")}).
		Keyed()

	running, err := g.Start(ctx)
	if err != nil {
		return err
	}
	defer running.Close()

	for _, event := range []struct {
		what   string
		source *dag.Source
		values []any
	}{
		{"ACME is marked at 10", ticks, []any{"ACME", 10.0}},
		{"fund buys 100 ACME at 9.5", fills, []any{1, "fund", "ACME", 100, 9.5}},
		{"desk sells 40 ACME at 10.25", fills, []any{2, "desk", "ACME", -40, 10.25}},
		{"fund buys 10 BOLT at 50", fills, []any{3, "fund", "BOLT", 10, 50.0}},
		{"BOLT is marked at 52", ticks, []any{"BOLT", 52.0}},
		{"ACME moves to 11", ticks, []any{"ACME", 11.0}},
		{"the first fill is cancelled", fills, []any{1, "fund", "ACME", 0, 9.5}},
	} {
		if err := event.source.AppendRow(ctx, event.values...); err != nil {
			return err
		}
		accounts, err := table.Concat(pnl)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%-28s", event.what)
		for row := range accounts.Len() {
			fmt.Fprintf(w, "  %s %4s", accounts.Column("account").Text(row), accounts.Column("pnl").Text(row))
		}
		fmt.Fprintln(w)
	}
	return running.Finish(ctx)
}
