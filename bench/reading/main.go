// Command reading times weir and Polars on reading the same CSV, JSON Lines and
// Parquet files, after checking that they read the same values.
//
//	go run ./bench/reading [-rows N] [-threads N] [-cpu] [FILE...]
//
// The files are written by Polars, PyArrow and DuckDB, and are in the page cache.
// Polars keeps what it reads, so weir is timed both streaming and keeping.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/peer"
	"github.com/weir/weir/column"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

//go:embed reading.py
var script string

// file is a case. Its writer and its columns are among those of reading.py.
type file struct {
	name, writer string
	columns      string // that are read
	others       string // that are only written
	inferred     bool   // weir is not told the columns
}

const (
	exact   = "id LONG, sym SYMBOL, epoch TIMESTAMP, price DOUBLE, size LONG"
	rounded = "sym SYMBOL, time TIMESTAMP, cents DOUBLE, size LONG"
	mixed   = "order STRING, sym SYMBOL, time TIMESTAMP, price DOUBLE, fee DOUBLE, buy BOOL"
	typed   = "id LONG, sym SYMBOL, time TIMESTAMP, price DOUBLE, size LONG"
)

var files = []file{
	{name: "exact.csv", writer: "csv", columns: exact},
	{name: "rounded.csv", writer: "csv", columns: rounded},
	{name: "mixed.csv", writer: "csv", columns: mixed},
	{name: "quoted.csv", writer: "quoted", columns: exact},
	{name: "inferred.csv", writer: "csv", columns: typed, inferred: true},
	{name: "two-of-nine.csv", writer: "csv", columns: "sym SYMBOL, price DOUBLE", others: "id time size fee buy order cents"},
	{name: "exact.jsonl", writer: "jsonl", columns: exact},
	{name: "mixed.jsonl", writer: "jsonl", columns: mixed},
	{name: "two-of-nine.jsonl", writer: "jsonl", columns: "sym SYMBOL, price DOUBLE", others: "id time size fee buy order cents"},
	{name: "polars.parquet", writer: "polars", columns: typed},
	{name: "pyarrow.parquet", writer: "pyarrow", columns: typed},
	{name: "duckdb.parquet", writer: "duckdb", columns: typed},
	{name: "mixed-polars.parquet", writer: "polars", columns: mixed},
	{name: "mixed-pyarrow.parquet", writer: "pyarrow", columns: mixed},
}

type benchmark struct {
	peer.Config
	rows, turns int
	seed        uint
}

func main() {
	var b benchmark
	flag.IntVar(&b.rows, "rows", 2_000_000, "rows in each file")
	flag.IntVar(&b.turns, "turns", 2, "how often each side is timed")
	flag.UintVar(&b.seed, "seed", 1, "of the made-up rows")
	flag.IntVar(&b.Threads, "threads", 1, "for both sides")
	flag.BoolVar(&b.Timer.CPU, "cpu", false, "count CPU time, not the wall clock's")
	python := peer.PythonFlag()
	flag.Parse()
	b.Python, b.Script, b.Timer.Turn = *python, script, 200*time.Millisecond
	runtime.GOMAXPROCS(b.Threads) // so that not even the garbage collector gets another
	log.SetFlags(0)

	fmt.Println("| File | weir, million rows a second | Polars | Ratio | Keeping the rows |\n|---|--:|--:|--:|--:|")
	for _, f := range files {
		if flag.NArg() > 0 && !slices.ContainsFunc(flag.Args(), func(part string) bool { return strings.Contains(f.name, part) }) {
			continue
		}
		if err := b.compare(context.Background(), f); err != nil {
			log.Fatalf("%s: %v", f.name, err)
		}
	}
}

func (b benchmark) compare(ctx context.Context, f file) (err error) {
	session, err := peer.Start(ctx, b.Config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	schema := table.MustSchema(f.columns)
	var columns [][2]string
	for _, field := range schema.Fields() {
		columns = append(columns, [2]string{field.Name, field.Type.String()})
	}
	names := slices.Concat(strings.Fields(f.others), schema.Names())
	if err := session.Call(nil, "write", f.name, f.writer, names, b.rows, b.seed); err != nil {
		return err
	}
	if err := session.Call(nil, "prepare", f.name, columns); err != nil {
		return err
	}

	source := pipeline.Source{File: filepath.Join(session.Folder, f.name)}
	if !f.inferred {
		source.Options = tableio.Options{Schema: schema, Epoch: tableio.EpochMillis}
	}
	read := func(into table.Appender) error {
		var config pipeline.RunConfig
		config.Graph.Workers = b.Threads
		in, err := source.Open(ctx, config)
		if err != nil {
			return err
		}
		return errors.Join(table.Copy(into, in), in.Close())
	}
	if err := check(session, schema, read); err != nil {
		return err
	}
	seconds, err := peer.Alternate(b.turns, session.Timed("read"),
		b.Timer.Timed(func() error { return read(discard{}) }),
		b.Timer.Timed(func() error { return read(table.New(schema)) }))
	if err != nil {
		return err
	}
	polars, streaming, keeping, millions := seconds[0], seconds[1], seconds[2], float64(b.rows)/1e6
	fmt.Printf("| %s | %.1f | %.1f | %.2f | %.2f |\n", f.name, millions/streaming, millions/polars, polars/streaming, polars/keeping)
	return nil
}

type discard struct{}

func (discard) Append(table.Batch) error { return nil }

// check compares every value that weir reads with what Polars read.
func check(session *peer.Session, schema *table.Schema, read func(table.Appender) error) error {
	theirs, err := tableio.ReadFile(filepath.Join(session.Folder, "want.arrow"), tableio.Options{Schema: schema})
	if err != nil {
		return err
	}
	ours := table.New(schema)
	if err := read(ours); err != nil {
		return err
	}
	if ours.Len() != theirs.Len() {
		return fmt.Errorf("weir reads %d rows, and Polars %d", ours.Len(), theirs.Len())
	}
	for i, name := range schema.Names() {
		got, want := whole(ours, i), whole(theirs, i)
		for row := range got.Len() {
			if !got.Same(row, want, row) {
				return fmt.Errorf("row %d, %s: weir reads %s, and Polars %s", row+1, name, got.Text(row), want.Text(row))
			}
		}
	}
	return nil
}

func whole(t *table.Table, i int) *column.Vector {
	all := column.NewBuilder(t.Schema().Field(i).Type)
	for b := range t.Batches() {
		all.AppendRange(b.Columns()[i], 0, b.Len())
	}
	return all.Vector()
}
