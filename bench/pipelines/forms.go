package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/operator/expr"
)

// A form is one way to write a step in Polars: an expression in the names that peers.py
// defines, where rows is the LazyFrame from the step before.
type form struct {
	code       string
	needsOrder bool // each key's rows must be in order of time
	order      order
}

// order is what a form does to the order of time within each key.
type order int

const (
	keepsOrder order = iota
	losesOrder
	givesOrder
)

// polars returns every combination of the steps' forms, with a sort wherever one needs it.
func (j *job) polars() [][]string {
	var ways [][]string
	var extend func(way []string, steps []step, ordered bool)
	extend = func(way []string, steps []step, ordered bool) {
		if len(steps) == 0 {
			ways = append(ways, way)
			return
		}
		for _, f := range steps[0].polars {
			way := slices.Clone(way)
			if f.needsOrder && !ordered {
				way = append(way, fmt.Sprintf("rows.sort(%q)", steps[0].time))
			}
			extend(append(way, f.code), steps[1:], f.order == givesOrder || f.order == keepsOrder && (ordered || f.needsOrder))
		}
	}
	// Corrections and re-sent rows are behind in time too, but the first step removes them.
	extend([]string{j.inputs[0].name}, j.steps, j.feed.late == 0)
	return ways
}

// sql returns the job as one query, or nothing if DuckDB cannot do it.
func (j *job) sql() string {
	var parts []string
	in := j.inputs[0].name
	for i, s := range j.steps {
		if s.sql == "" {
			return ""
		}
		query := strings.ReplaceAll(s.sql, "$in", in)
		in = fmt.Sprint("step", i+1)
		parts = append(parts, fmt.Sprintf("%s as (%s)", in, query))
	}
	return fmt.Sprintf("with %s from %s", strings.Join(parts, ",\n"), in)
}

// A function is a computed column, written for each engine. In weir and SQL, $x, $w and $t stand for
// the stream's x, w and time. Polars has x, w, xw (their product) and wx (w where x is not null) as columns.
type function struct{ name, weir, polars, sql string }

// spelled has a step's functions as each engine takes them.
type spelled struct {
	weir        []expr.Named
	label       string
	polars, sql string // lists; sql is empty if DuckDB lacks one
	operands    string // Polars code that adds x, w, xw and wx to rows. Polars drops the unused ones.
}

// spell names the functions and fills in their operands, and any further pairs of old and new text.
func (j *job) spell(functions []function, pairs ...string) spelled {
	fill := strings.NewReplacer(append(pairs, "$x", "("+j.x+")", "$w", j.w, "$t", j.time)...).Replace
	s := spelled{operands: fmt.Sprintf("operands(rows, %q, %q)", j.x, j.w)}
	var labels, polars, sql []string
	for _, f := range functions {
		name := j.column(f.name)
		s.weir, labels = append(s.weir, expr.Named{Name: name, Expr: fill(f.weir)}), append(labels, f.name)
		polars, sql = append(polars, name+"="+fill(f.polars)), append(sql, fill(f.sql)+" as "+name)
	}
	s.label, s.polars = "("+strings.Join(labels, " ")+")", strings.Join(polars, ", ")
	if !slices.ContainsFunc(functions, func(f function) bool { return f.sql == "" }) {
		s.sql = strings.Join(sql, ", ")
	}
	return s
}

// pyList writes names as a Python list.
func pyList(names ...string) string {
	return strings.ReplaceAll(fmt.Sprintf("%q", names), " ", ", ")
}

// over returns what makes a Polars expression go by key.
func (s stream) over() string {
	if len(s.key) == 0 {
		return ""
	}
	return ".over(" + pyList(s.key...) + ")"
}

// keyAnd returns an SQL list of the key and more.
func (s stream) keyAnd(more ...string) string {
	return strings.Join(slices.Concat(s.key, more), ", ")
}

// partition returns an SQL window of each key's rows in order of time.
func (s stream) partition() string {
	if len(s.key) == 0 {
		return "order by " + s.time
	}
	return fmt.Sprintf("partition by %s order by %s", s.keyAnd(), s.time)
}
