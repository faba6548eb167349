package rank_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/rank"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

var ranked = expr.List("r = rank(v)")

func TestCrossSectionFunctions(t *testing.T) {
	rows := optest.Rows(t, table.MustSchema("time TIMESTAMP, name STRING, v LONG"), `
		1 eleven_b 30
		1 eleven_a 10
		1 -        -
		1 eleven_b 10
		1 a        70
		2 a        5`)
	got := optest.Feed(t, rank.CrossSection{Time: "time", Metrics: expr.List(
		"r = rank(v)", "dense = denseRank(v)", "share = pctRank(v)", "tile = ntile(v, 3)", "z = round(zscore(v), 2)",
		"byName = rank(name)", "least = min(name)", "middle = med(v)",
	)}, rows)
	optest.Equal(t, `
		r dense share tile z     byName least middle
		3 2     0.75  2    0     3      a     20
		1 1     0.375 1    -0.71 2      a     20
		- -     -     -    -     -      a     20
		1 1     0.375 1    -0.71 3      a     20
		4 3     1     3    1.41  1      a     20
		1 1     1     1    -     1      a     5`, got.Rows)
	require.Equal(t, table.Revision{Time: "time"}, got.Rows.Schema().Revision())
	require.Equal(t, 1, got.Stats.Held)
}

func TestCrossSectionSendsOnlyWhatACorrectionChanges(t *testing.T) {
	schema := optest.Revised(t, "id LONG, time TIMESTAMP, v LONG, flag SYMBOL", "id")
	got := optest.Feed(t, rank.CrossSection{Time: "time", Retain: 5 * time.Second, Metrics: ranked}, optest.Rows(t, schema, `
		1 1 10 NEW
		2 1 20 NEW
		3 1 30 NEW
		4 2 1  NEW
		3 1 15 UPDATE
		3 2 15 UPDATE
		1 - -  DELETE
		5 9 1  NEW
		2 1 0  UPDATE`))
	optest.Equal(t, `
		id v  r flag
		1  10 1 NEW
		2  20 2 NEW
		3  30 3 NEW
		2  20 3 UPDATE
		3  15 2 UPDATE
		3  15 2 DELETE
		2  20 2 UPDATE
		1  10 1 DELETE
		2  20 1 UPDATE
		3  15 2 NEW
		4  1  1 NEW
		5  1  1 NEW`, got.Rows)
	require.Contains(t, got.Rejected.Column("reason").Text(0), "its group is sealed")
	optest.Equal(t, "id\n 2\n 3\n 4\n 5", got.Finals)
}

func TestCrossSectionNumbersRowsWithoutAKey(t *testing.T) {
	config := rank.CrossSection{Key: []string{"sym"}, Metrics: ranked, Emit: rank.EmitImmediate}
	got := optest.Feed(t, config, optest.Rows(t, optest.Revised(t, "sym SYMBOL, v LONG, flag SYMBOL"), "A 5 NEW\n A 7 NEW\n A 3 UPDATE"))
	optest.Equal(t, "in_row v r flag\n 0 5 1 NEW\n 1 7 2 NEW\n 0 5 2 UPDATE\n 1 3 1 UPDATE", got.Rows)
}

func TestCrossSectionTakesAKeyThatReturnsForAnotherRow(t *testing.T) {
	schema := optest.Revised(t, "id LONG, v LONG, flag SYMBOL", "id")
	got := optest.Run(t, optest.Case{Config: rank.CrossSection{Metrics: ranked, Emit: rank.EmitImmediate}, Events: []optest.Event{
		{Rows: optest.Rows(t, schema, "1 5 NEW")}, finalID(t, 1),
		{Rows: optest.Rows(t, schema, "2 4 NEW\n 1 - DELETE\n 1 9 NEW\n 2 6 UPDATE")},
	}})
	optest.Equal(t, "id v r flag\n 1 5 1 NEW\n 1 5 2 UPDATE\n 2 4 1 NEW\n 1 9 3 NEW\n 2 6 2 UPDATE", got.Rows)
	optest.Equal(t, "id\n 1", got.Finals)
	optest.Equal(t, "flag\n DELETE", got.Rejected)
}

