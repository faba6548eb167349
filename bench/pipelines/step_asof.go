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

// drawAsOf gives each trade the quote that was in force, then or a little later, or the next one.
func drawAsOf(r *rand.Rand, j *job) bool {
	if !j.addQuotes() {
		return false
	}
	s := step{label: "asof", joins: []string{"quotes"}}
	config, rows, on, compare := merge.AsOf{Time: "time", Key: j.key, Retain: j.lag}, "rows", `on="time"`, "l.time >= r.time"
	switch n := r.IntN(100); {
	case n < 20:
		s.label, config.Direction, on, compare = "asof(forward)", merge.Forward, `on="time", strategy="forward"`, "l.time <= r.time"
	case n < 40:
		s.label, config.Offset = "asof(offset)", j.feed.pace.lag
		rows, on = fmt.Sprintf("rows.with_columns(later=%s)", pyShifted(config.Offset)), `left_on="later", right_on="time"`
		compare = fmt.Sprintf("l.time + %d >= r.time", config.Offset)
	}
	s.config = config
	s.polars = []form{{code: fmt.Sprintf(`%s.join_asof(quotes, %s, by=%s, check_sortedness=False)`, rows, on, j.asOfKey()), needsOrder: true}}
	s.sql = fmt.Sprintf("select l.*, bid, ask from $in l asof left join quotes r on %s", j.sameKeyAnd(compare))
	j.add(s)
	j.x, j.typical, j.nullable = "price - (bid + ask) / 2", typicalPrice-100, true
	return true
}

// addQuotes adds the input quotes, if the stream can be joined to it.
func (j *job) addQuotes() bool {
	if !j.raw() || !slices.Equal(j.key, j.feed.keyNames()) || j.narrow && j.x != "price" || j.hasInput("quotes") {
		return false
	}
	j.inputs = append(j.inputs, input{"quotes", quotes, true})
	return true
}

func (j *job) hasInput(name string) bool {
	return slices.ContainsFunc(j.inputs, func(in input) bool { return in.name == name })
}

func (s stream) asOfKey() string {
	if len(s.key) == 0 {
		return "None"
	}
	return pyList(s.key...)
}

// sameKeyAnd returns an SQL condition that l and r have the same key, and more.
func (s stream) sameKeyAnd(more string) string {
	for _, name := range s.key {
		more += fmt.Sprintf(" and l.%s = r.%[1]s", name)
	}
	return more
}

// pyShifted returns a Polars expression for the time plus d.
func pyShifted(d time.Duration) string {
	return fmt.Sprintf(`col("time") + pl.duration(nanoseconds=%d)`, d)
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
