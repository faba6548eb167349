package rank

import (
	"math"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
)

const maxTime = math.MaxInt64

// plus and minus stop at the ends of time. d is not negative.
func plus(t, d int64) int64  { return min(t, maxTime-d) + d }
func minus(t, d int64) int64 { return max(t, minTime+d) - d }

// clock knows which groups have closed, and which are sealed.
type clock struct {
	timeAt        int // in the input's data, or -1
	delay, retain int64
	// ahead is how far the clock is past a watermark. That of windows says which of them
	// are sealed, and more than those have closed.
	ahead int64

	newest, watermark int64

	running []int64 // the newest time as of each row of the whole batch
	flags   rowstate.FlagReader
}

func newClock(delay, retain time.Duration, s *rowstate.Stream) clock {
	return clock{timeAt: -1, delay: int64(delay), retain: int64(retain), newest: minTime, watermark: minTime, flags: rowstate.NewFlagReader(s)}
}

// follow makes groups close with some windows, and stay for as long as those can change.
func (c *clock) follow(w *rowstate.Windows) {
	c.ahead = max(int64(w.Ahead)-c.delay, 0)
	retained := max(int64(w.Retained)-c.delay, 0)
	c.retain, c.delay = max(c.retain, retained), max(c.delay, int64(w.Lag)-retained)
}

// closedBefore returns the time of the oldest group that can be open.
func (c *clock) closedBefore() int64 {
	if c.watermark == minTime {
		return c.byRows()
	}
	return max(c.byRows(), plus(c.watermark, c.ahead))
}

func (c *clock) byRows() int64 {
	if c.delay == maxTime {
		return minTime
	}
	return minus(c.newest, c.delay)
}

// sealedBefore returns the time of the oldest group that can change.
func (c *clock) sealedBefore() int64 { return minus(c.closedBefore(), c.retain) }

// read takes the times of a whole batch. Rows that are neither NEW nor UPDATE move no clock.
func (c *clock) read(whole []*column.Vector, times *column.Vector, revised bool) {
	var flags []rowstate.Op
	if revised {
		flags = c.flags.Read(whole)
	}
	c.running = grow.Scratch(c.running, times.Len())
	rowstate.RunningNewest(c.running, c.newest, times, flags, rowstate.Delete)
}
