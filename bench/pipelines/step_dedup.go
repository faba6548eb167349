package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/weir/weir/status"
)

// drawDedup drops the rows that a feed sends twice, or those that leave a key's price as it was.
func drawDedup(r *rand.Rand, j *job) bool {
	if len(j.steps) > 0 || !j.feed.sorted() {
		return false
	}
	if len(j.key) > 0 && chance(r, 40) {
		j.add(step{
			label:  "dedup(changes)",
			config: status.Dedup{Key: j.key, Compare: []string{"price"}},
			polars: []form{{code: fmt.Sprintf(`rows.filter(col("price").ne_missing(col("price").shift(fill_value=0)%s))`, j.over())}},
			sql:    fmt.Sprintf("from $in qualify price is distinct from lag(price, 1, 0) over (%s)", j.partition()),
		})
		return true
	}
	j.feed.resent, j.feed.rowKey = oneOf(r, 0.01, 0.1), drawRowKey(r, j.feed)
	key := j.feed.rowKeyNames()
	j.add(step{
		label:  "dedup(ids)",
		config: status.Dedup{Key: key, Time: "time", TTL: j.feed.ttl()},
		polars: []form{
			{code: fmt.Sprintf("rows.filter(one(%s).is_first_distinct())", pyList(key...))},
			{code: fmt.Sprintf(`rows.unique(%s, keep="first", maintain_order=True)`, pyList(key...))},
			{code: fmt.Sprintf("rows.unique(%s)", pyList(key...)), order: losesOrder},
		},
		sql: fmt.Sprintf("from $in where rowid in (select min(rowid) from $in group by %s)", strings.Join(key, ", ")),
	})
	return true
}
