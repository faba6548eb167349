package dag_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

var fills = table.MustSchema("id LONG, account SYMBOL, time TIMESTAMP, position LONG")

var taggedFills = status.Config{Key: []string{"id"}, Time: "time", TTL: 10 * time.Second, DeleteWhen: "position == nil"}

func positions(t *testing.T, rows table.Rows) []int64 {
	t.Helper()
	values, err := table.Values[int64](rows, "position")
	require.NoError(t, err)
	return values
}

func TestAViewIsFedWhileMutedAndIsPartOfCheckpoints(t *testing.T) {
	launch := func() (*dag.Run, *dag.Source, *table.Keyed) {
		g := dag.New()
		feed := g.Source("feed", fills)
		view := feed.Then("tagged", taggedFills).View("positions", "account")
		return start(t, g), feed, view
	}
	run, feed, view := launch()
	require.NoError(t, run.Mute(t.Context(), true))
	send(t, feed, "1 X 1 100 \n 2 Y 2 7 \n 3 X 3 150")
	require.Equal(t, []int64{150, 7}, positions(t, view))
	var checkpoint bytes.Buffer
	require.NoError(t, run.Save(t.Context(), &checkpoint))

	run, feed, view = launch()
	require.NoError(t, run.Load(t.Context(), bytes.NewReader(checkpoint.Bytes())))
	require.Equal(t, []int64{150, 7}, positions(t, view))
	send(t, feed, "3 - 4 -")
	require.Equal(t, []int64{100, 7}, positions(t, view), "the fill before is current again")
	require.NoError(t, run.Load(t.Context(), &checkpoint, "positions"))
	require.Zero(t, view.Len())
}

func TestAViewTellsAKeyThatReturnsFromItsFinalRow(t *testing.T) {
	g := dag.New()
	feed := g.Source("feed", fills)
	tagged := feed.Then("tagged", taggedFills)
	view, sink, byAccount := tagged.View("all"), tagged.Keyed(), tagged.Keyed("account")
	start(t, g)
	send(t, feed, "1 X 1 100 \n 2 X 20 7 \n 1 X 21 5")
	require.Equal(t, []int64{100, 7, 5}, positions(t, view))
	require.Equal(t, []int64{5, 7}, positions(t, sink))
	send(t, feed, "1 - 22 - \n 2 - 22 -")
	require.Equal(t, []int64{100}, positions(t, view))
	require.Equal(t, []int64{100}, positions(t, byAccount))

	state, err := tagged.State(t.Context())
	require.NoError(t, err)
	require.NoError(t, sink.Append(state), "a node's state has no status column")
}

func TestALookupSeesItsTableAsOfEachRowOfTheSourceThatFeedsBoth(t *testing.T) {
	eachWorkerCount(t, func(t *testing.T, g *dag.Graph) {
		feed := g.Source("feed", readings)
		highs := feed.Then("highs", timeseries.Config{Key: []string{"id"}, Metrics: expr.List("high = max(v)")})
		out := g.Add("joined", merge.Lookup{}, feed, highs).Table()
		start(t, g)
		send(t, feed, "1 1 10 \n 2 2 20 \n 1 3 100")
		got, err := table.Values[float64](out, "high")
		require.NoError(t, err)
		require.Equal(t, []float64{10, 20, 100}, got)
	})
}
