package dag_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

func memory() (live, allocated int64) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc), int64(stats.TotalAlloc)
}

func TestARunStopsBeforeItHoldsTwiceItsBudget(t *testing.T) {
	const budget = 10 << 20
	schema := table.MustSchema("id LONG, time TIMESTAMP, x0 STRING")
	daily := timeseries.Config{Time: "time", Key: []string{"id"}, Size: 24 * time.Hour, Step: time.Second, Metrics: expr.List("n = count()")}
	live := daily
	live.Emit = timeseries.EmitImmediate
	var doubling []string
	for i := range 40 {
		doubling = append(doubling, fmt.Sprintf("x%d = x%d + x%[2]d", i+1, i))
	}
	for name, c := range map[string]struct {
		step operator.Config
		rows int
	}{
		"forty rows, each in 86,400 windows": {daily, 40},
		"the same, sent at once":             {live, 40},
		"more keys":                          {daily, 5000},
		"one batch of many keys":             {timeseries.Config{Key: []string{"id"}, Metrics: expr.List("x = max(x0)", "n = nunique(time)")}, 200_000},
		"text that doubles forty times":      {operator.Select{Columns: expr.List(doubling...)}, 40},
	} {
		t.Run(name, func(t *testing.T) {
			rows := make([][]any, c.rows)
			for i := range rows {
				rows[i] = []any{i, time.Unix(int64(i), 0), strings.Repeat("x", 8)}
			}
			b, g := optest.Batch(t, schema, rows), dag.NewWith(dag.Config{MemoryBudget: budget})
			feed := g.Source("feed", schema)
			feed.Then("large", c.step)
			start(t, g)
			liveBefore, allocatedBefore := memory()
			err := feed.Append(t.Context(), b)
			live, allocated := memory()
			require.ErrorIs(t, err, dag.ErrMemoryBudget)
			require.ErrorContains(t, err, "large: ")
			require.Less(t, live-liveBefore, int64(2*budget))
			require.Less(t, allocated-allocatedBefore, int64(6*budget), "what was freed on the way")
			runtime.KeepAlive(rows)
			runtime.KeepAlive(b)
		})
	}
}
