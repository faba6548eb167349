package dag_test

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/table"
)

func arrivalWindows(t *testing.T, config dag.Config) (*dag.Run, *table.Table) {
	t.Helper()
	g, byArrival := dag.NewWith(config), totals
	byArrival.Time = ""
	feed := g.Source("feed", readings)
	out := feed.Then("tagged", byID).Then("bars", byArrival).Table()
	run := start(t, g)
	send(t, feed, "1 - 1\n2 - 2")
	require.NoError(t, run.Flush(t.Context()))
	return run, out
}

func TestTimersFireWithoutAppends(t *testing.T) {
	for workers := 1; workers <= 2; workers++ {
		synctest.Test(t, func(t *testing.T) {
			_, out := arrivalWindows(t, dag.Config{Workers: workers})
			time.Sleep(9 * time.Second) // of the bubble's clock
			synctest.Wait()
			require.Zero(t, out.Len())
			time.Sleep(time.Second)
			synctest.Wait()
			optest.Equal(t, "total\n3", all(t, out))
		})
	}
}

type manualClock struct{ seconds atomic.Int64 }

func (c *manualClock) Now() time.Time                     { return time.Unix(c.seconds.Load(), 0) }
func (*manualClock) After(time.Duration) <-chan time.Time { return nil }

func TestAnInjectedClock(t *testing.T) {
	clock := new(manualClock)
	run, out := arrivalWindows(t, dag.Config{Clock: clock})
	clock.seconds.Store(10)
	require.NoError(t, run.Flush(t.Context()))
	optest.Equal(t, "window_end total\n10 3", all(t, out))
}
