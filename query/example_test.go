package query_test

import (
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/weir/weir/merge"
	"github.com/weir/weir/query"
	"github.com/weir/weir/table"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

var trades = must(table.FromSlices(table.MustSchema("day LONG, sym SYMBOL, price DOUBLE, size LONG"),
	[]int{1, 1, 2, 2, 3, 3}, []string{"A", "B", "A", "B", "A", "B"}, []float64{10, 20, 11, 18, 12, 16}, []int{10, 30, 30, 30, 5, 40}))

func Example() {
	busiest, err := query.From(trades).
		Filter("size >= 10").
		GroupBy("sym").Aggregate("volume = sum(size)", "vwap = wavg(price, size)").
		Sort("volume desc").Head(10).
		Collect()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(busiest)
	// Output:
	// sym  volume   vwap
	// B       100   17.8
	// A        40  10.75
}

func ExampleQuery_Join() {
	sectors := must(table.FromSlices(table.MustSchema("sym SYMBOL, sector SYMBOL"), []string{"A"}, []string{"tech"}))
	named := query.From(trades).Join(query.From(sectors), merge.Join{Key: []string{"sym"}, Kind: merge.Left})
	fmt.Println(must(named.Select("sym", "sector").Head(1).Collect()))
	// Output:
	// sym  sector
	// A    tech
}

func ExampleGroups_Pivot() {
	closes := query.From(trades).GroupBy("day").Pivot("sym", "last(price)")
	fmt.Println(must(closes.Collect()))

	var correlations mat.SymDense
	stat.CorrelationMatrix(&correlations, must(closes.Matrix("A", "B")), nil)
	fmt.Println(must(query.FromMatrix(&correlations, "A", "B").Collect()))
	// Output:
	// day   A   B
	//   1  10  20
	//   2  11  18
	//   3  12  16
	//  A   B
	//  1  -1
	// -1   1
}
