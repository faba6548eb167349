package timeseries_test

import (
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table/tableio"
	"github.com/weir/weir/timeseries"
)

// inHours confines a shape to the hours that modelHours has in ticks. They cross midnight,
// have a break, and on one day close as the next opens.
func inHours(c timeseries.Config) timeseries.Config {
	c.Zone, c.Hours, c.Days = "+02:24", []string{"09:36-16:48", "21:36-04:48"}, []string{"sun-fri"}
	c.Except = timeseries.Exceptions{"1970-01-02": nil, "1969-12-31": {"02:24-07:12", "07:12-21:36"}}
	return c
}

var modelHours = &model.Hours{Ahead: tick, On: func(day int) [][2]time.Duration {
	switch {
	case day == -1:
		return [][2]time.Duration{{tick, 3 * tick}, {3 * tick, 9 * tick}}
	case day == 1 || (day+700)%7 == 2: // the epoch was a Thursday
		return nil
	}
	return [][2]time.Duration{{-tick, 2 * tick}, {4 * tick, 7 * tick}}
}}

func TestZonedShapes(t *testing.T) {
	shanghai := []string{"09:30-11:30", "13:00-15:00"}
	for name, c := range map[string]struct {
		config   timeseries.Config
		in, want string
	}{
		"quarters": {timeseries.Config{Calendar: timeseries.Quarter, Zone: "Asia/Tokyo"}, "2025-12-31T14:59:59Z 1 \n 2026-05-31T00:00:00Z 2", `
			2025-09-30T15:00:00Z 2025-12-31T15:00:00Z 1
			2026-03-31T15:00:00Z 2026-06-30T15:00:00Z 2`},
		"years": {timeseries.Config{Calendar: timeseries.Year}, "1969-01-01T00:00:00Z 1 \n 1969-12-31T23:00:00Z 2 \n 2024-02-29T00:00:00Z 4", `
			1969-01-01T00:00:00Z 1970-01-01T00:00:00Z 3
			2024-01-01T00:00:00Z 2025-01-01T00:00:00Z 4`},
		"a repeated hour is two": {timeseries.Config{Size: time.Hour, Zone: "America/New_York"}, "2025-11-02T05:30:00Z 1 \n 2025-11-02T06:30:00Z 2", `
			2025-11-02T05:00:00Z 2025-11-02T06:00:00Z 1
			2025-11-02T06:00:00Z 2025-11-02T07:00:00Z 2`},
		"a size with an offset, closed right": {
			timeseries.Config{Size: 4 * time.Hour, Zone: "America/New_York", Offset: -7 * time.Hour, Closed: timeseries.ClosedRight},
			"2026-03-08T06:00:00Z 1 \n 2026-03-08T09:00:00Z 2", `
			2026-03-08T02:00:00Z 2026-03-08T06:00:00Z 1
			2026-03-08T06:00:00Z 2026-03-08T09:00:00Z 2`,
		},
		"an open and a close, closed right": {
			timeseries.Config{Size: time.Hour, Hours: shanghai, Closed: timeseries.ClosedRight},
			"2026-01-05T09:30:00Z 1 \n 2026-01-05T10:30:00Z 2 \n 2026-01-05T11:30:00Z 4", `
			2026-01-05T09:30:00Z 2026-01-05T10:30:00Z 3
			2026-01-05T10:30:00Z 2026-01-05T11:30:00Z 4`,
		},
		"a week of hours": {
			timeseries.Config{Calendar: timeseries.Week, Hours: shanghai, Except: timeseries.Exceptions{"2026-01-05": {}}},
			"2026-01-05T10:00:00Z 1 \n 2026-01-06T10:00:00Z 2 \n 2026-01-07T12:00:00Z 4 \n 2026-01-09T15:00:00Z 8", `
			2026-01-06T09:30:00Z 2026-01-09T15:00:00Z 10`,
		},
		"round the clock": {
			timeseries.Config{Calendar: timeseries.Day, Hours: []string{"17:00-17:00"}, Zone: "America/New_York"},
			"2026-03-05T22:00:00Z 1 \n 2026-03-06T22:00:00Z 2 \n 2026-03-08T21:00:00Z 4", `
			2026-03-05T22:00:00Z 2026-03-06T22:00:00Z 3
			2026-03-08T21:00:00Z 2026-03-09T21:00:00Z 4`,
		},
		"hours that the clock skips": {
			timeseries.Config{Size: time.Hour, Hours: []string{"02:10-02:20", "02:30-03:30"}, Days: []string{"Sunday"}, Zone: "America/New_York"},
			"2026-03-08T07:00:00Z 1", `
			2026-03-08T07:00:00Z 2026-03-08T07:30:00Z 1`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := optest.Feed(t, summing(c.config), optest.Rows(t, plain, c.in))
			optest.Equal(t, "window_start window_end total"+c.want, got.Rows)
			require.Zero(t, got.Rejected.Len())
		})
	}
}

