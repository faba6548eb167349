package status_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
)

var (
	ticks = table.MustSchema("sym SYMBOL, time TIMESTAMP, price DOUBLE")
	sym   = []string{"sym"}
)

func TestTagsAndState(t *testing.T) {
	got := optest.Feed(t, status.Config{Key: sym}, optest.Rows(t, ticks, `
		B 1 1
		A 2 2
		- 3 3
		B 4 4
		- 5 -`))
	optest.Equal(t, `
		sym status
		B   NEW
		A   NEW
		-   NEW
		B   UPDATE
		-   UPDATE`, got.Rows)
	optest.Equal(t, `
		sym time price
		B   4    4
		A   2    2
		-   5    -`, got.State)
	require.Equal(t, table.Revision{StatusColumn: "status", RowKey: sym}, got.Rows.Schema().Revision())
}

func TestTTL(t *testing.T) {
	got := optest.Feed(t, status.Config{Key: sym, Time: "time", TTL: 10 * time.Second}, optest.Rows(t, ticks, `
		A 0  1
		A 9  2
		B 12 3
		A 19 4
		C 9  5
		B -  6
		B 21 7`))
	optest.Equal(t, "price status\n1 NEW\n2 UPDATE\n3 NEW\n4 NEW\n7 UPDATE", got.Rows)
	optest.Equal(t, "price\n5\n6", got.Rejected)
	optest.Equal(t, "sym\nA", got.Finals)
	optest.Equal(t, "sym\nB\nA", got.State)
}

func TestDeleteWhen(t *testing.T) {
	got := optest.Feed(t, status.Config{Key: sym, DeleteWhen: "price < 0"}, optest.Rows(t, ticks, `
		A 1 1
		A - -1
		A 3 -2
		A 4 -`))
	optest.Equal(t, "price status\n1 NEW\n-1 DELETE\n- NEW", got.Rows)
	optest.Equal(t, "price\n-2", got.Rejected)
}

func TestKeyChangeHoldsBackAWatermark(t *testing.T) {
	got := optest.Run(t, optest.Case{Config: status.Config{Key: sym, Output: status.OutputKeyChange}, Events: []optest.Event{
		{Rows: optest.Rows(t, ticks, "A 1 1\nA 2 2\nB 3 3")},
		{Signal: operator.Watermark{Column: "time", At: 9e9}},
	}})
	optest.Equal(t, "price\n2\n3", got.Rows)
	require.Equal(t, []optest.Watermark{{After: 1, Watermark: operator.Watermark{Column: "time", At: 3e9}}}, got.Watermarks)
}

func TestChangelog(t *testing.T) {
	schema := optest.Revised(t, "id LONG, note STRING, flag SYMBOL", "id")
	got := optest.Run(t, optest.Case{Config: status.Changelog{}, Events: []optest.Event{
		{Rows: optest.Rows(t, schema, `
			1 a NEW
			1 b UPDATE
			2 c UPDATE
			2 d NEW
			1 - DELETE
			1 - DELETE
			3 e AMEND`)},
		{Signal: operator.Final{Keys: optest.Rows(t, table.MustSchema("id LONG"), "2\n9")}},
		{Rows: optest.Rows(t, schema, "2 f NEW")},
	}})
	optest.Equal(t, "note op\na +I\na -U\nb +U\nc +I\nc -U\nd +U\nb -D\nf +I", got.Rows)
	optest.Equal(t, "id flag\n1 DELETE\n3 AMEND", got.Rejected)
	require.Equal(t, 1, got.Stats.Keys)
}

func TestChangelogOfAnAppendOnlyStream(t *testing.T) {
	schema, err := ticks.WithRevision(table.Revision{RowKey: sym})
	require.NoError(t, err)
	optest.Equal(t, "sym op\nA +I\nB +I", optest.Feed(t, status.Changelog{}, optest.Rows(t, schema, "A 1 1\nB 2 2")).Rows)
}

func TestBuildErrors(t *testing.T) {
	revised := optest.Revised(t, "sym SYMBOL, op LONG, status SYMBOL", "sym")
	for want, c := range map[string]struct {
		config operator.Config
		schema *table.Schema
	}{
		"key is missing":                     {status.Config{}, ticks},
		`did you mean "sym"`:                 {status.Config{Key: []string{"syn"}}, ticks},
		"listed twice":                       {status.Config{Key: []string{"sym", "sym"}}, ticks},
		"name another":                       {status.Config{Key: sym}, revised},
		"ttl needs time":                     {status.Config{Key: sym, TTL: time.Second}, ticks},
		"must be positive":                   {status.Config{Key: sym, Time: "time", TTL: -1}, ticks},
		"must be TIMESTAMP":                  {status.Dedup{Key: sym, Time: "price", TTL: 1}, ticks},
		"must be all or keyChange":           {status.Config{Key: sym, Output: "some"}, ticks},
		"deleteWhen: ":                       {status.Config{Key: sym, DeleteWhen: "price +"}, ticks},
		"deleteWhen does not go with output": {status.Config{Key: sym, DeleteWhen: "true", Output: status.OutputKeyChange}, ticks},
		"could lose a correction":            {status.Dedup{Key: sym}, revised},
		"compare: no column":                 {status.Dedup{Key: sym, Compare: []string{"x"}}, ticks},
		"no row key":                         {status.Changelog{}, ticks},
		`already has a column "op"`:          {status.Changelog{}, revised},
	} {
		_, err := operator.NewRunner(c.config, c.schema)
		require.ErrorContains(t, err, want)
	}
}

func TestMemoryIsFlatUnderATTL(t *testing.T) {
	schema := table.MustSchema("sym SYMBOL, note STRING, time TIMESTAMP")
	key := []string{"sym", "note"}
	for _, config := range []operator.Config{
		status.Config{Key: key, Time: "time", TTL: time.Second},
		status.Config{Key: sym, Time: "time", TTL: time.Second, Output: status.OutputKeyChange},
		status.Dedup{Key: key, Time: "time", TTL: time.Second},
	} {
		runner, err := operator.NewRunner(config, schema)
		require.NoError(t, err)
		var peaks [2]int
		for batch := range 300 {
			names, times := make([]string, 1000), make([]int64, 1000)
			for i := range names {
				names[i], times[i] = fmt.Sprintf("key%07d", batch*1000+i), int64(batch*1000+i)*1e6
			}
			b, err := table.NewBatch(schema, column.Symbols(names), column.Strings(names), column.Timestamps(times))
			require.NoError(t, err)
			_, err = runner.Push(0, b)
			require.NoError(t, err)
			late := min(batch/100, 1)
			peaks[late] = max(peaks[late], runner.Operator().(operator.Reporter).Stats().Bytes)
		}
		require.LessOrEqual(t, peaks[1], peaks[0]*11/10, "%+v", config)
	}
}
