package reactive_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/table"
)

var bySym = []string{"sym"}

func total() []expr.Named { return expr.List("total = cumsum(x)") }

func requireReasons(t *testing.T, result optest.Result, want ...string) {
	t.Helper()
	require.Equal(t, len(want), result.Rejected.Len(), "%v", result.Rejected)
	for row, part := range want {
		require.Contains(t, result.Rejected.Column("reason").Text(row), part)
	}
}

func TestFunctionValues(t *testing.T) {
	for _, c := range []struct {
		name, columns, rows, want string
		metrics                   []string
	}{
		{
			name: "outliers and NaN leave with their row", columns: "x DOUBLE", rows: "1e17\n3\n5\nNaN\n0.1\n0.1",
			metrics: []string{"sum = msum(x, 2)", "flat = mvar(x, 2) == 0", "high = mmax(x, 2)", "mid = mmed(x, 2)"},
			want: `sum flat high mid
				-    -     -    -
				1e17 false 1e17 5e16
				8    false 5    4
				NaN  false NaN  NaN
				NaN  false NaN  NaN
				0.2  true  0.1  0.1`,
		},
		{
			name: "a small variance of large values", columns: "x DOUBLE", rows: "1000000001\n1000000002\n1000000003\n1000000005",
			metrics: []string{"m = mvar(x, 3)", "c = cumvarp(x)"},
			want:    "m c\n- 0\n- 0.25\n1 0.6666666667\n2.3333333333 2.1875",
		},
		{
			name: "LONG overflow is null, and passes", columns: "x LONG", rows: "9223372036854775807\n2\n-9223372036854775807",
			metrics: []string{"sum = cumsum(x)", "d = deltas(x)"},
			want:    "sum d\n9223372036854775807 -\n- -9223372036854775805\n2 -",
		},
		{
			name: "conditions count", columns: "x LONG", rows: "1\n-\n0\n2",
			metrics: []string{"n = cumsum(x > 0)", "share = mavg(x > 0, 3, 1)", "was = prev(x > 0)", "ever = cummax(x > 1)"},
			want:    "n share was ever\n1 1 - false\n1 1 true false\n1 0.5 - false\n2 0.5 false true",
		},
		{
			name: "times and texts", columns: "t TIMESTAMP, s SYMBOL", rows: "1 b\n3 -\n4 a",
			metrics: []string{"gap = deltas(t)", "since = cummin(t)", "least = cummin(s)", "head = mfirst(s, 2, 1)"},
			want:    "gap since least head\n- 1 b b\n2000000000 1 b b\n1000000000 1 a a",
		},
		{
			name: "a time window has no look-ahead, and places a late row", columns: "t LONG, x LONG", rows: "0 1\n0 2\n10 4\n5 8\n- 16\n15 32\n4 64",
			metrics: []string{"sum = tmsum(t, x, 10)"},
			want:    "sum\n1\n3\n4\n11\n-\n36\n-",
		},
		{
			name: "a time window at the ends of the range", columns: "t LONG", rows: "-9223372036854775808\n-9223372036854775807\n9223372036854775807",
			metrics: []string{"n = tmcount(t, t, 9223372036854775807)"},
			want:    "n\n1\n2\n1",
		},
		{
			name: "rsi", columns: "x DOUBLE", rows: "5\n5\n5\n8\n-\n7",
			metrics: []string{"r = rsi(x, 2)", "same = ema(x * 1e17, 1) == ffill(x) * 1e17"},
			want:    "r same\n- true\n- true\n- true\n100 true\n100 true\n60 true",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			result := optest.Feed(t, reactive.Config{Metrics: expr.List(c.metrics...)}, optest.Rows(t, table.MustSchema(c.columns), c.rows))
			optest.Equal(t, c.want, result.Rows)
		})
	}
}

