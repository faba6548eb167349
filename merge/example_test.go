package merge_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleConfig() {
	ctx, g := context.Background(), dag.New()
	schema := table.MustSchema("seq LONG, price DOUBLE")
	north, south := g.Source("north", schema), g.Source("south", schema)
	tape := g.Add("tape", merge.Config{Using: "seq", Label: "venue"}, north, south)
	out := tape.Table()
	run, err := g.Start(ctx)
	check(err)
	defer run.Close()

	check(north.AppendRow(ctx, 1, 10.0))
	check(north.AppendRow(ctx, 3, 10.2))
	check(south.AppendRow(ctx, 2, 10.1))
	stats := tape.Stats()
	fmt.Printf("%d sent, %d held, waiting for %s\n", stats.Out, stats.Held, stats.WaitingFor)

	check(run.Finish(ctx))
	fmt.Println(out)
	// Output:
	// 2 sent, 1 held, waiting for south
	// seq  price  venue
	//   1     10  north
	//   2   10.1  south
	//   3   10.2  north
}

func ExampleAsOf() {
	ctx, g := context.Background(), dag.New()
	trades := g.Source("trades", table.MustSchema("time TIMESTAMP, sym SYMBOL, price DOUBLE"))
	quotes := g.Source("quotes", table.MustSchema("time TIMESTAMP, sym SYMBOL, bid DOUBLE"))
	out := g.Add("quoted", merge.AsOf{Time: "time", Key: []string{"sym"}}, trades, quotes).Table()
	run, err := g.Start(ctx)
	check(err)
	defer run.Close()

	open := time.Date(2026, 1, 5, 9, 30, 0, 0, time.UTC)
	check(trades.AppendRow(ctx, open.Add(2*time.Second), "ACME", 10.0))
	check(quotes.AppendRow(ctx, open.Add(1*time.Second), "ACME", 9.9))
	check(quotes.AppendRow(ctx, open.Add(3*time.Second), "ACME", 10.4))
	fmt.Println(out)
	// Output:
	// time                  sym   price  bid
	// 2026-01-05T09:30:02Z  ACME     10  9.9
}

func ExampleLookup() {
	ctx, g := context.Background(), dag.New()
	rooms, err := table.NewKeyed(table.MustSchema("device SYMBOL, room STRING"), "device")
	check(err)
	readings := g.Source("readings", table.MustSchema("device SYMBOL, temp DOUBLE"))
	out := readings.Then("placed", merge.Lookup{Table: rooms}).Table()
	run, err := g.Start(ctx)
	check(err)
	defer run.Close()

	check(readings.AppendRow(ctx, "t1", 20.5))
	check(rooms.AppendRow("t1", "kitchen"))
	check(readings.AppendRow(ctx, "t1", 21.0))
	fmt.Println(out)
	// Output:
	// device  temp  room
	// t1      20.5  null
	// t1        21  kitchen
}

func ExampleJoin() {
	ctx, g := context.Background(), dag.New()
	fills := g.Source("fills", table.MustSchema("account SYMBOL, sym SYMBOL, qty LONG"))
	ticks := g.Source("ticks", table.MustSchema("sym SYMBOL, mark DOUBLE"))
	positions := fills.Then("positions", status.Config{Key: []string{"account", "sym"}})
	marks := ticks.Then("marks", status.Config{Key: []string{"sym"}})
	priced := g.Add("priced", merge.Join{Key: []string{"sym"}, Kind: merge.Left}, positions, marks)
	out := priced.Table()
	run, err := g.Start(ctx)
	check(err)
	defer run.Close()

	check(fills.AppendRow(ctx, "X", "ACME", 100))
	check(ticks.AppendRow(ctx, "ACME", 10.0))
	check(fills.AppendRow(ctx, "Y", "ACME", 50))
	check(ticks.AppendRow(ctx, "ACME", 10.5))
	fmt.Println(out)
	// Output:
	// account  sym   qty  status  mark
	// X        ACME  100  NEW     null
	// X        ACME  100  UPDATE    10
	// Y        ACME   50  NEW       10
	// X        ACME  100  UPDATE  10.5
	// Y        ACME   50  UPDATE  10.5
}

func ExampleWindowJoin() {
	ctx, g := context.Background(), dag.New()
	trades := g.Source("trades", table.MustSchema("time TIMESTAMP, price DOUBLE"))
	quotes := g.Source("quotes", table.MustSchema("time TIMESTAMP, bid DOUBLE"))
	out := g.Add("quoted", merge.WindowJoin{
		Time: "time", Between: []time.Duration{-2 * time.Second, 0},
		Metrics: expr.List("quotes = count()", "edge = price - avg(bid)"),
	}, trades, quotes).Table()
	run, err := g.Start(ctx)
	check(err)
	defer run.Close()

	for second, bid := range []float64{90, 99, 100, 101} {
		check(quotes.AppendRow(ctx, time.Unix(int64(second), 0), bid))
	}
	check(trades.AppendRow(ctx, time.Unix(3, 0), 100.5))
	check(run.Finish(ctx))
	fmt.Println(out)
	// Output:
	// time                  price  quotes  edge
	// 1970-01-01T00:00:03Z  100.5       3   0.5
}
