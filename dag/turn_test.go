package dag

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

func until(ctx context.Context) func(chan<- struct{}, <-chan struct{}) error {
	return func(send chan<- struct{}, receive <-chan struct{}) error {
		select {
		case send <- struct{}{}:
		case <-receive:
		case <-ctx.Done():
			return ctx.Err()
		}
		return nil
	}
}

func TestTheTurnGoesToWaitersInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turn := newTurn()
		require.True(t, turn.tryTake())
		impatient, giveUp := context.WithCancel(t.Context())
		var waiters sync.WaitGroup
		var order []int
		for i, ctx := range []context.Context{impatient, t.Context(), impatient, t.Context(), t.Context()} {
			waiters.Go(func() {
				if turn.take(until(ctx)) == nil {
					order = append(order, i)
					turn.release()
				}
			})
			synctest.Wait()
		}
		giveUp()
		synctest.Wait()
		turn.release()
		waiters.Wait()
		require.Equal(t, []int{1, 3, 4}, order)
		require.True(t, turn.tryTake())
	})
}

func TestTheTurnHasOneHolder(t *testing.T) {
	const takers, each = 4, 5000
	turn, count := newTurn(), 0
	var all sync.WaitGroup
	for range takers {
		all.Go(func() {
			for range each {
				if !turn.tryTake() {
					turn.takePatiently()
				}
				count++
				turn.release()
			}
		})
	}
	all.Wait()
	require.Equal(t, takers*each, count)
}
