package reactive

import (
	"math"
	"time"
)

// What sharing a run costs, roughly: waking and joining the workers, and moving each
// row's values between their cores.
const (
	minSplitRows    = 512
	splitCost       = 10 * time.Microsecond
	splitCostPerRow = 5 * time.Nanosecond
)

const runsPerReading = 16

// A gauge follows how long the functions take for a row, to say whether a run is
// worth sharing. It goes by the fastest of several runs, which nothing disturbed.
type gauge struct {
	perRow, least float64 // in nanoseconds: the last reading, and the one under way
	runs          int
}

func newGauge() gauge { return gauge{perRow: math.Inf(1), least: math.Inf(1)} }

func (g *gauge) worthSharing(rows int) bool {
	return float64(rows)*(g.perRow-float64(splitCostPerRow)) > float64(splitCost)
}

func (g *gauge) observe(rows int, took time.Duration) {
	g.least = min(g.least, float64(took)/float64(rows))
	if g.runs++; g.runs == runsPerReading {
		*g = gauge{perRow: g.least, least: math.Inf(1)}
	}
}
