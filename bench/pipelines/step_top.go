package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/weir/weir/rank"
)

// drawTop ends a chain with the largest rows of each key or, after windows on one clock, of each window.
func drawTop(r *rand.Rand, j *job) bool {
	if !j.last || j.time == "" {
		return false
	}
	// The engines could round x differently, so the order is by w, and then by what tells rows apart.
	key, ties := j.key, []string{j.time}
	if j.sharesWindows() {
		key, ties = []string{j.time}, j.key
	}
	if j.x != "price" && !j.sharesWindows() || j.schema().Index(j.w) < 0 { // what an earlier step computed must be in the result
		return false
	}
	n := oneOf(r, 1, 3, 10, 10)
	by, descending := slices.Concat([]string{j.w}, ties), "[True"+strings.Repeat(", False", len(ties))+"]"
	over := stream{key: key}.over()
	number := fmt.Sprintf("with_columns(rank=pl.int_range(1, pl.len() + 1)%s)", over)
	sorted := fmt.Sprintf("sort(%s, descending=%s, nulls_last=True)", pyList(by...), descending)
	cut := fmt.Sprintf(`%s.filter(col("rank") <= %d)`, number, n)
	first := fmt.Sprintf("rows.top_k(%d, by=%s, reverse=[not d for d in %s]).%s.%s", n, pyList(by...), descending, sorted, number)
	partition := ""
	if len(key) > 0 {
		first = fmt.Sprintf(`rows.filter(col(%q).rank("min", descending=True)%s <= %d).%s.%s`, j.w, over, n, sorted, cut)
		partition = "partition by " + strings.Join(key, ", ")
	}
	j.add(step{
		label:  fmt.Sprint("top(", n, ")"),
		config: rank.Top{Key: key, By: slices.Concat([]string{j.w + " desc"}, ties), N: n},
		polars: []form{{code: first}, {code: "rows." + sorted + "." + cut}},
		sql: fmt.Sprintf("select *, row_number() over (%s order by %s desc, %s) as rank from $in qualify rank <= %d",
			partition, j.w, strings.Join(ties, ", "), n),
	})
	return true
}
