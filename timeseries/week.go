package timeseries

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// An opening is a span of trading by the wall clock, counted from the midnight that starts
// its trading day. One that crosses midnight opens before 0.
type opening struct {
	open, close time.Duration
	text        string
}

// A date is a number of days since the Unix epoch.
type date int64

func dateOf(midnight time.Time) date { return date(floorDiv(midnight.Unix(), 86_400)) }

func (d date) midnight() time.Time { return time.Unix(int64(d)*86_400, 0).UTC() }

func (d date) String() string { return d.midnight().Format(time.DateOnly) }

// A tradingWeek is Hours, Days and Except, read and checked. Openings are in order.
type tradingWeek struct {
	usual  []opening
	days   [7]bool // by time.Weekday
	except map[date][]opening
}

func newTradingWeek(c Config) (w tradingWeek, err error) {
	if w.usual, err = parseOpenings(c.Hours); err != nil {
		return w, fmt.Errorf("hours: %w", err)
	}
	if w.days, err = parseDays(c.Days); err != nil {
		return w, fmt.Errorf("days: %w", err)
	}
	if err := inTurn(w.usual, w.usual); err != nil {
		return w, fmt.Errorf("hours: %w", err)
	}
	w.except = map[date][]opening{}
	for _, text := range slices.Sorted(maps.Keys(c.Except)) {
		midnight, err := time.Parse(time.DateOnly, text)
		if err != nil {
			return w, fmt.Errorf("except: %.80q is not a date such as 2026-11-26", text)
		}
		if w.except[dateOf(midnight)], err = parseOpenings(c.Except[text]); err != nil {
			return w, fmt.Errorf("except: %s: %w", text, err)
		}
	}
	for _, d := range slices.Sorted(maps.Keys(w.except)) {
		if err := cmp.Or(inTurn(w.on(d-1), w.on(d)), inTurn(w.on(d), w.on(d+1))); err != nil {
			return w, fmt.Errorf("except: %s: %w", d, err)
		}
	}
	return w, nil
}

// on returns the openings of a trading day.
func (w *tradingWeek) on(d date) []opening {
	if openings, ok := w.except[d]; ok {
		return openings
	}
	if w.days[d.midnight().Weekday()] {
		return w.usual
	}
	return nil
}

// inTurn checks that one day has closed by the time that the next opens.
func inTurn(today, tomorrow []opening) error {
	if len(today) > 0 && len(tomorrow) > 0 && today[len(today)-1].close > day+tomorrow[0].open {
		return fmt.Errorf("%s overlaps the next day's %s", today[len(today)-1].text, tomorrow[0].text)
	}
	return nil
}

const clockPattern = `(\d\d?):([0-5]\d)(?::([0-5]\d))?`

var (
	clockText   = regexp.MustCompile(clockPattern)
	openingText = regexp.MustCompile(clockPattern + `\s*[-–]\s*` + clockPattern)
)

func parseOpenings(texts []string) (all []opening, err error) {
	for _, text := range texts {
		text = strings.TrimSpace(text)
		parts := openingText.FindStringSubmatch(text)
		if parts == nil || parts[0] != text {
			return nil, fmt.Errorf("%.80q is not a span of hours such as 09:30-16:00", text)
		}
		o := opening{sinceMidnight(parts[1:4]), sinceMidnight(parts[4:]), text}
		if o.open >= day || o.close > day {
			return nil, fmt.Errorf("%s goes past 24:00: write a span that crosses midnight as in 17:00-02:00", text)
		}
		if o.close == 0 {
			o.close = day
		}
		if o.open >= o.close {
			o.open -= day
		}
		all = append(all, o)
	}
	slices.SortFunc(all, func(a, b opening) int { return cmp.Compare(a.open, b.open) })
	for i := 1; i < len(all); i++ {
		if all[i].open < all[i-1].close {
			return nil, fmt.Errorf("%s overlaps %s", all[i-1].text, all[i].text)
		}
	}
	return all, nil
}

// sinceMidnight takes the groups of clockPattern.
func sinceMidnight(parts []string) time.Duration {
	d, _ := time.ParseDuration(parts[0] + "h" + parts[1] + "m0" + parts[2] + "s") // they are digits
	return d
}

func parseDays(texts []string) (days [7]bool, err error) {
	if len(texts) == 0 {
		texts = []string{"mon-fri"}
	}
	for _, text := range texts {
		from, to, isRange := strings.Cut(text, "-")
		if !isRange {
			to = from
		}
		first, last := weekdayOf(from), weekdayOf(to)
		if first < 0 || last < 0 {
			return days, fmt.Errorf("%.80q is not a day such as mon, or a range such as sun-thu", text)
		}
		for n := range (last-first+7)%7 + 1 {
			days[(first+n)%7] = true
		}
	}
	return days, nil
}

// weekdayOf takes a name, or three letters or more of it. It returns -1 for any other text.
func weekdayOf(text string) time.Weekday {
	text = strings.ToLower(strings.TrimSpace(text))
	for d := range time.Weekday(7) {
		if len(text) >= 3 && strings.HasPrefix(strings.ToLower(d.String()), text) {
			return d
		}
	}
	return -1
}
