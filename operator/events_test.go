package operator_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

func TestEventsAgreeWithTheModel(t *testing.T) {
	const columns = "id LONG, time TIMESTAMP, flag SYMBOL"
	changelog := withRevision(t, columns, table.Revision{StatusColumn: "flag", RowKey: []string{"id"}, Changelog: true})
	for seed := range 6 {
		schema, flags := optest.Revised(t, columns, "id"), []any{"NEW", "UPDATE", "DELETE", "AMEND", nil}
		if seed%2 == 1 {
			schema, flags = changelog, []any{"+I", "-U", "+U", "-D", "AMEND"}
		}
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		var rows []model.Row
		for range 40 {
			rows = append(rows, model.Row{int64(random.IntN(5)), nil, flags[random.IntN(len(flags))]})
		}
		mark := operator.Watermark{Column: "time", At: 5}
		got := optest.Run(t, optest.Case{Config: operator.Events{}, Events: []optest.Event{
			{Rows: optest.Batch(t, schema, rows)}, {Signal: mark}, finalIDs(t, "1"),
		}})
		sent, deletes, rejected := model.Events(rows)
		require.Equal(t, sent, optest.Values(got.Rows))
		require.Equal(t, deletes, optest.Values(got.Sides[operator.Deletes]))
		require.Equal(t, len(rejected), got.Rejected.Len())
		require.Equal(t, map[string]int64{operator.Deletes: int64(len(deletes))}, got.Stats.Counts)
		require.Equal(t, []optest.Watermark{{After: len(sent), Watermark: mark}}, got.Watermarks)
		require.Zero(t, got.Rows.Schema().Revision())
	}
}

func TestEventsPassAnAppendOnlyStream(t *testing.T) {
	rows := optest.Rows(t, table.MustSchema("id LONG, status SYMBOL"), "1 DELETE\n 1 NEW")
	optest.Identical(t, rows, optest.Feed(t, operator.Events{}, rows).Rows, "rows")
}
