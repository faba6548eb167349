package main

import (
	"fmt"
	"math/rand/v2"

	"github.com/weir/weir/operator"
)

func drawFilter(r *rand.Rand, j *job) bool {
	above := fmt.Sprintf("%s > %g", j.x, j.typical)
	conditions := []string{above, above + " and " + j.w + " >= 100"}
	if j.raw() && j.x == "price" {
		conditions = append(conditions, "size >= 450", "size > 10", "price * size > 25000.00137")
		if j.feed.width > 0 {
			conditions = append(conditions, "side == 'side1' and v0 < 0.9")
		}
	}
	where := oneOf(r, conditions...)
	j.add(step{
		label:  "filter(" + where + ")",
		config: operator.Filter{Where: where},
		polars: []form{{code: fmt.Sprintf("rows.filter(pl.sql_expr(%q))", where)}},
		sql:    "from $in where " + where,
	})
	return true
}