// With a row every quarter of an hour, a window starts wherever the clock shows a multiple
// of the size, or has jumped to another window's time.
func TestSizesFollowTheWallClock(t *testing.T) {
	for zone, from := range map[string]string{
		"America/Sao_Paulo": "2017-10-14", "Australia/Lord_Howe": "2025-04-04", "America/New_York": "2025-11-01",
		"Europe/Paris": "2040-12-30", "Asia/Kathmandu": "1969-12-31",
	} {
		for _, size := range []time.Duration{30 * time.Minute, time.Hour, 90 * time.Minute, 4 * time.Hour, 24 * time.Hour} {
			location, err := time.LoadLocation(zone)
			require.NoError(t, err)
			start, err := time.Parse(time.DateOnly, from)
			require.NoError(t, err)
			var rows, want [][]any
			var before time.Time
			for now := start; now.Before(start.AddDate(0, 0, 3)); now = now.Add(15 * time.Minute) {
				_, seconds := now.In(location).Zone()
				shown := now.Add(time.Duration(seconds) * second)
				if step := before.Truncate(size); !shown.Truncate(size).Equal(step) || !before.Add(15*time.Minute).Truncate(size).Equal(step) {
					want = append(want, []any{now, 0.0})
				}
				before, rows, want[len(want)-1][1] = shown, append(rows, []any{now, 1.0}), want[len(want)-1][1].(float64)+1
			}
			config := summing(timeseries.Config{Size: size, Zone: zone})
			got := optest.Values(optest.Once(t, optest.Case{Config: config, Events: []optest.Event{{Rows: optest.Batch(t, plain, rows)}}}).Rows)
			require.Len(t, got, len(want), "%s %v", zone, size)
			for i := 1; i < len(want); i++ {
				require.Equal(t, want[i], []any{got[i][0], got[i][2]}, "%s %v", zone, size)
				require.Equal(t, got[i-1][1], got[i][0], "%s %v", zone, size)
			}
		}
	}
}

func TestZonedWindowsAtTheEndsOfTime(t *testing.T) {
	var rows [][]any
	for _, nanos := range []time.Duration{math.MinInt64, math.MinInt64 + 44e15, 0, math.MaxInt64 - 44e15, math.MaxInt64} {
		rows = append(rows, []any{at(nanos), 1.0})
	}
	always := timeseries.Config{Hours: []string{"00:00-24:00"}, Days: []string{"mon-sun"}}
	hourly, yearly := always, always
	hourly.Size, yearly.Calendar, yearly.Closed = time.Hour, timeseries.Year, timeseries.ClosedRight
	for _, c := range []timeseries.Config{hourly, yearly, {Calendar: timeseries.Year}, {Size: time.Hour, Closed: timeseries.ClosedRight}} {
		c.Zone = "America/New_York"
		events := []optest.Event{watermark(math.MinInt64 + 1), {Rows: optest.Batch(t, plain, rows)}, watermark(math.MaxInt64)}
		got := optest.Once(t, optest.Case{Config: summing(c), Events: events})
		require.Equal(t, []int{3, 2}, []int{got.Rows.Len(), got.Rejected.Len()}, "%+v", c)
	}
}

