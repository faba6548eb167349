package dag_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

func TestCloseEmitsNothing(t *testing.T) {
	eachWorkerCount(t, func(t *testing.T, g *dag.Graph) {
		feed := g.Source("feed", readings)
		bars := feed.Then("tagged", byID).Then("bars", totals)
		out, run := bars.Table(), start(t, g)
		send(t, feed, "1 1 1")
		run.Close()
		run.Close()
		require.Zero(t, out.Len())
		require.ErrorIs(t, feed.AppendRow(t.Context(), 1, nil, nil), dag.ErrClosed)
		require.ErrorIs(t, run.Finish(t.Context()), dag.ErrClosed)
		_, err := bars.State(t.Context())
		require.ErrorIs(t, err, dag.ErrClosed)
		_, err = g.Start(t.Context())
		require.ErrorContains(t, err, "started already")
	})
}

func TestARefusedAppendChangesNothing(t *testing.T) {
	g := dag.New()
	feed := g.Source("feed", readings)
	out, run := feed.Table(), start(t, g)
	require.ErrorContains(t, feed.At(1).AppendRow(t.Context(), 1, nil, "x"), `feed: column "v"`)
	require.ErrorContains(t, feed.AppendArrow(t.Context(), optest.Rows(t, table.MustSchema("id LONG"), "1").Arrow()), `no column "time"`)
	require.ErrorContains(t, feed.Advance(t.Context(), "v", time.Unix(0, 0)), "must be TIMESTAMP")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, feed.AppendRow(cancelled, 1, nil, nil), context.Canceled)
	_, positioned := feed.Position()
	require.False(t, positioned)

	send(t, feed, "1 1 1")
	require.NoError(t, run.Finish(t.Context()))
	require.NoError(t, feed.End(t.Context()))
	require.ErrorIs(t, feed.AppendRow(t.Context(), 1, nil, nil), dag.ErrEnded)
	require.Equal(t, 1, out.Len())
}

func TestCancellingStopsTheRun(t *testing.T) {
	g := newGraph(2)
	feed := g.Source("feed", readings)
	reader := feed.Then("tagged", byID).Then("bars", totals).Reader()
	ctx, cancel := context.WithCancel(t.Context())
	run, err := g.Start(ctx)
	require.NoError(t, err)
	defer run.Close()
	cancel()
	<-run.Done()
	require.ErrorIs(t, feed.AppendRow(t.Context(), 1, nil, nil), context.Canceled)
	_, err = reader.Read()
	require.ErrorIs(t, err, context.Canceled)
}

