package chains

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
)

// A graph is a running pipeline with a fold on each output.
type graph struct {
	*dag.Graph
	t        *testing.T
	run      *dag.Run
	outputs  map[string]*fold
	rejected []string // each a node's name and a reason
}

// build makes a step whose name starts with "user" a passThrough.
func build(t *testing.T, text string, workers int) *graph {
	t.Helper()
	p, err := pipeline.Parse([]byte(text))
	require.NoError(t, err, text)
	for i, s := range p.Steps {
		if strings.HasPrefix(s.Name, "user") {
			p.Steps[i].Config = passThrough{}
		}
	}
	g := &graph{t: t, outputs: map[string]*fold{}}
	g.Graph, err = p.Build(dag.Config{Workers: workers, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err, text)
	return g
}

// start starts the graph. Outputs that have a fold already go on with it.
func (g *graph) start() *graph {
	g.t.Helper()
	for _, n := range g.Nodes() {
		if g.outputs[n.Name()] == nil {
			g.outputs[n.Name()] = &fold{schema: n.Schema(), live: map[string]int{}}
		}
		n.Each(g.outputs[n.Name()].apply)
		n.EachFinal(g.outputs[n.Name()].finalize)
		n.Rejected().Each(func(_ context.Context, b table.Batch) error {
			for _, row := range optest.Values(b) {
				g.rejected = append(g.rejected, fmt.Sprint(n.Name(), ": ", row))
			}
			return nil
		})
	}
	var err error
	g.run, err = g.Start(g.t.Context())
	require.NoError(g.t, err)
	g.t.Cleanup(g.run.Close)
	return g
}

func (g *graph) node(name string) *dag.Node {
	g.t.Helper()
	n, err := g.Node(name)
	require.NoError(g.t, err)
	return n
}

// send appends rows that are written as for optest.Rows.
func (g *graph) send(source, rows string) {
	g.t.Helper()
	s := g.node(source).Source()
	require.NoError(g.t, s.Append(g.t.Context(), optest.Rows(g.t, s.Schema(), rows)))
}

// loadFrom takes the state of another graph, and closes that.
func (g *graph) loadFrom(old *graph) error {
	var checkpoint bytes.Buffer
	if err := old.run.Save(g.t.Context(), &checkpoint); err != nil {
		return err
	}
	old.run.Close()
	g.rejected = old.rejected
	return g.run.Load(g.t.Context(), &checkpoint)
}

func concat(t *testing.T, rows table.Rows) table.Batch {
	t.Helper()
	b, err := table.Concat(rows)
	require.NoError(t, err)
	return b
}

// A fold applies a stream's corrections. It shares no code with the tables that do.
type fold struct {
	schema *table.Schema
	rows   [][]any // in order of first arrival; nil where one was deleted
	live   map[string]int
	// illFormed is the first NEW of a row that is live, or other flag of one that is not.
	illFormed string
	// sent and rejected are all the rows of the node's two outputs, as text.
	sent, rejected []string
}

func (f *fold) keyOf(row []any) string {
	var key []any
	for _, name := range f.schema.Revision().RowKey {
		key = append(key, row[f.schema.Index(name)])
	}
	return fmt.Sprint(key)
}

func (f *fold) apply(_ context.Context, b table.Batch) error {
	b, err := table.NewBinder(f.schema).Bind(b) // a changed pipeline may have more columns
	if err != nil {
		return err
	}
	for _, row := range optest.Values(b) {
		f.sent = append(f.sent, fmt.Sprint(row))
		status := f.schema.StatusIndex()
		if at := f.schema.Index("flag"); at >= 0 && at != status { // after a status step it is data, which a folded feed has changed
			row[at] = nil
		}
		if status < 0 {
			f.rows = append(f.rows, row)
			continue
		}
		key, flag := f.keyOf(row), row[status]
		at, live := f.live[key]
		if f.illFormed == "" && live == (flag == "NEW" || flag == "+I") {
			f.illFormed = fmt.Sprint(row)
		}
		row[status] = nil
		switch flag {
		case "NEW", "UPDATE", "+I", "+U":
			if !live {
				at, f.rows = len(f.rows), append(f.rows, nil)
			}
			f.rows[at], f.live[key] = row, at
		case "DELETE", "-D":
			if live {
				f.rows[at] = nil
			}
			delete(f.live, key)
		}
	}
	return nil
}

func (f *fold) finalize(_ context.Context, keys table.Batch) error {
	for _, key := range optest.Values(keys) {
		delete(f.live, fmt.Sprint(key))
	}
	return nil
}

// current returns the rows that stand.
func (f *fold) current() [][]any {
	return slices.DeleteFunc(slices.Clone(f.rows), func(row []any) bool { return row == nil })
}

// sorted returns them by row key or, if there is none, by their values.
func (f *fold) sorted() [][]any {
	rows, keys := f.current(), map[*any]string{}
	for _, row := range rows {
		keys[&row[0]] = f.keyOf(row)
		if !f.schema.Revision().Keyed() {
			keys[&row[0]] = fmt.Sprint(row)
		}
	}
	slices.SortStableFunc(rows, func(a, b []any) int { return strings.Compare(keys[&a[0]], keys[&b[0]]) })
	return rows
}

// passThrough is a user's operator, after which rows have no handles and no places.
type passThrough struct{ schema *table.Schema }

func (passThrough) Build(inputs ...operator.Input) (operator.Operator, error) {
	return passThrough{inputs[0].Schema}, nil
}

func (p passThrough) Schema() *table.Schema                              { return p.schema }
func (passThrough) Push(_ int, b table.Batch, out operator.Output) error { return out.Emit(b) }
func (passThrough) Save() ([]byte, error)                                { return nil, nil }
func (passThrough) Restore([]byte) error                                 { return nil }

func (passThrough) Signal(_ int, s operator.Signal, out operator.Output) error {
	switch s.(type) {
	case operator.Watermark, operator.Final:
		return out.Signal(s)
	}
	return nil
}
