// Package wallclock cuts time into steps by a zone's clock. Times and lengths are nanoseconds.
//
// A step starts whenever the clock comes into it, by running or by being set. So an hour
// that is repeated is two steps of an hour, but its day is one, and a step whose start is
// skipped starts at the change.
package wallclock

import (
	"math"
	"time"
)

// A Clock remembers its zone's offset over the stretch that was last asked about, so that
// most questions cost no look-up.
type Clock struct {
	Zone *time.Location
	// Origin is what the clock shows at the start of some step, counted from the Unix epoch.
	Origin int64

	from, to, offset int64
	// The step that Truncate last found, if the offset holds throughout it. Otherwise its length is 0.
	start, length int64
}

func (c *Clock) offsetAt(nanos int64) int64 {
	if nanos < c.from || nanos >= c.to {
		c.move(nanos)
	}
	return c.offset
}

func (c *Clock) move(nanos int64) {
	t := time.Unix(0, nanos).In(c.Zone)
	_, seconds := t.Zone()
	from, _ := t.ZoneBounds()
	to := nextChange(t)
	c.from, c.to, c.offset = math.MinInt64, math.MaxInt64, int64(seconds)*1e9-c.Origin
	if !from.IsZero() && from.After(time.Unix(0, math.MinInt64)) {
		c.from = from.UnixNano()
	}
	if !to.IsZero() && to.Before(time.Unix(0, math.MaxInt64)) {
		c.to = to.UnixNano()
	}
}

// nextChange returns a time after t until which its zone's offset holds, or zero for ever.
func nextChange(t time.Time) time.Time {
	_, until := t.ZoneBounds()
	if !until.IsZero() && !until.After(t) {
		return t.Add(time.Hour) // ZoneBounds takes a leap year to end a day early
	}
	return until
}

// Past returns how far the clock is past a multiple of step.
func (c *Clock) Past(nanos, step int64) int64 {
	past := remainder(nanos, step)
	if offset := c.offsetAt(nanos); offset != 0 {
		return remainder(past-step+remainder(offset, step), step)
	}
	return past
}

func remainder(x, step int64) int64 {
	rest := x % step
	return rest + step&(rest>>63)
}

// Truncate returns the start of the step that a time is in, or false if that is before any int64.
func (c *Clock) Truncate(nanos, step int64) (start int64, ok bool) {
	if step == c.length && nanos >= c.start && nanos < c.start+step {
		return c.start, true
	}
	return c.truncate(nanos, step)
}

func (c *Clock) truncate(nanos, step int64) (start int64, ok bool) {
	for {
		start = nanos - c.Past(nanos, step)
		if start <= nanos && start > c.from && uint64(step) <= uint64(c.to-start) {
			c.start, c.length = start, step
		}
		if start > nanos || start > c.from || c.from == math.MinInt64 {
			return start, start <= nanos
		}
		// The step began before the change if the clock was in it then, and had not reached its end.
		change, after := c.from, c.offset
		shown := change - 1 + c.offsetAt(change-1) - after // on the later clock's scale
		if shown < start || shown-start >= step-1 {
			return change, true
		}
		nanos = change - 1
	}
}

// Next returns the end of the step that a time is in, or the last int64 if that is sooner.
func (c *Clock) Next(nanos, step int64) int64 {
	for {
		left := step - c.Past(nanos, step)
		if uint64(left) < uint64(c.to-nanos) {
			return nanos + left
		}
		nanos = c.to
		if start, _ := c.Truncate(nanos, step); start == nanos || nanos == math.MaxInt64 {
			return nanos
		}
	}
}

// Reaches returns the first instant at which a zone's clock shows what wall does in UTC, or
// later. It walks the zone's periods, since time.Date may pick either side of a change.
func Reaches(zone *time.Location, wall time.Time) time.Time {
	for from := wall.Add(-48 * time.Hour).In(zone); ; {
		_, seconds := from.Zone()
		shown := wall.Add(-time.Duration(seconds) * time.Second)
		if !shown.After(from) {
			return from
		}
		until := nextChange(from)
		if until.IsZero() || shown.Before(until) {
			return shown
		}
		from = until.In(zone)
	}
}
