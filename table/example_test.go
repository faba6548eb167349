package table_test

import (
	"fmt"
	"log"
	"time"

	"github.com/weir/weir/table"
)

func Example() {
	schema := table.MustSchema("sym SYMBOL, price DOUBLE")
	batch, err := table.FromSlices(schema, []string{"A", "B"}, []float64{10.5, 20})
	if err != nil {
		log.Fatal(err)
	}

	ticks := table.New(schema)
	if err := ticks.Append(batch); err != nil {
		log.Fatal(err)
	}
	if err := ticks.AppendRow("C", nil); err != nil {
		log.Fatal(err)
	}
	fmt.Println(ticks)
	fmt.Println(table.Values[string](ticks, "sym"))
	// Output:
	// sym  price
	// A     10.5
	// B       20
	// C     null
	// [A B C] <nil>
}

func ExampleFromStructs() {
	type Trade struct {
		Sym   string `weir:",symbol"`
		Time  time.Time
		Price *float64 // nil is null
	}
	schema, err := table.SchemaOf[Trade]()
	if err != nil {
		log.Fatal(err)
	}
	batch, err := table.FromStructs(schema, []Trade{{"A", time.Unix(0, 0), new(10.5)}})
	if err != nil {
		log.Fatal(err)
	}
	trades, err := table.Structs[Trade](batch)

	fmt.Println(schema)
	fmt.Println(trades[0].Sym, *trades[0].Price, err)
	// Output:
	// sym SYMBOL, time TIMESTAMP, price DOUBLE
	// A 10.5 <nil>
}

func ExampleKeyed() {
	places, err := table.NewKeyed(table.MustSchema("code SYMBOL, place STRING"), "code")
	if err != nil {
		log.Fatal(err)
	}
	for _, row := range [][]any{{"A", "Hotel"}, {"B", "Office"}, {"A", "Home"}} {
		if err := places.AppendRow(row...); err != nil {
			log.Fatal(err)
		}
	}
	row, err := places.Get("A")
	fmt.Println(row.Column("place").Text(0), err)
	// Output: Home <nil>
}
