package dag_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"time"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

var open = time.Date(2026, 1, 5, 9, 30, 0, 0, time.UTC)

func Example() {
	ctx := context.Background()
	g := dag.New()
	ticks := g.Source("ticks", table.MustSchema("sym SYMBOL, time TIMESTAMP, price DOUBLE"))
	bars := ticks.
		Then("priced", operator.Filter{Where: "price > 0"}).
		Then("bars", timeseries.Config{Time: "time", Key: []string{"sym"}, Size: time.Minute, Metrics: expr.List("high = max(price)")})
	out, late := bars.Table(), bars.Rejected().Table()

	run, err := g.Start(ctx)
	check(err)
	defer run.Close()

	check(ticks.AppendRow(ctx, "A", open, 10.0))
	check(ticks.AppendRow(ctx, "A", open.Add(time.Minute), 11.0))
	check(ticks.AppendRow(ctx, "A", open, 12.0)) // its window has closed
	check(run.Finish(ctx))

	fmt.Println(out)
	fmt.Println(table.Values[float64](late, "price"))
	// Output:
	// sym  window_start          window_end            high
	// A    2026-01-05T09:30:00Z  2026-01-05T09:31:00Z    10
	// A    2026-01-05T09:31:00Z  2026-01-05T09:32:00Z    11
	// [12] <nil>
}

// The row key says which trade a row corrects. Tagged by the group key instead,
// every tick replaces the one before.
func Example_rowKey() {
	ctx, g := context.Background(), dag.New()
	trades := g.Source("trades", table.MustSchema("id LONG, sym SYMBOL, time TIMESTAMP, size LONG"))
	bars := timeseries.Config{Time: "time", Key: []string{"sym"}, Size: time.Minute,
		Metrics: expr.List("trades = count()", "volume = sum(size)")}

	byID := trades.Then("byID", status.Config{Key: []string{"id"}}).Then("right", bars).Table()
	bySym := trades.Then("bySym", status.Config{Key: []string{"sym"}}).Then("lastTickOnly", bars).Table()

	run, err := g.Start(ctx)
	check(err)
	defer run.Close()
	check(trades.AppendRow(ctx, 1, "A", open, 100))
	check(trades.AppendRow(ctx, 2, "A", open, 20))
	check(trades.AppendRow(ctx, 1, "A", open, 10)) // corrects trade 1
	check(run.Finish(ctx))

	fmt.Println(byID)
	fmt.Println(bySym)
	// Output:
	// sym  window_start          window_end            trades  volume
	// A    2026-01-05T09:30:00Z  2026-01-05T09:31:00Z       2      30
	// sym  window_start          window_end            trades  volume
	// A    2026-01-05T09:30:00Z  2026-01-05T09:31:00Z       1      10
}

func ExampleStream_Reader() {
	ctx, g := context.Background(), dag.New()
	ticks := g.Source("ticks", table.MustSchema("price DOUBLE"))
	reader := ticks.Then("large", operator.Filter{Where: "price > 1"}).Reader()
	run, err := g.Start(ctx)
	check(err)
	defer run.Close()

	go func() {
		for price := range 4 {
			check(ticks.AppendRow(ctx, price))
		}
		check(run.Finish(ctx))
	}()
	for batch, err := range reader.All() {
		check(err)
		fmt.Println(batch.Column("price").Doubles())
	}
	// Output:
	// [2]
	// [3]
}

func ExampleRun_Load() {
	ctx := context.Background()
	launch := func() (*dag.Run, *dag.Source, *table.Table) {
		g := dag.New()
		ticks := g.Source("ticks", table.MustSchema("id LONG"))
		out := ticks.Then("tagged", status.Config{Key: []string{"id"}}).Table()
		run, err := g.Start(ctx)
		check(err)
		return run, ticks, out
	}

	var checkpoint bytes.Buffer
	run, ticks, _ := launch()
	check(ticks.At(41).AppendRow(ctx, 7)) // 41 is the row's offset in your feed
	check(run.Save(ctx, &checkpoint))
	run.Close()

	run, ticks, out := launch()
	defer run.Close()
	check(run.Load(ctx, &checkpoint))
	offset, _ := ticks.Position() // resume after this
	check(ticks.At(offset+1).AppendRow(ctx, 7))

	fmt.Println(offset)
	fmt.Println(out)
	// Output:
	// 41
	// id  status
	//  7  UPDATE
}
