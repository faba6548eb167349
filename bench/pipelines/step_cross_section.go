package main

import (
	"fmt"
	"math/rand/v2"

	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/rank"
	"github.com/weir/weir/timeseries"
)

// Ranks are of w, since the engines could round x differently. $by is the group, in SQL.
var (
	rankOf = function{"rank", "rank($w)", `w.rank("min")$over`, "rank() over ($by order by $w)"}
	zscore = function{"zscore", "zscore($x)", "((x - x.mean()) / x.std())$over", "($x - avg($x) over ($by)) / stddev($x) over ($by)"}

	crossFunctions = odds[function]{
		{10, rankOf}, {8, zscore},
		{3, function{"denseRank", "denseRank($w)", `w.rank("dense")$over`, "dense_rank() over ($by order by $w)"}},
		{6, function{"pctRank", "pctRank($w)", "(w.rank() / pl.len())$over",
			"(rank() over ($by order by $w) + count(*) over ($by order by $w)) / (2 * count(*) over ($by))"}},
		{6, function{"excess", "$x - avg($x)", "x - x.mean()$over", "$x - avg($x) over ($by)"}},
		{4, function{"share", "$w / sum($w)", "w / w.sum()$over", "$w / sum($w) over ($by)"}},
	}
)

// sharesWindows reports whether the rows are windows of several keys, on one grid and one clock.
func (s stream) sharesWindows() bool {
	return s.rollUp && s.time != "" && len(s.key) > 0 && s.clock == timeseries.ClockStream
}

// drawCrossSection ends a chain by comparing the windows of each time, or a feed's rows of each short period.
func drawCrossSection(r *rand.Rand, j *job) bool {
	if !j.last || !j.raw() && !j.sharesWindows() {
		return false
	}
	addCrossSection(j, pickSome(r, crossFunctions, oneOf(r, 1, 2, 3))...)
	return true
}

func addCrossSection(j *job, functions ...function) {
	config := rank.CrossSection{Time: j.time}
	if j.raw() {
		period := j.feed.pace.windows[0]
		config.Time, config.Delay = j.column("period"), j.lag
		j.add(step{
			label:  "select(" + short(period) + ")",
			config: operator.Select{Columns: expr.List("*", fmt.Sprintf("%s = truncate(time, %q)", config.Time, period))},
			polars: []form{{code: fmt.Sprintf(`rows.with_columns(%s=col("time").dt.truncate("%dns"))`, config.Time, period)}},
			sql:    fmt.Sprintf("select *, time // %d * %[1]d as %s from $in", period, config.Time),
		})
		if j.lag > 0 {
			config.Delay += period
		}
	}
	s := j.spell(functions, "$over", fmt.Sprintf(".over(%q)", config.Time), "$by", "partition by "+config.Time)
	config.Metrics = s.weir
	j.add(step{
		label:  "crossSection" + s.label,
		config: config,
		polars: []form{{code: fmt.Sprintf("%s.with_columns(%s)", s.operands, s.polars)}},
		sql:    fmt.Sprintf("select *, %s from $in", s.sql),
	})
}
