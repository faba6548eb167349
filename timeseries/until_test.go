package timeseries_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

func xsOf(rows []*model.Reading) (xs []float64, sum float64) {
	for _, r := range rows {
		if x, ok := r.X.(float64); ok {
			xs, sum = append(xs, x), sum+x
		}
	}
	return slices.Sorted(slices.Values(xs)), sum
}

var conditions = []named[func([]*model.Reading) bool]{
	{"count() >= 1", func([]*model.Reading) bool { return true }},
	{`count() >= (k == "A" ? 2 : 5)`, func(rows []*model.Reading) bool { return len(rows) >= 5 || len(rows) >= 2 && rows[0].Key == "A" }},
	{"total >= 2.05", func(rows []*model.Reading) bool { _, sum := xsOf(rows); return sum >= 2.05 }},
	{"count(x) > 13", func(rows []*model.Reading) bool { xs, _ := xsOf(rows); return len(xs) > 13 }},
	{"max(x) - min(x) >= 0.75", func(rows []*model.Reading) bool { xs, _ := xsOf(rows); return xs != nil && xs[len(xs)-1]-xs[0] >= 0.75 }},
	{"nunique(x) >= 4", func(rows []*model.Reading) bool { xs, _ := xsOf(rows); return len(slices.Compact(xs)) >= 4 }},
	{`window_end - window_start >= "1d"`, func(rows []*model.Reading) bool { return rows[len(rows)-1].Time-rows[0].Time >= 10*tick }},
}

// barsOf spells the model's bars, which are all closed if the input has ended.
func barsOf(t *testing.T, m *model.Bars, schema *table.Schema, ended bool, want func(model.Bar) bool) table.Batch {
	var rows [][]any
	for _, key := range m.Keys() {
		for n, b := range m.Of(key) {
			if b.Closed = b.Closed || ended; want(b) {
				row := append([]any{key, n, at(b.Start), at(b.End)}, b.ByArrival().Metrics()...)
				if row = row[:min(schema.Len(), len(row))]; schema.Index("closed") >= 0 {
					row = append(row[:schema.Len()-1], b.Closed)
				}
				rows = append(rows, row)
			}
		}
	}
	return sorted(t, optest.Batch(t, schema, rows))
}

func TestBarsAgreeWithTheModel(t *testing.T) {
	seed, withdrawn := 0, 0
	for _, condition := range conditions {
		for _, emit := range emits {
			for _, rule := range []string{appendOnly, byRowKey, byNewest} {
				for round := range (*seeds + 1) / 2 {
					seed++
					t.Run(fmt.Sprintf("%s/%s/%s/%d", condition.name, emit, rule, round), func(t *testing.T) {
						withdrawn += checkBars(t, newHistory(seed, rule), condition, emit, round)
					})
				}
			}
		}
	}
	require.Greater(t, withdrawn, 20)
}

// checkBars returns how many bars were withdrawn.
func checkBars(t *testing.T, h *history, condition named[func([]*model.Reading) bool], emit timeseries.Emit, round int) (withdrawn int) {
	c := h.settings(timeseries.Config{Until: condition.name}, emit)
	c.Delay, c.Fill, c.Retain, h.reach = 0, "", c.Retain*time.Duration(1+h.IntN(8)), 4+h.IntN(20)
	if h.oneIn(2) {
		c.Metrics = c.Metrics[:8] // none of which keeps its values, so that there are marks
	}
	t.Logf("%+v", c)
	m := &model.Bars{Until: condition.value, Retain: c.Retain, StreamClock: c.Clock == timeseries.ClockStream, RowKey: h.rule == byRowKey}
	events, rejected := h.play(t, c, m, 3+h.IntN(8), 12)
	if emit == timeseries.EmitPeriodic {
		events = append(events, optest.Event{Wait: c.Every})
	}
	run, ended := optest.Once, h.oneIn(2)
	if round%2 == 0 && h.oneIn(2) {
		run = optest.Run
	}
	got := run(t, optest.Case{Config: c, Events: events, KeepOpen: !ended, WholeBatches: emit == timeseries.EmitBatch})

	rows := folded(t, got.Rows)
	optest.Near(t, barsOf(t, m, rows.Schema(), ended, func(b model.Bar) bool { return b.Closed || emit != timeseries.EmitClose }), sorted(t, rows))
	optest.Near(t, barsOf(t, m, got.State.Schema(), false, func(b model.Bar) bool { return !b.Closed }), sorted(t, got.State))
	gotRejected, err := table.NewBinder(feedSchema(t, appendOnly)).Bind(got.Rejected)
	require.NoError(t, err)
	optest.Near(t, optest.Batch(t, gotRejected.Schema(), rejected), gotRejected)
	require.EqualValues(t, m.Unmatched, got.Stats.Counts["unmatchedUpdates"])
	if got.Rows.Schema().StatusIndex() < 0 {
		return 0
	}
	if ended {
		require.Equal(t, rows.Len(), got.Finals.Len())
	}
	for row := range got.Rows.Len() {
		if got.Rows.Column("status").Text(row) == table.StatusDelete {
			withdrawn++
		}
	}
	return withdrawn
}

