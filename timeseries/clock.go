package timeseries

import (
	"fmt"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/state/timetable"
)

// clock knows how far time has come, for all keys together and for each alone.
type clock struct {
	shared    bool // the stream's newest time is every key's
	delay     int64
	watermark int64
	newest    int64 // of the stream, if shared, as of the row at hand

	earliest, latest int64 // the times whose windows fit in a TIMESTAMP
	jumps            jumpGuard

	// Of the batch. A time that cannot be used is minTime, which fits no cursor.
	times []int64 // of each row
	// running is the stream's newest time as of each row of the whole batch, and own
	// that as of each of this copy's rows. Unless it is shared, they are times.
	running, own []int64
	scratch      [4][]int64
}

// common returns the time that every key has reached.
func (c *clock) common() int64 { return max(c.watermark, minus(c.newest, c.delay)) }

// of returns the clock of a key with the given newest time.
func (c *clock) of(newest int64) int64 {
	if c.shared {
		return c.common()
	}
	return max(c.watermark, minus(newest, c.delay))
}

// read takes the time column of a whole batch, whose rows have the given flags, or none.
// rows lists this copy's own, or is nil for all.
func (c *clock) read(v *column.Vector, flags []rowstate.Op, rows []int32) {
	c.times = v.Longs()
	if c.shared && len(c.times) > 0 {
		c.scratch[0] = grow.Scratch(c.scratch[0], len(c.times))
		c.running = c.scratch[0]
	}
	// All times are usable if the running newest is, but for early ones, which move no clock
	// unless they come first.
	usable := v.Validity() == nil && c.jumps.limit == 0
	if usable && c.shared {
		usable = c.newest != minTime && rowstate.RunningNewest(c.running, c.newest, v, flags, rowstate.Delete) <= c.latest
	}
	if !usable {
		c.screen(v, flags)
	}
	if !c.shared {
		c.running = c.times
	}
	c.own = c.running
	if rows != nil {
		c.scratch[2], c.scratch[3] = grow.Scratch(c.scratch[2], len(rows)), grow.Scratch(c.scratch[3], len(rows))
		simd.Gather64(c.scratch[2], c.times, rows)
		simd.Gather64(c.scratch[3], c.running, rows)
		c.times, c.own = c.scratch[2], c.scratch[3]
	}
}

// screen is read for a batch in which some times may not be usable.
func (c *clock) screen(v *column.Vector, flags []rowstate.Op) {
	c.scratch[1] = append(c.scratch[1][:0], c.times...)
	c.times = c.scratch[1]
	newest := c.newest
	for row, t := range c.times {
		switch {
		case v.IsNull(row) || t < c.earliest || t > c.latest:
			c.times[row] = minTime
		case flags != nil && flags[row] >= rowstate.Delete:
		case c.jumps.limit > 0 && newest != minTime && !c.jumps.admits(t, max(newest, c.watermark)):
			c.times[row] = minTime
		default:
			newest = max(newest, t)
		}
		if c.shared {
			c.running[row] = newest
		}
	}
}

// refuses returns why the time of row i cannot be used, or "". v is its column.
func (c *clock) refuses(v *column.Vector, i int) string {
	switch t := c.times[i]; {
	case t == minTime && v.IsNull(i):
		return rowstate.ReasonNullTime
	case t >= c.earliest && t <= c.latest:
		return ""
	case v.Longs()[i] < c.earliest || v.Longs()[i] > c.latest:
		return "its windows reach outside the range of a TIMESTAMP (1678 to 2262)"
	}
	return fmt.Sprintf("its time is more than maxJump (%v) past the newest, %s: raise maxJump, or set recoverAfter to follow a feed that has moved on",
		time.Duration(c.jumps.limit), rowstate.FormatTime(max(c.own[i], c.watermark)))
}

// A jumpGuard is maxJump and recoverAfter.
type jumpGuard struct {
	limit, recoverAfter int64
	// run is how many rows in a row have been too far ahead and agreed, and last the time of the last.
	run, last int64
}

func (g *jumpGuard) admits(t, newest int64) bool {
	if t <= plus(newest, g.limit) {
		g.run = 0
		return true
	}
	if t > plus(g.last, g.limit) || t < minus(g.last, g.limit) {
		g.run = 0
	}
	g.run, g.last = g.run+1, t
	if g.run != g.recoverAfter {
		return false
	}
	g.run = 0
	return true
}

// A schedule holds the visits that the common clock owes to keys. A visit that is no
// longer needed is left in it, and does no harm.
//
// On a grid, many keys are due at once. Sessions end at any time, so they wait in
// stretches, and only those of the stretch that the clock is in are put in order.
type schedule struct {
	*windowTable
	prefetch *prefetcher
	active   bool // there is a common clock
	shift    int  // a time shifted by this is its stretch
	waiting  timetable.Buckets
	entered  int64 // the last stretch that has been put in order
	soon     timetable.Heap
}

// add asks for a visit when a key is due, unless it will have one before.
func (s *schedule) add(key int32) {
	k := &s.keys[key]
	if !s.active || k.due >= k.queued {
		return
	}
	k.queued = k.due
	if stretch := k.due >> s.shift; s.shift == 0 || stretch > s.entered {
		s.waiting.Add(stretch, key)
	} else {
		s.soon.Add(k.due, key)
	}
}

// next returns a clock before which no visit is due.
func (s *schedule) next() int64 {
	stretch := s.waiting.Next()
	if stretch == timetable.Never {
		return s.soon.Next()
	}
	return min(s.soon.Next(), stretch<<s.shift)
}

// pop appends the keys that are due by the given clock.
func (s *schedule) pop(keys []int32, clock int64) []int32 {
	for stretch := s.waiting.Next(); stretch <= clock>>s.shift; stretch = s.waiting.Next() {
		kept := len(keys)
		keys, s.entered = s.waiting.Pop(keys), max(s.entered, stretch)
		popped := keys[kept:]
		for i, key := range popped {
			if i%prefetchKeys == 0 && s.shift == 0 {
				simd.Prefetch(s.keys, popped[i:min(i+prefetchKeys, len(popped))])
			} else if s.shift > 0 { // sessions close one at a time, so this is their last time together
				s.prefetch.ahead(popped, i)
			}
			if k := &s.keys[key]; k.queued>>s.shift == stretch {
				k.queued = maxTime
				if k.due > clock {
					s.add(key)
					continue
				}
				keys[kept] = key
				kept++
			}
		}
		keys = keys[:kept]
	}
	for at := s.soon.Next(); at <= clock; at = s.soon.Next() {
		if key := s.soon.Pop(); s.keys[key].queued == at {
			s.keys[key].queued, keys = maxTime, append(keys, key)
		}
	}
	return keys
}