func TestCrossSectionEmitsPeriodically(t *testing.T) {
	schema := table.MustSchema("v LONG")
	got := optest.Run(t, optest.Case{
		Config: rank.CrossSection{Metrics: ranked, Emit: rank.EmitPeriodic, Every: 2 * time.Second},
		Events: []optest.Event{
			{Rows: optest.Rows(t, schema, "5"), Wait: time.Second}, {Rows: optest.Rows(t, schema, "3"), Wait: 2 * time.Second},
			{Rows: optest.Rows(t, schema, "4")},
		},
	})
	optest.Equal(t, "v r status\n 5 2 NEW\n 3 1 NEW\n 5 3 UPDATE\n 4 2 NEW", got.Rows)
}

// folded applies a stream's flags. A NEW is another row, even if a final one has its key.
func folded(b table.Batch) (rows []model.Row) {
	if b.Schema().StatusIndex() < 0 {
		return optest.Values(b)
	}
	rowKey, _, _ := b.Schema().FindAll(b.Schema().Revision().RowKey)
	live := model.LiveRows{RowKey: rowKey}
	for _, row := range optest.Values(b) {
		if row[len(row)-1] == table.StatusNew {
			live.Finalize(row)
		}
		live.Apply(row)
	}
	return live.Rows()
}

func TestCrossSectionAgreesWithTheModel(t *testing.T) {
	const columns = "serial LONG, id LONG, k STRING, time TIMESTAMP, v DOUBLE"
	for seed := range 46 {
		random := rand.New(rand.NewPCG(uint64(seed), 2))
		config := rank.CrossSection{
			Metrics: expr.List(model.CrossMetrics...), Emit: []rank.Emit{"", rank.EmitImmediate, "", rank.EmitPeriodic}[seed%4],
		}
		want, schema, revised := model.CrossSection{Time: -1, Value: 4}, table.MustSchema(columns), seed%3 > 0
		if revised {
			schema, want.RowKey = optest.Revised(t, columns+", flag SYMBOL", "id"), []int{1}
		}
		if seed%5 > 0 || seed >= 40 {
			config.Time, want.Time = "time", 3
			config.Delay, config.Retain = time.Duration(random.IntN(2))*time.Second, time.Duration(random.IntN(3))*time.Second
			want.Keep, want.Retain = config.Delay+config.Retain, config.Retain
		}
		if seed%8 == 2 {
			config.Emit = rank.EmitBatch
		}
		if config.Emit == rank.EmitPeriodic {
			config.Every = 2 * time.Second
		}
		if random.IntN(2) == 0 {
			config.Key, want.Key = []string{"k"}, []int{2}
		}
		if seed >= 40 { // one group after another
			config.Key, config.Emit, config.Every, config.Delay, config.Retain = nil, "", 0, 0, 0
			want, schema, revised = model.CrossSection{Time: 3, Value: 4}, table.MustSchema(columns), false
		}
		if random.IntN(3) == 0 {
			config.Filter = "r <= 2"
		}
		c := optest.Case{Config: config, WholeBatches: config.Emit == rank.EmitBatch || config.Emit == "" && config.Time == ""}
		serial := int64(0)
		for range 5 {
			var rows []model.Row
			for range 1 + random.IntN(20) {
				serial++
				row := model.Row{serial, int64(random.IntN(16)), oneOf(random, "A", "A", nil), time.Unix(serial/8-int64(random.IntN(3)), 0).UTC(), awkwardNumber(random)}
				if random.IntN(20) == 0 {
					row[3] = nil
				}
				if revised {
					row = append(row, flag(random))
				}
				rows = append(rows, row)
				want.Push(row)
			}
			c.Events = append(c.Events, optest.Event{Rows: optest.Batch(t, schema, rows), Wait: time.Second})
			if at := time.Unix(serial/8, 0); random.IntN(3) == 0 {
				want.Watermark(at)
				c.Events = append(c.Events, optest.Event{Signal: operator.Watermark{Column: "time", At: at.UnixNano()}})
			}
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			got := optest.Run(t, c)
			require.Equal(t, len(want.Rejected), got.Rejected.Len())
			sent, wanted := folded(got.Rows), want.Result()
			if config.Filter != "" {
				wanted = slices.DeleteFunc(wanted, func(row model.Row) bool { return row[5] != int64(1) && row[5] != int64(2) })
			}
			names := slices.DeleteFunc(got.State.Schema().Names(), func(name string) bool { return name == "in_row" })
			for i := 0; len(names) < got.State.Schema().Len() && i < len(sent); i++ {
				sent[i] = slices.Delete(sent[i], 5, 6)
			}
			compared, err := got.State.Schema().Select(names...)
			require.NoError(t, err)
			bySerial := func(rows []model.Row) table.Batch {
				slices.SortFunc(rows, func(a, b model.Row) int { return model.CompareRows([]model.SortKey{{}}, a, b) })
				return optest.Batch(t, compared, rows)
			}
			optest.Near(t, bySerial(wanted), bySerial(sent))
		})
	}
}

