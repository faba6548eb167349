package timeseries_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

const second = time.Second

var (
	plain = table.MustSchema("time TIMESTAMP, v DOUBLE")
	keyed = table.MustSchema("k SYMBOL, time TIMESTAMP, v DOUBLE")
)

func revised(t testing.TB) *table.Schema {
	return optest.Revised(t, "id LONG, k SYMBOL, time TIMESTAMP, v DOUBLE, flag SYMBOL", "id")
}

// summing completes a config so that it sums v by time.
func summing(c timeseries.Config, key ...string) timeseries.Config {
	c.Time, c.Key, c.Metrics = "time", key, expr.List("total = sum(v)")
	return c
}

func watermark(d time.Duration) optest.Event {
	return optest.Event{Signal: operator.Watermark{Column: "time", At: int64(d)}}
}

func TestShapes(t *testing.T) {
	for name, c := range map[string]struct {
		config   timeseries.Config
		in, want string
	}{
		"before 1970": {timeseries.Config{Size: 10 * second}, "-11 1 \n -10 2 \n -0.5 4 \n 0 8", `
			-20 -10 1
			-10 0   6
			0   10  8`},
		"offset": {timeseries.Config{Size: 10 * second, Offset: -27 * second}, "2 1 \n 3 2", `
			-7 3  1
			3  13 2`},
		"closed right": {timeseries.Config{Size: 10 * second, Closed: timeseries.ClosedRight}, "10 1 \n 5 2 \n 10.000000001 4", `
			0  10 3
			10 20 4`},
		"any ratio": {timeseries.Config{Size: 10 * second, Step: 4 * second}, "7 1 \n 8 2 \n 10 4", `
			0 10 3
			4 14 7
			8 18 6`},
		"gaps between windows": {timeseries.Config{Size: 2 * second, Step: 10 * second}, "1 1 \n 2 2 \n 11 4", `
			0  2  1
			10 12 4`},
		"a late row joins two sessions": {timeseries.Config{Gap: 5 * second, Delay: 20 * second}, "0 1 \n 8 2 \n 4 4 \n 13 8", `
			0  13 7
			13 18 8`},
		"weeks start on Monday": {timeseries.Config{Calendar: timeseries.Week}, "2026-01-04T23:59:59Z 1 \n 2026-01-05T00:00:00Z 2", `
			2025-12-29T00:00:00Z 2026-01-05T00:00:00Z 1
			2026-01-05T00:00:00Z 2026-01-12T00:00:00Z 2`},
		"months with an offset": {
			timeseries.Config{Calendar: timeseries.Month, Zone: "Europe/Paris", Offset: 6 * time.Hour},
			"2024-03-01T04:59:00Z 1 \n 2024-03-01T05:00:00Z 2", `
			2024-02-01T05:00:00Z 2024-03-01T05:00:00Z 1
			2024-03-01T05:00:00Z 2024-04-01T04:00:00Z 2`,
		},
		"a trading day starts the evening before": {
			timeseries.Config{Calendar: timeseries.Day, Zone: "America/New_York", Offset: -7 * time.Hour, Closed: timeseries.ClosedRight},
			"2025-11-01T21:00:00Z 1 \n 2025-11-02T21:30:00Z 2", `
			2025-10-31T21:00:00Z 2025-11-01T21:00:00Z 1
			2025-11-01T21:00:00Z 2025-11-02T22:00:00Z 2`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := optest.Feed(t, summing(c.config), optest.Rows(t, plain, c.in))
			optest.Equal(t, "window_start window_end total"+c.want, got.Rows)
			require.Zero(t, got.Rejected.Len())
		})
	}
}

