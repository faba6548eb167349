package cell

import (
	"archive/zip"
	_ "embed"
	"fmt"
	"io/fs"
	"strings"
	"time"
)

// zoneFiles is the IANA time zone database, which is in the public domain, as Go
// compiles it. Package time/tzdata has the same data, but lets the host's come first.
//
//go:generate cp $GOROOT/lib/time/zoneinfo.zip .
//go:embed zoneinfo.zip
var zoneFiles string

// LoadZone is [time.LoadLocation] by the built-in data, so that a name means the
// same on every host. Only a name that the data lacks is left to the host.
func LoadZone(name string) (*time.Location, error) {
	files, err := zip.NewReader(strings.NewReader(zoneFiles), int64(len(zoneFiles)))
	if err != nil {
		return nil, err
	}
	if data, err := fs.ReadFile(files, name); err == nil && name != "UTC" {
		return time.LoadLocationFromTZData(name, data)
	}
	return time.LoadLocation(name)
}

// parseZone reads the zone setting. It is nil for UTC.
func parseZone(name string) (*time.Location, error) {
	if name == "" || name == "UTC" {
		return nil, nil
	}
	if offset, n := scanOffset([]byte(name)); n == len(name) {
		return time.FixedZone(name, int(offset)), nil
	}
	zone, err := LoadZone(name)
	if err != nil {
		return nil, fmt.Errorf("zone %q is not known; give a name such as Europe/Paris or an offset such as +05:30", name)
	}
	return zone, nil
}

// span is a stretch of wall-clock seconds, each of which has the same, single offset.
type span struct{ from, to, offset int64 }

// FromWallClock returns the instant at which the zone's clocks showed what UTC
// clocks showed at nanos.
func (p *Times) FromWallClock(nanos int64) (int64, error) {
	t := time.Unix(0, nanos)
	return p.local(t.Unix(), int64(t.Nanosecond()))
}

func (p *Times) local(wallSeconds, nanos int64) (int64, error) {
	seconds, err := p.fromWallClock(wallSeconds)
	if err != nil {
		return 0, err
	}
	if p.clockChange == InOrder {
		p.sequence.add(seconds)
	}
	return toNanos(seconds, nanos)
}

// fromWallClock tries the offsets in force a day before and a day after. Near a
// clock change, both fit a repeated time and neither fits a skipped one.
func (p *Times) fromWallClock(wall int64) (int64, error) {
	const day = 24 * 3600
	if p.zone == nil {
		return wall, nil
	}
	if p.steady.from <= wall && wall < p.steady.to {
		return wall - p.steady.offset, nil
	}
	offsetAt := func(seconds int64) int64 {
		_, offset := time.Unix(seconds, 0).In(p.zone).Zone()
		return int64(offset)
	}
	before, after := offsetAt(wall-day), offsetAt(wall+day)
	if before == after {
		if offsetAt(wall+2*day) == after {
			p.steady = span{wall, wall + day, before}
		}
		return wall - before, nil
	}
	earlier, later := wall-max(before, after), wall-min(before, after)
	beforeFits, afterFits := offsetAt(wall-before) == before, offsetAt(wall-after) == after
	switch {
	case beforeFits && !afterFits:
		return wall - before, nil
	case afterFits && !beforeFits:
		return wall - after, nil
	case p.clockChange == "earlier":
		return earlier, nil
	case p.clockChange == "later":
		return later, nil
	case beforeFits && p.clockChange == InOrder:
		return p.sequence.choose(earlier, later), nil
	case beforeFits:
		return 0, fmt.Errorf("%w: it came twice in %s as the clocks went back; set clockChange to earlier, later or inOrder", ErrAmbiguous, p.zone)
	}
	return 0, fmt.Errorf("%w: it was skipped in %s as the clocks went forward; set clockChange to earlier or later", ErrAmbiguous, p.zone)
}

// sequence is what a column's times so far, in seconds, say of the next one.
type sequence struct {
	last, step     int64 // step leads to last from the time before it that differs
	ties, lastTies int   // how many rows in a run had each of those two
	trend          int   // below 0 if the times mostly fall
}

func (s *sequence) add(seconds int64) {
	const firm = 3 // a trend survives the jump back to the start of another series
	switch {
	case s.ties == 0:
	case seconds == s.last:
		s.ties++
		return
	case seconds > s.last:
		s.trend = min(s.trend+1, firm)
	default:
		s.trend = max(s.trend-1, -firm)
	}
	s.last, s.step, s.ties, s.lastTies = seconds, seconds-s.last, 1, s.ties
}

// choose returns the first of two instants that does not go against the trend.
func (s *sequence) choose(earlier, later int64) int64 {
	first, second, direction := earlier, later, int64(1)
	if s.trend < 0 {
		first, second, direction = later, earlier, -1
	}
	shift := second - first
	switch {
	case s.ties == 0:
	case s.last == first:
		// Hourly rows never go back: the hour just has twice its usual rows.
		if s.step == shift && s.ties >= s.lastTies {
			return second
		}
	case (s.last-first)*direction > 0 && (s.last-second-shift)*direction <= 0:
		return second
	}
	return first
}
