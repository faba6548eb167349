package forkjoin

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestEachTaskRunsOnce(t *testing.T) {
	for helpers := range 4 {
		p := New(helpers)
		var callers sync.WaitGroup
		for range 2 {
			callers.Go(func() {
				for round := range 300 {
					calls := make([]int, round%10)
					p.Run(len(calls), func(i int) { calls[i]++ })
					if slices.ContainsFunc(calls, func(n int) bool { return n != 1 }) {
						t.Errorf("%d helpers: calls are %v", helpers, calls)
					}
				}
			})
		}
		callers.Wait()
		p.Close()
	}
}

func TestAHelpersPanicReachesACallerThatHasStoppedSpinning(t *testing.T) {
	p := New(1)
	defer p.Close()
	for range 3 {
		started := make(chan struct{})
		require.PanicsWithValue(t, "boom", func() {
			p.Run(2, func(i int) {
				if i == 0 {
					<-started
					return
				}
				close(started)
				time.Sleep(20 * time.Millisecond)
				panic("boom")
			})
		})
		require.NotPanics(t, func() { p.Run(2, func(int) {}) })
	}
}