const tradeColumns = "id LONG, time TIMESTAMP, sym SYMBOL, size LONG"

func TestCrossSectionGoesOutWithItsWindows(t *testing.T) {
	trades := optest.Rows(t, table.MustSchema(tradeColumns), "1 1 A 5\n 2 2 B 3\n 3 11 A 1\n 1 1 A 2")
	for _, emit := range []timeseries.Emit{timeseries.EmitClose, timeseries.EmitImmediate} {
		bars := volumes(30 * time.Second)
		bars.Emit = emit
		got := optest.Run(t, optest.Case{
			Config: status.Config{Key: []string{"id"}}, Events: []optest.Event{{Rows: trades}}, KeepOpen: true,
			Then: []operator.Config{
				bars, reactive.Config{Key: []string{"sym"}, Metrics: expr.List("v = cumsum(volume)")},
				rank.CrossSection{Time: "window_start", Metrics: ranked},
			},
		})
		optest.Equal(t, "sym v r status\n A 5 2 NEW\n B 3 1 NEW\n A 2 1 UPDATE\n B 3 2 UPDATE", got.Rows)
	}
}

// A day that a change of clocks could lengthen is known to have closed only when the next has.
func TestCrossSectionGoesOutWithItsDays(t *testing.T) {
	for zone, closing := range map[string]string{"UTC": "86400", "Europe/Paris": "86400 A 1\n 3 172800"} {
		days := volumes(5 * 24 * time.Hour)
		days.Size, days.Calendar, days.Zone = 0, timeseries.Day, zone
		trades := optest.Rows(t, table.MustSchema(tradeColumns), "1 1 A 5\n 2 2 B 3\n 3 "+closing+" A 1\n 4 3 B 4")
		got := optest.Run(t, optest.Case{
			Config: days, Events: []optest.Event{{Rows: trades}}, KeepOpen: true,
			Then: []operator.Config{rank.CrossSection{Time: "window_start", Metrics: expr.List("r = rank(volume)")}},
		})
		optest.Equal(t, "sym r status\n A 2 NEW\n B 1 NEW\n A 1 UPDATE\n B 2 UPDATE", got.Rows)
	}
}

// Corrected trades give the ranks and leaders of the trades as they should have been.
func TestRankingsOfCorrectedBars(t *testing.T) {
	schema := table.MustSchema(tradeColumns)
	for seed := range 8 {
		random := rand.New(rand.NewPCG(uint64(seed), 3))
		var fed, right []model.Row
		for id := range 60 {
			row := model.Row{id, time.Unix(int64(id), 0), oneOf(random, "A", "B", "C", "D"), 1 + random.IntN(1000)}
			fed, right = append(fed, row), append(right, row)
			if old := id - random.IntN(15); old >= 0 && random.IntN(3) == 0 {
				right[old] = model.Row{old, right[old][1], oneOf(random, "A", "B", "C", "D"), 1 + random.IntN(1000)}
				fed = append(fed, right[old])
			}
		}
		bars := volumes(time.Duration(15+5*(seed%2)) * time.Second)
		if seed%4 >= 2 {
			bars.Emit, bars.Delay, bars.Step = timeseries.EmitImmediate, 3*time.Second, 5*time.Second
		}
		chain := []operator.Config{
			bars, reactive.Config{Key: []string{"sym"}, Metrics: expr.List("v = cumsum(volume)")},
			rank.CrossSection{Time: "window_start", Metrics: expr.List("ahead = v - min(v)")},
			rank.CrossSection{Time: "window_start", Metrics: expr.List("r = rank(-ahead)"), Filter: "r <= 3"},
			rank.Top{Key: []string{"window_start"}, By: []string{"r desc", "sym"}, N: 2},
		}
		result := func(r optest.Result) []model.Row {
			for _, earlier := range append(r.Earlier, r) {
				require.Zero(t, earlier.Rejected.Len())
			}
			return folded(r.Rows)
		}
		tagged := status.Config{Key: []string{"id"}}
		want := result(optest.Once(t, optest.Case{Config: tagged, Then: chain, Events: []optest.Event{{Rows: optest.Batch(t, schema, right)}}}))
		require.NotEmpty(t, want)
		require.ElementsMatch(t, want, result(optest.Feed(t, tagged, optest.Batch(t, schema, fed), chain...)))
	}
}

