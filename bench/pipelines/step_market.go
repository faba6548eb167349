package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/weir/weir/timeseries"
)

// The exchange of these jobs has a break within the first two hours of a feed, so that every
// pace but the busiest has rows outside. A slow feed runs through nights and weekends too.
const (
	exchangeZone = "Europe/London"

	morningOpen, morningClose     = 8 * time.Hour, 10*time.Hour + 15*time.Minute
	afternoonOpen, afternoonClose = 10*time.Hour + 25*time.Minute, 16*time.Hour + 30*time.Minute
)

var exchangeHours = []string{"08:00-10:15", "10:25-16:30"}

// drawMarket adds windows of trading hours, of a zone's clock, or of so many rows.
func drawMarket(r *rand.Rand, j *job) bool {
	if !j.raw() {
		return false
	}
	w := window{metrics: drawAggregates(r, j), retain: chance(r, 30)}
	switch shape := pick(r, odds[string]{{35, "hours"}, {15, "days"}, {15, "local"}, {35, "ticks"}}); shape {
	case "hours":
		w.Size, w.Zone, w.Hours = oneOf(r, j.feed.pace.windows...), exchangeZone, exchangeHours
	case "days":
		w.Calendar, w.Zone, w.Hours = timeseries.Day, exchangeZone, exchangeHours
	case "local":
		w.Size, w.Zone = oneOf(r, j.feed.pace.windows...), "Asia/Kathmandu"
	default:
		if j.feed.late > 0 || !j.last { // the peers order rows by time, and the later steps need one that rises
			return false
		}
		addTickBars(j, oneOf(r, 10, 100, 1000), w.metrics)
		return true
	}
	if j.feed.passing || chance(r, 35) {
		w.Clock = timeseries.ClockStream
	}
	w.add(j)
	j.rollUp = false
	return true
}

// zonedGrouping is the grouping of a window with a size and a zone, or with hours. The peers
// work on the wall clock's nanoseconds, which is right where no change of clocks is in a window.
func (w window) zonedGrouping(s stream) grouping {
	wall := fmt.Sprintf(`col(%q).dt.convert_time_zone(%q).dt.replace_time_zone(None).to_physical()`, s.time, w.Zone)
	rows := fmt.Sprintf("(select *, epoch_ns(timezone('%s', make_timestamptz(%s // 1000))) + %[2]s %% 1000 as wall from $in)", w.Zone, s.time)
	by := func(past string) string {
		return fmt.Sprintf(`.group_by(%s, window_start=(col(%q).to_physical() - pl.sql_expr(%q)).cast(pl.Datetime("ns", "UTC")))`, pyList(s.key...), s.time, past)
	}
	if w.Hours == nil {
		past := fmt.Sprintf("wall %% %d", w.Size)
		return grouping{
			label: fmt.Sprint("tumbling ", short(w.Size), " ", w.Zone),
			polars: []form{
				{code: ".with_columns(wall=" + wall + ")" + by(past), order: losesOrder},
				{code: fmt.Sprintf(`.group_by(%s, window_start=col(%q).dt.convert_time_zone(%q).dt.truncate("%dns"))`, pyList(s.key...), s.time, w.Zone, w.Size), order: losesOrder},
			},
			sql: rows, start: s.time + " - " + past,
		}
	}

	// No row is exactly at a close, but by one chance in millions. The epoch was a Thursday.
	const day = 24 * time.Hour
	clock := fmt.Sprintf("(wall %% %d)", day)
	inside := fmt.Sprintf("(wall + %d) %% %d < %d and (%s between %d and %d or %[4]s between %[7]d and %d)",
		3*day, 7*day, 5*day, clock, morningOpen, morningClose, afternoonOpen, afternoonClose)
	label, past := "trading days", fmt.Sprintf("(%s - %d)", clock, morningOpen)
	if w.Size > 0 {
		label = "trading hours " + short(w.Size)
		past = fmt.Sprintf("(%s - case when %[1]s < %d then %d else %[2]d end) %% %[4]d", clock, afternoonOpen, morningOpen, w.Size)
	}
	return grouping{
		label:  label,
		polars: []form{{code: fmt.Sprintf(".with_columns(wall=%s).filter(pl.sql_expr(%q))%s", wall, inside, by(past)), order: losesOrder}},
		sql:    rows + " where " + inside, start: s.time + " - " + past,
	}
}

// addTickBars adds bars of n rows. They are the only kind of until that the peers can cut
// without a loop over the rows.
func addTickBars(j *job, n int, metrics []function) {
	s := j.spell(metrics)
	config := timeseries.Config{Time: j.time, Key: j.key, Until: fmt.Sprint("count() >= ", n), Metrics: s.weir}
	if j.revised {
		config.Retain = j.lag
	}
	j.add(step{
		label: fmt.Sprint("bars of ", n, " rows", s.label), config: config,
		polars: []form{{
			code: fmt.Sprintf(`%s.with_columns(bar=pl.int_range(pl.len())%s // %d).group_by(%s + ["bar"]).agg(%s, window_start=col(%q).first())`,
				s.operands, j.over(), n, pyList(j.key...), j.inOrder(s.polars), j.time),
			needsOrder: true, order: losesOrder,
		}},
		sql: fmt.Sprintf("select %s from (select *, (row_number() over (%s) - 1) // %d as bar from $in) group by %s",
			j.keyAnd("bar", "min("+j.time+") as window_start", s.sql), j.partition(), n, j.keyAnd("bar")),
	})
}
