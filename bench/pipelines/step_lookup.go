package main

import (
	"fmt"
	"math/rand/v2"

	"github.com/weir/weir/column"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/table"
)

func drawLookup(r *rand.Rand, j *job) bool {
	if len(j.key) == 0 {
		return false
	}
	addLookup(j)
	if j.raw() && chance(r, 50) {
		j.key = []string{"sector"}
	} else {
		j.x, j.nullable = "("+j.x+") * rate", true
	}
	return true
}

// addLookup gives each row the sector and the rate of its key.
func addLookup(j *job) {
	j.inputs = append(j.inputs, input{name: "facts", make: facts})
	join := fmt.Sprintf(`rows.join(facts, on=%s, how="left"`, pyList(j.key...))
	j.add(step{
		label:  "lookup",
		config: merge.Lookup{Key: j.key},
		joins:  []string{"facts"},
		polars: []form{{code: join + ")", order: losesOrder}, {code: join + `, maintain_order="left")`}},
		sql:    fmt.Sprintf("from $in left join facts using (%s)", j.keyAnd()),
	})
}

// facts has a row for all but one key in fifty.
func facts(f feed, _ int) table.Batch {
	const sectors = 20
	var known []event
	for key := range int32(f.keys) {
		if key%50 != 7 {
			known = append(known, event{key: key})
		}
	}
	c := f.keyColumns(known)
	c.add("sector", symbols("sector%d", sectors, each(known, func(e event) int32 { return e.key % sectors })))
	c.add("rate", column.Doubles(each(known, func(e event) float64 { return 1 + float64(e.key%9-4)/50 })))
	return c.batch()
}
