package dag

import (
	"math"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/operator"
)

// Clock is the wall clock, which periodic emits, arrival-time windows and idle
// timeouts read. Event time does not come from it. It must be safe for concurrent
// use. After moving a test's clock, [Run.Flush] waits for what has become due.
type Clock interface {
	Now() time.Time
	After(d time.Duration) <-chan time.Time
}

type systemClock struct{}

func (systemClock) Now() time.Time                         { return time.Now() }
func (systemClock) After(d time.Duration) <-chan time.Time { return time.After(d) }

// Values of Node.wake that are not times.
const (
	wakeNow   = math.MinInt64
	wakeNever = math.MaxInt64
)

func (n *Node) wakeAt(t time.Time) {
	at, err := column.Nanos(t)
	if err != nil { // the zero time, or centuries away
		at = wakeNever
	}
	if old := n.wake.Load(); at != old {
		n.wake.Store(at)
		if at < old {
			n.run.nudge()
		}
	}
}

func (r *Run) nudge() {
	select {
	case r.nudged <- struct{}{}:
	default:
	}
}

// keep is the goroutine that feeds the graph when nobody is appending: with ticks
// that are due, and with what callbacks have queued.
func (r *Run) keep() {
	for r.Err() == nil {
		next := int64(wakeNever)
		for _, n := range r.graph.nodes.all() {
			next = min(next, n.wake.Load())
		}
		var alarm <-chan time.Time
		due := r.pending.any.Load()
		if clock := r.graph.config.Clock; !due && next != wakeNever {
			wait := time.Unix(0, next).Sub(clock.Now())
			due = wait <= 0
			if !due {
				alarm = clock.After(wait)
			}
		}
		if due {
			r.catchUp()
			continue
		}
		select {
		case <-alarm:
		case <-r.nudged:
		case <-r.Done():
		}
	}
}

// catchUp returns no error, since any has stopped the run.
func (r *Run) catchUp() {
	for _, n := range r.graph.nodes.all() {
		if n.wake.Load() == wakeNever {
			continue
		}
		n.eachSource(func(src *source) {
			for _, reader := range src.readers.all() {
				_ = reader.waitForRoom(r.ctx, r)
			}
		})
	}
	_ = r.inTurn(r.ctx, r.tick)
}

// tick sends the ticks that are due, during the caller's turn.
func (r *Run) tick() error {
	now := r.graph.config.Clock.Now().UnixNano()
	for _, n := range r.graph.nodes.all() {
		if at := n.wake.Load(); at > now || !n.wake.CompareAndSwap(at, wakeNever) {
			continue
		}
		if err := n.apply(0, &event{signal: operator.Tick{}}); err != nil {
			return err
		}
	}
	return r.drain()
}

// tickTimers ticks every node that waits for a time, due or not, so that it can save how far its timers have run.
func (r *Run) tickTimers() error {
	for _, n := range r.graph.nodes.all() {
		if n.wake.Load() == wakeNever {
			continue
		}
		if err := n.apply(0, &event{signal: operator.Tick{}}); err != nil {
			return err
		}
	}
	return r.drain()
}
