package cluster

import (
	"sync/atomic"
	"time"
)

// logClock is a partition's wall clock: the time at which the server stored the input
// message that is being applied. It stands still between messages, so a replay reads
// the same times. When the graph waits for a time, the owner logs a tick to bring it.
type logClock struct {
	now    atomic.Int64 // Unix nanoseconds
	wanted atomic.Int64 // the time that the graph last waited for
	asked  chan struct{}
	moved  chan time.Time
}

func newLogClock() *logClock {
	return &logClock{asked: make(chan struct{}, 1), moved: make(chan time.Time, 1)}
}

func (c *logClock) Now() time.Time { return time.Unix(0, c.now.Load()) }

// After fires whenever the clock moves, due or not. The graph may have worked d out
// from the time before a move, and so must be made to ask again.
func (c *logClock) After(d time.Duration) <-chan time.Time {
	c.wanted.Store(c.Now().Add(d).UnixNano())
	select {
	case c.asked <- struct{}{}:
	default:
	}
	return c.moved
}

// moveTo never goes back, though the clocks of successive stream leaders may.
func (c *logClock) moveTo(t time.Time) {
	if t.UnixNano() <= c.now.Load() {
		return
	}
	c.now.Store(t.UnixNano())
	select {
	case c.moved <- t:
	default:
	}
}

// untilWanted returns how long it is, by the real clock, until the graph wants a tick.
func (c *logClock) untilWanted() time.Duration { return time.Until(time.Unix(0, c.wanted.Load())) }
