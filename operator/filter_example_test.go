package operator_test

import (
	"fmt"
	"log"

	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

// Trade 1 is corrected out of the filter, and trade 2 into it.
func ExampleFilter() {
	schema, err := table.MustSchema("id LONG, size LONG, status SYMBOL").
		WithRevision(table.Revision{StatusColumn: "status", RowKey: []string{"id"}})
	if err != nil {
		log.Fatal(err)
	}
	large := operator.Filter{Where: "size >= 100"}
	printStep(large, schema, []int64{1, 2, 1, 2}, []int64{500, 20, 50, 200}, []string{"NEW", "NEW", "UPDATE", "UPDATE"})
	// Output:
	// id  size  status
	//  1   500  NEW
	//  1   500  DELETE
	//  2   200  NEW
}

func ExampleSelect() {
	schema := table.MustSchema("sym SYMBOL, price DOUBLE, size LONG")
	values := operator.Select{Columns: expr.List("sym", "value = price * size")}
	printStep(values, schema, []string{"A", "B"}, []float64{10.5, 99}, []int64{2, 10})
	// Output:
	// sym  value
	// A       21
	// B      990
}

func printStep(config operator.Config, schema *table.Schema, columns ...any) {
	run, err := operator.NewRunner(config, schema)
	if err != nil {
		log.Fatal(err)
	}
	rows, err := table.FromSlices(schema, columns...)
	if err != nil {
		log.Fatal(err)
	}
	if rows, err = run.Push(0, rows); err != nil {
		log.Fatal(err)
	}
	fmt.Println(rows)
}
