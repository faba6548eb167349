package timeseries_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

// handClock is a wall clock that moves only when it is told to.
type handClock struct{ seconds atomic.Int64 }

func (c *handClock) Now() time.Time                     { return time.Unix(c.seconds.Load(), 0) }
func (*handClock) After(time.Duration) <-chan time.Time { return nil }

// show sums the sizes of a few trades by the minute, and prints what is sent after each batch.
func show(config timeseries.Config, then ...operator.Config) {
	batches := [][][]any{
		{{1, afterNine(10), 5}, {2, afterNine(20), 3}},
		{{3, afterNine(50), 1}},
		{{4, afterNine(70), 7}}, // closes the first minute
		{{2, afterNine(20), 4}}, // corrects trade 2
	}
	config.Time, config.Size, config.Metrics = "time", time.Minute, expr.List("volume = sum(size)")

	ctx, clock, when := context.Background(), new(handClock), ""
	g, schema := dag.NewWith(dag.Config{Clock: clock}), table.MustSchema("id LONG, time TIMESTAMP, size LONG")
	source := g.Source("trades", schema)
	last := source.Then("tagged", status.Config{Key: []string{"id"}}).Then("bars", config)
	for i, step := range then {
		last = last.Then(fmt.Sprint("step", i), step)
	}
	last.Each(func(_ context.Context, b table.Batch) error {
		for row := range b.Len() {
			fmt.Printf("%-8s %s", when, b.Column("window_start").Time(row).Format("15:04"))
			for _, v := range b.Columns()[2:] {
				fmt.Print(" ", v.Text(row))
			}
			fmt.Println()
		}
		return nil
	})
	run := must(g.Start(ctx))
	defer run.Close()
	for i, rows := range batches {
		b := table.NewBuilder(schema)
		for _, row := range rows {
			check(b.AppendRow(row...))
		}
		when = fmt.Sprint("batch ", i+1)
		check(source.Append(ctx, must(b.Batch())))
		when = fmt.Sprint(clock.seconds.Add(1), " s")
		check(run.Flush(ctx))
	}
	when = "end"
	check(run.Finish(ctx))
}

func Example_onClose() {
	show(timeseries.Config{})
	// Output:
	// batch 3  09:00 9
	// end      09:01 7
}

func Example_delay() {
	show(timeseries.Config{Delay: time.Minute})
	// Output:
	// end      09:00 10
	// end      09:01 7
}

func Example_retain() {
	show(timeseries.Config{Retain: time.Minute})
	// Output:
	// batch 3  09:00 9 NEW
	// batch 4  09:00 10 UPDATE
	// end      09:01 7 NEW
}

func Example_immediate() {
	show(timeseries.Config{Emit: timeseries.EmitImmediate, Retain: time.Minute})
	// Output:
	// batch 1  09:00 5 NEW
	// batch 1  09:00 8 UPDATE
	// batch 2  09:00 9 UPDATE
	// batch 3  09:01 7 NEW
	// batch 4  09:00 10 UPDATE
}

func Example_retracting() {
	show(timeseries.Config{Emit: timeseries.EmitImmediate, Retain: time.Minute}, status.Changelog{})
	// Output:
	// batch 1  09:00 5 +I
	// batch 1  09:00 5 -U
	// batch 1  09:00 8 +U
	// batch 2  09:00 8 -U
	// batch 2  09:00 9 +U
	// batch 3  09:01 7 +I
	// batch 4  09:00 9 -U
	// batch 4  09:00 10 +U
}

func Example_batch() {
	show(timeseries.Config{Emit: timeseries.EmitBatch, Retain: time.Minute})
	// Output:
	// batch 1  09:00 8 NEW
	// batch 2  09:00 9 UPDATE
	// batch 3  09:01 7 NEW
	// batch 4  09:00 10 UPDATE
}

func Example_periodic() {
	show(timeseries.Config{Emit: timeseries.EmitPeriodic, Every: 2 * time.Second, Retain: time.Minute})
	// Output:
	// 2 s      09:00 9 NEW
	// 4 s      09:00 10 UPDATE
	// 4 s      09:01 7 NEW
}

func Example_closedColumn() {
	show(timeseries.Config{Emit: timeseries.EmitBatch, ClosedColumn: "closed", Retain: time.Minute})
	// Output:
	// batch 1  09:00 8 false NEW
	// batch 2  09:00 9 false UPDATE
	// batch 3  09:00 9 true UPDATE
	// batch 3  09:01 7 false NEW
	// batch 4  09:00 10 true UPDATE
	// end      09:01 7 true UPDATE
}
