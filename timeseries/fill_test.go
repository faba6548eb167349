package timeseries_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/timeseries"
)

// mixedFill has every kind of rule, for the model's metrics. rowsOf knows what they mean.
var mixedFill = timeseries.FillEach(map[string]timeseries.Fill{
	"total": "0", "high": "closing", "opening": "total", "closing": timeseries.FillPrevious, "xs": "null",
})

func TestFillIsExactUnderCorrectionsAndLiveEmit(t *testing.T) {
	blanks := 0
	eachCombination(t, max(*seeds/2, 1), func(t *testing.T, h *history, c timeseries.Config, round int) {
		if isEndless(c) || c.Gap > 0 {
			return
		}
		c.Fill, c.Metrics, c.ClosedColumn = "", c.Metrics[:9], ""
		if c.Emit == timeseries.EmitClose || !h.oneIn(4) {
			c.Retain = tick + h.ticks(60)
		}
		h.keys, h.reach = 5, 20
		m := modelOf(c, h.rule)
		events, rejected := h.play(t, c, m, 2+h.IntN(10), 6)
		if c.Emit == timeseries.EmitPeriodic {
			events = append(events, optest.Event{Wait: c.Every})
			m.Flush()
		}
		c.Fill = []timeseries.Fill{mixedFill, mixedFill, timeseries.FillEmpty, timeseries.FillPrevious, timeseries.FillWith(-1)}[h.IntN(5)]
		run := optest.Once
		if round%2 == 0 && h.oneIn(3) {
			run = optest.Run
		}
		t.Logf("%+v", c)
		got := run(t, optest.Case{Config: c, Events: events, KeepOpen: true, WholeBatches: c.Emit == timeseries.EmitBatch})
		want, rows := m.Filled(), folded(t, got.Rows)
		optest.Near(t, sorted(t, rowsOf(t, c, rows.Schema(), want)), sorted(t, rows))
		require.Equal(t, len(rejected), got.Rejected.Len())
		for _, b := range want {
			if b.Rows == nil {
				blanks++
			}
		}
	})
	require.Greater(t, blanks, 1000)
}

func flatCandles(c timeseries.Config) timeseries.Config {
	c.Time, c.Size, c.Metrics = "time", 10*second, expr.List("open = first(v)", "close = last(v)", "n = count()")
	c.Fill = timeseries.FillEach(map[string]timeseries.Fill{"open": "close", "close": timeseries.FillPrevious})
	return c
}

func TestACorrectionReachesTheBlanksAfterIt(t *testing.T) {
	got := optest.Feed(t, flatCandles(timeseries.Config{Retain: time.Hour}), optest.Rows(t, revised(t), `
		1 A 1  1 NEW
		2 A 31 2 NEW
		1 A 1  3 UPDATE
		3 A 12 4 NEW
		3 - -  - DELETE
		1 - -  - DELETE`))
	optest.Equal(t, `
		window_start open close n status
		0  1 1 1 NEW
		10 1 1 0 NEW
		20 1 1 0 NEW
		0  3 3 1 UPDATE
		10 3 3 0 UPDATE
		20 3 3 0 UPDATE
		10 4 4 1 UPDATE
		20 4 4 0 UPDATE
		10 3 3 0 UPDATE
		20 3 3 0 UPDATE
		0  3 3 1 DELETE
		10 3 3 0 DELETE
		20 3 3 0 DELETE
		30 2 2 1 NEW`, got.Rows)
}

func TestLiveBarsAreFilledAsTheyClose(t *testing.T) {
	config := flatCandles(timeseries.Config{Emit: timeseries.EmitImmediate, ClosedColumn: "closed"})
	got := optest.Feed(t, config, optest.Rows(t, plain, "1 1 \n 2 5 \n 21 7"))
	optest.Equal(t, `
		window_start open close closed status
		0  1 1 false NEW
		0  1 5 false UPDATE
		0  1 5 true  UPDATE
		10 5 5 true  NEW
		20 7 7 false NEW
		20 7 7 true  UPDATE`, got.Rows)
	require.Equal(t, 3, got.Finals.Len())
}

func TestAWildlyLateRowFillsNothing(t *testing.T) {
	config := flatCandles(timeseries.Config{Retain: 1000 * 24 * time.Hour})
	got := optest.Feed(t, config, optest.Rows(t, plain, "50000000 1 \n 50000020 2 \n 0 3"))
	optest.Equal(t, "window_start n \n 50000000 1 \n 50000010 0 \n 0 1 \n 50000020 1", got.Rows)
	require.EqualValues(t, 1, got.Stats.Counts["skippedFills"])
}

func TestOnlyTradingHoursCountTowardsTheLimitOfFill(t *testing.T) {
	config := summing(timeseries.Config{Size: 100 * time.Millisecond, Hours: []string{"09:00-09:00:01"}, Fill: timeseries.FillWith(0)})
	got := optest.Feed(t, config, optest.Rows(t, plain, "2026-01-09T09:00:00Z 1 \n 2026-01-12T09:00:01Z 2"))
	require.Equal(t, 20, got.Rows.Len())
	config.Hours = []string{"09:00-17:00"}
	got = optest.Feed(t, config, optest.Rows(t, plain, "2026-01-09T09:00:00Z 1 \n 2026-01-19T09:00:01Z 2"))
	require.Equal(t, 2, got.Rows.Len())
	require.EqualValues(t, 1, got.Stats.Counts["skippedFills"])
}
