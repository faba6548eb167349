package dag_test

import (
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/table"
)

func TestAReaderPushesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rows = 3000
		g := dag.New()
		feed := g.Source("feed", readings)
		reader, run := feed.Reader(), start(t, g)
		done := make(chan error)
		go func() {
			for id := range rows {
				if err := feed.AppendRow(t.Context(), id, nil, nil); err != nil {
					done <- err
				}
			}
			done <- run.Finish(t.Context())
		}()
		synctest.Wait()
		require.EqualValues(t, 1024, feed.Stats().In)

		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, feed.AppendRow(impatient, -1, nil, nil), context.DeadlineExceeded)

		next := int64(0)
		for b, err := range reader.All() {
			require.NoError(t, err)
			require.Equal(t, []int64{next}, b.Column("id").Longs())
			next++
		}
		require.NoError(t, <-done)
		require.EqualValues(t, rows, next)
	})
}

func TestAClosedReaderHoldsNothingUp(t *testing.T) {
	g := dag.New()
	feed := g.Source("feed", readings)
	reader := feed.Reader()
	start(t, g)
	for id := range 3000 {
		if id == 1024 {
			reader.Close()
		}
		require.NoError(t, feed.AppendRow(t.Context(), id, nil, nil))
	}
	_, err := reader.Read()
	require.ErrorIs(t, err, io.EOF)
}

func TestAReaderTellsCloseFromFinish(t *testing.T) {
	g := dag.New()
	feed := g.Source("feed", readings)
	reader, run := feed.Reader(), start(t, g)
	send(t, feed, "1 1 1")
	run.Close()
	b, err := reader.Read()
	require.NoError(t, err)
	require.Equal(t, 1, b.Len())
	_, err = reader.Read()
	require.ErrorIs(t, err, dag.ErrClosed)
}

func TestRecords(t *testing.T) {
	eachWorkerCount(t, func(t *testing.T, g *dag.Graph) {
		feed := g.Source("feed", readings)
		records := feed.Then("tagged", byID).Records()
		defer records.Release()
		run := start(t, g)
		send(t, feed, "1 1 1")
		send(t, feed, "1 1 2")
		require.NoError(t, run.Finish(t.Context()))

		schema, err := table.SchemaFromArrow(records.Schema())
		require.NoError(t, err)
		latest, err := table.NewKeyed(schema)
		require.NoError(t, err)
		for records.Next() {
			require.NoError(t, latest.AppendArrow(records.Record()))
		}
		require.NoError(t, records.Err())
		optest.Equal(t, "id v\n1 2", all(t, latest))
	})
}
