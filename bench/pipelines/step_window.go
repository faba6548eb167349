package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/timeseries"
)

var (
	first   = function{"first", "first($x)", `x.min_by("$t")`, "arg_min_null($x, $t)"}
	last    = function{"last", "last($x)", `x.max_by("$t")`, "arg_max_null($x, $t)"}
	high    = function{"max", "max($x)", "x.max()", "max($x)"}
	low     = function{"min", "min($x)", "x.min()", "min($x)"}
	count   = function{"count", "count()", "pl.len()", "count(*)"}
	sum     = function{"sum", "sum($w)", "w.sum()", "sum($w)"}
	avg     = function{"avg", "avg($x)", "x.mean()", "avg($x)"}
	wavg    = function{"wavg", "wavg($x, $w)", "xw.sum() / wx.sum()", "weighted_avg($x, $w)"}
	std     = function{"std", "std($x)", "x.std()", "stddev($x)"}
	med     = function{"med", "med($x)", "x.median()", "median($x)"}
	p95     = function{"percentile", "percentile($x, 95)", `x.quantile(0.95, "linear")`, "quantile_cont($x, 0.95)"}
	nunique = function{"nunique", "nunique($w)", "w.n_unique()", "count(distinct $w)"}

	candle     = []function{first, high, low, last, sum, wavg}
	aggregates = odds[function]{
		{18, count}, {18, sum}, {18, avg}, {10, high}, {7, low}, {7, last}, {3, first}, {5, wavg}, {5, std}, {3, med}, {3, p95}, {3, nunique},
	}
)

// window is a timeseries step. add fills in its time, key and metrics, and covers the stream's lag.
type window struct {
	timeseries.Config
	metrics []function
	retain  bool // it corrects results, and does not wait for late rows
}

func drawWindow(r *rand.Rand, j *job) bool {
	w := window{metrics: drawAggregates(r, j), retain: chance(r, 30)}
	switch {
	case j.raw():
		w.Config = drawShape(r, j.feed)
	case j.rollUp:
		w.Size, w.Clock = time.Duration(oneOf(r, 5, 15, 60))*j.period, j.clock
	default:
		return false
	}
	w.add(j)
	return true
}

func drawAggregates(r *rand.Rand, j *job) []function {
	if j.narrow {
		return []function{oneOf(r, last, avg, high), sum}
	}
	if chance(r, 25) {
		return candle
	}
	metrics := pickSome(r, aggregates, oneOf(r, 1, 2, 2, 3, 3, 4, 6))
	if !j.last || j.x != "price" { // x and w must be read, and passed on
		level := oneOf(r, last, avg)
		metrics = append([]function{level, sum}, slices.DeleteFunc(metrics[1:], func(f function) bool { return f == level || f == sum })...)
	}
	if j.raw() && chance(r, 50) {
		for _, v := range j.feed.numbers() {
			metrics = append(metrics, function{"avg_" + v, "avg(" + v + ")", `col("` + v + `").mean()`, "avg(" + v + ")"})
		}
	}
	return metrics
}

func drawShape(r *rand.Rand, f feed) (c timeseries.Config) {
	length := oneOf(r, f.pace.windows...)
	switch shape := pick(r, odds[string]{{55, "tumbling"}, {15, "sliding"}, {15, "session"}, {15, "endless"}}); {
	case shape == "endless":
		return timeseries.Config{Emit: timeseries.EmitBatch}
	case shape == "session" && f.keyType != noKey:
		c.Gap = length
	case shape == "sliding":
		c.Size, c.Step = length, length/oneOf[time.Duration](r, 2, 5, 10)
		if float64(f.keys) > f.pace.perSecond*c.Step.Seconds() { // or there would be many more windows than rows
			c.Step = length / 2
		}
	case f.pace.perSecond < 1 && chance(r, 70): // only a sparse feed lasts for months
		c.Calendar = oneOf(r, timeseries.Day, timeseries.Day, timeseries.Week, timeseries.Month)
		c.Zone = oneOf(r, "UTC", "America/New_York", "Europe/Paris")
	default:
		c.Size = length
	}
	if f.passing || chance(r, 35) {
		c.Clock = timeseries.ClockStream
	}
	if chance(r, 20) {
		c.Emit = timeseries.EmitBatch
	}
	return c
}

// grouping says how the peers find each row's windows.
type grouping struct {
	label string
	// Each form ends in a group_by, or is empty where there is nothing to group by.
	polars []form
	// The query's rows come from sql, and start is the window's, if it has one. by is what else tells windows apart.
	sql, start, by string
	then           string // Polars code after the aggregation
}

