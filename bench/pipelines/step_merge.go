package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/weir/weir/merge"
)

// drawMerge starts a chain with several feeds of one kind.
func drawMerge(r *rand.Rand, j *job) bool {
	if len(j.steps) > 0 || !j.feed.sorted() {
		return false
	}
	others := names("venue%d", oneOf(r, 1, 1, 2, 4))
	for _, name := range others {
		j.inputs = append(j.inputs, input{name, feed.trades, true})
	}
	concat := fmt.Sprintf("pl.concat([rows, %s])", strings.Join(others, ", "))
	s := step{
		label:  fmt.Sprintf("merge(%d)", 1+len(others)),
		config: merge.Config{Using: "time"},
		joins:  others,
		polars: []form{
			{code: "rows.merge_sorted(" + strings.Join(others, `, "time").merge_sorted(`) + `, "time")`},
			{code: concat + `.sort("time")`},
		},
		sql:     "from $in union all from " + strings.Join(others, " union all from "),
		ordered: j.last,
	}
	// Where the rows are only aggregated, the peers need not put them in order.
	if j.narrow {
		s.polars = append(s.polars, form{code: concat, order: losesOrder})
	} else {
		s.sql += " order by time"
	}
	j.add(s)
	return true
}
