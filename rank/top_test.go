package rank_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/rank"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

func TestTopSendsTheRanksThatChange(t *testing.T) {
	schema := optest.Revised(t, "sym SYMBOL, v LONG, flag SYMBOL", "sym")
	got := optest.Feed(t, rank.Top{By: []string{"v desc"}, N: 2}, optest.Rows(t, schema, `
		A 5 NEW
		B 7 NEW
		C 1 NEW
		B 7 UPDATE
		B - DELETE
		D - DELETE
		C - DELETE`))
	optest.Equal(t, `
		rank sym v flag
		1    A   5 NEW
		1    B   7 UPDATE
		2    A   5 NEW
		1    A   5 UPDATE
		2    C   1 UPDATE
		2    C   1 DELETE`, got.Rows)
	optest.Equal(t, "sym\n D", got.Rejected)
	optest.Equal(t, "sym v rank\n A 5 1", got.State)
	require.Equal(t, table.Revision{StatusColumn: "flag", RowKey: []string{"rank"}}, got.Rows.Schema().Revision())
}

func TestTopWithoutARowKeyReplacesTheNewestRowOfTheKey(t *testing.T) {
	schema := optest.Revised(t, "sym SYMBOL, v LONG, flag SYMBOL")
	got := optest.Feed(t, rank.Top{Key: []string{"sym"}, By: []string{"v"}, N: 1},
		optest.Rows(t, schema, "A 5 NEW\n A 6 NEW\n A 1 NEW\n B 2 NEW\n A 9 UPDATE\n A 9 DELETE"))
	optest.Equal(t, "sym v flag\n A 5 NEW\n A 1 UPDATE\n B 2 NEW\n A 5 UPDATE", got.Rows)
	require.Equal(t, 1, got.Rejected.Len())
}

func TestTopAgreesWithTheModel(t *testing.T) {
	const columns = "id LONG, k SYMBOL, v DOUBLE, name STRING, sym SYMBOL, up BOOL, n LONG"
	orders := []struct {
		terms []string
		keys  []model.SortKey
	}{
		{[]string{"v"}, []model.SortKey{{Column: 2}}},
		{[]string{"v desc", "sym"}, []model.SortKey{{Column: 2, Descending: true}, {Column: 4}}},
		{[]string{"name desc"}, []model.SortKey{{Column: 3, Descending: true}}},
		{[]string{"up", "n desc"}, []model.SortKey{{Column: 5}, {Column: 6, Descending: true}}},
		{[]string{"n", "up desc", "v"}, []model.SortKey{{Column: 6}, {Column: 5, Descending: true}, {Column: 2}}},
	}
	for seed := range 30 {
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		by, revised := orders[seed%len(orders)], seed%3 > 0
		config, want := rank.Top{By: by.terms, N: 1 + random.IntN(4)}, model.Top{By: by.keys}
		want.N = config.N
		schema := table.MustSchema(columns)
		if revised {
			schema, want.RowKey = optest.Revised(t, columns+", flag SYMBOL", "id"), []int{0}
		}
		if seed%4 > 0 {
			config.Key, want.Key = []string{"k"}, []int{1}
		}
		c := optest.Case{Config: config}
		for range 6 {
			var rows []model.Row
			for range 1 + random.IntN(30) {
				text := func() any { return oneOf(random, nil, "", "a", "a long text 1", "a long text 2") }
				row := model.Row{
					int64(random.IntN(25)), oneOf(random, "A", "A", "B", nil), awkwardNumber(random), text(), text(),
					oneOf(random, true, false, nil), oneOf(random, nil, int64(-1), int64(1<<63-1), int64(random.IntN(9))),
				}
				if revised {
					row = append(row, flag(random))
				}
				rows = append(rows, row)
				want.Push(row)
			}
			c.Events = append(c.Events, optest.Event{Rows: optest.Batch(t, schema, rows)})
			for i := random.IntN(8); revised && i > 0; i-- {
				id := int64(random.IntN(25))
				want.Finalize(model.Row{id})
				c.Events = append(c.Events, finalID(t, id))
			}
		}
		got := optest.Run(t, c)
		optest.Identical(t, optest.Batch(t, got.Rows.Schema(), want.Sent), got.Rows, "rows")
		require.Equal(t, len(want.Rejected), got.Rejected.Len())
	}
}

