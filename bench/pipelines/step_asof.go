package main

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/table"
)

// drawAsOf gives each trade the quote that was in force.
func drawAsOf(_ *rand.Rand, j *job) bool {
	if !j.raw() || !slices.Equal(j.key, j.feed.keyNames()) || j.narrow && j.x != "price" {
		return false
	}
	j.inputs = append(j.inputs, input{"quotes", quotes, true})
	by := "None"
	if len(j.key) > 0 {
		by = pyList(j.key...)
	}
	j.add(step{
		label:  "asof",
		config: merge.AsOf{Time: "time", Key: j.key, Retain: j.lag},
		joins:  []string{"quotes"},
		polars: []form{{code: fmt.Sprintf(`rows.join_asof(quotes, on="time", by=%s, check_sortedness=False)`, by), needsOrder: true}},
		sql:    fmt.Sprintf("from $in asof left join quotes using (%s)", j.keyAnd("time")),
	})
	j.x, j.typical, j.nullable = "price - (bid + ask) / 2", typicalPrice-100, true
	return true
}

// quotes is a feed with the trades' keys and pace, always in order.
func quotes(f feed, nth int) table.Batch {
	f.late, f.resent, f.corrected, f.deleted = 0, 0, 0, 0
	events := f.events(nth)
	c := f.keyColumns(events)
	c.add("time", column.Timestamps(each(events, func(e event) int64 { return e.time })))
	c.add("bid", column.Doubles(each(events, func(e event) float64 { return float64(e.cents-1) / 100 })))
	c.add("ask", column.Doubles(each(events, func(e event) float64 { return float64(e.cents+1+e.size%3) / 100 })))
	return c.batch()
}