func TestRevisions(t *testing.T) {
	const columns = "id LONG, sym SYMBOL, time TIMESTAMP, x LONG, status SYMBOL"
	keyed, unkeyed := optest.Revised(t, columns, "id"), optest.Revised(t, columns)
	for _, c := range []struct {
		name       string
		schema     *table.Schema
		config     reactive.Config
		rows, want string
		rejected   []string
		state      string
	}{
		{
			name: "only the newest row by default", schema: keyed, config: reactive.Config{Key: bySym, Metrics: total()},
			rows: `1 a 0 1 NEW
				2 a 0 2 NEW
				2 a 0 3 UPDATE
				2 a 0 4 NEW
				1 a 0 9 UPDATE
				7 a 0 9 UPDATE
				8 b 0 9 UPDATE
				2 - - - DELETE
				1 a 0 9 DELETE
				9 a 0 9 MAYBE`,
			want: `id x status total
				1 1 NEW    1
				2 2 NEW    3
				2 3 UPDATE 4
				2 4 UPDATE 5
				8 9 NEW    9
				2 4 DELETE 5`,
			rejected: []string{"older than history", "not known", "older than history", `unknown status "MAYBE"`},
			state:    "id sym total\n1 a 1\n8 b 9",
		},
		{
			name: "a row moves to another key, in its place of arrival", schema: keyed, config: reactive.Config{Key: bySym, Metrics: total(), History: 5},
			rows: "1 a 0 1 NEW\n2 a 0 2 NEW\n3 b 0 4 NEW\n1 b 0 1 UPDATE",
			want: `id sym status total
				1 a NEW    1
				2 a NEW    3
				3 b NEW    4
				1 b UPDATE 1
				2 a UPDATE 2
				3 b UPDATE 5`,
		},
		{
			name: "a late row", schema: keyed, config: reactive.Config{Metrics: total(), Time: "time", History: 2},
			rows: "1 a 10 1 NEW\n2 a 20 2 NEW\n3 a 30 4 NEW\n4 a 9 8 NEW\n5 a 10 16 NEW\n6 a - 1 NEW\n2 a 40 2 UPDATE\n2 a 5 2 UPDATE",
			want: `id status total
				1 NEW    1
				2 NEW    3
				3 NEW    7
				5 NEW    17
				2 UPDATE 19
				3 UPDATE 23
				2 UPDATE 23
				3 UPDATE 21`,
			rejected: []string{"already final", "time is null", "already final"},
			state:    "id total\n2 23",
		},
		{
			name: "the filter withdraws and admits", schema: keyed, config: reactive.Config{Metrics: total(), Filter: "total % 2 == 0", History: 5},
			rows: "1 a 0 2 NEW\n2 a 0 1 NEW\n1 a 0 3 UPDATE\n1 a 0 0 DELETE",
			want: `id x status total
				1 2 NEW    2
				1 2 DELETE 2
				2 1 NEW    4
				2 1 DELETE 4`,
			state: "id total\n2 1",
		},
		{
			name: "no row key", schema: unkeyed, config: reactive.Config{Key: bySym, Metrics: total(), Time: "time", Filter: `sym != "c"`},
			rows: "0 a 5 1 UPDATE\n0 c 5 1 NEW\n0 a 6 2 NEW\n0 a 7 4 UPDATE\n0 a 6 8 NEW\n0 a 7 4 DELETE",
			want: "status total\nNEW 1\nNEW 3\nUPDATE 5", rejected: []string{"before that of its key's newest", "needs a row key"},
		},
		{
			name: "ttl", schema: keyed, config: reactive.Config{Key: bySym, Metrics: total(), Time: "time", History: 9, TTL: 10 * time.Second},
			rows: "1 a 0 1 NEW\n2 b 9 1 NEW\n1 a 0 2 UPDATE\n3 b 10 1 NEW\n1 a 0 4 UPDATE\n1 a 0 4 DELETE\n1 a 11 8 UPDATE\n4 c 25 1 NEW",
			want: `id status total
				1 NEW    1
				2 NEW    1
				1 UPDATE 2
				3 NEW    2
				1 NEW    8
				4 NEW    1`,
			rejected: []string{"older than ttl", "not known"},
			state:    "sym\nc",
		},
		{
			name: "flags declared in the config", schema: table.MustSchema("id LONG, status STRING, x LONG"),
			config: reactive.Config{Metrics: total(), StatusColumn: "status", RowKey: []string{"id"}},
			rows:   "1 NEW 1\n1 UPDATE 2\n1 - 3", want: "status total\nNEW 1\nUPDATE 2", rejected: []string{"status is null"},
		},
		{
			name: "a row key alone adds a status", schema: table.MustSchema("id LONG, x LONG"),
			config: reactive.Config{Metrics: total(), RowKey: []string{"id"}},
			rows:   "1 1\n1 2\n2 4", want: "total status\n1 NEW\n2 UPDATE\n6 NEW",
		},
		{
			name: "a column called status is data", schema: table.MustSchema(columns), config: reactive.Config{Metrics: total(), Time: "id"},
			rows: "1 a 0 1 NEW\n1 a 0 2 UPDATE\n0 a 0 4 NEW", want: "status total\nNEW 1\nUPDATE 3", rejected: []string{"set rowKey and history"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			result := optest.Feed(t, c.config, optest.Rows(t, c.schema, c.rows))
			optest.Equal(t, c.want, result.Rows)
			requireReasons(t, result, c.rejected...)
			if c.state != "" {
				optest.Equal(t, c.state, result.State)
			}
		})
	}
}

