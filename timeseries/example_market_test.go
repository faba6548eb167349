package timeseries_test

import (
	"fmt"
	"time"

	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/timeseries"
)

func ExampleConfig_hours() {
	config := timeseries.Config{
		Time: "time", Calendar: timeseries.Day, Metrics: expr.List("volume = sum(size)"),
		Zone: "Europe/Paris", Hours: []string{"09:00-17:30"},
		Except: timeseries.Exceptions{"2026-01-01": nil, "2026-01-05": {"09:00-10:01"}},
	}
	days := must(operator.NewRunner(config, trades().Schema()))
	fmt.Println(must(days.Push(0, trades()))) // the last trade is after the early close
	// Output:
	// window_start          window_end            trading_day           volume
	// 2026-01-05T08:00:00Z  2026-01-05T09:01:00Z  2026-01-05T00:00:00Z       4
}

func ExampleConfig_until() {
	config := timeseries.Config{Time: "time", Until: "volume >= 3", Metrics: expr.List("volume = sum(size)")}
	bars := must(operator.NewRunner(config, trades().Schema()))
	fmt.Println(must(bars.Push(0, trades())))
	// Output:
	// bar  window_start          window_end            volume
	//   0  2026-01-05T09:00:05Z  2026-01-05T09:00:20Z       3
	//   1  2026-01-05T09:00:40Z  2026-01-05T09:01:05Z       6
}

func ExampleFillEach() {
	config := timeseries.Config{
		Time: "time", Size: 10 * time.Second, Metrics: expr.List("close = last(price)", "volume = sum(size)"),
		Fill: timeseries.FillEach(map[string]timeseries.Fill{"close": timeseries.FillPrevious, "volume": timeseries.FillWith(0)}),
	}
	bars := must(must(operator.NewRunner(config, trades().Schema())).Push(0, trades()))
	fmt.Println(bars.Column("close").Doubles(), bars.Column("volume").Doubles())
	// Output: [16 16 4 4 8 8] [1 0 2 0 1 0]
}
