package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator/expr"
)

// drawWindowJoin gives each trade the number of quotes before it, and their mean bid.
// The peers take differences of running totals, which is their fastest way.
func drawWindowJoin(r *rand.Rand, j *job) bool {
	if !j.addQuotes() {
		return false
	}
	span := oneOf(r, j.feed.pace.windows...)
	totals := fmt.Sprintf(`quotes.select(%s + ["time"], n=col("bid").cum_count()%s, s=col("bid").cum_sum()%[2]s).cache()`, pyList(j.key...), j.over())
	j.add(step{
		label: "windowJoin " + short(span),
		config: merge.WindowJoin{
			Time: "time", Key: j.key, Between: []time.Duration{-span, 0}, Retain: j.lag, Metrics: expr.List("seen = count()", "bid = avg(bid)"),
		},
		joins: []string{"quotes"},
		polars: []form{{needsOrder: true, code: fmt.Sprintf(
			`(lambda totals: rows.join_asof(totals, on="time", by=%s, check_sortedness=False).with_columns(start=%s)`+
				`.join_asof(totals, left_on="start", right_on="time", by=%[1]s, suffix="0", check_sortedness=False))(%[3]s)`+
				`.with_columns(seen=col("n").fill_null(0) - col("n0").fill_null(0))`+
				`.with_columns(bid=pl.when(col("seen") > 0).then((col("s") - col("s0").fill_null(0)) / col("seen")))`+
				`.drop("n", "s", "n0", "s0", "start", "time0")`,
			j.asOfKey(), pyShifted(-span-1), totals)}},
		sql: fmt.Sprintf("with totals as materialized (select %s, count(*) over cum as n, sum(bid) over cum as s from quotes "+
			"window cum as (%s rows unbounded preceding)), "+
			"ends as (select l.*, n, s from $in l asof left join totals r on %s) "+
			"select l.* exclude (n, s), coalesce(l.n, 0) - coalesce(r.n, 0) as seen, (l.s - coalesce(r.s, 0)) / nullif(seen, 0) as bid "+
			"from ends l asof left join totals r on %s",
			j.keyAnd("time"), j.partition(), j.sameKeyAnd("l.time >= r.time"), j.sameKeyAnd(fmt.Sprintf("l.time - %d > r.time", span))),
	})
	j.x, j.typical, j.nullable = "price - bid", typicalPrice-100, true
	return true
}
