package dag_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/table"
)

// counting returns a reader of 500 numbers.
func counting(t *testing.T, from, step int64) table.Reader {
	values := make([]int64, 500)
	for i := range values {
		values[i] = from + int64(i)*step
	}
	b, err := table.FromSlices(table.MustSchema("n LONG"), values)
	require.NoError(t, err)
	return table.NewReader(b)
}

func TestReplayOnDemandHoldsOnlyATurn(t *testing.T) {
	const turn = 10
	eachWorkerCount(t, func(t *testing.T, g *dag.Graph) {
		schema := table.MustSchema("n LONG")
		late, dense, sparse := g.Source("late", schema), g.Source("dense", schema), g.Source("sparse", schema)
		inner := g.Add("inner", merge.Config{Using: "n"}, late, dense)
		outer := g.Add("outer", merge.Config{Using: "n"}, inner, sparse)
		merged, mostHeld := outer.Table(), int64(0)
		outer.Each(func(context.Context, table.Batch) error {
			first := inner.Stats()
			mostHeld = max(mostHeld, first.In-first.Out+outer.Stats().In-int64(merged.Len()))
			return nil
		})
		run := start(t, g)
		require.NoError(t, run.Replay(t.Context(),
			dag.Feed{Source: late, Reader: counting(t, 1e6, 1), Turn: turn},
			dag.Feed{Source: dense, Reader: counting(t, 0, 1), Turn: turn},
			dag.Feed{Source: sparse, Reader: counting(t, 0, 100), Turn: turn}))
		require.NoError(t, run.Flush(t.Context()))
		got, err := table.Values[int64](merged, "n")
		require.NoError(t, err)
		require.Len(t, got, 1500)
		require.True(t, slices.IsSorted(got))
		require.LessOrEqual(t, mostHeld, int64(3*turn))
	})
}

func TestReplayOnDemandIsFullOnlyWhenNoFeedCanGoOn(t *testing.T) {
	for _, keepOpen := range []bool{false, true} {
		g, schema := newGraph(1), table.MustSchema("n LONG")
		a, b := g.Source("a", schema), g.Source("b", schema)
		g.Add("both", merge.Config{Using: "n", MaxBuffered: 5}, a, b)
		err := start(t, g).Replay(t.Context(),
			dag.Feed{Source: a, Reader: counting(t, 0, 1), Turn: 20, KeepOpen: keepOpen},
			dag.Feed{Source: b, Reader: counting(t, 0, 3), Turn: 20})
		if keepOpen {
			require.ErrorIs(t, err, dag.ErrFull)
		} else {
			require.NoError(t, err)
		}
		require.EqualValues(t, 500, a.Stats().In)
	}
}

func TestASourceRejectsWhatCouldNotBeRead(t *testing.T) {
	g := newGraph(1)
	source := g.Source("feed", table.MustSchema("n LONG"))
	rejected, err := g.Stream("feed.rejected")
	require.NoError(t, err)
	rows := rejected.Table()
	start(t, g)
	require.NoError(t, source.Reject(t.Context(), "line 3 is torn"))
	require.Equal(t, "   n  reason\nnull  line 3 is torn", rows.String())
	require.Equal(t, dag.Stats{In: 1, Rejected: 1}, source.Stats())
}
