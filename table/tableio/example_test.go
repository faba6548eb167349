package tableio_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// A file saved by a spreadsheet is copied out as clean CSV.
func Example() {
	const saved = "Trades of 15 January;;\n\nSYM;Time;Price\nA;15.01.2026 09:30;10,5\nB;15.01.2026 09:31;NA\n"

	r, err := tableio.NewReader(strings.NewReader(saved), tableio.Options{
		Schema: table.MustSchema("sym SYMBOL, time TIMESTAMP, price DOUBLE"),
		Zone:   "Europe/Berlin",
	})
	if err != nil {
		log.Fatal(err)
	}
	w, err := tableio.NewWriter(os.Stdout, r.Schema(), tableio.WriteOptions{})
	if err != nil {
		log.Fatal(err)
	}
	if err := table.Copy(w, r); err != nil {
		log.Fatal(err)
	}
	if err := w.Finish(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// sym,time,price
	// A,2026-01-15T08:30:00Z,10.5
	// B,2026-01-15T08:31:00Z,
}

func ExampleReadFile() {
	convert := func(from, to string) error {
		trades, err := tableio.ReadFile(from, tableio.Options{})
		if err != nil {
			return err
		}
		fmt.Println(trades.Schema())
		return tableio.WriteFile(to, trades, tableio.WriteOptions{})
	}

	dir, _ := os.MkdirTemp("", "example")
	_ = os.WriteFile(filepath.Join(dir, "trades.csv"), []byte("sym,price\n000001,10\n600519,10.5\n"), 0o600)
	fmt.Println(convert(filepath.Join(dir, "trades.csv"), filepath.Join(dir, "trades.jsonl.gz")))
	_ = os.RemoveAll(dir)
	// Output:
	// sym SYMBOL, price DOUBLE
	// <nil>
}

func ExampleOptions_badRows() {
	options := tableio.Options{
		Schema: table.MustSchema("sym SYMBOL, price DOUBLE"),
		OnBadRow: func(bad *tableio.RowError) error {
			fmt.Println("skipped", bad)
			return nil
		},
	}
	r, err := tableio.NewReader(strings.NewReader("sym,price\nA,1\nB,1O.5\nC,3\n"), options)
	if err != nil {
		log.Fatal(err)
	}
	rows, err := table.ReadAll(r)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rows.Len(), "rows")
	// Output:
	// skipped line 3, column "price": "1O.5" is not a number
	// 2 rows
}

func ExampleDecoder() {
	decoder, err := tableio.NewDecoder(tableio.Options{
		Schema: table.MustSchema("T TIMESTAMP, p DOUBLE"),
		Epoch:  tableio.EpochMillis,
	})
	if err != nil {
		log.Fatal(err)
	}
	b, err := decoder.Decode([]byte(`{"t": 5266583935, "T": 1768449600250, "p": "61800.30"}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(b.Column("T").Text(0), b.Column("p").Doubles())
	// Output: 2026-01-15T04:00:00.25Z [61800.3]
}
