package timeseries_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

func (h *history) batch(t *testing.T, n int) table.Batch {
	var rows [][]any
	for range n {
		rows = append(rows, feedRow(h.next()))
	}
	return optest.Batch(t, feedSchema(t, h.rule), rows)
}

func inBatchesOf(size int, feed table.Batch) (events []optest.Event) {
	for from := 0; from < feed.Len(); from += size {
		events = append(events, optest.Event{Rows: feed.Slice(from, min(from+size, feed.Len()))})
	}
	return events
}

// Under emit: close, rows are folded a few thousand rows after they come, so a correction
// can find its row waiting, folded, or in a window that an earlier one has rewound. That
// is too many rows for the model. Under emit: immediate, each is folded as it comes.
func TestFoldingLateChangesNoBit(t *testing.T) {
	for seed := range 8 {
		h := newHistory(seed, byRowKey)
		h.keys, h.dense, h.reach = 40, 400, []int{50, 2500}[seed%2]
		c := h.settings(shapes[2*(seed/2%2)].value, timeseries.EmitImmediate)
		c.Metrics, c.Delay, c.ClosedColumn = c.Metrics[:8], 9*tick, ""
		if seed < 6 {
			c.Retain = 0
		}
		feed := h.batch(t, 8000)
		want := optest.Once(t, optest.Case{Config: c, Events: inBatchesOf(feed.Len(), feed)})
		c.Emit = timeseries.EmitClose
		got := optest.Once(t, optest.Case{Config: c, Events: inBatchesOf([]int{700, 3000, 9}[seed%3], feed)})
		wanted, err := table.NewBinder(got.State.Schema()).Bind(sorted(t, folded(t, want.Rows)))
		require.NoError(t, err)
		bars, err := table.NewBinder(got.State.Schema()).Bind(sorted(t, folded(t, got.Rows)))
		require.NoError(t, err)
		require.Greater(t, bars.Len(), 50)
		optest.Identical(t, wanted, bars, fmt.Sprint("seed ", seed))
		optest.Identical(t, want.Rejected, got.Rejected, fmt.Sprint("rejected, seed ", seed))
	}
}

// The harness replays each feed a row at a time, which takes the short way for live bars.
func TestSingleRowsGiveEveryKindOfMetric(t *testing.T) {
	for seed, rule := range []string{appendOnly, byRowKey} {
		h := newHistory(seed, rule)
		h.dense = 20
		c := timeseries.Config{
			Time: "time", Key: []string{"k"}, Size: 10 * tick, Closed: timeseries.ClosedRight, Emit: timeseries.EmitImmediate, ClosedColumn: "closed",
			Metrics: expr.List(model.BarMetrics[0], "name = last(id)", "group = first(k)", "up = last(x > y)", "at = max(time)", "middle = med(x)"),
		}
		feed := h.batch(t, 150)
		require.Greater(t, optest.Feed(t, c, feed).Rows.Len(), 100)
		c.Metrics = append(c.Metrics, expr.List("range = max(x) - min(x)", "label = k + name", "from = window_start")...)
		require.Greater(t, optest.Feed(t, c, feed).Rows.Len(), 100)
	}
}
