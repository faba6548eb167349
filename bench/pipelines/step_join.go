package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/table"
)

// drawJoin joins the rows to a table of their keys, or trades to the quotes near them in time.
func drawJoin(r *rand.Rand, j *job) bool {
	if len(j.key) == 0 || !slices.Equal(j.key, j.feed.keyNames()) {
		return false
	}
	if j.last && j.lag == 0 && chance(r, 40) {
		return addIntervalJoin(j)
	}
	kind := oneOf(r, merge.Inner, merge.Inner, merge.Semi, merge.Left)
	if kind == merge.Left && !j.last { // it makes a stream of corrections
		return false
	}
	j.inputs = append(j.inputs, input{name: "weights", make: weights})
	join := fmt.Sprintf(`rows.join(weights, on=%s, how=%q`, pyList(j.key...), kind)
	j.add(step{
		label:  fmt.Sprintf("join(%s)", kind),
		config: merge.Join{Key: j.key, Kind: kind},
		joins:  []string{"weights"},
		polars: []form{{code: join + ")", order: losesOrder}, {code: join + `, maintain_order="left")`}},
		sql:    fmt.Sprintf("from $in %s join weights using (%s)", kind, j.keyAnd()),
	})
	if kind == merge.Inner {
		j.x = "(" + j.x + ") * weight"
	}
	return true
}

// weights has a row for all but one key in ten, and that key as its row key.
func weights(f feed, _ int) table.Batch {
	var known []event
	for key := range int32(f.keys) {
		if key%10 != 7 {
			known = append(known, event{key: key})
		}
	}
	c := f.keyColumns(known)
	c.add("weight", column.Doubles(each(known, func(e event) float64 { return 1 + float64(e.key%7-3)/50 })))
	b := c.batch()
	return must(table.NewBatch(must(b.Schema().WithRevision(table.Revision{RowKey: f.keyNames()})), b.Columns()...))
}

// addIntervalJoin pairs each trade with the quotes just before it. The peers also join on a
// cell of time, since on the key alone they would try every pair of a key's rows.
func addIntervalJoin(j *job) bool {
	if !j.addQuotes() {
		return false
	}
	width := time.Duration(float64(min(j.feed.keys, 50)) / j.feed.pace.perSecond * float64(time.Second))
	cell := fmt.Sprintf(`col("time").to_physical() // %d`, width)
	j.add(step{
		label:  "join(between)",
		config: merge.Join{Key: j.key, Time: "time", Between: []time.Duration{-width, 0}},
		joins:  []string{"quotes"},
		polars: []form{{order: losesOrder, code: fmt.Sprintf(
			`pl.concat([rows.with_columns(cell=%s - back).join(quotes.with_columns(cell=%[1]s).rename({"time": "quotes_time"}), on=%s)`+
				`.filter(col("quotes_time").is_between(%s, col("time"))) for back in (0, 1)])`,
			cell, pyList(append(slices.Clone(j.key), "cell")...), pyShifted(-width))}},
		sql: fmt.Sprintf("select l.*, r.time as quotes_time, bid, ask from (from $in, (values (0), (1)) cells(back)) l join quotes r on %s",
			j.sameKeyAnd(fmt.Sprintf("l.time // %d - back = r.time // %[1]d and r.time between l.time - %[1]d and l.time", width))),
	})
	return true
}
