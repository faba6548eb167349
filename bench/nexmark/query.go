package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

var (
	//go:embed sources.yaml
	sourcesText string
	//go:embed steps.yaml
	stepsText string
	//go:embed duckdb.sql
	duckDBText string
	//go:embed flink.sql
	flinkText string
)

const (
	logQuery     = "q10" // writes files
	arrivalQuery = "q12" // goes by the wall clock
)

type query struct {
	name, title   string
	pipeline      *pipeline.Pipeline
	duckDB, flink string
}

// heading starts a query in each of the files.
var heading = regexp.MustCompile(`(?m)^(?:---\n)?(?:#|--) (q\d+) ?(.*)\n`)

func sections(text string) map[string]string {
	byName, bodies := map[string]string{}, heading.Split(text, -1)[1:]
	for i, match := range heading.FindAllStringSubmatch(text, -1) {
		byName[match[1]] = bodies[i]
	}
	return byName
}

// loadQueries returns the named queries, or all.
func loadQueries(names []string) (queries []query, err error) {
	steps, duckDB, flink := sections(stepsText), sections(duckDBText), sections(flinkText)
	for _, name := range names {
		if steps[name] == "" {
			return nil, fmt.Errorf("there is no query %q; they are q0 to q22", name)
		}
	}
	for _, match := range heading.FindAllStringSubmatch(stepsText, -1) {
		q := query{name: match[1], title: match[2]}
		if len(names) > 0 && !slices.Contains(names, q.name) {
			continue
		}
		q.duckDB, q.flink = duckDB[q.name], cmp.Or(flink[q.name], duckDB[q.name])
		if q.pipeline, err = pipeline.Parse([]byte(sourcesText + steps[q.name])); err != nil {
			return nil, fmt.Errorf("%s: %w", q.name, err)
		}
		queries = append(queries, q)
	}
	return queries, nil
}

// turnClock is a wall clock that shows the time of the turn's first event, so that windows by arrival can be checked.
type turnClock struct{ turn atomic.Int64 }

func (c *turnClock) Now() time.Time {
	return start.Add(time.Duration(c.turn.Load()) * turnEvents * time.Second / eventsPerSecond)
}

func (*turnClock) After(time.Duration) <-chan time.Time { return nil }

// run sends all events through a new graph, whose result it gives to attach first.
func (q query) run(ctx context.Context, all events, attach func(*dag.Stream)) error {
	clock := new(turnClock)
	g, err := q.pipeline.Build(dag.Config{Clock: clock})
	if err != nil {
		return err
	}
	nodes := g.Nodes()
	attach(nodes[len(nodes)-1].Stream)
	running, err := g.Start(ctx)
	if err != nil {
		return err
	}
	defer running.Close()
	for turn := range all["bid"] {
		clock.turn.Store(int64(turn))
		for _, name := range []string{"side", "person", "auction", "bid"} {
			if source, _ := g.Node(name); turn < len(all[name]) {
				if err := source.Source().Append(ctx, all[name][turn]); err != nil {
					return err
				}
			}
		}
	}
	if err := running.Finish(ctx); err != nil {
		return err
	}
	for _, n := range nodes {
		if rejected := n.Stats().Rejected; rejected > 0 {
			return fmt.Errorf("%s rejected %d rows", n.Name(), rejected)
		}
	}
	return nil
}

// result returns the folded output.
func (q query) result(ctx context.Context, all events) (table.Rows, error) {
	var rows table.Rows
	err := q.run(ctx, all, func(s *dag.Stream) {
		if s.Schema().StatusIndex() < 0 {
			rows = s.Table()
		} else {
			rows = s.Keyed()
		}
	})
	return rows, err
}

// timed is the run that is timed. Its results go nowhere, except that the log's go to files in a folder.
func (q query) timed(ctx context.Context, all events, folder string) error {
	if q.name != logQuery {
		return q.run(ctx, all, func(s *dag.Stream) { s.Each(func(context.Context, table.Batch) error { return nil }) })
	}
	log := &minuteFiles{folder: folder}
	return errors.Join(q.run(ctx, all, func(s *dag.Stream) { s.Into(log) }), log.finish())
}

// minuteFiles writes a CSV file for each minute. No turn spans two.
type minuteFiles struct {
	folder, name string
	file         *tableio.Writer
}

func (m *minuteFiles) Append(b table.Batch) error {
	if name := b.Column("dt").Text(0) + "T" + strings.ReplaceAll(b.Column("hm").Text(0), ":", "") + ".csv"; name != m.name {
		// As in Flink, the columns that name a file are not in it.
		schema, err := b.Schema().Select("auction", "bidder", "price", "ts", "extra")
		if err := errors.Join(err, m.finish()); err != nil {
			return err
		}
		m.name = name
		if m.file, err = tableio.Create(filepath.Join(m.folder, name), schema, tableio.WriteOptions{}); err != nil {
			return err
		}
	}
	return m.file.Append(b)
}

func (m *minuteFiles) finish() error {
	if m.file == nil {
		return nil
	}
	return m.file.Finish()
}