// The filter makes rows come and go in the middle of their keys' order.
func TestCorrectedBarsHaveTheBitsOfRightOnes(t *testing.T) {
	for seed := range 3 * *seeds {
		h := newHistory(seed, byRowKey)
		h.tidy, h.reach = true, 150
		var rows [][]any
		for range 400 {
			r := h.next()
			rows = append(rows, feedRow(r))
		}
		feed := optest.Batch(t, feedSchema(t, byRowKey), rows)
		c := timeseries.Config{
			Time: "time", Key: []string{"k"}, Retain: 10_000 * tick, Emit: emits[seed%2],
			Until:   []string{"sum(x) >= 5", "sum(x) >= 40", "count() >= 9"}[seed%3],
			Metrics: expr.List(append(model.BarMetrics, "spread = std(x)", "name = last(id)")...),
		}
		if seed%4 < 2 {
			c.Metrics = c.Metrics[:8] // none of which keeps its values, so that there are marks
		}
		run := func(feed table.Batch) table.Batch {
			got := optest.Once(t, optest.Case{Config: operator.Filter{Where: "y > 0.3"}, Then: []operator.Config{c}, Events: []optest.Event{{Rows: feed}}})
			require.Zero(t, got.Rejected.Len())
			return sorted(t, folded(t, got.Rows))
		}
		want := run(folded(t, feed))
		for _, fastPaths := range []bool{true, false} {
			restore := tuning.Set(fastPaths, true)
			got := run(feed)
			restore()
			optest.Identical(t, want, got, "folded output")
		}
	}
}

func volumeBars(retain time.Duration) timeseries.Config {
	return timeseries.Config{Time: "time", Until: "total >= 100", Retain: retain, Metrics: expr.List("total = sum(v)")}
}

func TestACorrectionCutsTheLaterBarsAgain(t *testing.T) {
	got := optest.Feed(t, volumeBars(time.Minute), optest.Rows(t, revised(t), `
		1 A 1 60 NEW
		2 A 2 50 NEW
		3 A 3 30 NEW
		4 A 4 70 NEW
		5 A 5 20 NEW
		1 A 1 55 UPDATE
		1 A 1 6  UPDATE`))
	optest.Equal(t, `
		bar window_start window_end total status
		0 1 2 110 NEW
		1 3 4 100 NEW
		0 1 2 105 UPDATE
		0 1 4 156 UPDATE
		1 3 4 100 DELETE
		1 5 5 20  NEW`, got.Rows)
}

func TestWithoutRetainOnlyTheOpenBarCanBeCorrected(t *testing.T) {
	feed := optest.Rows(t, table.MustSchema("id LONG, time TIMESTAMP, v DOUBLE"), "1 1 100 \n 2 2 10 \n 3 3 20 \n 2 2 100 \n 1 9 5")
	got := optest.Feed(t, status.Config{Key: []string{"id"}}, feed, volumeBars(0))
	optest.Equal(t, "bar total \n 0 100 \n 1 100 \n 2 20", got.Rows)
	require.Equal(t, -1, got.Rows.Schema().StatusIndex())
	require.Contains(t, got.Rejected.Column("reason").Text(0), "raise retain")
}

func TestBarsByTimeOfArrival(t *testing.T) {
	config := timeseries.Config{Until: `count() >= 3 or window_end - window_start >= "5s"`, Metrics: expr.List("total = sum(v)")}
	got := optest.Run(t, optest.Case{Config: config, Events: []optest.Event{
		{Rows: optest.Rows(t, plain, "- 1 \n - 2 \n - 4 \n - 8"), Wait: 7 * second},
		{Rows: optest.Rows(t, plain, "- 16 \n - 32")},
	}})
	optest.Equal(t, "window_start window_end total \n 0 0 7 \n 0 7 24 \n 7 7 32", got.Rows)
}

func TestSealedBarsLeaveNothingBehind(t *testing.T) {
	runner := mustRun(t, volumeBars(10*second), revised(t))
	var sizes []int
	for batch := range 40 {
		var rows [][]any
		for i := batch * 100; i < (batch+1)*100; i++ {
			rows = append(rows, []any{i, "A", at(time.Duration(i) * second), 30.0, "NEW"}, []any{i, "A", at(time.Duration(i) * second), 35.0, "UPDATE"})
		}
		_, err := runner.Push(0, optest.Batch(t, revised(t), rows))
		require.NoError(t, err)
		sizes = append(sizes, runner.Operator().(operator.Reporter).Stats().Bytes)
	}
	require.LessOrEqual(t, sizes[39], sizes[9]*11/10)
}

func TestDamagedBarsDoNotPanic(t *testing.T) {
	config := volumeBars(time.Minute)
	config.Key, config.Emit = []string{"k"}, timeseries.EmitImmediate
	for _, schema := range []*table.Schema{revised(t), table.MustSchema(revised(t).String())} {
		used := mustRun(t, config, schema)
		_, err := used.Push(0, optest.Rows(t, schema, "1 A 1 60 NEW \n 2 A 2 50 NEW \n 3 B 3 30 NEW \n 4 A 4 70 NEW"))
		require.NoError(t, err)
		state := mustSave(t, used)
		for i := range state {
			damaged := slices.Clone(state)
			damaged[i] ^= 2
			require.NotPanics(t, func() { _ = mustRun(t, config, schema).Operator().(operator.Saver).Restore(damaged) })
		}
	}
}
