package store_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries/store"
)

func start(t *testing.T, g *dag.Graph) *dag.Run {
	run, err := g.Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(run.Close)
	return run
}

func TestACallbackMayReadAndWriteTheStore(t *testing.T) {
	s, g := newStore(t, store.Config{}), dag.New()
	source := g.Source("changes", s.ChangeSchema())
	seen := source.Table()
	source.Each(func(ctx context.Context, b table.Batch) error {
		if b.Column("source").Text(0) != "a" {
			return nil
		}
		count := query(t, s, store.Query{Source: "a"}).Len()
		return s.AppendEntry(ctx, store.Entry{Timestamp: time.Unix(0, 0), Source: "count", Values: []any{count}})
	})
	start(t, g)
	s.Subscribe(source.Append)
	require.NoError(t, s.Append(t.Context(), rows(t, reading, "1 a 21")))
	require.NoError(t, s.Append(t.Context(), rows(t, reading, "2 a 22")))
	optest.Equal(t, "source temp status \n a 21 NEW \n count 1 NEW \n a 22 NEW \n count 2 UPDATE", concat(t, seen))
}

// One writer waits for the graph while a callback of the graph writes too.
func TestWritersInsideAndOutsideAGraphKeepItInStep(t *testing.T) {
	s, g := newStore(t, store.Config{}), dag.New()
	source, other := g.Source("changes", s.ChangeSchema()), g.Source("other", table.MustSchema(reading))
	current := source.Keyed()
	other.Each(s.Append)
	run := start(t, g)
	s.Subscribe(source.Append)
	var writers sync.WaitGroup
	for w, write := range []func(context.Context, table.Batch) error{s.Append, s.Append, other.Append} {
		writers.Go(func() {
			for i := range 200 {
				assert.NoError(t, write(t.Context(), series(t, "a", i%7, 3, float64(3*i+w))))
			}
		})
	}
	writers.Wait()
	require.NoError(t, s.Flush(t.Context()))
	require.NoError(t, run.Flush(t.Context()))
	require.ElementsMatch(t, values(t, s), values(t, current))
}

func TestNoChangeIsLostWhileTheSubscriberFails(t *testing.T) {
	s, ctx := newStore(t, store.Config{}), t.Context()
	changes, failure := table.New(s.ChangeSchema()), errors.New("disk is full")
	s.Subscribe(func(context.Context, table.Batch) error { return failure })

	err := s.Append(ctx, rows(t, reading, "1 a 21"))
	require.ErrorIs(t, err, store.ErrUnsent)
	require.ErrorIs(t, err, failure)
	err = s.Append(ctx, rows(t, reading, "2 a 22"))
	require.ErrorIs(t, err, failure)
	require.NotErrorIs(t, err, store.ErrUnsent)
	require.Equal(t, 1, s.Len())

	s.Subscribe(func(context.Context, table.Batch) error { panic("oops") })
	require.ErrorContains(t, s.Flush(ctx), "the subscriber panicked: oops")

	s.Subscribe(func(_ context.Context, b table.Batch) error { return changes.Append(b) })
	require.NoError(t, s.Append(ctx, rows(t, reading, "3 a 23")))
	optest.Equal(t, "temp status \n 21 NEW \n 23 NEW", concat(t, changes))
}

func TestUnsubscribingDiscardsUnsentChanges(t *testing.T) {
	s := newStore(t, store.Config{})
	s.Subscribe(func(context.Context, table.Batch) error { return dag.ErrClosed })
	require.ErrorIs(t, s.Append(t.Context(), rows(t, reading, "1 a 21")), dag.ErrClosed)
	s.Subscribe(nil)
	require.NoError(t, s.Append(t.Context(), rows(t, reading, "2 a 22")))
	changes := subscribe(s)
	require.NoError(t, s.Flush(t.Context()))
	require.Zero(t, changes.Len())
}

func TestASlowSubscriberHoldsWritersUpButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, proceed, sent := newStore(t, store.Config{}), make(chan struct{}), 0
		s.Subscribe(func(_ context.Context, b table.Batch) error {
			<-proceed
			sent += b.Len()
			return nil
		})
		go func() { assert.NoError(t, s.Append(t.Context(), series(t, "a", 0, 70_000, 1))) }()
		synctest.Wait()

		hurried, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		require.ErrorIs(t, s.Append(hurried, series(t, "b", 0, 1, 1)), context.DeadlineExceeded)
		require.NoError(t, s.Append(t.Context(), series(t, "c", 0, 1, 1)))

		close(proceed)
		require.NoError(t, s.Flush(t.Context()))
		require.Equal(t, 70_001, sent)
	})
}

func TestAnEndlessLoopEndsWithItsContext(t *testing.T) {
	s, calls := newStore(t, store.Config{}), 0
	ctx, cancel := context.WithCancel(t.Context())
	s.Subscribe(func(_ context.Context, b table.Batch) error {
		calls++
		if calls == 100 {
			cancel()
		}
		return s.Append(t.Context(), b)
	})
	require.ErrorIs(t, s.Append(ctx, rows(t, reading, "1 a 21")), context.Canceled)
	require.Equal(t, 100, calls)
}
