package term

import (
	"regexp"
	"time"

	"github.com/weir/weir/column"
)

// This file has the functions that go by a zone's clock.

const day = int64(24 * time.Hour)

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
		f.clock.Zone = zone
		nanos := f.args[0].Longs()
		f.fillLongs(func(i int) (int64, bool) { return f.clock.Truncate(nanos[i], int64(step)) })
	}, c.Args[0])
}

func timeOfDay(c *Call) (*Term, error) {
	zone, err := c.timeAndZone()
	if err != nil {
		return nil, err
	}
	return c.strict(column.Long, func(f *frame) {
		f.clock.Zone = zone
		out := f.out.FillLongs(f.rows)
		for i, nanos := range f.args[0].Longs() {
			out[i] = f.clock.Past(nanos, day)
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
