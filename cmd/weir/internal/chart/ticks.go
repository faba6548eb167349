package chart

import (
	"math"
	"strconv"
	"time"

	"gonum.org/v1/plot"
)

// numberTicks returns at most about n ticks, on multiples of 1, 2 or 5 times a power of ten.
func numberTicks(low, high float64, n int) (ticks []plot.Tick) {
	rough := (high - low) / float64(n)
	exponent := int(math.Floor(math.Log10(rough)))
	step := math.Pow10(exponent)
	switch {
	case rough > 5*step:
		step, exponent = 10*step, exponent+1
	case rough > 2*step:
		step *= 5
	case rough > step:
		step *= 2
	}
	for i := int64(math.Ceil(low / step)); float64(i)*step <= high && len(ticks) <= n; i++ {
		value := float64(i) * step
		label := strconv.FormatFloat(value, 'f', max(-exponent, 0), 64)
		if exponent > 8 || exponent < -8 {
			label = strconv.FormatFloat(value, 'g', 12, 64)
		}
		ticks = append(ticks, plot.Tick{Value: value, Label: label})
	}
	return ticks
}

// timeTicks returns ticks at round times in UTC, placed in nanoseconds after first.
func timeTicks(first, last int64, n int) (ticks []plot.Tick) {
	const day = 24 * time.Hour
	start, end := time.Unix(0, first).UTC(), time.Unix(0, last).UTC()
	rough := float64(uint64(last-first)) / float64(n)
	add := func(t time.Time, layout string) {
		if !t.Before(start) {
			ticks = append(ticks, plot.Tick{Value: float64(uint64(t.UnixNano() - first)), Label: t.Format(layout)})
		}
	}
	for _, scale := range []struct {
		unit   time.Duration
		counts []int
		layout string
	}{
		{time.Microsecond, []int{1, 2, 5, 10, 20, 50, 100, 200, 500}, "15:04:05.000000"},
		{time.Millisecond, []int{1, 2, 5, 10, 20, 50, 100, 200, 500}, "15:04:05.000"},
		{time.Second, []int{1, 2, 5, 10, 15, 30}, time.TimeOnly},
		{time.Minute, []int{1, 2, 5, 10, 15, 30, 60, 120, 180}, "15:04"},
		{time.Hour, []int{6, 12}, "Jan 2 15:04"},
		{day, []int{1, 2, 7, 14}, "Jan 2"},
	} {
		for _, count := range scale.counts {
			if step := time.Duration(count) * scale.unit; float64(step) >= rough {
				for t := start.Truncate(step); !t.After(end); t = t.Add(step) {
					add(t, scale.layout)
				}
				return ticks
			}
		}
	}
	months := 12 * int(math.Ceil(rough/float64(365*day)))
	for _, fewer := range []int{6, 3, 2, 1} {
		if float64(fewer)*float64(31*day) >= rough {
			months = fewer
		}
	}
	for t := time.Date(start.Year(), 1, 1, 0, 0, 0, 0, time.UTC); !t.After(end); t = t.AddDate(0, months, 0) {
		add(t, "Jan 2006")
	}
	return ticks
}
