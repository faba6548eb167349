package status_test

import (
	"fmt"
	"log"

	"github.com/weir/weir/operator"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	schema := table.MustSchema("id LONG, kind SYMBOL, price DOUBLE")
	trades := must(table.FromSlices(schema,
		[]int{1, 2, 1, 2},
		[]string{"trade", "trade", "trade", "bust"},
		[]float64{10, 11, 10.5, 11}))

	tagger := must(operator.NewRunner(status.Config{Key: []string{"id"}, DeleteWhen: `kind == "bust"`}, schema))
	fmt.Println(must(tagger.Push(0, trades)))
	// Output:
	// id  kind   price  status
	//  1  trade     10  NEW
	//  2  trade     11  NEW
	//  1  trade   10.5  UPDATE
	//  2  bust      11  DELETE
}

func ExampleDedup() {
	schema := table.MustSchema("sensor SYMBOL, value DOUBLE")
	readings := must(table.FromSlices(schema, []string{"a", "a", "b", "a"}, []float64{20, 20, 20, 21}))

	changes := must(operator.NewRunner(status.Dedup{Key: []string{"sensor"}, Compare: []string{"value"}}, schema))
	fmt.Println(must(changes.Push(0, readings)))
	// Output:
	// sensor  value
	// a          20
	// b          20
	// a          21
}

func ExampleChangelog() {
	schema := must(table.MustSchema("id LONG, price DOUBLE, flag SYMBOL").
		WithRevision(table.Revision{StatusColumn: "flag", RowKey: []string{"id"}}))
	trades := must(table.FromSlices(schema, []int{1, 1, 1}, []float64{10, 12, 0}, []string{"NEW", "UPDATE", "DELETE"}))

	changelog := must(operator.NewRunner(status.Changelog{}, schema))
	fmt.Println(must(changelog.Push(0, trades)))
	// Output:
	// id  price  op
	//  1     10  +I
	//  1     10  -U
	//  1     12  +U
	//  1     12  -D
}
