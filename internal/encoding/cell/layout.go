package cell

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// layout is a timeFormat as Go reads it.
type layout struct {
	text string
	// Go reads a fraction only after a point or a comma. Where it comes after something
	// else, or nothing, gap is that and upToGap is the layout before it.
	upToGap, gap string
}

var (
	fractionVerb = regexp.MustCompile(`%(\.?)[369]f`)
	oddFraction  = regexp.MustCompile(`^(.*%[ST])([^.,%]?)%f(.*)$`)
)

// toLayout reads a timeFormat in strftime's notation or Go's.
func toLayout(format string) (layout, error) {
	l := layout{text: format}
	if format == "" {
		return l, nil
	}
	if strings.Contains(format, "%") {
		// Go reads a fraction after the seconds without being told. Fields that
		// touch their neighbours need a fixed width; the others may drop a zero.
		translate := strings.NewReplacer(
			".%f", "", ",%f", "", "%.f", "",
			"%Y%m%d", "20060102", "%y%m%d", "060102", "%d%m%Y", "02012006", "%m%d%Y", "01022006",
			"%Y", "2006", "%y", "06", "_%d", "_02", "%m", "1", "%d", "2", "%e", "_2", "%j", "002",
			"%b", "Jan", "%B", "January", "%a", "Mon", "%A", "Monday",
			"%H", "15", "%I%M", "0304", "%I", "3", "%M", "04", "%S", "05", "%p", "PM",
			"%z", "Z0700", "%:z", "Z07:00", "%Z", "MST", "%F", "2006-01-02", "%T", "15:04:05",
		).Replace
		l.text = fractionVerb.ReplaceAllString(format, "%${1}f")
		if parts := oddFraction.FindStringSubmatch(l.text); parts != nil {
			l = layout{parts[1] + parts[3], translate(parts[1]), parts[2]}
		}
		l.text = translate(l.text)
	}
	sample := time.Date(2026, time.November, 23, 0, 0, 0, 0, time.UTC)
	back, err := time.Parse(l.text, sample.Format(l.text))
	if err != nil || back.Year() != sample.Year() || strings.Contains(l.text, "%") {
		return layout{}, fmt.Errorf(`timeFormat %q is not a format with a year in it; write it like "%%d/%%m/%%Y %%H:%%M:%%S" or "02/01/2006 15:04:05"`, format)
	}
	return l, nil
}

// respell returns s as Go can parse it, with a point before its fraction and 59 for
// a leap second, and what it parses to.
func (l layout) respell(s string) (_ string, t time.Time, leap bool, err error) {
	if l.upToGap != "" {
		// The parser stops after the seconds, and its error holds the rest.
		_, err = time.Parse(l.upToGap, s)
		if stop, ok := errors.AsType[*time.ParseError](err); ok {
			if fraction, found := strings.CutPrefix(stop.ValueElem, l.gap); found {
				s = s[:len(s)-len(stop.ValueElem)] + "." + fraction
			}
		}
	}
	t, err = l.parse(s)
	if stop, ok := errors.AsType[*time.ParseError](err); ok && stop.LayoutElem == "05" {
		if start, found := strings.CutSuffix(s, "60"+stop.ValueElem); found {
			s = start + "59" + stop.ValueElem
			t, err = l.parse(s)
			leap = true
		}
	}
	return s, t, leap, err
}

func (l layout) parse(s string) (time.Time, error) {
	t, err := time.Parse(l.text, s)
	if err != nil && strings.Contains(l.text, "Z0700") { // strftime's %z takes a colon too
		return time.Parse(strings.Replace(l.text, "Z0700", "Z07:00", 1), s)
	}
	return t, err
}

// parseLayout reads s by the timeFormat, and reports whether it has that shape.
func (p *Times) parseLayout(s string) (nanos int64, matched bool, err error) {
	s, t, leap, err := p.layout.respell(s)
	if err != nil {
		return 0, false, err
	}
	var toEnd time.Duration // of a leap second
	if leap {
		if _, offset := t.Zone(); !isLeapMinute(t.Minute(), offset) {
			return 0, true, errNoSuch
		}
		toEnd = time.Second - time.Duration(t.Nanosecond())
	}
	switch {
	case strings.Contains(p.layout.text, "Z07") || strings.Contains(p.layout.text, "-07"):
	case strings.Contains(p.layout.text, "MST"):
		zone := p.zone
		if zone == nil {
			zone = time.UTC
		}
		// Go gives an abbreviation that the zone does not know an offset of zero.
		t, _ = time.ParseInLocation(p.layout.text, s, zone)
		if name, _ := t.Zone(); t.Location() != zone && name != "UTC" && name != "GMT" {
			return 0, true, fmt.Errorf("has the abbreviation %s, which is not one of zone %s; set zone", name, zone)
		}
	default:
		nanos, err = p.local(t.Unix(), int64(t.Nanosecond())+int64(toEnd))
		return nanos, true, err
	}
	nanos, err = toNanos(t.Unix(), int64(t.Nanosecond())+int64(toEnd))
	return nanos, true, err
}