func (w window) grouping(s stream) grouping {
	by := func(start string) form {
		return form{code: fmt.Sprintf(".group_by(%s, window_start=%s)", pyList(s.key...), start), order: losesOrder}
	}
	dynamic := func(settings string) form {
		return form{fmt.Sprintf(`.with_columns(window_start=%q).group_by_dynamic("window_start", group_by=%s or None, %s)`,
			s.time, pyList(s.key...), settings), true, givesOrder}
	}
	t := fmt.Sprintf("col(%q)", s.time)
	switch {
	case w.Hours != nil || w.Size > 0 && w.Zone != "":
		return w.zonedGrouping(s)
	case w.Step > 0:
		return grouping{
			label:  fmt.Sprint("sliding ", short(w.Size), "/", short(w.Step)),
			polars: []form{dynamic(fmt.Sprintf(`every="%dns", period="%dns", offset="-%dns"`, w.Step, w.Size, w.Size-w.Step))},
			sql:    fmt.Sprintf("$in, range(%d) back(n)", w.Size/w.Step), start: fmt.Sprintf("(%s // %d - n) * %[2]d", s.time, w.Step),
		}
	case w.Size > 0:
		return grouping{
			label: "tumbling " + short(w.Size),
			polars: []form{
				by(fmt.Sprintf(`%s.dt.truncate("%dns")`, t, w.Size)),
				by(fmt.Sprintf(`(%s.to_physical() // %d * %[2]d).cast(pl.Datetime("ns", "UTC"))`, t, w.Size)),
				dynamic(fmt.Sprintf(`every="%dns"`, w.Size)),
			},
			sql: "$in", start: fmt.Sprintf("%s // %d * %[2]d", s.time, w.Size),
		}
	case w.Calendar != "":
		every := map[timeseries.Calendar]string{timeseries.Day: "1d", timeseries.Week: "1w", timeseries.Month: "1mo"}[w.Calendar]
		return grouping{
			label:  fmt.Sprint("calendar ", w.Calendar, " ", w.Zone),
			polars: []form{by(fmt.Sprintf("%s.dt.convert_time_zone(%q).dt.truncate(%q)", t, w.Zone, every))},
			sql:    "$in", start: fmt.Sprintf("epoch_ns(time_bucket(interval 1 %s, make_timestamptz(%s // 1000), '%s'))", w.Calendar, s.time, w.Zone),
		}
	case w.Gap > 0:
		starts := fmt.Sprintf("(%s.to_physical().diff() >= %d)", t, w.Gap)
		session := fmt.Sprintf(`.group_by(%s + ["session"])`, pyList(s.key...))
		return grouping{
			label: "sessions " + short(w.Gap),
			polars: []form{
				{fmt.Sprintf(".with_columns(session=%s.fill_null(True).cum_sum()%s)%s", starts, s.over(), session), true, losesOrder},
				{fmt.Sprintf(".sort(%s, maintain_order=True).with_columns(session=%s.fill_null(True).cum_sum())%s", pyList(s.key...), starts, session), true, losesOrder},
			},
			sql: fmt.Sprintf("(select *, count(*) filter (starts) over (%[1]s rows unbounded preceding) as session "+
				"from (select *, %[2]s - lag(%[2]s) over (%[1]s) >= %[3]d as starts from $in))", s.partition(), s.time, w.Gap),
			start: "min(" + s.time + ")", by: "session", then: ", window_start=" + t + ".min()",
		}
	case len(s.key) == 0:
		return grouping{label: "endless", polars: []form{{}}, sql: "$in"}
	}
	return grouping{label: "endless", polars: []form{{code: ".group_by(" + pyList(s.key...) + ")"}}, sql: "$in"}
}

func (w window) add(j *job) {
	s, g := j.spell(w.metrics), w.grouping(j.stream)
	w.Time, w.Key, w.Metrics = j.time, j.key, s.weir
	endless := g.start == ""
	switch {
	case endless:
	case w.retain:
		w.Retain = j.lag
	default:
		w.Delay = j.lag
	}
	added := step{label: g.label + s.label + w.options(), config: w.Config}

	inOrder := j.inOrder(s.polars)
	for _, f := range g.polars {
		aggregate := f.code + ".agg"
		if f.code == "" {
			aggregate = ".select"
		}
		added.polars = append(added.polars, form{s.operands + aggregate + "(" + inOrder + g.then + ")", f.needsOrder || inOrder != s.polars, f.order})
		if !f.needsOrder && inOrder != s.polars && (j.lag > 0 || len(j.steps) > 0) {
			added.polars = append(added.polars, form{s.operands + aggregate + "(" + s.polars + ")", false, f.order})
		}
	}
	switch {
	case endless:
		added.sql = fmt.Sprintf("select %s from %s group by all", j.keyAnd(s.sql), g.sql)
	default:
		added.sql = fmt.Sprintf("select %s from %s group by %s", j.keyAnd(g.start+" as window_start", s.sql), g.sql, j.keyAnd(cmp.Or(g.by, g.start)))
	}
	x, volume := j.column(w.metrics[0].name), j.column(sum.name)
	j.add(added)

	j.x, j.w, j.time, j.clock = x, volume, "window_start", w.Clock
	j.period, j.rollUp = cmp.Or(w.Step, w.Size, w.Gap, 24*time.Hour), w.Size > 0 && w.Step == 0
	j.revised, j.lag = w.Retain > 0 || w.Emit == timeseries.EmitBatch, 0
	if j.revised {
		j.lag = w.Size + w.Delay + w.Retain
	}
	if endless {
		j.time = ""
	}
}

// inOrder rewrites Polars aggregates for rows that are in order, where the first and the last need no search.
func (s stream) inOrder(aggregates string) string {
	return strings.NewReplacer(`.min_by("`+s.time+`")`, ".first()", `.max_by("`+s.time+`")`, ".last()").Replace(aggregates)
}

func (w window) options() (label string) {
	for _, option := range []struct {
		set  bool
		name string
	}{{w.Delay > 0, "delay"}, {w.Retain > 0, "retain"}, {w.Clock == timeseries.ClockStream, "stream-clock"}, {w.Emit == timeseries.EmitBatch, "emit-batch"}} {
		if option.set {
			label += " " + option.name
		}
	}
	return label
}

// short writes 1m0s as 1m, and 1h0m0s as 1h.
func short(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
