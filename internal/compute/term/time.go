package term

import (
	"cmp"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/cell"
)

// A length of time is a LONG of nanoseconds.

func durationLiteral(c *Call) (*Term, error) {
	if err := c.Arity(1, 1, `"5m"`); err != nil {
		return nil, err
	}
	text, err := c.Text(0)
	if err != nil {
		return nil, err
	}
	d, err := cell.ParseDuration(text)
	if err != nil {
		return nil, err
	}
	return c.graph.long(int64(d)), nil
}

// readDurations turns a literal such as "5m" into nanoseconds, if the other of
// two arguments is a number.
func (c *Call) readDurations() {
	for i, arg := range c.Args {
		if text, ok := arg.constantText(); ok && c.Args[1-i].isNumber() && text != "0" {
			if d, err := cell.ParseDuration(text); err == nil {
				c.Args[i] = c.graph.long(int64(d))
			}
		}
	}
}

// shiftTime adds to the argument at position moment, or subtracts from it, the other one.
func shiftTime(c *Call, moment int, shift kernel) (*Term, error) {
	by := c.Args[1-moment]
	switch _, isLiteral := by.constantText(); {
	case isLiteral:
		var err error
		if by, err = c.Apply("duration", by); err != nil {
			return nil, c.Errorf(1-moment, "%w", err)
		}
	case by.Type == untyped:
		return c.graph.null(column.Timestamp), nil
	case by.Type != column.Long:
		return nil, c.Errorf(1-moment, `a TIMESTAMP can be moved by a duration such as "5m" or a LONG of nanoseconds, not by a %s`, by.Type)
	}
	return c.strict(column.Timestamp, shift, c.Args[moment], by)
}

func subtractTime(c *Call) (*Term, error) {
	text, _ := c.Args[1].constantText()
	if _, isTime := cell.ParseTime(text); c.Args[1].Type != column.Timestamp && !isTime {
		return shiftTime(c, 0, subtractLongs)
	}
	if _, err := c.unify(0); err != nil {
		return nil, err
	}
	return c.strict(column.Long, subtractLongs, c.Args...)
}

func timePart(part func(time.Time) int) builtin {
	return func(c *Call) (*Term, error) {
		zone, err := c.timeAndZone()
		if err != nil {
			return nil, err
		}
		return c.strict(column.Long, func(f *frame) {
			out := f.out.FillLongs(f.rows)
			for i, nanos := range f.args[0].Longs() {
				out[i] = int64(part(time.Unix(0, nanos).In(zone)))
			}
		}, c.Args[0])
	}
}

// timeAndZone checks that the arguments are a time and perhaps a zone, and returns the zone.
func (c *Call) timeAndZone() (*time.Location, error) {
	if err := c.Arity(1, 2, "time[, zone]"); err != nil {
		return nil, err
	}
	if err := c.Want(0, column.Timestamp); err != nil {
		return nil, err
	}
	return c.zone(1)
}

// zone returns the zone that argument i names, or UTC if there is no such argument.
func (c *Call) zone(i int) (*time.Location, error) {
	if i >= len(c.Args) {
		return time.UTC, nil
	}
	name, err := c.Text(i)
	if err != nil {
		return nil, err
	}
	zone, err := cell.LoadZone(name)
	if err != nil || name == "Local" { // which would differ between machines
		return nil, c.Errorf(i, `no time zone %q (write a name such as "America/New_York" or "UTC")`, name)
	}
	return zone, nil
}

func isoWeekday(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }

func isoWeek(t time.Time) int {
	_, week := t.ISOWeek()
	return week
}

func timestamp(c *Call) (*Term, error) {
	if err := c.Arity(1, 3, "x[, unit or format[, zone]]"); err != nil {
		return nil, err
	}
	if len(c.Args) == 1 {
		return cast(column.Timestamp, toTimestamp)(c)
	}
	if c.Args[0].Type.IsText() {
		return timestampOfText(c)
	}
	if err := cmp.Or(c.Want(0, column.Long, column.Double), c.Arity(2, 2, "number, unit")); err != nil {
		return nil, err
	}
	name, _ := c.Args[1].constantText()
	unit, ok := map[string]int64{"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1}[name]
	if !ok {
		return nil, c.Errorf(1, `timestamp needs the unit "s", "ms", "us" or "ns" here`)
	}
	return c.strict(column.Timestamp, func(f *frame) { fromEpoch(f, unit) }, c.Args[0])
}

func timestampOfText(c *Call) (*Term, error) {
	var settings cell.TimeSettings
	format, err := c.Text(1)
	if err != nil {
		return nil, err
	}
	switch format {
	case "s", "ms", "us", "ns":
		settings.Epoch = format
	case cell.DayFirst, cell.MonthFirst:
		settings.DateOrder = format
	default:
		settings.TimeFormat = format
	}
	if _, err := cell.NewTimes(settings); err != nil {
		return nil, c.Errorf(1, `%w; for a zone alone, write timestamp(x, "", zone)`, err)
	}
	if len(c.Args) == 3 {
		if settings.Zone, err = c.Text(2); err != nil {
			return nil, err
		}
	}
	times, err := cell.NewTimes(settings)
	if err != nil || settings.Zone == "Local" {
		return nil, c.Errorf(2, `no time zone %q (write a name such as "America/New_York" or an offset such as "+05:30")`, settings.Zone)
	}
	c.Args = c.Args[:1]
	return cast(column.Timestamp, func(f *frame) { parseTimes(f, times) })(c)
}