func TestAFailureNamesItsNode(t *testing.T) {
	errBoom := errors.New("boom")
	for name, wire := range map[string]func(*dag.Node){
		"operator error": func(n *dag.Node) { n.Then("culprit", custom{push: func(operator.Output) error { return errBoom }}) },
		"task panic": func(n *dag.Node) {
			n.Then("culprit", custom{push: func(out operator.Output) error {
				out.Parallel(4, func(int) { panic(errBoom) })
				return nil
			}})
		},
		"callback error": func(n *dag.Node) {
			n.Then("culprit", operator.Filter{Where: "true"}).Each(func(context.Context, table.Batch) error { return errBoom })
		},
		"callback panic": func(n *dag.Node) {
			n.Then("culprit", operator.Filter{Where: "true"}).Each(func(context.Context, table.Batch) error { panic(errBoom) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachWorkerCount(t, func(t *testing.T, g *dag.Graph) {
				feed := g.Source("feed", readings)
				wire(feed.Then("tagged", byID))
				run := start(t, g)
				err := errors.Join(feed.AppendRow(t.Context(), 1, nil, nil), run.Flush(t.Context()))
				require.ErrorIs(t, err, errBoom)
				require.True(t, strings.HasPrefix(err.Error(), "culprit: "), err)
				require.Equal(t, run.Err(), feed.AppendRow(t.Context(), 2, nil, nil))
			})
		})
	}
}

func TestAppendsFromSeveralGoroutines(t *testing.T) {
	eachWorkerCount(t, func(t *testing.T, g *dag.Graph) {
		feed := g.Source("feed", readings)
		tagged := feed.Then("tagged", byID)
		out, run := tagged.Then("bars", totals).Table(), start(t, g)
		var writers sync.WaitGroup
		for writer := range 4 {
			writers.Go(func() {
				for i := range 200 {
					if err := feed.AppendRow(t.Context(), writer*1000+i, time.Unix(1, 0), 1.0); err != nil || tagged.Stats().In == 0 {
						t.Error(err)
					}
				}
			})
		}
		writers.Wait()
		require.NoError(t, run.Finish(t.Context()))
		optest.Equal(t, "total\n800", all(t, out))
	})
}

func TestTheFirstUnheardRejectionIsLogged(t *testing.T) {
	var log bytes.Buffer
	g := dag.NewWith(dag.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	feed := g.Source("feed", readings)
	feed.Then("heard", totals).Rejected().Each(ignore)
	feed.Then("unheard", totals)
	start(t, g)
	send(t, feed, "1 - 1")
	send(t, feed, "2 - 1")
	require.Equal(t, 1, strings.Count(log.String(), "\n"))
	require.Contains(t, log.String(), "node=unheard")
}

func TestMutingWarmsTheState(t *testing.T) {
	eachWorkerCount(t, func(t *testing.T, g *dag.Graph) {
		feed, acted := g.Source("feed", readings), 0
		out := feed.Then("tagged", byID).Then("act", custom{push: func(out operator.Output) error {
			return out.Act(func(context.Context) error { acted++; return nil })
		}}).Table()
		run := start(t, g)
		require.NoError(t, run.Mute(t.Context(), true))
		send(t, feed, "1 1 1")
		require.NoError(t, run.Mute(t.Context(), false))
		send(t, feed, "1 1 2")
		require.NoError(t, run.Flush(t.Context()))
		optest.Equal(t, "v status\n2 UPDATE", all(t, out))
		require.Equal(t, 1, acted)
	})
}

func TestAFullMergeRefusesAppendsUntilItHasRoom(t *testing.T) {
	eachWorkerCount(t, func(t *testing.T, g *dag.Graph) {
		a, b := g.Source("a", readings), g.Source("b", readings)
		tape := g.Add("tape", merge.Config{Using: "time", MaxBuffered: 2}, a.Then("some", operator.Filter{Where: "v > 0"}), b)
		out, run := tape.Table(), start(t, g)
		send(t, a, "1 1 1\n2 2 1\n3 3 1")
		require.NoError(t, run.Flush(t.Context()))
		err := a.AppendRow(t.Context(), 4, time.Unix(4, 0), 1)
		require.ErrorIs(t, err, dag.ErrFull)
		require.ErrorContains(t, err, "waits for b")
		require.NoError(t, b.Idle(t.Context()))
		send(t, a, "4 4 1")
		require.NoError(t, run.Flush(t.Context()))
		optest.Equal(t, "id\n1\n2\n3\n4", all(t, out))
	})
}

func TestMemoryBudget(t *testing.T) {
	g := dag.NewWith(dag.Config{MemoryBudget: 1 << 20})
	feed := g.Source("feed", readings)
	feed.Then("small", totals)
	feed.Then("hoarder", byID)
	start(t, g)
	var err error
	for id := 0; err == nil && id < 100_000; id++ {
		err = feed.AppendRow(t.Context(), id, time.Unix(1, 0), 1.0)
	}
	require.ErrorIs(t, err, dag.ErrMemoryBudget)
	require.ErrorContains(t, err, "hoarder: ")
}

func TestNoAppendOvertakesAnEarlierOne(t *testing.T) {
	g, pass := newGraph(4), operator.Filter{Where: "true"}
	feed, values := g.Source("feed", table.MustSchema("id LONG")), g.Source("values", table.MustSchema("id LONG, v LONG"))
	slow := values.Then("a", pass).Then("b", pass).Then("c", pass)
	out := g.Add("joined", merge.Lookup{Key: []string{"id"}}, feed, slow).Table()
	run, want := start(t, g), make([]int, 200)
	for v := range want {
		want[v] = v
		require.NoError(t, values.AppendRow(t.Context(), 1, v))
		require.NoError(t, feed.AppendRow(t.Context(), 1))
	}
	require.NoError(t, run.Finish(t.Context()))
	got, err := table.Values[int](out, "v")
	require.NoError(t, err)
	require.Equal(t, want, got)
}
