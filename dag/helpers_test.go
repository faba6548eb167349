package dag_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	readings = table.MustSchema("id LONG, time TIMESTAMP, v DOUBLE")
	byID     = status.Config{Key: []string{"id"}}
	totals   = timeseries.Config{Time: "time", Size: 10 * time.Second, Metrics: expr.List("total = sum(v)")}
)

func newGraph(workers int) *dag.Graph {
	return dag.NewWith(dag.Config{Workers: workers, Logger: slog.New(slog.DiscardHandler)})
}

func eachWorkerCount(t *testing.T, test func(t *testing.T, g *dag.Graph)) {
	t.Helper()
	for name, workers := range map[string]int{"one worker": 1, "three workers": 3} {
		t.Run(name, func(t *testing.T) { test(t, newGraph(workers)) })
	}
}

func start(t *testing.T, g *dag.Graph) *dag.Run {
	t.Helper()
	run, err := g.Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(run.Close)
	return run
}

func send(t *testing.T, source *dag.Source, rows string) {
	t.Helper()
	require.NoError(t, source.Append(t.Context(), optest.Rows(t, source.Schema(), rows)))
}

func all(t *testing.T, rows table.Rows) table.Batch {
	t.Helper()
	b, err := table.Concat(rows)
	require.NoError(t, err)
	return b
}

// custom is an operator that passes rows on after calling push.
type custom struct {
	push   func(out operator.Output) error
	schema *table.Schema
}

func (c custom) Build(inputs ...operator.Input) (operator.Operator, error) {
	c.schema = inputs[0].Schema
	return c, nil
}

func (c custom) Schema() *table.Schema                              { return c.schema }
func (c custom) Signal(int, operator.Signal, operator.Output) error { return nil }

func (c custom) Push(_ int, b table.Batch, out operator.Output) error {
	if err := c.push(out); err != nil {
		return err
	}
	return out.Emit(b)
}

func ignore(context.Context, table.Batch) error { return nil }
