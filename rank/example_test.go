package rank_test

import (
	"fmt"
	"log"

	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/rank"
	"github.com/weir/weir/table"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func ExampleTop() {
	schema := table.MustSchema("sym SYMBOL, volume LONG")
	volumes := must(table.FromSlices(schema, []string{"A", "B", "C"}, []int{5, 7, 1}))

	leaders := must(operator.NewRunner(rank.Top{By: []string{"volume desc"}, N: 2}, schema))
	fmt.Println(must(leaders.Push(0, volumes)))
	// Output:
	// sym  volume  rank  status
	// A         5     1  NEW
	// B         7     1  UPDATE
	// A         5     2  NEW
}

func ExampleCrossSection() {
	schema := table.MustSchema("sector SYMBOL, sym SYMBOL, gain DOUBLE")
	gains := must(table.FromSlices(schema, []string{"tech", "tech", "oil"}, []string{"A", "B", "C"}, []float64{3, 1, 2}))

	config := rank.CrossSection{Key: []string{"sector"}, Metrics: expr.List("place = rank(-gain)", "excess = gain - avg(gain)")}
	sectors := must(operator.NewRunner(config, schema))
	fmt.Println(must(sectors.Push(0, gains)))
	// Output:
	// sector  sym  gain  in0_row  place  excess  status
	// tech    A       3        0      1       1  NEW
	// tech    B       1        1      2      -1  NEW
	// oil     C       2        2      1       0  NEW
}
