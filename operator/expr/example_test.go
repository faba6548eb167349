package expr_test

import (
	"fmt"
	"log"

	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

func ExampleCompile() {
	schema := table.MustSchema("value DOUBLE, size LONG")
	batch, err := table.FromSlices(schema, []float64{21, 5}, []int64{2, 0})
	if err != nil {
		log.Fatal(err)
	}

	price, err := expr.Compile("value / size", schema)
	if err != nil {
		log.Fatal(err)
	}
	prices, err := price.Eval(batch) // borrowed until the next Eval
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(price.Type(), prices.Value(0), prices.Value(1))
	// Output: DOUBLE 10.5 <nil>
}

func ExampleCompile_mistake() {
	_, err := expr.Compile("2 * prise", table.MustSchema("price DOUBLE"))
	fmt.Println(err)
	// Output: no column "prise" (did you mean "price"?), at character 5 of `2 * prise`
}

func ExampleList() {
	fmt.Printf("%+v\n", expr.List("sym", "up = close >= open"))
	// Output: [{Name:sym Expr:sym} {Name:up Expr:close >= open}]
}
