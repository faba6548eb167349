package term

import (
	"math"
	"regexp"
	"time"

	"github.com/weir/weir/column"
)

// This file has the functions that go by a zone's clock.

const day = int64(24 * time.Hour)

// A clock knows a zone's offset, in nanoseconds, over the stretch that was last asked about.
type clock struct {
	zone             *time.Location
	from, to, offset int64
}

func (c *clock) offsetAt(nanos int64) int64 {
	if nanos < c.from || nanos >= c.to {
		c.move(nanos)
	}
	return c.offset
}

func (c *clock) move(nanos int64) {
	t := time.Unix(0, nanos).In(c.zone)
	_, seconds := t.Zone()
	from, to := t.ZoneBounds()
	c.from, c.to, c.offset = math.MinInt64, math.MaxInt64, int64(seconds)*1e9
	if !from.IsZero() && from.After(time.Unix(0, math.MinInt64)) {
		c.from = from.UnixNano()
	}
	if !to.IsZero() && to.Before(time.Unix(0, math.MaxInt64)) {
		c.to = to.UnixNano()
	}
}

// past returns how far the clock is past a multiple of step.
func (c *clock) past(nanos, step int64) int64 {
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

// truncate returns when the clock came into the step that it is in, by running or by
// being set. So an hour that is repeated is two steps of an hour, but its day is one.
func (c *clock) truncate(nanos, step int64) (start int64, ok bool) {
	for {
		start = nanos - c.past(nanos, step)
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

func truncateTime(c *Call) (*Term, error) {
	if err := c.Arity(2, 3, `time, "1h"[, zone]`); err != nil {
		return nil, err
	}
	if err := c.Want(0, column.Timestamp); err != nil {
		return nil, err
	}
	step, err := c.Duration(1)
	if err != nil {
		return nil, err
	}
	zone, err := c.zone(2)
	if err != nil {
		return nil, err
	}
	return c.strict(column.Timestamp, func(f *frame) {
		f.clock.zone = zone
		nanos := f.args[0].Longs()
		f.fillLongs(func(i int) (int64, bool) { return f.clock.truncate(nanos[i], int64(step)) })
	}, c.Args[0])
}

func timeOfDay(c *Call) (*Term, error) {
	zone, err := c.timeAndZone()
	if err != nil {
		return nil, err
	}
	return c.strict(column.Long, func(f *frame) {
		f.clock.zone = zone
		out := f.out.FillLongs(f.rows)
		for i, nanos := range f.args[0].Longs() {
			out[i] = f.clock.past(nanos, day)
		}
	}, c.Args[0])
}

var clockText = regexp.MustCompile(`^(\d\d?):(\d\d)(?::(\d\d)(\.\d{1,9})?)?$`)

// readTimesOfDay turns a literal such as "09:30" into nanoseconds since midnight, if it is compared with a LONG.
func (c *Call) readTimesOfDay() error {
	for i, arg := range c.Args {
		text, _ := arg.constantText()
		switch parts, other := clockText.FindStringSubmatch(text), c.Args[1-i].Type; {
		case parts == nil:
		case other == column.Timestamp:
			return c.Errorf(i, "%q is a time of day: compare it with timeOfDay(time, zone)", text)
		case other == column.Long && !isClockPart(c.Args[1-i]):
			since, err := time.ParseDuration(parts[1] + "h" + parts[2] + "m0" + parts[3] + parts[4] + "s")
			if err != nil || parts[2] >= "60" || parts[3] >= "60" || int64(since) > day {
				return c.Errorf(i, `%q is not a time of day, from "00:00" to "24:00"`, text)
			}
			c.Args[i] = c.graph.long(int64(since))
		}
	}
	return nil
}

// isClockPart keeps hour(t) < "09:30" from passing as a comparison with a vast number.
func isClockPart(t *Term) bool {
	return t.kind == operation && (t.Name == "hour" || t.Name == "minute" || t.Name == "second")
}
