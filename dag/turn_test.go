package dag_test

import (
	"context"
	"io"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// calls returns every call that needs the graph to itself.
func calls(ctx context.Context, run *dag.Run, source *dag.Source, node *dag.Node) map[string]func() error {
	return map[string]func() error{
		"Save":   func() error { return run.Save(ctx, io.Discard) },
		"Flush":  func() error { return run.Flush(ctx) },
		"Finish": func() error { return run.Finish(ctx) },
		"Append": func() error { return source.AppendRow(ctx, 2, nil, nil) },
		"State": func() error {
			_, err := node.State(ctx)
			return err
		},
	}
}

func TestNoCallWaitsForItself(t *testing.T) {
	for _, workers := range []int{1, 3} {
		synctest.Test(t, func(t *testing.T) {
			g := newGraph(workers)
			feed := g.Source("feed", readings)
			tagged := feed.Then("tagged", byID)
			run := start(t, g)
			refused := 0
			refuseAll := func() {
				for name, call := range calls(t.Context(), run, feed, tagged) {
					require.ErrorContains(t, call(), "would wait for itself", name)
					refused++
				}
			}
			require.NoError(t, run.Edit(t.Context(), func() error {
				refuseAll()
				return nil
			}))
			tagged.Then("again", operator.Filter{Where: "id > 0"}).Each(func(context.Context, table.Batch) error {
				refuseAll()
				return nil
			})
			require.NoError(t, feed.AppendRow(t.Context(), 1, nil, nil))
			require.Equal(t, 10, refused)

			require.NoError(t, run.Edit(t.Context(), func() error {
				run.Close()
				return nil
			}))
			require.ErrorIs(t, run.Err(), dag.ErrClosed)
		})
	}
}

func TestACallbackThatEndsItsGoroutineStopsTheRun(t *testing.T) {
	eachWorkerCount(t, func(t *testing.T, g *dag.Graph) {
		feed := g.Source("feed", readings)
		feed.Then("tagged", byID).Each(func(context.Context, table.Batch) error {
			runtime.Goexit()
			return nil
		})
		run := start(t, g)
		go feed.AppendRow(t.Context(), 1, nil, nil) //nolint:errcheck // it does not return
		<-run.Done()
		require.ErrorContains(t, run.Flush(t.Context()), "ended its goroutine")
	})
}

func TestACallbackCanWaitForAnotherSlowGraph(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow, quick := dag.New(), dag.New()
		into, feed := slow.Source("into", readings), quick.Source("feed", readings)
		into.Each(func(context.Context, table.Batch) error {
			time.Sleep(time.Minute)
			return nil
		})
		feed.Each(func(ctx context.Context, b table.Batch) error { return into.Append(ctx, b) })
		start(t, slow)
		start(t, quick)
		first := make(chan error)
		go func() { first <- into.AppendRow(t.Context(), 1, nil, nil) }()
		synctest.Wait()
		require.NoError(t, feed.AppendRow(t.Context(), 2, nil, nil))
		require.NoError(t, <-first)
		require.EqualValues(t, 2, into.Stats().In)
	})
}

func TestNilIsAnError(t *testing.T) {
	var none context.Context
	g := dag.New()
	feed := g.Source("feed", readings)
	tagged := feed.Then("tagged", byID)
	_, err := g.Start(none)
	require.ErrorContains(t, err, "context is nil")
	run := start(t, g)
	for name, call := range calls(none, run, feed, tagged) {
		require.ErrorContains(t, call(), "context is nil", name)
	}
	require.ErrorContains(t, run.Replay(none), "context is nil")
	require.ErrorContains(t, run.Save(t.Context(), nil), "writer is nil")
	require.ErrorContains(t, run.Load(t.Context(), nil), "reader is nil")
	require.NoError(t, run.Err())

	g = dag.New()
	g.Source("feed", readings).Into((*table.Table)(nil))
	require.ErrorContains(t, g.Err(), "destination is nil")
	require.Error(t, table.Copy(nil, nil))
	_, err = table.ReadAll(nil)
	require.Error(t, err)
	_, err = table.Concat((*table.Table)(nil))
	require.Error(t, err)
	_, err = table.NewReader(nil).Read()
	require.Error(t, err)
}
