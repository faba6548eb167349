package main

import (
	"fmt"
	"strings"

	"github.com/weir/weir/status"
)

// addStatus starts a chain on a feed with corrections. The peers keep the last row of each row key.
func addStatus(j *job) {
	key := j.feed.rowKeyNames()
	config := status.Config{Key: key, Time: "time", TTL: j.feed.ttl()}
	sql := fmt.Sprintf("from $in where rowid in (select max(rowid) from $in group by %s)", strings.Join(key, ", "))
	live := ""
	if j.feed.deleted > 0 {
		config.DeleteWhen, live, sql = "bust", `.filter(~col("bust"))`, sql+" and not bust"
	}
	j.add(step{label: "status", config: config, sql: sql, polars: []form{
		{code: fmt.Sprintf("rows.group_by(%s, maintain_order=True).last()%s", pyList(key...), live)},
		{code: fmt.Sprintf(`rows.unique(%s, keep="last")%s`, pyList(key...), live), order: losesOrder},
		{code: fmt.Sprintf("rows.filter(one(%s).is_last_distinct())%s", pyList(key...), live), order: losesOrder},
	}})
	j.revised = true
}
