package store_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries/store"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx, noon := context.Background(), time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)
	readings, err := store.New(store.Config{Fields: table.MustSchema("temp DOUBLE")})
	check(err)
	check(readings.AppendEntry(ctx, store.Entry{Timestamp: noon, Source: "t1", Tags: []string{"indoor"}, Values: []any{20.5}}))
	check(readings.AppendEntry(ctx, store.Entry{Timestamp: noon, Source: "t2", Tags: []string{"outdoor"}, Values: []any{3.0}}))

	found, err := readings.Query(store.Query{From: noon, To: noon.Add(time.Hour), Tags: []string{"indoor"}, View: store.ViewFields})
	check(err)
	fmt.Println(found)
	// Output:
	// temp
	// 20.5
}

func ExampleStore_Subscribe() {
	ctx, noon := context.Background(), time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)
	readings, err := store.New(store.Config{Fields: table.MustSchema("temp DOUBLE")})
	check(err)

	g := dag.New()
	changes := g.Source("changes", readings.ChangeSchema())
	readings.Subscribe(changes.Append)
	out := changes.Then("brief", operator.Select{Columns: expr.List("timestamp", "source", "temp")}).Table()
	run, err := g.Start(ctx)
	check(err)
	defer run.Close()

	check(readings.AppendEntry(ctx, store.Entry{Timestamp: noon, Source: "t1", Values: []any{205}}))
	check(readings.AppendEntry(ctx, store.Entry{Timestamp: noon, Source: "t1", Values: []any{20.5}}))
	found, err := readings.Query(store.Query{Source: "t1"})
	check(err)
	_, err = readings.Delete(ctx, found)
	check(err)
	fmt.Println(out)
	// Output:
	// timestamp             source  temp  status
	// 2026-01-05T12:00:00Z  t1       205  NEW
	// 2026-01-05T12:00:00Z  t1      20.5  UPDATE
	// 2026-01-05T12:00:00Z  t1      20.5  DELETE
}