// A row every quarter of an hour belongs to the latest day that the wall clock has reached.
func TestDaysFollowTheWallClock(t *testing.T) {
	for zone, from := range map[string]string{
		"America/Sao_Paulo":   "2017-10-12", // midnight is skipped
		"America/Havana":      "2024-10-31", // midnight comes twice
		"America/St_Johns":    "2006-10-26", // the day before comes back
		"Pacific/Apia":        "2011-12-27", // a day is skipped
		"Australia/Lord_Howe": "2025-04-02", // by half an hour
		"America/New_York":    "2025-03-06",
		"Europe/Paris":        "2040-12-28", // the end of a leap year, past the zone's table
	} {
		for _, offset := range []time.Duration{0, 150 * time.Minute} {
			location, err := time.LoadLocation(zone)
			require.NoError(t, err)
			start, err := time.Parse(time.DateOnly, from)
			require.NoError(t, err)
			var rows, want [][]any
			reached := ""
			for now := start; now.Before(start.AddDate(0, 0, 7)); now = now.Add(15 * time.Minute) {
				_, seconds := now.In(location).Zone()
				if date := now.Add(time.Duration(seconds)*second - offset).Format(time.DateOnly); date > reached {
					reached, want = date, append(want, []any{now, 0.0})
				}
				rows, want[len(want)-1][1] = append(rows, []any{now, 1.0}), want[len(want)-1][1].(float64)+1
			}
			config := summing(timeseries.Config{Calendar: timeseries.Day, Zone: zone, Offset: offset})
			got := optest.Values(optest.Once(t, optest.Case{Config: config, Events: []optest.Event{{Rows: optest.Batch(t, plain, rows)}}}).Rows)
			require.Len(t, got, len(want), zone)
			for i := 1; i < len(want); i++ {
				require.Equal(t, want[i], []any{got[i][0], got[i][2]}, zone)
				require.Equal(t, got[i-1][1], got[i][0], zone)
			}
		}
	}
}

func TestCorrectionsReachAClosedWindow(t *testing.T) {
	got := optest.Feed(t, summing(timeseries.Config{Size: 10 * second, Retain: time.Minute}), optest.Rows(t, revised(t), `
		1 A 1  1 NEW
		2 A 12 2 NEW
		1 A 1  5 UPDATE
		1 A 13 5 UPDATE
		3 A 4  7 NEW`))
	optest.Equal(t, `
		window_start total status
		0  1 NEW
		0  5 UPDATE
		0  5 DELETE
		0  7 NEW
		10 7 NEW`, got.Rows)
	require.Equal(t, table.Revision{StatusColumn: "status", RowKey: []string{"window_start"}, Time: "window_start", Windowed: true},
		got.Rows.Schema().Revision())
}

func TestADeleteSplitsASession(t *testing.T) {
	config := summing(timeseries.Config{Gap: 5 * second, Delay: time.Minute, Emit: timeseries.EmitImmediate})
	got := optest.Feed(t, config, optest.Rows(t, revised(t), `
		1 A 0 1 NEW
		2 A 8 2 NEW
		3 A 4 4 NEW
		3 - - - DELETE`))
	optest.Equal(t, `
		window_start window_end total status
		0 5  1 NEW
		8 13 2 NEW
		0 13 7 UPDATE
		8 13 2 DELETE
		0 5  1 UPDATE
		8 13 2 NEW`, got.Rows)
}

func TestARowOfASealedSessionIsLate(t *testing.T) {
	config := summing(timeseries.Config{Gap: 5 * second, Clock: timeseries.ClockStream}, "k")
	got := optest.Feed(t, config, optest.Rows(t, keyed, "A 0 1 \n B 6 2 \n A 3 4 \n A 5 8"))
	optest.Equal(t, "k window_start total \n A 0 1 \n A 5 8 \n B 6 2", got.Rows)
	optest.Equal(t, "v \n 4", got.Rejected)
}

func TestEachRejectionSaysWhy(t *testing.T) {
	config := summing(timeseries.Config{Size: 10 * second, Clock: timeseries.ClockStream, MaxJump: time.Hour})
	got := optest.Feed(t, config, optest.Rows(t, revised(t), `
		1 A 15   1 NEW
		1 A 5    2 UPDATE
		1 A -    2 UPDATE
		1 A 3616 2 UPDATE
		1 A 15   2 AMEND
		2 A 15   2 DELETE
		3 A 2262-04-11T23:47:16Z 2 NEW
		4 A 3615 4 NEW`))
	optest.Equal(t, "window_start total \n 10 1 \n 3610 4", got.Rows)
	reasons := []string{"late", "null", "maxJump", "AMEND", "no row to DELETE", "range"}
	require.Equal(t, len(reasons), got.Rejected.Len())
	for i, want := range reasons {
		require.Contains(t, got.Rejected.Column("reason").Text(i), want)
	}
}

