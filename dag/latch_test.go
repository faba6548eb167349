package dag

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALaneWaitsForAVisitor(t *testing.T) {
	var l latch
	l.run()
	require.False(t, l.tryVisit(true))
	l.stop()
	for range 200 {
		require.True(t, l.tryVisit(false))
		require.False(t, l.tryVisit(false))
		var lane sync.WaitGroup
		steps, started := []string{}, make(chan struct{})
		lane.Go(func() {
			close(started)
			l.run()
			steps = append(steps, "run")
			l.stop()
		})
		<-started
		steps = append(steps, "visit")
		l.leave()
		lane.Wait()
		require.Equal(t, []string{"visit", "run"}, steps)
	}
}
