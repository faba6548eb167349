package dag_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

func TestACallbackFeedsAnotherSource(t *testing.T) {
	eachWorkerCount(t, func(t *testing.T, g *dag.Graph) {
		alerts := g.Source("alerts", table.MustSchema("total DOUBLE")) // declared first, yet ended last
		feed := g.Source("feed", readings)
		feed.Then("tagged", byID).Then("bars", totals).Each(alerts.Append)
		out, run := alerts.Table(), start(t, g)
		send(t, feed, "1 1 1\n2 11 2")
		require.NoError(t, run.Finish(t.Context()))
		optest.Equal(t, "total\n1\n2", all(t, out))
	})
}

func TestLoops(t *testing.T) {
	for name, c := range map[string]struct {
		where  string
		copies int
		want   error
	}{
		"that end":      {"id > 0", 1, nil},
		"that go on":    {"true", 1, dag.ErrLoop},
		"that multiply": {"true", 3, dag.ErrLoop},
	} {
		t.Run(name, func(t *testing.T) {
			eachWorkerCount(t, func(t *testing.T, g *dag.Graph) {
				feed := g.Source("feed", table.MustSchema("id LONG"))
				feed.Then("going", operator.Filter{Where: c.where}).
					Then("less", operator.Select{Columns: expr.List("id = id - 1")}).
					Each(func(ctx context.Context, b table.Batch) error {
						more := table.NewBuilder(b.Schema())
						for range c.copies {
							more.AppendRange(b, 0, b.Len())
						}
						b, err := more.Batch()
						return errors.Join(err, feed.Append(ctx, b))
					})
				run := start(t, g)
				require.ErrorIs(t, errors.Join(feed.AppendRow(t.Context(), 100), run.Flush(t.Context())), c.want)
				require.Greater(t, feed.Stats().In, int64(100))
			})
		})
	}
}

func TestWhatACallbackCanRead(t *testing.T) {
	g := dag.New()
	feed, others := g.Source("feed", readings), g.Source("others", readings)
	upstream, aside := feed.Then("upstream", byID), others.Then("aside", byID)
	var run *dag.Run
	upstream.Each(func(ctx context.Context, _ table.Batch) error {
		state, err := aside.State(ctx)
		require.NoError(t, err)
		optest.Equal(t, "id\n7", state)
		_, err = upstream.State(ctx)
		require.ErrorContains(t, err, "middle of a batch")
		require.ErrorContains(t, run.Flush(ctx), "a callback cannot wait")
		require.EqualValues(t, 1, upstream.Stats().Out)
		return nil
	})
	run = start(t, g)
	send(t, others, "7 1 1")
	require.NoError(t, feed.AppendRow(t.Context(), 1, time.Unix(1, 0), 1.0))
	require.EqualValues(t, 1, upstream.Stats().Out)
}

func TestACallbackWithTheWrongContextFailsInsteadOfHanging(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := dag.New()
		feed, alerts := g.Source("feed", readings), g.Source("alerts", readings)
		feed.Each(func(_ context.Context, b table.Batch) error { return alerts.Append(t.Context(), b) })
		start(t, g)
		require.ErrorContains(t, feed.AppendRow(t.Context(), 1, nil, nil), "with another context")
	})
}

func TestASlowCallbackOnlyDelaysOtherAppends(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := dag.New()
		feed := g.Source("feed", readings)
		feed.Each(func(context.Context, table.Batch) error { time.Sleep(time.Minute); return nil })
		start(t, g)
		other := make(chan error)
		go func() { other <- feed.AppendRow(t.Context(), 1, nil, nil) }()
		require.NoError(t, errors.Join(feed.AppendRow(t.Context(), 2, nil, nil), <-other))
	})
}

func TestACallbackCanCloseTheRun(t *testing.T) {
	eachWorkerCount(t, func(t *testing.T, g *dag.Graph) {
		var run *dag.Run
		feed := g.Source("feed", readings)
		feed.Then("tagged", byID).Then("all", operator.Filter{Where: "true"}).Each(func(context.Context, table.Batch) error {
			run.Close()
			return nil
		})
		run = start(t, g)
		require.ErrorIs(t, errors.Join(feed.AppendRow(t.Context(), 1, nil, nil), run.Flush(t.Context())), dag.ErrClosed)
	})
}
