package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/reactive"
)

// In these, $n is a number of rows, $d a duration, $over makes Polars go by key, and $fill repeats
// its result on a null row, as weir does. The SQL windows are those of indicators.add.
var (
	ema     = function{"ema", "ema($x, $n)", "x.ewm_mean(span=$n, adjust=False, ignore_nulls=True)$fill$over", ""}
	ewmMean = function{"ewmMean", "ewmMean($x, 0.1)", "x.ewm_mean(alpha=0.1)$fill$over", ""}
	mavg    = function{"mavg", "mavg($x, $n, 1)", "x.rolling_mean($n, min_samples=1)$over", "avg($x) over m"}
	tmavg   = function{"tmavg", `tmavg($t, $x, "$d")`, `x.rolling_mean_by("$t", "$d")$over`, "avg($x) over tm"}

	stateFunctions = odds[function]{
		{14, ema}, {3, ewmMean}, {14, mavg}, {8, tmavg},
		{7, function{"mstd", "mstd($x, $n, 2)", "x.rolling_std($n, min_samples=2)$over", "stddev($x) over m"}},
		{5, function{"mmax", "mmax($x, $n, 1)", "x.rolling_max($n, min_samples=1)$over", "max($x) over m"}},
		{3, function{"mmin", "mmin($x, $n, 1)", "x.rolling_min($n, min_samples=1)$over", "min($x) over m"}},
		{5, function{"msum", "msum($w, $n)", "w.rolling_sum($n)$over", "if(count(*) over m = $n, sum($w) over m, null)"}},
		{2, function{"mmed", "mmed($x, $n, 1)", "x.rolling_median($n, min_samples=1)$over", "median($x) over m"}},
		{4, function{"tmsum", `tmsum($t, $w, "$d")`, `w.rolling_sum_by("$t", "$d")$over`, "sum($w) over tm"}},
		{3, function{"tmmax", `tmmax($t, $x, "$d")`, `x.rolling_max_by("$t", "$d")$over`, "max($x) over tm"}},
		{8, function{"cumsum", "cumsum($w)", "w.cum_sum()$over", "sum($w) over cum"}},
		{4, function{"cummax", "cummax($x)", "x.cum_max()$fill$over", "max($x) over cum"}},
		{2, function{"cumcount", "cumcount($x)", "x.cum_count()$over", "count($x) over cum"}},
		{3, function{"cumwavg", "cumwavg($x, $w)", "(xw.cum_sum() / wx.cum_sum())$fill$over", "sum($x * $w) over cum / sum($x * 0 + $w) over cum"}},
		{6, function{"deltas", "deltas($x)", "x.diff()$over", "$x - lag($x) over cum"}},
		{5, function{"prev", "prev($x)", "x.shift()$over", "lag($x) over cum"}},
	}
)

// indicators is a reactive step.
type indicators struct {
	functions []function
	rows      int           // of the m frames and of ema
	span      time.Duration // of the tm frames
}

func drawReactive(r *rand.Rand, j *job) bool {
	if j.time == "" || j.lag > 0 && !j.revised { // late rows would need a row key
		return false
	}
	c := indicators{rows: oneOf(r, 5, 20, 20, 100), span: oneOf(r, j.feed.pace.windows...)}
	if !j.raw() {
		c.span = 10 * j.period
	}
	n := oneOf(r, 1, 1, 2, 3, 4)
	if j.narrow {
		n = 1
	}
	c.functions = pickSome(r, stateFunctions, n)
	// A next step reads how far x is from an average. It cannot follow an ema, since only
	// a result can be adjusted for the way in which Polars starts one.
	for !j.last && (!slices.Contains([]function{ewmMean, mavg, tmavg}, c.functions[0]) || slices.Contains(c.functions, ema)) {
		c.functions = pickSome(r, stateFunctions, n)
	}
	c.add(j)
	return true
}

func (c indicators) add(j *job) {
	fill := ""
	if j.nullable {
		fill = ".forward_fill()"
	}
	s := j.spell(c.functions, "$n", strconv.Itoa(c.rows), "$d", fmt.Sprint(int(c.span.Seconds()), "s"), "$fill", fill, "$over", j.over())
	config := reactive.Config{Key: j.key, Metrics: s.weir}
	if j.revised && j.raw() {
		config.Time, config.History, j.feed.reach = j.time, 100, 100
	}
	added := step{
		label:  "reactive" + s.label,
		config: config,
		polars: []form{{code: fmt.Sprintf("%s.with_columns(%s)", s.operands, s.polars), needsOrder: true}},
	}
	if s.sql != "" {
		added.sql = strings.ReplaceAll(fmt.Sprintf("select *, %s from $in window cum as ($by rows unbounded preceding), "+
			"m as ($by rows %d preceding), tm as ($by range %d preceding)", s.sql, c.rows-1, c.span-1), "$by", j.partition())
	}
	if slices.Contains(c.functions, ema) {
		added.adjust = fmt.Sprintf("%s.with_columns(seeded(col(%q), %d)%s)", s.operands, j.column(ema.name), c.rows, j.over())
	}
	j.add(added)
	j.x, j.typical = fmt.Sprintf("(%s) - %s", j.x, s.weir[0].Name), typicalPrice-100
}