func TestFlagsCanBeDeclaredOnTheStep(t *testing.T) {
	config := summing(timeseries.Config{Size: 10 * second, StatusColumn: "flag", RowKey: []string{"id"}})
	got := optest.Feed(t, config, optest.Rows(t, table.MustSchema("id LONG, time TIMESTAMP, v DOUBLE, flag STRING"), `
		1 1 1 NEW
		2 2 2 NEW
		1 1 4 UPDATE`))
	optest.Equal(t, "total \n 6", got.Rows)
}

func TestTheNewestRowIsThatOfTheInputsGroup(t *testing.T) {
	schema, err := table.MustSchema("sensor SYMBOL, v DOUBLE, flag SYMBOL").
		WithRevision(table.Revision{StatusColumn: "flag", Group: []string{"sensor"}})
	require.NoError(t, err)
	got := optest.Feed(t, timeseries.Config{Metrics: expr.List("total = sum(v)", "newest = last(v)")},
		optest.Rows(t, schema, "a 1 NEW \n b 2 NEW \n a 4 UPDATE"))
	optest.Equal(t, "total newest status \n 1 1 NEW \n 3 2 UPDATE \n 6 2 UPDATE", got.Rows)
}

func TestTheEndsOfTime(t *testing.T) {
	const century = 36_500 * 24 * time.Hour
	var rows [][]any
	for _, nanos := range []time.Duration{math.MinInt64, math.MinInt64 + 1, math.MinInt64 + 9e15, 0, math.MaxInt64 - 9e15, math.MaxInt64 - 1, math.MaxInt64} {
		rows = append(rows, []any{at(nanos), 1.0})
	}
	for _, c := range []struct {
		timeseries.Config
		accepted int
	}{
		{timeseries.Config{Size: time.Hour, Closed: timeseries.ClosedRight}, 3},
		{timeseries.Config{Size: time.Hour, Step: 7 * time.Minute, Offset: math.MinInt64}, 3},
		{timeseries.Config{Size: century, Step: century / 3, Delay: century, Retain: century}, 1},
		{timeseries.Config{Gap: time.Hour, Retain: century}, 3},
		{timeseries.Config{Calendar: timeseries.Month, Zone: "Asia/Tokyo", Delay: century}, 3},
	} {
		for _, c.Clock = range []timeseries.Clock{timeseries.ClockKey, timeseries.ClockStream} {
			c.Time, c.Metrics = "time", expr.List("inside = min(time) >= window_start and max(time) <= window_end")
			events := []optest.Event{watermark(math.MinInt64 + 1), {Rows: optest.Batch(t, plain, rows)}, watermark(math.MaxInt64)}
			got := optest.Run(t, optest.Case{Config: c.Config, Events: events})
			require.Equal(t, len(rows)-c.accepted, got.Rejected.Len(), "%+v", c)
			require.GreaterOrEqual(t, got.Rows.Len(), c.accepted)
			require.Equal(t, got.Rows.Len(), got.Rows.Column("inside").Bools().Count(got.Rows.Len()))
		}
	}
	got := optest.Feed(t, timeseries.Config{Time: "time", Metrics: expr.List("a = first(time)", "b = last(time)")}, optest.Batch(t, plain, rows))
	require.Equal(t, []any{at(math.MinInt64), at(math.MaxInt64), "UPDATE"}, optest.Values(got.Rows)[len(rows)-1])
}

func TestFill(t *testing.T) {
	for fill, want := range map[timeseries.Fill]string{
		timeseries.FillEmpty:    "10 0 - -",
		timeseries.FillPrevious: "10 1 5 A",
		timeseries.FillWith(7):  "10 7 7 -",
	} {
		config := timeseries.Config{Time: "time", Size: 10 * second, Fill: fill, Metrics: expr.List("n = count()", "mean = avg(v)", "who = last(k)")}
		got := optest.Feed(t, config, optest.Rows(t, keyed, "A 2 5 \n B 21 6"))
		optest.Equal(t, "window_start n mean who \n 0 1 5 A \n"+want+"\n 20 1 6 B", got.Rows)
	}
}

