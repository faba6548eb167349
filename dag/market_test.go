package dag_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

// minutely returns a trade for each minute of a Thursday morning, and then a second version of some.
func minutely(t *testing.T) (feed, corrected table.Batch) {
	var rows, right [][]any
	for id := range 600 {
		row := []any{id, string(rune('A' + id%5)), time.Unix(int64(id)*60, 0), float64(1 + id*id%7)}
		rows, right = append(rows, row), append(right, row)
		if old := id - 40; old >= 0 && id%3 == 0 {
			right[old] = []any{old, right[old][1], right[old][2], float64(id % 11)}
			rows = append(rows, right[old])
		}
	}
	schema := table.MustSchema("id LONG, sym SYMBOL, time TIMESTAMP, size DOUBLE")
	return optest.Batch(t, schema, rows), optest.Batch(t, schema, right)
}

func TestRowsOutsideTheHoursSurviveWorkers(t *testing.T) {
	defer tuning.Set(true, true)()
	_, feed := minutely(t)
	g := dag.NewWith(dag.Config{Workers: 4})
	trades := g.Source("trades", feed.Schema())
	outside := trades.Then("bars", timeseries.Config{
		Time: "time", Key: []string{"sym"}, Size: time.Hour, Hours: []string{"02:00-05:00"}, Metrics: expr.List("n = count()"),
	}).Side(timeseries.Outside).Table()
	run, err := g.Start(t.Context())
	require.NoError(t, err)
	defer run.Close()
	for from := 0; from < feed.Len(); from += 20 {
		require.NoError(t, trades.Append(t.Context(), feed.Slice(from, from+20)))
	}
	require.NoError(t, run.Finish(t.Context()))
	require.Equal(t, 600-181, outside.Len())
}

func TestIndicatorsOverCorrectedVolumeBars(t *testing.T) {
	feed, corrected := minutely(t)
	for _, emit := range []timeseries.Emit{timeseries.EmitClose, timeseries.EmitImmediate} {
		result := func(rows table.Batch) [][]any {
			got := optest.Once(t, optest.Case{Config: status.Config{Key: []string{"id"}}, Events: []optest.Event{{Rows: rows}}, Then: []operator.Config{
				timeseries.Config{Time: "time", Key: []string{"sym"}, Until: "volume >= 9", Retain: time.Hour, Emit: emit, Metrics: expr.List("volume = sum(size)")},
				reactive.Config{Key: []string{"sym"}, Metrics: expr.List("trend = ema(volume, 3)")},
			}})
			require.Zero(t, got.Rejected.Len()+got.Earlier[1].Rejected.Len())
			folded, err := table.Fold(got.Rows)
			require.NoError(t, err)
			require.Equal(t, folded.Len(), got.Finals.Len(), "a sealed bar is not kept")
			return optest.Values(folded)
		}
		require.ElementsMatch(t, result(corrected), result(feed))
	}
}
