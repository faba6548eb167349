package reactive

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheDealerEvensOutTheTime(t *testing.T) {
	const keys = 10_000
	for name, costUpTo := range map[string]func(key float64) float64{
		"uniform":             func(key float64) float64 { return key },
		"skewed":              func(key float64) float64 { return 100 * math.Sqrt(key) },
		"a duty of the first": func(key float64) float64 { return key + 1000*min(key, 1) },
	} {
		for workers := 2; workers <= 5; workers++ {
			d := newDealer(workers, 100) // more keys come later
			for range 30 * runsPerDeal {
				var next int32
				for i := range workers {
					from, to := d.keysOf(i)
					require.Equal(t, next, from)
					require.LessOrEqual(t, from, to)
					d.took[i], next = time.Duration(costUpTo(float64(min(to, keys)))-costUpTo(float64(from))), to
				}
				require.EqualValues(t, math.MaxInt32, next)
				d.observe(keys)
			}
			require.InEpsilon(t, int64(slices.Max(d.took)), int64(slices.Min(d.took)), 0.05, "%s, %d workers", name, workers)
		}
	}
}

func TestTheGaugeSharesOnlyCostlyRuns(t *testing.T) {
	g := newGauge()
	require.True(t, g.worthSharing(minSplitRows))
	read := func(perRow time.Duration) {
		g.observe(1000, time.Second) // interrupted
		for range runsPerReading - 1 {
			g.observe(1000, 1000*perRow)
		}
	}
	read(2)
	require.False(t, g.worthSharing(1<<20))
	read(15)
	require.False(t, g.worthSharing(minSplitRows))
	require.True(t, g.worthSharing(4096))
	read(100)
	require.True(t, g.worthSharing(minSplitRows))
}
