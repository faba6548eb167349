package peer

import (
	"math"
	"runtime"
	"slices"
	"time"
)

// Timer says how a run is timed, in Go and by harness.best.
type Timer struct {
	// Turn is for how long a run is repeated. It runs at least once, and its least time counts.
	Turn time.Duration
	// CPU counts the process's user and system time, not the wall clock's. That is steadier on
	// a busy machine, and means nothing with several threads.
	CPU bool
}

// Contender takes one turn, and returns its time in seconds.
type Contender func() (float64, error)

// Timed returns a contender that runs Go code.
func (t Timer) Timed(run func() error) Contender {
	now := wallTime
	if t.CPU {
		now = cpuTime
	}
	return func() (float64, error) {
		least := math.Inf(1)
		for total := time.Duration(0); total <= t.Turn; {
			runtime.GC()
			start := now()
			if err := run(); err != nil {
				return 0, err
			}
			took := now() - start
			least, total = min(least, took.Seconds()), total+took
		}
		return least, nil
	}
}

var started = time.Now()

func wallTime() time.Duration { return time.Since(started) }

// Alternate gives the contenders so many turns each, one after the other, and returns each one's
// least time. A shared machine has slow spells of many seconds, which would otherwise fall on only one.
func Alternate(turns int, contenders ...Contender) ([]float64, error) {
	least := slices.Repeat([]float64{math.Inf(1)}, len(contenders))
	for range turns {
		for i, contender := range contenders {
			seconds, err := contender()
			if err != nil {
				return nil, err
			}
			least[i] = min(least[i], seconds)
		}
	}
	return least, nil
}