func volumes(retain time.Duration) timeseries.Config {
	return timeseries.Config{
		Time: "time", Key: []string{"sym"}, Size: 10 * time.Second, Clock: timeseries.ClockStream, Retain: retain,
		Metrics: expr.List("volume = sum(size)"),
	}
}

var busiest = rank.Top{Key: []string{"window_start"}, By: []string{"volume desc"}, N: 1}

func TestTopForgetsSealedWindows(t *testing.T) {
	trades := optest.Rows(t, table.MustSchema(tradeColumns), `
		1 1  A 5
		2 2  B 3
		3 11 A 1
		1 1  A 2
		4 25 B 1`)
	got := optest.Feed(t, status.Config{Key: []string{"id"}}, trades, volumes(10*time.Second), busiest)
	optest.Equal(t, `
		window_start sym volume status
		0            A   5      NEW
		0            B   3      UPDATE
		10           A   1      NEW
		20           B   1      NEW`, got.Rows)
	optest.Equal(t, "window_start rank\n 0 1", got.Finals)
	optest.Equal(t, "window_start sym\n 10 A", got.State)
	require.NotEmpty(t, got.Watermarks)

	bars := got.Earlier[1].Rows
	late := optest.Run(t, optest.Case{Config: busiest, Events: []optest.Event{
		{Signal: operator.Watermark{Column: "window_start", At: 1}}, {Rows: bars.Slice(0, 1)},
	}})
	require.Contains(t, late.Rejected.Column("reason").Text(0), "its window is sealed")
	require.Zero(t, late.Stats.Keys)
}

func TestTopMemoryIsFlat(t *testing.T) {
	trades := endlessTrades(t)
	largest := rank.Top{Key: []string{"sym"}, By: []string{"size desc"}, N: 3}
	mustBeFlat(t, trades, largest)
	mustBeFlat(t, trades, status.Config{Key: []string{"id"}, Time: "time", TTL: time.Minute}, largest)
	mustBeFlat(t, trades, volumes(0), busiest)
	mustBeFlat(t, trades, volumes(time.Minute), busiest)
}

func TestTopRefuses(t *testing.T) {
	schema := table.MustSchema("sym SYMBOL, volume LONG")
	by := []string{"volume"}
	for want, config := range map[string]rank.Top{
		"by is missing":                   {N: 1},
		"n is 0":                          {By: by},
		`by: no column "volum" (did you `: {By: []string{"volum desc"}, N: 1},
		`key: no column "symbol"`:         {Key: []string{"symbol"}, By: by, N: 1},
	} {
		_, err := build(config, schema)
		require.ErrorContains(t, err, want)
	}
	_, err := build(rank.Top{By: by, N: 1}, table.MustSchema("rank LONG, volume LONG"))
	require.ErrorContains(t, err, `it adds the column "rank"`)
}

func TestTopPartitions(t *testing.T) {
	const columns = "sym SYMBOL, id LONG, v LONG, flag SYMBOL"
	partition := func(schema *table.Schema, by string) error {
		op, err := build(rank.Top{Key: []string{"sym"}, By: []string{"v"}, N: 1}, schema)
		require.NoError(t, err)
		_, err = op.(operator.Partitioner).Partition([]string{by})
		return err
	}
	require.NoError(t, partition(table.MustSchema(columns), "sym"))
	require.NoError(t, partition(optest.Revised(t, columns, "sym", "id"), "sym"))
	require.ErrorContains(t, partition(table.MustSchema(columns), "id"), "key [sym]")
	require.ErrorContains(t, partition(optest.Revised(t, columns, "id"), "sym"), "rowKey [id]")
}