func TestFinals(t *testing.T) {
	schema := optest.Revised(t, "id LONG, time TIMESTAMP, x LONG, status SYMBOL", "id")
	rows := func(text string) optest.Event { return optest.Event{Rows: optest.Rows(t, schema, text)} }
	final := func(ids string) optest.Event {
		return optest.Event{Signal: operator.Final{Keys: optest.Rows(t, table.MustSchema("id LONG"), ids)}}
	}
	mark := operator.Watermark{Column: "time", At: 3}
	result := optest.Run(t, optest.Case{
		Config: reactive.Config{Metrics: total(), Time: "time", History: 3},
		Events: []optest.Event{
			rows("1 1 1 NEW\n2 2 2 NEW\n3 3 4 NEW"), final("2\n77"), {Signal: mark},
			rows("1 1 8 UPDATE\n2 2 9 UPDATE\n2 4 16 NEW\n5 5 0 NEW\n6 6 0 NEW\n3 7 1 NEW"),
		},
	})
	optest.Equal(t, `id status total
		1 NEW    1
		2 NEW    3
		3 NEW    7
		1 UPDATE 8
		2 UPDATE 10
		3 UPDATE 14
		2 NEW    30
		5 NEW    30
		6 NEW    30
		3 NEW    31`, result.Rows)
	requireReasons(t, result, "not known")
	optest.Equal(t, "id\n1\n2\n3\n2", result.Finals)
	require.Equal(t, []optest.Watermark{{After: 3, Watermark: mark}}, result.Watermarks)
}

func TestUpdatesOfTheNewestRow(t *testing.T) {
	schema, err := table.MustSchema("id LONG, time TIMESTAMP, status SYMBOL, x LONG").
		WithRevision(table.Revision{StatusColumn: "status", RowKey: []string{"id"}})
	require.NoError(t, err)
	rows := func(text string) optest.Event { return optest.Event{Rows: optest.Rows(t, schema, text)} }
	result := optest.Run(t, optest.Case{
		Config: reactive.Config{Metrics: total(), Time: "time", History: 3},
		Events: []optest.Event{
			rows("1 0 NEW 1\n1 0 UPDATE 2\n1 - UPDATE 3\n2 0 NEW 4\n2 0 UPDATE 8\n1 0 UPDATE 16\n2 1 UPDATE 32\n3 1 NEW 0\n3 1 DELETE 0\n2 1 UPDATE 64"),
			{Signal: operator.Final{Keys: optest.Rows(t, table.MustSchema("id LONG"), "2")}},
			rows("2 1 UPDATE 128\n1 0 UPDATE 1\n2 1 UPDATE 128"),
		},
	})
	optest.Equal(t, `id status total
		1 NEW    1
		1 UPDATE 2
		2 NEW    6
		2 UPDATE 10
		1 UPDATE 16
		2 UPDATE 24
		2 UPDATE 48
		3 NEW    48
		3 DELETE 48
		2 UPDATE 80
		1 UPDATE 1
		2 UPDATE 65`, result.Rows)
	requireReasons(t, result, "time is null", "not known", "not known")
}

func TestOutputSchema(t *testing.T) {
	op := build(t, reactive.Config{Key: bySym, Metrics: expr.List("n = mcount(x, 2)", "s = prev(sym)")}, optest.Revised(t, "sym SYMBOL, x LONG, flag SYMBOL"))
	require.Equal(t, "sym SYMBOL, x LONG, flag SYMBOL, n LONG, s SYMBOL", op.Schema().String())
	require.Equal(t, table.Revision{StatusColumn: "flag", Group: bySym}, op.Schema().Revision())

	_, err := reactive.Config{Metrics: total()}.Build(operator.Input{Schema: op.Schema()})
	require.ErrorContains(t, err, "replaces the newest row with the same [sym], but key is []")

	_, err = op.(operator.Partitioner).Partition(bySym)
	require.NoError(t, err)
	_, err = op.(operator.Partitioner).Partition([]string{"x"})
	require.ErrorContains(t, err, `does not include the partition column "x"`)
}