func TestFillSkipsAWildJump(t *testing.T) {
	config := summing(timeseries.Config{Size: second, Fill: timeseries.FillEmpty})
	got := optest.Run(t, optest.Case{Config: config, Events: []optest.Event{
		{Rows: optest.Rows(t, plain, "0 1 \n 2000000 2 \n 2000002 4")},
		watermark(5_000_000 * second), watermark(5_000_001 * second),
	}})
	optest.Equal(t, "window_start total \n 0 1 \n 2000000 2 \n 2000001 - \n 2000002 4 \n 5000000 -", got.Rows)
	require.Zero(t, got.Rejected.Len())
	require.EqualValues(t, 2, got.Stats.Counts["skippedFills"])
}

func TestWatermarksAreSentAtWindowBoundaries(t *testing.T) {
	config := summing(timeseries.Config{Size: 10 * second, Retain: 3 * second}, "k")
	got := optest.Run(t, optest.Case{Config: config, Events: []optest.Event{
		{Rows: optest.Rows(t, keyed, "A 1 1 \n B 2 2")},
		watermark(5 * second), watermark(12 * second),
		{Signal: operator.Watermark{Column: "other", At: math.MaxInt64}},
		{Rows: optest.Rows(t, keyed, "A 3 4")},
		watermark(13 * second),
	}})
	optest.Equal(t, "k total status \n A 1 NEW \n B 2 NEW \n A 5 UPDATE", got.Rows)
	optest.Equal(t, "k window_start \n A 0 \n B 0", got.Finals)
	mark := func(after int, column string, d time.Duration) optest.Watermark {
		return optest.Watermark{After: after, Watermark: operator.Watermark{Column: column, At: int64(d)}}
	}
	require.Equal(t, []optest.Watermark{
		mark(0, "window_start", 0), mark(0, "window_end", 10*second), mark(3, "window_start", 10*second), mark(3, "window_end", 20*second),
	}, got.Watermarks)
	require.Zero(t, got.Stats.Keys)
}

func TestArrivalTimeWindowsCloseWithNoRows(t *testing.T) {
	config := timeseries.Config{Size: 10 * second, Fill: timeseries.FillWith(0), Metrics: expr.List("total = sum(v)")}
	got := optest.Run(t, optest.Case{Config: config, KeepOpen: true, Events: []optest.Event{
		{Wait: 3 * second},
		{Rows: optest.Rows(t, plain, "500 1 \n - 2"), Wait: 7 * second},
		{Rows: optest.Rows(t, plain, "1 4"), Wait: 25 * second},
	}})
	optest.Equal(t, "window_start total \n 0 3 \n 10 4 \n 20 0", got.Rows)
}

func TestALargeBatchIsOneBatch(t *testing.T) {
	rows := make([][]any, 40_000)
	for i := range rows {
		rows[i] = []any{at(time.Duration(i)), 1.0}
	}
	config := summing(timeseries.Config{Size: second, Emit: timeseries.EmitBatch})
	optest.Equal(t, "total status \n 40000 NEW", optest.Once(t, optest.Case{Config: config, Events: []optest.Event{{Rows: optest.Batch(t, plain, rows)}}}).Rows)
}

func TestSplitSessionKeepsItsLaterRows(t *testing.T) {
	schema := optest.Revised(t, "time TIMESTAMP, id LONG, price DOUBLE, status SYMBOL", "id")
	at := func(s int64) time.Time { return time.Unix(s, 0) }
	runner, err := operator.NewRunner(timeseries.Config{Time: "time", Gap: 10 * time.Second, Delay: time.Minute, Metrics: expr.List("total = sum(price)")}, schema)
	require.NoError(t, err)
	_, err = runner.Push(0, optest.Batch(t, schema, [][]any{
		{at(100), 1, 1.0, "NEW"}, {at(108), 2, 2.0, "NEW"}, {at(116), 3, 4.0, "NEW"}, {at(108), 2, 2.0, "DELETE"},
	}))
	require.NoError(t, err)
	out, err := runner.Finish()
	require.NoError(t, err)
	totals, err := table.Values[*float64](out, "total")
	require.NoError(t, err)
	require.Equal(t, []*float64{new(1.0), new(4.0)}, totals, out.String())
}
