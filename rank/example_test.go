package rank_test

import (
	"fmt"
	"log"

	"github.com/weir/weir/operator"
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
