package operator

import (
	"context"
	"time"

	"github.com/weir/weir/table"
)

// Output is an operator's only way to the world outside it. To implement one,
// embed [Discard], so that later releases can add methods.
type Output interface {
	// Emit sends rows of the operator's schema downstream. It skips an empty batch.
	Emit(b table.Batch) error
	// Signal sends a Watermark or a Final downstream.
	Signal(s Signal) error
	// Reject reports a row that the operator cannot apply. b has the input's schema.
	Reject(input int, b table.Batch, row int, reason string)
	// Divert sends rows to one of a [Diverter]'s side outputs.
	Divert(side string, b table.Batch) error
	// Act calls a user's function that has effects outside the graph, unless the
	// run is muted. The context lets it append to the graph's sources.
	Act(action func(context.Context) error) error

	// Now returns the wall clock, which the host may have replaced.
	Now() time.Time
	// WakeAt asks for a [Tick] when the clock reaches t, replacing any earlier
	// request. The zero time asks for none.
	WakeAt(t time.Time)

	// Workers returns how many tasks Parallel can run at once.
	Workers() int
	// Parallel calls task(0) to task(n-1), perhaps at the same time, and returns
	// when all have. Tasks must not use the Output.
	Parallel(n int, task func(i int))

	output()
}

// Discard is an [Output] that drops everything, reads the system's clock and
// has one worker.
type Discard struct{}

// Emit does nothing.
func (Discard) Emit(table.Batch) error { return nil }

// Signal does nothing.
func (Discard) Signal(Signal) error { return nil }

// Reject does nothing.
func (Discard) Reject(int, table.Batch, int, string) {}

// Divert does nothing.
func (Discard) Divert(string, table.Batch) error { return nil }

// Act calls action with the background context.
func (Discard) Act(action func(context.Context) error) error { return action(context.Background()) }

// Now returns the system's time.
func (Discard) Now() time.Time { return time.Now() }

// WakeAt does nothing.
func (Discard) WakeAt(time.Time) {}

// Workers returns 1.
func (Discard) Workers() int { return 1 }

// Parallel calls the tasks in order.
func (Discard) Parallel(n int, task func(int)) {
	for i := range n {
		task(i)
	}
}

func (Discard) output() {}
