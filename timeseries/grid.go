package timeseries

import (
	"fmt"
	"math"
	"time"

	"github.com/weir/weir/internal/compute/wallclock"
	"github.com/weir/weir/internal/encoding/cell"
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

// zonedGrid returns the grid of windows that go by a zone's clock.
func (e *engine) zonedGrid() (grid, error) {
	c := e.config
	zone, err := loadZone(c.Zone)
	switch {
	case err != nil:
		return nil, err
	case len(c.Hours) > 0:
		hours, err := newTradingHours(c, zone)
		if err != nil {
			return nil, err
		}
		return e.useHours(hours)
	case c.Size > 0:
		clock := wallclock.Clock{Zone: zone, Origin: int64(c.Offset % c.Size)}
		return &local{clock: clock, size: int64(c.Size), shift: e.output.shift}, nil
	}
	return &calendar{unit: c.Calendar, zone: zone, offset: c.Offset, shift: e.output.shift}, nil
}

// zoned reports whether the windows go by a zone's clock, and so differ in length.
func (c Config) zoned() bool { return c.Calendar != "" || c.Zone != "" || len(c.Hours) > 0 }

// zonedMargin returns more than how far from a row such a window can reach.
func (c Config) zonedMargin() int64 {
	if c.Calendar == Quarter || c.Calendar == Year {
		return int64(500 * day)
	}
	return int64(100 * day)
}

func loadZone(name string) (*time.Location, error) {
	if fixed, err := time.Parse("-07:00", name); err == nil {
		_, seconds := fixed.Zone()
		return time.FixedZone(name, seconds), nil
	}
	zone, err := cell.LoadZone(name)
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("zone %q is not known: give a name such as Europe/Paris, or an offset such as +05:30", name)
	}
	return zone, nil
}

// local is windows of one size by the wall clock.
type local struct {
	clock       wallclock.Clock
	size, shift int64
	recent      span
}

func (g *local) after(t int64) span {
	if t < g.recent.start || t >= g.recent.end {
		at := minus(t, g.shift)
		start, ok := g.clock.Truncate(at, g.size)
		if !ok {
			start = minTime
		}
		g.recent = span{plus(start, g.shift), plus(g.clock.Next(at, g.size), g.shift)}
	}
	return g.recent
}

// calendar is days, weeks or the like by the wall clock. Each starts at the first
// instant at which the clock shows its starting time or later, so a start that
// is skipped moves to the change of clocks, and one that repeats counts once.
type calendar struct {
	unit   Calendar
	zone   *time.Location
	offset time.Duration
	shift  int64
	recent [2]span
}

// around returns the first date of the unit that a date is in, and the unit's length.
// Dates are given as midnight UTC.
func (unit Calendar) around(date time.Time) (first time.Time, months, days int) {
	switch unit {
	case Day:
		return date, 0, 1
	case Week:
		return date.AddDate(0, 0, -(int(date.Weekday())+6)%7), 0, 7
	case Month:
		months = 1
	case Quarter:
		months = 3
	default:
		months = 12
	}
	return date.AddDate(0, -(int(date.Month())-1)%months, 1-date.Day()), months, 0
}

func (g *calendar) after(t int64) span {
	for _, s := range g.recent {
		if s.start <= t && t < s.end {
			return s
		}
	}
	at := time.Unix(0, t).Add(-time.Duration(g.shift))
	year, month, dayOfMonth := at.Add(-g.offset).In(g.zone).Date()
	date, months, days := g.unit.around(time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC))
	for g.startOf(date).After(at) {
		date = date.AddDate(0, -months, -days)
	}
	for !g.startOf(date.AddDate(0, months, days)).After(at) {
		date = date.AddDate(0, months, days)
	}
	s := span{plus(nanosOf(g.startOf(date)), g.shift), plus(nanosOf(g.startOf(date.AddDate(0, months, days))), g.shift)}
	g.recent = [2]span{s, g.recent[0]}
	return s
}

// startOf returns when the window of a date starts.
func (g *calendar) startOf(date time.Time) time.Time {
	return wallclock.Reaches(g.zone, date.Add(g.offset))
}

// nanosOf stops at the ends of time.
func nanosOf(t time.Time) int64 {
	switch {
	case t.Before(time.Unix(0, minTime)):
		return minTime
	case t.After(time.Unix(0, maxTime)):
		return maxTime
	}
	return t.UnixNano()
}
