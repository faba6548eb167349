package parquetio_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/parquetio"
	"github.com/weir/weir/table/tableio"
)

func Example() {
	trades, err := table.FromSlices(table.MustSchema("sym SYMBOL, price DOUBLE"), []string{"A", "B"}, []float64{10.5, 11})
	if err != nil {
		log.Fatal(err)
	}
	var file bytes.Buffer
	w, err := parquetio.NewWriter(&file, trades.Schema())
	if err != nil {
		log.Fatal(err)
	}
	if err := w.Append(trades); err != nil {
		log.Fatal(err)
	}
	if err := w.Finish(); err != nil {
		log.Fatal(err)
	}

	// Only the declared columns are read.
	r, err := parquetio.NewReader(&file, tableio.Options{Schema: table.MustSchema("price DOUBLE")})
	if err != nil {
		log.Fatal(err)
	}
	b, err := r.Read()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(b.Column("price").Doubles(), r.Close())
	// Output: [10.5 11] <nil>
}
