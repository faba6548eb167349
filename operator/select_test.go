package operator_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

func selecting(columns ...string) operator.Select {
	return operator.Select{Columns: expr.List(columns...)}
}

func TestSelectComputes(t *testing.T) {
	schema := table.MustSchema("name STRING, price DOUBLE, size LONG, Last Price DOUBLE, in BOOL")
	got := optest.Feed(t,
		selecting("sym = symbol(name)", "price = price * 100", "value = price * size", "half = value / 2", "Last Price", "in", "one = 1"),
		optest.Rows(t, schema, "A 1.5 4 9 true\n - 2 - - -"))
	require.Equal(t, "sym SYMBOL, price DOUBLE, value DOUBLE, half DOUBLE, Last Price DOUBLE, in BOOL, one LONG", got.Rows.Schema().String())
	optest.Near(t, optest.Rows(t, got.Rows.Schema(), "A 150 6 3 9 true 1\n - 200 - - - - 1"), got.Rows)
}

func TestSelectCarriesRevisions(t *testing.T) {
	schema := withRevision(t, "status SYMBOL, id LONG, time TIMESTAMP, v DOUBLE",
		table.Revision{StatusColumn: "status", RowKey: []string{"id"}, Time: "time", Windowed: true})
	got := optest.Run(t, optest.Case{Config: selecting("at = time", "trade = string(id)", "twice = v * 2"), Events: []optest.Event{
		{Rows: optest.Rows(t, schema, "NEW 1 1 5\n UPDATE 1 1 6\n AMEND 1 1 7\n NEW 2 2 1\n DELETE 2 - -")},
		{Signal: operator.Watermark{Column: "time", At: 5}},
		{Signal: operator.Watermark{Column: "v", At: 5}},
		finalIDs(t, "1"),
	}})
	require.Equal(t, table.Revision{StatusColumn: "status", RowKey: []string{"trade"}, Time: "at", Windowed: true}, got.Rows.Schema().Revision())
	optest.Equal(t, `
		at trade twice status
		1  1     10    NEW
		1  1     12    UPDATE
		2  2     2     NEW
		-  2     -     DELETE`, got.Rows)
	optest.Equal(t, "status\n AMEND", got.Rejected)
	require.Equal(t, [][]any{{"1"}}, optest.Values(got.Finals))
	require.Equal(t, []optest.Watermark{{After: 4, Watermark: operator.Watermark{Column: "at", At: 5}}}, got.Watermarks)
}

func TestSelectSchemas(t *testing.T) {
	const columns = "sym SYMBOL, id LONG, time TIMESTAMP, v DOUBLE, status SYMBOL"
	keyed := table.Revision{StatusColumn: "status", RowKey: []string{"id"}, Time: "time"}
	grouped := table.Revision{StatusColumn: "status", Group: []string{"sym"}}
	for _, c := range []struct {
		from    table.Revision
		columns []string
		to      table.Revision
		err     string
	}{
		{from: keyed, columns: []string{"flag = status", "copy = id", "id"}, to: table.Revision{StatusColumn: "flag", RowKey: []string{"id"}}},
		{from: keyed, columns: []string{"id", `time = time + "1h"`}, to: table.Revision{StatusColumn: "status", RowKey: []string{"id"}}},
		{from: grouped, columns: []string{"s = sym"}, to: table.Revision{StatusColumn: "status", Group: []string{"s"}}},
		{from: table.Revision{RowKey: []string{"id"}, Windowed: true}, columns: []string{"v"}},
		{from: keyed, columns: []string{"v"}, err: `column "id" is part of the row key`},
		{from: keyed, columns: []string{"id = id % 10"}, err: `column "id" is part of the row key`},
		{from: keyed, columns: []string{"id = double(id)"}, err: `column "id" is part of the row key`},
		{from: grouped, columns: []string{"v"}, err: `column "sym" is part of the row key`},
		{from: keyed, columns: []string{"id", "status = v > 0"}, err: "clashes with the status column"},
		{columns: []string{"a = v", "a = id"}, err: `the name "a" is used twice`},
		{columns: []string{"a = tyme"}, err: `column "a": no column "tyme" (did you mean "time"?)`},
		{columns: []string{"v * 2"}, err: "`v * 2` has no name"},
		{err: "no columns"},
	} {
		op, err := buildOn(selecting(c.columns...), withRevision(t, columns, c.from))
		if c.err != "" {
			require.ErrorContains(t, err, c.err)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, c.to, op.Schema().Revision(), c.columns)
	}
}

func TestSelectPartition(t *testing.T) {
	op, err := buildOn(selecting("ticker = sym", "v = v + 1"), table.MustSchema("sym SYMBOL, v LONG"))
	require.NoError(t, err)
	for by, want := range map[string][]string{"sym": {"ticker"}, "v": nil} {
		got, err := op.(operator.Partitioner).Partition([]string{by})
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestSelectStarKeepsEveryColumn(t *testing.T) {
	rows := optest.Rows(t, optest.Revised(t, "id LONG, Last Price LONG, size LONG, flag SYMBOL", "id"), "1 2 3 NEW")
	for _, c := range []struct {
		columns, names []string
		values         []any
	}{
		{[]string{"*"}, []string{"id", "Last Price", "size", "flag"}, []any{1, 2, 3, "NEW"}},
		{[]string{"size", "*", "more = size + 1"}, []string{"size", "id", "Last Price", "more", "flag"}, []any{3, 1, 2, 4, "NEW"}},
		{[]string{"*", "ten = 10", "Last Price = ten * size"}, []string{"id", "Last Price", "size", "ten", "flag"}, []any{1, 30, 3, 10, "NEW"}},
	} {
		got := optest.Feed(t, selecting(c.columns...), rows).Rows
		require.Equal(t, c.names, got.Schema().Names())
		optest.Near(t, optest.Batch(t, got.Schema(), [][]any{c.values}), got)
	}
	_, err := operator.NewRunner(selecting("*", "*"), rows.Schema())
	require.ErrorContains(t, err, `"*" is listed twice`)

	namedStar := optest.Rows(t, table.MustSchema("id LONG, * LONG"), "1 2")
	require.Equal(t, []string{"*"}, optest.Feed(t, selecting("*"), namedStar).Rows.Schema().Names())
}