func TestBuildErrors(t *testing.T) {
	plain := table.MustSchema("sym SYMBOL, time TIMESTAMP, n LONG, x DOUBLE, status SYMBOL")
	flagged := optest.Revised(t, plain.String())
	changelog, err := plain.WithRevision(table.Revision{StatusColumn: "status", Changelog: true})
	require.NoError(t, err)
	metric := func(source string) reactive.Config { return reactive.Config{Metrics: expr.List("m = " + source)} }
	own := func(f reactive.Function) reactive.Config {
		return reactive.Config{Metrics: expr.List("m = f(x)"), Functions: map[string]reactive.Function{"f": f}}
	}
	for _, c := range []struct {
		config operator.Config
		schema *table.Schema
		want   string
	}{
		{metric("1 + mavgg(x, 2)"), plain, `metric "m": no function "mavgg" (did you mean "mavg"?), at character 5`},
		{metric("mavg(x)"), plain, "write mavg(x, n[, minPeriods])"},
		{metric("mavg(sym, 2)"), plain, "mavg needs DOUBLE or LONG here, not SYMBOL, at character 6"},
		{metric("mavg(x, 1e12)"), plain, "from 1 to 10000000 here, not 1000000000000, at character 9"},
		{metric("mavg(x, n)"), plain, "constant whole number here, at character 9"},
		{metric("mavg(x, 2, 3)"), plain, "from 0 to 2 here, not 3"},
		{metric("ema(x, 0)"), plain, "from 1 to"},
		{metric("move(x, -1)"), plain, "from 0 to"},
		{metric("ewmMean(x, 12)"), plain, "alpha above 0 and at most 1"},
		{metric("mpercentile(x, 101, 5)"), plain, "from 0 to 100"},
		{metric("tmavg(time, x, 5)"), plain, "duration in quotes"},
		{metric(`tmavg(x, x, "5m")`), plain, "TIMESTAMP or LONG here, not DOUBLE"},
		{metric("rising(x)"), plain, "BOOL here"},
		{metric("prev(status)"), flagged, "not part of it"},
		{metric("prev(x)"), changelog, "changelog"},
		{reactive.Config{}, plain, "needs metrics"},
		{reactive.Config{Metrics: expr.List("x = prev(x)")}, plain, "has a column of that name"},
		{reactive.Config{Metrics: total(), Key: []string{"sim"}}, plain, `key: no column "sim"`},
		{reactive.Config{Metrics: total(), Key: []string{"status"}}, flagged, "key includes the status column"},
		{reactive.Config{Metrics: total(), Time: "x"}, plain, "time: column \"x\" is DOUBLE"},
		{reactive.Config{Metrics: total(), TTL: time.Hour}, plain, "ttl needs time"},
		{reactive.Config{Metrics: total(), History: -1}, plain, "history is -1"},
		{reactive.Config{Metrics: total(), RowKey: []string{"n"}}, plain, `the name "status" is taken`},
		{reactive.Config{Metrics: total(), StatusColumn: "sym"}, flagged, `status column is "status"`},
		{reactive.Config{Filter: "x"}, plain, "filter: "},
		{reactive.Config{Filter: "x > 1"}, flagged, "could not be withdrawn"},
		{own(nil), plain, `function "f" is nil`},
		{own(reactive.Scan[int]{}), plain, "needs a Step"},
		{own(reactive.Scan[int]{Results: []string{"a"}}), plain, "Results and a StepResults"},
		{own(reactive.Scan[int]{Results: []string{"a", "a"}, StepResults: func(*int, []float64, []float64) bool { return true }}), plain, "must differ"},
		{own(span()), plain, "f has several results"},
		{own(reactive.Scan[*int]{Step: func(**int, []float64) (float64, bool) { return 0, true }}), plain, "holds a *int"},
		{reactive.Trigger{When: "x >"}, plain, "when: "},
		{reactive.Trigger{When: "x > 1", Cooldown: time.Minute}, plain, "cooldown needs time"},
	} {
		_, err := c.config.Build(operator.Input{Schema: c.schema})
		require.ErrorContains(t, err, c.want)
	}
}
