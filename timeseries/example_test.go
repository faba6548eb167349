package timeseries_test

import (
	"fmt"
	"log"
	"math"
	"time"

	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// afterNine returns a time on the morning of the examples.
func afterNine(seconds int) time.Time { return time.Date(2026, 1, 5, 9, 0, seconds, 0, time.UTC) }

func trades() table.Batch {
	return must(table.FromSlices(table.MustSchema("sym SYMBOL, time TIMESTAMP, price DOUBLE, size DOUBLE"),
		[]string{"A", "A", "A", "A"},
		[]time.Time{afterNine(5), afterNine(20), afterNine(40), afterNine(65)},
		[]float64{16, 4, 8, 9},
		[]float64{1, 2, 1, 5}))
}

func Example() {
	config := timeseries.Config{
		Time: "time", Key: []string{"sym"}, Size: time.Minute,
		Metrics: expr.List("high = max(price)", "vwap = wavg(price, size)"),
	}
	bars := must(operator.NewRunner(config, trades().Schema()))
	fmt.Println(must(bars.Push(0, trades()))) // the last trade closes the first bar
	// Output:
	// sym  window_start          window_end            high  vwap
	// A    2026-01-05T09:00:00Z  2026-01-05T09:01:00Z    16     8
}

func ExampleFold() {
	type logs struct{ Sum, N float64 }
	geomean := timeseries.Fold[logs]{
		Add:    func(s logs, args []float64) logs { return logs{s.Sum + math.Log2(args[0]), s.N + 1} },
		Merge:  func(a, b logs) logs { return logs{a.Sum + b.Sum, a.N + b.N} },
		Result: func(s logs) (float64, bool) { return math.Exp2(s.Sum / s.N), true },
	}
	config := timeseries.Config{
		Time: "time", Size: time.Minute, Metrics: expr.List("typical = geomean(price)"),
		Aggregates: map[string]timeseries.Aggregate{"geomean": geomean},
	}
	bars := must(operator.NewRunner(config, trades().Schema()))
	fmt.Println(must(bars.Push(0, trades())).Column("typical").Doubles())
	// Output: [8]
}

func ExampleCollect() {
	drawdown := timeseries.Collect{Result: func(args [][]float64) (float64, bool) {
		peak, worst := math.Inf(-1), 0.0
		for _, price := range args[0] {
			peak = max(peak, price)
			worst = max(worst, 1-price/peak)
		}
		return worst, true
	}}
	config := timeseries.Config{
		Time: "time", Size: time.Minute, Metrics: expr.List("worst = drawdown(price)"),
		Aggregates: map[string]timeseries.Aggregate{"drawdown": drawdown},
	}
	bars := must(operator.NewRunner(config, trades().Schema()))
	fmt.Println(must(bars.Push(0, trades())).Column("worst").Doubles())
	// Output: [0.75]
}
