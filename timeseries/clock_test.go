package timeseries_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

// inBubble runs a graph of one window step on a fake clock. The test appends
// rows, and lets time pass to see all that has been sent by then.
func inBubble(t *testing.T, c timeseries.Config, test func(t *testing.T, push func(rows string), after func(time.Duration) table.Batch)) {
	synctest.Test(t, func(t *testing.T) {
		g := dag.New()
		source := g.Source("feed", keyed)
		out := source.Then("bars", c).Table()
		run, err := g.Start(t.Context())
		require.NoError(t, err)
		defer run.Close()
		push := func(rows string) { require.NoError(t, source.Append(t.Context(), optest.Rows(t, keyed, rows))) }
		test(t, push, func(d time.Duration) table.Batch {
			time.Sleep(d)
			synctest.Wait()
			return must(table.Concat(out))
		})
	})
}

func TestPeriodicFiresWithNoRowsArriving(t *testing.T) {
	config := summing(timeseries.Config{Size: time.Minute, Emit: timeseries.EmitPeriodic, Every: second}, "k")
	inBubble(t, config, func(t *testing.T, push func(string), after func(time.Duration) table.Batch) {
		push("A 1 1 \n B 1 2 \n A 2 4")
		require.Zero(t, after(second-1).Len())
		optest.Equal(t, "k total status \n A 5 NEW \n B 2 NEW", after(1))
		require.Equal(t, 2, after(time.Minute).Len())
		push("B 2 8")
		optest.Equal(t, "k total status \n A 5 NEW \n B 2 NEW \n B 10 UPDATE", after(second))
	})
	config.Resend = true
	inBubble(t, config, func(t *testing.T, push func(string), after func(time.Duration) table.Batch) {
		push("A 1 1")
		optest.Equal(t, "k total status \n A 1 NEW \n A 1 UPDATE \n A 1 UPDATE", after(3*second))
	})
}

func TestTheGraphsClockEndsASession(t *testing.T) {
	config := timeseries.Config{Key: []string{"k"}, Gap: 5 * second, Metrics: expr.List("total = sum(v)")}
	inBubble(t, config, func(t *testing.T, push func(string), after func(time.Duration) table.Batch) {
		push("A - 1 \n B - 2")
		require.Zero(t, after(3*second).Len())
		push("A - 4")
		optest.Equal(t, "k total \n B 2", after(2*second))
		optest.Equal(t, "k total \n B 2 \n A 5", after(3*second))
	})
}
