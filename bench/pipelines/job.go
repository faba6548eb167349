package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

// A job is a chain of steps and its data. Until the data is made, a step may still change the feed.
type job struct {
	name   string
	feed   feed
	inputs []input // the chain starts from the first
	steps  []step
	chain  []kind // that the steps were drawn from

	stream      // what the steps so far give
	last   bool // the step being added is the last
	narrow bool // a later step aggregates, so this one should compute only what is passed on as x or w
}

// An input has one name as a weir source, a Polars variable and a DuckDB table.
type input struct {
	name   string
	make   func(f feed, nth int) table.Batch
	isFeed bool // it takes a share of the job's rows
}

// A step is one operation, written for each engine.
type step struct {
	label  string
	config operator.Config
	joins  []string // the inputs that it reads after the step before it
	polars []form
	sql    string // a query of $in; empty if DuckDB cannot do it
	time   string // the input's time column, which add fills in

	// Only for a last step:
	adjust  string // Polars code that makes the result comparable with weir's, and is not timed
	ordered bool   // the order of the rows is part of the result
}

// stream is what a step needs to know of its input.
type stream struct {
	key  []string
	time string // empty after an endless window
	// x is a DOUBLE, and w a positive whole number that is never null. They are
	// written in the arithmetic that weir, DuckDB and Polars' sql_expr have in common.
	x, w     string
	typical  float64 // about half of the values of x are above this
	nullable bool    // x can be null

	lag     time.Duration // how far a row can be behind the newest
	revised bool          // there is a status column

	period time.Duration // the rows are windows, about so far apart; 0 for a feed's own rows
	rollUp bool          // those are tumbling, so longer windows can be made of them
	clock  timeseries.Clock
}

// raw reports whether the rows are still those of a feed.
func (s stream) raw() bool { return s.time == "time" }

func newJob(name string, f feed) *job {
	j := &job{name: name, feed: f, inputs: []input{{"trades", feed.trades, true}}, last: true}
	j.stream = stream{key: f.keyNames(), time: "time", x: "price", w: "size", typical: typicalPrice, nullable: f.nulls > 0}
	if !f.sorted() {
		j.lag = f.pace.lag
	}
	if f.corrected > 0 {
		addStatus(j)
	}
	return j
}

// add appends a step. Call it before changing the stream.
func (j *job) add(s step) {
	s.time = j.time
	j.steps = append(j.steps, s)
}

// column returns a name for a column of the step being added, which no other step uses.
func (j *job) column(name string) string { return fmt.Sprint(name, "_", len(j.steps)+1) }

func (j *job) String() string {
	var labels []string
	for _, s := range j.steps {
		labels = append(labels, s.label)
	}
	return fmt.Sprintf("%s; on %s", strings.Join(labels, " → "), j.feed)
}

// data makes the inputs, with so many rows in all the feeds together.
func (j *job) data(rows int) (tables []table.Batch) {
	f, feeds := j.feed, 0
	for _, in := range j.inputs {
		if in.isFeed {
			feeds++
		}
	}
	f.rows = rows / feeds
	for i, in := range j.inputs {
		tables = append(tables, in.make(f, i))
	}
	return tables
}

// build returns a new graph, its sources and its last stream.
func (j *job) build(tables []table.Batch, workers int) (g *dag.Graph, sources []*dag.Source, out *dag.Stream) {
	g = dag.NewWith(dag.Config{Workers: workers})
	byName := map[string]dag.Input{}
	for i, in := range j.inputs {
		sources = append(sources, g.Source(in.name, tables[i].Schema()))
		byName[in.name] = sources[i]
	}
	out = sources[0].Stream
	for i, s := range j.steps {
		from := []dag.Input{out}
		for _, name := range s.joins {
			from = append(from, byName[name])
		}
		out = g.Add(fmt.Sprint("step", i+1), s.config, from...).Stream
	}
	return g, sources, out
}

// schema returns the columns that the steps so far give.
func (j *job) schema() *table.Schema {
	empty := *j
	empty.feed.keys = 1
	g, _, out := j.build(empty.data(0), 1)
	return must(out.Schema(), g.Err())
}
