package main

import (
	"time"

	"github.com/weir/weir/timeseries"
)

// named returns the jobs that have names and not seeds.
func named() (jobs []*job) {
	add := func(name string, f feed, addStep func(*job)) {
		j := newJob(name, f)
		addStep(j)
		jobs = append(jobs, j)
	}
	trades := feed{pace: ordinary, keyType: symbol, keys: 3000, skewed: true, reach: 1000}
	many := func(keys int) feed { return feed{pace: ordinary, keyType: symbol, keys: keys, reach: 1000} }
	corrected := func(rowKey keyType) feed {
		f := trades
		f.corrected, f.rowKey = 0.1, rowKey
		return f
	}
	windows := func(c timeseries.Config, metrics ...function) func(*job) {
		return window{Config: c, metrics: metrics}.add
	}
	minutes := timeseries.Config{Size: time.Minute}

	add("bars", trades, windows(minutes, candle...))
	add("totals", trades, windows(timeseries.Config{Size: 24 * time.Hour}, count, sum, avg))
	add("device-ema", many(200_000), indicators{functions: []function{ema, mavg}, rows: 20, span: time.Minute}.add)
	add("corrected-bars", corrected(rising), windows(minutes, candle...))
	add("device-averages", many(200_000), windows(timeseries.Config{Size: time.Minute, Clock: timeseries.ClockStream}, avg))
	add("lookup", many(200_000), addLookup)
	add("tmavg", trades, indicators{functions: []function{tmavg}, rows: 20, span: 5 * time.Minute}.add)
	add("corrected-bars-text", corrected(text), windows(minutes, candle...))
	add("percentiles", trades, windows(minutes, med, p95, nunique))
	add("corrected-bars-tuple", corrected(tuple), windows(minutes, candle...))
	add("sessions", many(100_000), windows(timeseries.Config{Gap: 5 * time.Minute, Clock: timeseries.ClockStream}, count, sum))
	add("corrected-ema", corrected(rising), indicators{functions: []function{ema}, rows: 20, span: time.Minute}.add)
	add("exchange-bars", trades, windows(timeseries.Config{Size: time.Minute, Zone: exchangeZone, Hours: exchangeHours}, candle...))
	add("tick-bars", trades, func(j *job) { addTickBars(j, 100, candle) })
	add("corrected-tick-bars", corrected(rising), func(j *job) { addTickBars(j, 100, candle) })
	return jobs
}
