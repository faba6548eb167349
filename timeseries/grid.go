package timeseries

import (
	"fmt"
	"math"
	"time"
	_ "time/tzdata" // zones must work on a machine that has none
)

// Times are nanoseconds since the epoch. These two are before and after any clock.
const (
	minTime = math.MinInt64
	maxTime = math.MaxInt64
)

// plus and minus stop at the ends of time. The duration is not negative.
func plus(t, d int64) int64  { return min(t, maxTime-d) + d }
func minus(t, d int64) int64 { return max(t, minTime+d) - d }

// beyond reports whether t is more than n times d after from.
func beyond(t, from, n, d int64) bool { return t > from && uint64(t-from-1)/uint64(d) >= uint64(n) }

func floorMod(a, b int64) int64 {
	r := a % b
	return r + b&(r>>63)
}

func floorDiv(a, b int64) int64 { return a/b + a%b>>63 }

// A span is the times [start, end). Windows that are closed on the right are
// held one nanosecond later than they are shown, so they are spans too.
type span struct{ start, end int64 }

// A grid is where windows lie, whether or not they have rows.
type grid interface {
	// after returns the first window that ends after t.
	after(t int64) span
}

// regular is windows of one size at even steps.
type regular struct {
	size, step           int64
	startPhase, endPhase int64 // any window's start and end, modulo step
}

func newRegular(c Config, shift int64) regular {
	size, step := int64(c.Size), int64(c.Step)
	start := (floorMod(int64(c.Offset), step) + shift) % step
	return regular{size, step, start, (start + size) % step}
}

func (g regular) after(t int64) span {
	past := floorMod(t, g.step) - g.endPhase
	if past < 0 {
		past += g.step
	}
	end := plus(t, g.step-past)
	return span{minus(end, g.size), end}
}

// calendar is days, weeks or months by the wall clock. Each starts at the first
// instant at which the clock shows its starting time or later, so a start that
// is skipped moves to the change of clocks, and one that repeats counts once.
type calendar struct {
	unit   Calendar
	zone   *time.Location
	offset time.Duration
	shift  int64
	recent [2]span
}

func newCalendar(c Config, shift int64) (*calendar, error) {
	zone, err := time.LoadLocation(c.Zone)
	if fixed, notFixed := time.Parse("-07:00", c.Zone); notFixed == nil {
		_, seconds := fixed.Zone()
		zone, err = time.FixedZone(c.Zone, seconds), nil
	}
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("zone %q is not known: give a name such as Europe/Paris, or an offset such as +05:30", c.Zone)
	}
	return &calendar{unit: c.Calendar, zone: zone, offset: c.Offset, shift: shift}, nil
}

func (g *calendar) after(t int64) span {
	for _, s := range g.recent {
		if s.start <= t && t < s.end {
			return s
		}
	}
	at := time.Unix(0, t).Add(-time.Duration(g.shift))
	year, month, dayOfMonth := at.Add(-g.offset).In(g.zone).Date()
	date, months, days := time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC), 0, 1
	switch g.unit {
	case Week:
		date, days = date.AddDate(0, 0, -(int(date.Weekday())+6)%7), 7
	case Month:
		date, months, days = date.AddDate(0, 0, 1-dayOfMonth), 1, 0
	}
	for g.startOf(date).After(at) {
		date = date.AddDate(0, -months, -days)
	}
	for !g.startOf(date.AddDate(0, months, days)).After(at) {
		date = date.AddDate(0, months, days)
	}
	s := span{g.nanos(g.startOf(date)), g.nanos(g.startOf(date.AddDate(0, months, days)))}
	g.recent = [2]span{s, g.recent[0]}
	return s
}

// startOf returns when the window of a date, given as midnight UTC, starts. It
// walks the zone's periods, since time.Date may pick either side of a change.
func (g *calendar) startOf(date time.Time) time.Time {
	wall := date.Add(g.offset)
	for from := wall.Add(-2 * day).In(g.zone); ; {
		_, seconds := from.Zone()
		shown := wall.Add(-time.Duration(seconds) * time.Second)
		if !shown.After(from) {
			return from
		}
		_, until := from.ZoneBounds()
		if !until.IsZero() && !until.After(from) {
			until = from.Add(time.Hour) // ZoneBounds takes a leap year to end a day early
		}
		if until.IsZero() || shown.Before(until) {
			return shown
		}
		from = until.In(g.zone)
	}
}

func (g *calendar) nanos(t time.Time) int64 {
	switch {
	case t.Before(time.Unix(0, minTime)):
		return minTime
	case t.After(time.Unix(0, maxTime)):
		return maxTime
	}
	return plus(t.UnixNano(), g.shift)
}
