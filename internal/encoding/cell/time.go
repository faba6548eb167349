package cell

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
)

// ErrTimeRange is the error for a time that int64 nanoseconds cannot hold.
var ErrTimeRange = errors.New("is outside the range of a TIMESTAMP, which is 1678 to 2262")

var (
	errNotTime  = errors.New("is not a time in a known spelling, such as 2026-01-15T09:30:00Z; set timeFormat to read others")
	errNoSuch   = errors.New("is not a real date and time")
	errZoneName = errors.New("has a zone abbreviation, which can mean several offsets; set zone, and a timeFormat that has %Z")
)

// TimeSettings say how to read times that do not speak for themselves. The
// values are those of the source settings of the same names.
type TimeSettings struct {
	Zone        string
	TimeFormat  string
	Epoch       string
	DateOrder   string
	ClockChange string
}

// The orders of day and month in a date that ends with its year.
const (
	DayFirst   = "dayFirst"
	MonthFirst = "monthFirst"
)

// InOrder is the ClockChange that goes by the times read before.
const InOrder = "inOrder"

// Times reads the times of one column. The zero value reads the common
// spellings, in UTC where they name no zone. A copy is independent.
type Times struct {
	// Order is DayFirst or MonthFirst, or empty while it is not known. The
	// first date that has only one reading sets it.
	Order string

	zone        *time.Location // nil for UTC
	format      string         // as the user wrote it
	layout      layout
	epoch       string
	clockChange string
	unit        uint64 // nanoseconds in one of epoch, or 0
	neverScan   bool

	lastDate     [10]byte
	lastMidnight int64
	steady       span
	sequence     sequence
}