func TestAWatermarkClosesTheLastBarBeforeLunch(t *testing.T) {
	config := summing(timeseries.Config{Size: time.Hour, Hours: []string{"00:00-00:30", "02:00-03:00"}})
	events := []optest.Event{{Rows: optest.Rows(t, plain, "1 1")}, watermark(30 * time.Minute), {Rows: optest.Rows(t, plain, "1800 2")}}
	require.Zero(t, optest.Run(t, optest.Case{Config: config, Events: events, KeepOpen: true}).Rows.Len())
	got := optest.Run(t, optest.Case{Config: config, Events: append(events, watermark(30*time.Minute+1)), KeepOpen: true})
	optest.Equal(t, "window_end trading_day total \n 1800 0 3", got.Rows)
	require.Contains(t, got.Watermarks, optest.Watermark{After: 1, Watermark: operator.Watermark{Column: "window_start", At: int64(2 * time.Hour)}})
}

func TestCorrectionsMoveRowsInAndOutOfTheHours(t *testing.T) {
	config := summing(timeseries.Config{Calendar: timeseries.Day, Hours: []string{"00:01-00:02", "00:03-00:04"}})
	got := optest.Feed(t, config, optest.Rows(t, revised(t), `
		1 A 10  1 NEW
		2 A 70  2 NEW
		3 A 130 4 NEW
		1 A 190 1 UPDATE
		2 A 150 2 UPDATE
		3 A 130 4 DELETE`))
	optest.Equal(t, "total \n 1", got.Rows)
	optest.Equal(t, "id flag \n 1 NEW \n 3 NEW \n 2 UPDATE \n 3 DELETE", got.Sides[timeseries.Outside])
	require.Zero(t, got.Rejected.Len())
	require.EqualValues(t, 4, got.Stats.Counts[timeseries.Outside])
}

func TestASavedWindowMustKeepItsHours(t *testing.T) {
	config := summing(timeseries.Config{Calendar: timeseries.Day, Hours: []string{"00:00-08:00"}})
	used := mustRun(t, config, plain)
	_, err := used.Push(0, optest.Rows(t, plain, "1 1"))
	require.NoError(t, err)
	config.Except = timeseries.Exceptions{"1970-01-02": nil}
	require.NoError(t, mustRun(t, config, plain).Operator().(operator.Saver).Restore(mustSave(t, used)))
	config.Except = timeseries.Exceptions{"1970-01-01": {"00:00-04:00"}}
	require.ErrorContains(t, mustRun(t, config, plain).Operator().(operator.Saver).Restore(mustSave(t, used)), "except has changed")
}

func TestExceptionsFromFilesAsPeopleSaveThem(t *testing.T) {
	read := func(text string) (timeseries.Exceptions, error) {
		path := filepath.Join(t.TempDir(), "days.csv")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		rows, err := tableio.ReadFile(path, tableio.Options{})
		require.NoError(t, err)
		return timeseries.ExceptionsOf(rows)
	}
	for _, text := range []string{
		"date,hours\n2026-11-26,\n2026-11-27,09:30-11:00 12:00-13:00\n",
		"\ufeffDate;Name;Hours\r\n20261126;Thanksgiving;closed\r\n20261127;Half day;\"09:30-11:00, 12:00-13:00\"\r\n",
		"date,open,close\n11/26/2026,,\n11/27/2026,09:30,11:00\n11/27/2026,12:00,13:00\n",
	} {
		got, err := read(text)
		require.NoError(t, err, text)
		require.Equal(t, timeseries.Exceptions{"2026-11-26": nil, "2026-11-27": {"09:30-11:00", "12:00-13:00"}}, got, text)
	}
	for want, text := range map[string]string{
		`no column "date"`:            "day,hours\n2026-11-26,\n",
		`"early" has a time of day`:   "date,early\n2026-11-26,\n2026-11-27,13:00\n",
		`row 1: "-13:00" is not`:      "date,open,close\n2026-11-27,,13:00\n",
		"both as a holiday and with":  "date,hours\n2026-11-27,\n2026-11-27,09:30-13:00\n",
		`row 1: "2026-11-27T05:00:00`: "date,hours\n2026-11-27 05:00,\n",
	} {
		_, err := read(text)
		require.ErrorContains(t, err, want)
	}
}
