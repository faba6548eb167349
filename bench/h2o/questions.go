package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/merge"
	"github.com/weir/weir/query"
	"github.com/weir/weir/rank"
)

// A question is written for each engine, and gives columns of the same names in all.
type question struct {
	name, label string
	weir        query.Query
	polars, sql string
}

// A suite is some tables, and the questions about them.
type suite struct {
	name      string
	tables    func(rows int) tables
	questions func(tables) []question
}

var suites = []suite{{"groupby", groupTables, groupQuestions}, {"join", joinTables, joinQuestions}}

// A metric is an aggregate, as weir, Polars and DuckDB write it.
type metric struct{ name, weir, polars, sql string }

func sum(v string) metric {
	return metric{v, "sum(" + v + ")", `col("` + v + `").sum()`, "sum(" + v + ")"}
}

func mean(v string) metric {
	return metric{v, "avg(" + v + ")", `col("` + v + `").mean()`, "avg(" + v + ")"}
}

func groupQuestions(t tables) []question {
	x := query.From(t["x"])
	grouped := func(name, label, by string, metrics ...metric) question {
		var weir, polars, sql []string
		for _, m := range metrics {
			weir, polars, sql = append(weir, m.name+" = "+m.weir), append(polars, m.name+"="+m.polars), append(sql, m.sql+" as "+m.name)
		}
		key := strings.Fields(by)
		return question{
			name, label, x.GroupBy(key...).Aggregate(weir...),
			fmt.Sprintf("x.group_by(%q.split()).agg(%s)", by, strings.Join(polars, ", ")),
			fmt.Sprintf("select %s, %s from x group by %[1]s", strings.Join(key, ", "), strings.Join(sql, ", ")),
		}
	}
	return []question{
		grouped("g1", "sum v1 by id1", "id1", sum("v1")),
		grouped("g2", "sum v1 by id1, id2", "id1 id2", sum("v1")),
		grouped("g3", "sum v1, mean v3 by id3", "id3", sum("v1"), mean("v3")),
		grouped("g4", "mean v1 to v3 by id4", "id4", mean("v1"), mean("v2"), mean("v3")),
		grouped("g5", "sum v1 to v3 by id6", "id6", sum("v1"), sum("v2"), sum("v3")),
		grouped("g6", "median and deviation of v3 by id4, id5", "id4 id5",
			metric{"median_v3", "med(v3)", `col("v3").median()`, "median(v3)"}, metric{"sd_v3", "std(v3)", `col("v3").std()`, "stddev(v3)"}),
		grouped("g7", "max v1 - min v2 by id3", "id3",
			metric{"range_v1_v2", "max(v1) - min(v2)", `col("v1").max() - col("v2").min()`, "max(v1) - min(v2)"}),
		{
			"g8", "largest two v3 by id6",
			x.Select("id6", "v3").Then(rank.Top{Key: []string{"id6"}, By: []string{"v3 desc"}, N: 2}).Select("id6", "v3"),
			`x.group_by("id6").agg(col("v3").top_k(2)).explode("v3")`,
			"select id6, unnest(max(v3, 2)) as v3 from x group by id6",
		},
		grouped("g9", "squared correlation of v1, v2 by id2, id4", "id2 id4",
			metric{"r2", "corr(v1, v2) ** 2", `pl.corr("v1", "v2") ** 2`, "pow(corr(v1, v2), 2)"}),
		grouped("g10", "sum v3, count by id1 to id6", "id1 id2 id3 id4 id5 id6", sum("v3"), metric{"n", "count()", "pl.len()", "count(*)"}),
	}
}

func joinQuestions(t tables) []question {
	joined := func(name, right string, kind merge.Kind, on string) question {
		columns := []string{"x.*"}
		for _, c := range slices.DeleteFunc(t[right].Schema().Names(), func(c string) bool { return c == on }) {
			if c != "v2" {
				c += " as right_" + c
			}
			columns = append(columns, right+"."+c)
		}
		return question{
			name, fmt.Sprintf("%s %s on %s", right, kind, on),
			query.From(t["x"]).Join(query.From(t[right]), merge.Join{Key: []string{on}, Kind: kind}),
			fmt.Sprintf("x.join(%s, on=%q, how=%q)", right, on, kind),
			fmt.Sprintf("select %s from x %s join %s using (%s)", strings.Join(columns, ", "), kind, right, on),
		}
	}
	return []question{
		joined("j1", "small", merge.Inner, "id1"), joined("j2", "medium", merge.Inner, "id2"), joined("j3", "medium", merge.Left, "id2"),
		joined("j4", "medium", merge.Inner, "id5"), joined("j5", "big", merge.Inner, "id3"),
	}
}