func TestCrossSectionMemoryIsFlat(t *testing.T) {
	tagged := status.Config{Key: []string{"id"}, Time: "time", TTL: time.Minute}
	bySize := expr.List("r = rank(size)")
	mustBeFlat(t, endlessTrades(t), rank.CrossSection{Time: "time", Metrics: bySize})
	mustBeFlat(t, endlessTrades(t), tagged, rank.CrossSection{Time: "time", Key: []string{"sym"}, Retain: time.Minute, Metrics: bySize})
	mustBeFlat(t, endlessTrades(t), tagged, volumes(time.Minute), rank.CrossSection{Time: "window_start", Metrics: expr.List("r = rank(volume)")})
	mustBeFlat(t, endlessTrades(t), status.Config{Key: []string{"sym"}}, rank.CrossSection{Key: []string{"id"}, Metrics: bySize})
}

// Each copy keeps the clock of the whole stream, so it rejects what one step would.
func TestCrossSectionCopiesShareOneClock(t *testing.T) {
	rows := optest.Rows(t, table.MustSchema("time TIMESTAMP, sym SYMBOL, v LONG"), "1 A 1\n 2 B 1\n 1 A 2\n 2 A 3\n 3 B 1")
	runner, err := operator.NewRunner(rank.CrossSection{Time: "time", Key: []string{"sym"}, Metrics: ranked}, rows.Schema())
	require.NoError(t, err)
	by, err := runner.Operator().(operator.Partitioner).Partition([]string{"sym"})
	require.NoError(t, err)
	require.Equal(t, []string{"sym"}, by)

	own := step.Subset{Rows: []int32{0, 2, 3}}
	runner.Operator().(step.Linked).HostLink().Share = &rowstate.Share{Whole: rows.Columns(), Rows: own.Rows}
	mine, _, err := own.Take(rows, nil)
	require.NoError(t, err)
	sent, err := runner.Push(0, mine)
	require.NoError(t, err)
	optest.Equal(t, "time v\n 1 1\n 2 3", sent)
}

func TestCrossSectionRefuses(t *testing.T) {
	schema := table.MustSchema("time TIMESTAMP, sym SYMBOL, v LONG")
	for want, config := range map[string]rank.CrossSection{
		"it needs metrics":              {},
		`emit cannot be "batches" (did`: {Metrics: ranked, Emit: "batches"},
		"need time":                     {Metrics: ranked, Retain: 1},
		"delay is -1ns":                 {Metrics: ranked, Time: "time", Delay: -1},
		"periodic needs every":          {Metrics: ranked, Emit: rank.EmitPeriodic},
		"every needs emit":              {Metrics: ranked, Every: 1},
		"key includes the time column":  {Metrics: ranked, Time: "time", Key: []string{"time"}},
		"time: ":                        {Metrics: ranked, Time: "v"},
		"has a column of that name":     {Metrics: expr.List("v = rank(v)")},
		`metric "tile"`:                 {Metrics: expr.List("tile = ntile(v, 0)")},
		`metric "z"`:                    {Metrics: expr.List("z = zscore(sym)")},
		"filter: ":                      {Filter: "rank(v)"},
	} {
		_, err := build(config, schema)
		require.ErrorContains(t, err, want)
	}
	bars, err := build(timeseries.Config{Time: "time", Key: []string{"sym"}, Size: time.Minute, Metrics: expr.List("v = sum(v)")}, schema)
	require.NoError(t, err)
	_, err = build(rank.CrossSection{Time: "window_start", Metrics: ranked}, bars.Schema())
	require.ErrorContains(t, err, "set clock: stream")

	live, err := build(rank.CrossSection{Key: []string{"sym"}, Metrics: ranked}, schema)
	require.NoError(t, err)
	_, err = live.(operator.Partitioner).Partition([]string{"sym"})
	require.ErrorContains(t, err, "emit: batch")
}
