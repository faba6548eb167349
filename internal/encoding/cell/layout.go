package cell

import (
	"fmt"
	"strings"
	"time"
)

// toLayout turns a timeFormat, in strftime's notation or Go's, into a Go layout.
func toLayout(format string) (string, error) {
	if format == "" {
		return "", nil
	}
	layout := format
	if strings.Contains(format, "%") {
		// Go reads a fraction after the seconds without being told. Fields that
		// touch their neighbours need a fixed width; the others may drop a zero.
		layout = strings.NewReplacer(
			".%f", "", ",%f", "", "%.f", "",
			"%Y%m%d", "20060102", "%y%m%d", "060102", "%d%m%Y", "02012006", "%m%d%Y", "01022006",
			"%Y", "2006", "%y", "06", "_%d", "_02", "%m", "1", "%d", "2", "%e", "_2", "%j", "002",
			"%b", "Jan", "%B", "January", "%a", "Mon", "%A", "Monday",
			"%H", "15", "%I%M", "0304", "%I", "3", "%M", "04", "%S", "05", "%p", "PM",
			"%z", "Z0700", "%:z", "Z07:00", "%Z", "MST", "%F", "2006-01-02", "%T", "15:04:05",
		).Replace(format)
	}
	sample := time.Date(2026, time.November, 23, 0, 0, 0, 0, time.UTC)
	back, err := time.Parse(layout, sample.Format(layout))
	if err != nil || back.Year() != sample.Year() || strings.Contains(layout, "%") {
		return "", fmt.Errorf(`timeFormat %q is not a format with a year in it; write it like "%%d/%%m/%%Y %%H:%%M:%%S" or "02/01/2006 15:04:05"`, format)
	}
	return layout, nil
}

// parseLayout reads s by the timeFormat, and reports whether it has that shape.
func (p *Times) parseLayout(s string) (nanos int64, matched bool, err error) {
	t, err := time.Parse(p.layout, s)
	if err != nil && strings.Contains(p.layout, "Z0700") { // strftime's %z takes a colon too
		t, err = time.Parse(strings.Replace(p.layout, "Z0700", "Z07:00", 1), s)
	}
	if err != nil {
		return 0, false, err
	}
	switch {
	case strings.Contains(p.layout, "Z07") || strings.Contains(p.layout, "-07"):
	case strings.Contains(p.layout, "MST"):
		zone := p.zone
		if zone == nil {
			zone = time.UTC
		}
		// Go gives an abbreviation that the zone does not know an offset of zero.
		t, _ = time.ParseInLocation(p.layout, s, zone)
		if name, _ := t.Zone(); t.Location() != zone && name != "UTC" && name != "GMT" {
			return 0, true, fmt.Errorf("has the abbreviation %s, which is not one of zone %s; set zone", name, zone)
		}
	default:
		nanos, err = p.local(t.Unix(), int64(t.Nanosecond()))
		return nanos, true, err
	}
	nanos, err = toNanos(t.Unix(), int64(t.Nanosecond()))
	return nanos, true, err
}