// NewTimes checks the settings.
func NewTimes(s TimeSettings) (Times, error) {
	p := Times{Order: s.DateOrder, format: s.TimeFormat, epoch: s.Epoch, clockChange: s.ClockChange}
	p.unit = map[string]uint64{"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1}[s.Epoch]
	p.neverScan = s.TimeFormat != "" || s.ClockChange == InOrder // whose times must each be read just once
	var zoneErr, layoutErr error
	p.zone, zoneErr = parseZone(s.Zone)
	p.layout, layoutErr = toLayout(s.TimeFormat)
	return p, errors.Join(zoneErr, layoutErr,
		oneOf("epoch", s.Epoch, "s", "ms", "us", "ns", "spreadsheet"),
		oneOf("dateOrder", s.DateOrder, DayFirst, MonthFirst),
		oneOf("clockChange", s.ClockChange, "earlier", "later", InOrder))
}

func oneOf(setting, value string, choices ...string) error {
	for _, choice := range choices {
		if value == choice || value == "" {
			return nil
		}
	}
	return fmt.Errorf("%s is %q; it must be one of %s", setting, value, strings.Join(choices, ", "))
}

// ParseTime reads a time in any common spelling that has only one reading, as
// nanoseconds since the epoch. With no zone it is UTC.
func ParseTime(s string) (int64, bool) {
	var p Times
	nanos, err := p.Parse([]byte(strings.TrimSpace(s)))
	return nanos, err == nil
}

// Parse reads a trimmed cell as nanoseconds since the epoch.
func (p *Times) Parse(b []byte) (int64, error) {
	if nanos, n := p.Scan(b); n == len(b) && n > 0 {
		return nanos, nil
	}
	if p.layout.text != "" {
		if nanos, matched, err := p.parseLayout(string(b)); matched {
			return nanos, err
		}
	}
	if p.epoch != "" {
		if nanos, err := p.parseEpoch(b); !errors.Is(err, errNotNumber) {
			return nanos, err
		}
	}
	s, ok := readSpelling(b)
	switch {
	case p.layout.text != "" && (!ok || !s.iso):
		return 0, fmt.Errorf("does not match timeFormat %q", p.format)
	case !ok:
		return 0, whyNotTime(b)
	case s.zoneName:
		return 0, errZoneName
	}
	return p.resolve(s)
}

// resolve settles which of a spelling's numbers is the month, and applies the zone.
func (p *Times) resolve(s spelling) (int64, error) {
	order := p.Order
	if s.eitherOrder && s.day != s.month {
		switch {
		case order != "":
		case s.day > 12:
			order = DayFirst
		case s.month > 12:
			order = MonthFirst
		default:
			return 0, fmt.Errorf("%w: the day or the month may come first; set dateOrder to dayFirst or monthFirst", ErrAmbiguous)
		}
		if order == MonthFirst {
			s.day, s.month = s.month, s.day
		}
	}
	seconds, ok := midnight(s.year, s.month, s.day)
	leap := s.second == 60 && isLeapMinute(s.minute, s.offset)
	if leap {
		s.nanos = 0
	}
	switch {
	case !ok && s.eitherOrder && p.Order != "":
		return 0, fmt.Errorf("is not a real date in the order %s, which this column is read in (see the dateOrder setting)", p.Order)
	case !ok || s.minute > 59 || s.second > 59 && !leap || s.hour > 24 || s.hour == 24 && s.minute+s.second+s.nanos > 0:
		return 0, errNoSuch
	}
	p.Order = order
	seconds += int64(s.hour*3600 + s.minute*60 + s.second)
	if s.hasOffset {
		return toNanos(seconds-int64(s.offset), int64(s.nanos))
	}
	return p.local(seconds, int64(s.nanos))
}

// isLeapMinute reports whether a minute, at an offset from UTC, may have a 60th
// second. All of that second is read as the instant at which it ends, which keeps
// times in their order.
func isLeapMinute(minute, offset int) bool { return ((minute-offset/60)%60+60)%60 == 59 }

func (p *Times) parseEpoch(b []byte) (int64, error) {
	if nanos, n := p.ScanEpoch(b); n == len(b) && n > 0 {
		return nanos, nil
	}
	var number Numbers
	if !number.rewrite(b, '.') || strings.ContainsRune(string(b), ',') {
		if !number.rewrite(b, ',') {
			return 0, errNotNumber
		}
	}
	var power int
	switch p.epoch {
	case "s", "spreadsheet":
		power = 9
	case "ms":
		power = 6
	case "us":
		power = 3
	}
	v, _, fits := scale(number.plain, power)
	if !fits {
		return 0, fmt.Errorf("%w, with epoch %s", ErrTimeRange, p.epoch)
	}
	if p.epoch != "spreadsheet" {
		return v, nil
	}
	// Spreadsheets count wall-clock days from the end of 1899, to the millisecond.
	const daysBefore1970 = 25569
	millis := math.Round((float64(v)/1e9 - daysBefore1970) * 86400e3)
	t := time.UnixMilli(int64(millis))
	return p.local(t.Unix(), int64(t.Nanosecond()))
}

// whyNotTime suggests, for a bare number, the unit that makes it a recent time.
func whyNotTime(b []byte) error {
	v, err := (&Numbers{PreferPoint: true}).Float(b)
	if err != nil {
		return errNotTime
	}
	unit := "ns"
	switch size := math.Abs(v); {
	case size < 1e5:
		unit = "spreadsheet"
	case size < 1e11:
		unit = "s"
	case size < 1e14:
		unit = "ms"
	case size < 1e17:
		unit = "us"
	}
	return fmt.Errorf("is a number with no unit; set epoch to s, ms, us, ns or spreadsheet (it looks like %s)", unit)
}

// midnight returns the start of a date, in seconds since the epoch.
func midnight(year, month, day int) (seconds int64, ok bool) {
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return t.Unix(), month >= 1 && month <= 12 && t.Day() == day
}

func toNanos(seconds, nanos int64) (int64, error) {
	t := time.Unix(seconds, nanos)
	if t.Before(time.Unix(0, math.MinInt64)) || t.After(time.Unix(0, math.MaxInt64)) {
		return 0, ErrTimeRange
	}
	return t.UnixNano(), nil
}
