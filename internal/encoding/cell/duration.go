package cell

import (
	"fmt"
	"math"
	"strings"
	"time"
)

const hoursPerDay = 24

// ParseDuration reads a duration as Go writes it, with a leading count of 24-hour days
// allowed as well: "500ms", "1h30m", "7d", "-1d12h". It serves settings and
// expressions, so its error is a whole sentence.
func ParseDuration(text string) (time.Duration, error) {
	d, ok := parseDuration(text)
	if !ok {
		return 0, fmt.Errorf(
			`invalid duration %q: write a number and a unit (ns, us, ms, s, m, h or d), such as "500ms" or "1h30m", of at most 292 years`,
			text)
	}
	return d, nil
}

func parseDuration(text string) (time.Duration, bool) {
	count, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		d, err := time.ParseDuration(text)
		return d, err == nil
	}
	if strings.Trim(count, "+-.0123456789") != "" || strings.ContainsAny(rest, "+-") {
		return 0, false
	}
	hours, err := time.ParseDuration(count + "h")
	if err != nil || hours.Abs() > math.MaxInt64/hoursPerDay {
		return 0, false
	}
	total := hours.Abs() * hoursPerDay
	if rest != "" {
		extra, err := time.ParseDuration(rest)
		if err != nil || extra > math.MaxInt64-total {
			return 0, false
		}
		total += extra
	}
	if count[0] == '-' {
		total = -total
	}
	return total, true
}
