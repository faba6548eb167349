package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/workload"
	"github.com/weir/weir/merge"
)

// drawUnion starts a chain with several feeds of one kind. A window must follow: alone, a
// union copies nothing in any engine.
func drawUnion(r *rand.Rand, j *job) bool {
	if len(j.steps) > 0 || !j.feed.sorted() || j.last || j.chain[1].name != "window" {
		return false
	}
	others := names("venue%d", oneOf(r, 1, 1, 2, 4))
	for _, name := range others {
		j.inputs = append(j.inputs, input{name, feed.trades, true})
	}
	j.add(step{
		label:  fmt.Sprintf("union(%d)", 1+len(others)),
		config: merge.Union{},
		joins:  others,
		polars: []form{{code: fmt.Sprintf("pl.concat([rows, %s])", strings.Join(others, ", ")), order: losesOrder}},
		sql:    "from $in union all from " + strings.Join(others, " union all from "),
	})
	// The feeds take turns of a record each.
	j.lag = time.Duration(2*workload.RecordRows/j.feed.pace.perSecond*float64(time.Second)).Round(time.Second) + time.Second
	return true
}
