package reactive_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Correcting trade 2 sends trade 3 again, but not trade 4, whose mean stands.
func ExampleConfig() {
	ctx, g := context.Background(), dag.New()
	trades := g.Source("trades", table.MustSchema("sym SYMBOL, id LONG, price DOUBLE"))
	out := trades.
		Then("tagged", status.Config{Key: []string{"id"}}).
		Then("trend", reactive.Config{
			Key: []string{"sym"}, History: 100,
			Metrics: expr.List("mean = mavg(price, 2)"),
		}).
		Table()
	run, err := g.Start(ctx)
	check(err)
	defer run.Close()

	for i, price := range []float64{10, 12, 14, 16} {
		check(trades.AppendRow(ctx, "ACME", i+1, price))
	}
	check(trades.AppendRow(ctx, "ACME", 2, 20))
	check(table.Print(os.Stdout, out))
	// Output:
	// sym   id  price  status  mean
	// ACME   1     10  NEW     null
	// ACME   2     12  NEW       11
	// ACME   3     14  NEW       13
	// ACME   4     16  NEW       15
	// ACME   2     20  UPDATE    15
	// ACME   3     14  UPDATE    17
}

func ExampleScan() {
	type peak struct{ price float64 }
	drawdown := reactive.Scan[peak]{Step: func(highest *peak, args []float64) (float64, bool) {
		highest.price = max(highest.price, args[0])
		return 1 - args[0]/highest.price, highest.price > 0
	}}
	config := reactive.Config{
		Metrics:   expr.List("worst = cummax(drawdown(price))"),
		Functions: map[string]reactive.Function{"drawdown": drawdown},
	}

	schema := table.MustSchema("price DOUBLE")
	prices, err := table.FromSlices(schema, []float64{100, 75, 200, 100})
	check(err)
	runner, err := operator.NewRunner(config, schema)
	check(err)
	out, err := runner.Push(0, prices)
	check(err)
	fmt.Println(out.Column("worst").Doubles())
	// Output: [0 0.25 0.25 0.5]
}

func ExampleConfig_define() {
	config := reactive.Config{
		Define: expr.List(
			"channel(x, n).upper = mmax(x, n)",
			"channel(x, n).lower = mmin(x, n)",
		),
		Metrics: expr.List("width = channel(price, 2).upper - channel(price, 2).lower"),
	}
	printResults(config, 100, 75, 200)
	// Output:
	// price  width
	//   100   null
	//    75     25
	//   200    125
}

func ExampleScan_results() {
	type streaks struct{ last, up, down float64 }
	streak := reactive.Scan[streaks]{
		Results: []string{"up", "down"},
		StepResults: func(s *streaks, args, results []float64) bool {
			if args[0] >= s.last {
				*s = streaks{last: args[0], up: s.up + 1}
			} else {
				*s = streaks{last: args[0], down: s.down + 1}
			}
			results[0], results[1] = s.up, s.down
			return true
		},
	}
	printResults(reactive.Config{
		Metrics:   expr.List("up = streak(price).up", "down = streak(price).down"),
		Functions: map[string]reactive.Function{"streak": streak},
	}, 100, 120, 90)
	// Output:
	// price  up  down
	//   100   1     0
	//   120   2     0
	//    90   0     1
}

func printResults(config reactive.Config, prices ...float64) {
	ctx, g := context.Background(), dag.New()
	source := g.Source("prices", table.MustSchema("price DOUBLE"))
	out := source.Then("results", config).Table()
	run, err := g.Start(ctx)
	check(err)
	defer run.Close()
	for _, price := range prices {
		check(source.AppendRow(ctx, price))
	}
	check(table.Print(os.Stdout, out))
}

func ExampleTrigger() {
	ctx, g := context.Background(), dag.New()
	readings := g.Source("readings", table.MustSchema("room SYMBOL, time TIMESTAMP, celsius DOUBLE"))
	readings.Then("hot", reactive.Trigger{
		Key: []string{"room"}, When: "celsius > 30", Time: "time", Cooldown: 5 * time.Minute,
		Action: func(_ context.Context, alerts table.Batch) error {
			for row := range alerts.Len() {
				fmt.Println(alerts.Column("room").Text(row), "is hot at", alerts.Column("time").Time(row).Format("15:04"))
			}
			return nil
		},
	})
	run, err := g.Start(ctx)
	check(err)
	defer run.Close()

	for minute, celsius := range []float64{20, 31, 32, 29, 31, 29, 33} {
		check(readings.AppendRow(ctx, "lab", time.Date(2026, 1, 5, 9, minute, 0, 0, time.UTC), celsius))
	}
	// Output:
	// lab is hot at 09:01
	// lab is hot at 09:06
}
