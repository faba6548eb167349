package timeseries

import (
	"fmt"
	"time"

	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/wallclock"
)

// A period is an opening on one date, as instants.
//
// Its span has both of its ends, so it runs to a nanosecond past the close. Where one period
// closes as the next opens, that instant goes to only one of them, by Config.Closed. The
// bounds that are shown are all even, so clearing the last bit gives them back.
type period struct {
	span
	open, close int64
	date        date
}

// tradingHours is the grid of windows within trading hours: each period cut by a size, or the
// periods of a calendar unit as one.
type tradingHours struct {
	week  tradingWeek
	zone  *time.Location
	size  int64
	unit  Calendar
	shift int64 // 1 if windows are closed on the right

	// recent is the first period to end after any time from recentFrom up to its own end.
	recent     period
	recentFrom int64
	recentUnit span
	days       [8]tradingDay // those last asked for
}

type tradingDay struct {
	date    date
	known   bool
	periods []period
}

func newTradingHours(c Config, zone *time.Location) (*tradingHours, error) {
	if c.Size%time.Microsecond != 0 {
		return nil, fmt.Errorf("size is %v, but with hours it must be a whole number of microseconds", c.Size)
	}
	week, err := newTradingWeek(c)
	return &tradingHours{week: week, zone: zone, size: int64(c.Size), unit: c.Calendar, shift: reduce.OneIf(c.Closed == ClosedRight)}, err
}

// trades reports whether t is within the hours.
func (g *tradingHours) trades(t int64) bool { return t >= g.periodAfter(t).start }

// periodAfter returns the first period that ends after t, until the next call.
func (g *tradingHours) periodAfter(t int64) *period {
	if t < g.recentFrom || t >= g.recent.end {
		g.findPeriod(t)
	}
	return &g.recent
}

func (g *tradingHours) findPeriod(t int64) {
	g.recentFrom = t
	for d := date(floorDiv(t, int64(day)) - 2); ; d++ { // no zone is a day from UTC
		for _, p := range g.periodsOn(d) {
			if p.end > t || p.end == maxTime {
				g.recent, g.recentFrom = p, min(g.recentFrom, p.start)
				return
			}
			g.recentFrom = p.end
		}
	}
}

// periodsOn returns the periods of a trading day, until the next call.
func (g *tradingHours) periodsOn(d date) []period {
	cached := &g.days[floorMod(int64(d), int64(len(g.days)))]
	if cached.known && cached.date == d {
		return cached.periods
	}
	around := g.appendPeriods(g.appendPeriods(g.appendPeriods(cached.periods[:0], d-1), d), d+1)
	for i := 1; i < len(around); i++ {
		if before, after := &around[i-1], &around[i]; before.close == after.open {
			before.end = plus(after.open, g.shift)
			after.start = before.end
		}
	}
	*cached = tradingDay{d, true, around[:0]}
	for _, p := range around {
		if p.date == d {
			cached.periods = append(cached.periods, p)
		}
	}
	return cached.periods
}

func (g *tradingHours) appendPeriods(periods []period, d date) []period {
	for _, o := range g.week.on(d) {
		from, to := wallclock.Reaches(g.zone, d.midnight().Add(o.open)), wallclock.Reaches(g.zone, d.midnight().Add(o.close))
		if from.Before(to) { // a change of clocks can skip all of it
			periods = append(periods, period{span{nanosOf(from), plus(nanosOf(to), 1)}, nanosOf(from), nanosOf(to), d})
		}
	}
	return periods
}

func (g *tradingHours) after(t int64) span {
	p := g.periodAfter(t)
	if g.size == 0 {
		return g.unitOf(p)
	}
	window, last := p.span, g.windowsIn(p)-1
	n := min((max(t, p.start)-p.open-g.shift)/g.size, last)
	if n > 0 {
		window.start = p.open + n*g.size + g.shift
	}
	if n < last {
		window.end = p.open + (n+1)*g.size + g.shift
	}
	return window
}

func (g *tradingHours) windowsIn(p *period) int64 { return (p.close-p.open-1)/g.size + 1 }

// unitOf returns the window of a calendar unit: from its first open to its last close.
func (g *tradingHours) unitOf(p *period) span {
	if p.start >= g.recentUnit.start && p.start < g.recentUnit.end {
		return g.recentUnit
	}
	first, months, days := g.unit.around(p.date.midnight())
	g.recentUnit = p.span
	for d, end := dateOf(first), dateOf(first.AddDate(0, months, days)); d < end; d++ {
		for _, other := range g.periodsOn(d) {
			g.recentUnit = span{min(g.recentUnit.start, other.start), max(g.recentUnit.end, other.end)}
		}
	}
	return g.recentUnit
}

// exceeds reports whether more than n windows of a size lie between two times.
func (g *tradingHours) exceeds(from, to, n int64) bool {
	for from < to && n >= 0 {
		p := g.periodAfter(from)
		n -= max(min(p.end, to)-max(p.start, from)+g.size-2, 0) / g.size
		from = p.end
	}
	return n < 0
}
