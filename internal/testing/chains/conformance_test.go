package chains

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries/store"
)

// A rule is some rows (id, sym, time, x, flag) and what every step and table makes of
// them. Each x is a power of two, so a sum says which versions stand.
type rule struct {
	name, rows string
	stand      []float64 // in order of first arrival
	strays     int       // DELETEs of rows that are not held
	badFlags   int
	final      bool // a row is final before its key comes again
}

var rules = []rule{
	{name: "an UPDATE keeps its row's place", rows: "1 A 1 1 NEW \n 2 A 1 2 NEW \n 1 A 1 4 UPDATE", stand: []float64{4, 2}},
	{name: "an UPDATE changes the group and the time", rows: "1 A 1 1 NEW \n 2 A 2 2 NEW \n 1 B 7 4 UPDATE", stand: []float64{4, 2}},
	{name: "an unknown UPDATE adds a row", rows: "1 A 1 1 NEW \n 2 A 2 2 UPDATE \n 2 A 2 4 UPDATE", stand: []float64{1, 4}},
	{name: "a re-sent NEW is an UPDATE", rows: "1 A 1 1 NEW \n 2 A 2 2 NEW \n 1 A 1 4 NEW", stand: []float64{4, 2}},
	{name: "a DELETE needs only the key", rows: "1 A 1 1 NEW \n 2 A 2 2 NEW \n 1 - - - DELETE", stand: []float64{2}},
	{name: "a DELETE's other values are not read", rows: "1 A 1 1 NEW \n 2 B 2 2 NEW \n 1 B 2 4 DELETE", stand: []float64{2}},
	{name: "an unknown DELETE changes nothing", rows: "1 A 1 1 NEW \n 2 A 1 1 DELETE", stand: []float64{1}, strays: 1},
	{name: "a second DELETE is unknown", rows: "1 A 1 1 NEW \n 2 A 2 2 NEW \n 1 A 1 1 DELETE \n 1 A 1 1 DELETE", stand: []float64{2}, strays: 1},
	{name: "a deleted key returns as the last row", rows: "1 A 1 1 NEW \n 2 A 1 2 NEW \n 1 A 1 1 DELETE \n 1 A 1 4 NEW", stand: []float64{2, 4}},
	{name: "an UPDATE brings a deleted key back", rows: "1 A 1 1 NEW \n 2 A 1 2 NEW \n 1 A 1 1 DELETE \n 1 A 1 4 UPDATE", stand: []float64{2, 4}},
	{name: "null is a key like any other", rows: "- A 1 1 NEW \n 0 A 2 2 NEW \n - A 1 4 UPDATE", stand: []float64{4, 2}},
	{name: "other flags change nothing", rows: "1 A 1 1 NEW \n 1 A 1 2 update \n 2 A 1 4 -", stand: []float64{1}, badFlags: 2},
	{name: "a key that returns after Final is another row", final: true,
		rows: "1 A 1 1 NEW \n 2 A 30 2 NEW \n 1 A 31 4 NEW \n 1 A 31 8 UPDATE", stand: []float64{1, 2, 8}},
	{name: "an UPDATE after Final is another row", final: true,
		rows: "1 A 1 1 NEW \n 2 A 30 2 NEW \n 1 B 31 4 UPDATE", stand: []float64{1, 2, 4}},
	{name: "a DELETE does not reach a final row", final: true,
		rows: "1 A 1 1 NEW \n 2 A 30 2 NEW \n 1 A 31 4 NEW \n 1 - - - DELETE \n 1 - - - DELETE", stand: []float64{1, 2}, strays: 1},
}

// A subject is a step whose folded output has the x of each row that stands, or sums of them.
type subject struct {
	step string
	sums bool // or else they are in order too
	// passes says that it holds no rows, so that it leaves a stray DELETE for the next step to reject.
	passes bool
}

var subjects = []subject{
	{step: `filter: "true"`},
	{step: `select: [id, x]`, passes: true},
	{step: `select: ["id = string(id)", x]`, passes: true},
	{step: `changelog: {}`},
	{step: `reactive: {key: sym, history: 100, metrics: {n: cumcount(x)}}`},
	{step: `reactive: {time: time, key: sym, history: 100, metrics: {n: cumcount(x)}}`},
	{step: `timeseries: {key: sym, metrics: {x: sum(x)}}`, sums: true},
	{step: `timeseries: {time: time, key: sym, size: 5s, delay: 1m, metrics: {x: sum(x)}}`, sums: true},
	{step: `timeseries: {time: time, key: sym, size: 5s, retain: 1m, emit: immediate, metrics: {x: sum(x)}}`, sums: true},
	{step: `timeseries: {time: time, size: 4s, step: 2s, retain: 1m, metrics: {x: sum(x) / 2}}`, sums: true},
	{step: `timeseries: {time: time, key: sym, gap: 2s, retain: 1m, metrics: {x: sum(x)}}`, sums: true},
	{step: `from: [feed, twin], merge: {using: time}`, passes: true},
	{step: `from: [feed, twin], merge: {using: time, groupBy: sym}`, passes: true, sums: true},
	{step: `from: [feed, quotes], asof: {time: time, key: sym, retain: 1m}`, passes: true},
	{step: `from: [feed, twin], union: {}`, passes: true},
	{step: `from: [feed, quotes], asof: {time: time, key: sym, retain: 1m, direction: nearest, clock: key}`, passes: true},
	{step: `from: [feed, quotes], windowJoin: {time: time, key: sym, between: [-1s, 0s], retain: 1m, metrics: {n: count()}}`, passes: true},
	{step: `from: [feed, quotes], lookup: {key: sym}`, passes: true},
	{step: `from: [feed, quotes], join: {key: sym, kind: left}`},
	{step: `from: [feed, quotes], join: {key: sym, kind: anti}`},
	{step: `from: [feed, twin], join: {key: id, kind: full}`, sums: true},
	{step: `from: [feed, quotes], join: {key: sym, kind: left, time: time, between: [0s, 1s], delay: 1m}`},
	{step: `from: [quotes, feed], join: {key: sym, kind: full}`, sums: true},
	{step: `timeseries: {time: time, key: sym, until: count() >= 2, retain: 1m, metrics: {x: sum(x)}}`, sums: true},
	{step: `crossSection: {key: sym, metrics: {place: rank(x)}}`, sums: true},
	{step: `crossSection: {time: time, retain: 1m, metrics: {place: rank(x)}}`, sums: true},
	{step: `crossSection: {time: time, delay: 1m, metrics: {place: rank(x)}}`, sums: true},
	{step: `top: {by: x, n: 9}`, sums: true},
	{step: `top: {key: sym, by: time, n: 9}`, sums: true},
}

const conformanceSources = `
sources:
  feed: {columns: {id: LONG, sym: SYMBOL, time: TIMESTAMP, x: DOUBLE, flag: SYMBOL}, statusColumn: flag, rowKey: id, time: time, ttl: 10s}
  twin: {columns: {id: LONG, sym: SYMBOL, time: TIMESTAMP, x: DOUBLE, flag: SYMBOL}, statusColumn: flag, rowKey: id}
  quotes: {columns: {sym: SYMBOL, time: TIMESTAMP, bid: DOUBLE}}
`

// eachWay calls test with a rule's rows in one batch, one by one, with a restart after each, and
// in one batch to three workers. It gives a graph that has had them, and calls watch before each starts.
func eachWay(t *testing.T, r rule, steps string, watch func(*graph), test func(t *testing.T, g *graph)) {
	t.Helper()
	for _, way := range []string{"whole", "by rows", "restarted", "split"} {
		t.Run(r.name+"/"+way, func(t *testing.T) {
			workers := 1
			if way == "split" {
				workers = 3
				defer tuning.Set(true, true)()
			}
			launch := func(outputs map[string]*fold) *graph {
				g := build(t, conformanceSources+steps, workers)
				g.outputs = outputs
				watch(g)
				return g.start()
			}
			g, batches := launch(map[string]*fold{}), strings.Split(r.rows, "\n")
			if way == "whole" || way == "split" {
				batches = []string{r.rows}
			}
			for _, rows := range batches {
				g.send("feed", rows)
				if way == "restarted" {
					old := g
					g = launch(old.outputs)
					require.NoError(t, g.loadFrom(old))
				}
			}
			test(t, g)
		})
	}
}

func sum(xs []float64) (total float64) {
	for _, x := range xs {
		total += x
	}
	return total
}

func TestEveryStepGivesACorrectionOneMeaning(t *testing.T) {
	for _, s := range subjects {
		// After a user's operator the step must work out the rows' identity itself.
		for _, input := range []string{"feed", "user"} {
			step := strings.Replace(s.step, "feed", input, 1)
			if !strings.HasPrefix(step, "from:") {
				step = "from: " + input + ", " + step
			}
			steps := fmt.Sprintf("steps:\n  - {name: user, from: feed, filter: 'true'}\n  - {name: out, %s}\n", step)
			t.Run(step, func(t *testing.T) {
				for _, r := range rules {
					eachWay(t, r, steps, func(*graph) {}, func(t *testing.T, g *graph) { s.check(t, r, g) })
				}
			})
		}
	}
}

func (s subject) check(t *testing.T, r rule, g *graph) {
	t.Helper()
	require.NoError(t, g.run.Finish(t.Context()))
	out, got := g.outputs["out"], []float64(nil)
	for _, row := range out.current() {
		x, _ := row[out.schema.Index("x")].(float64)
		got = append(got, x)
	}
	if s.sums {
		require.Equal(t, sum(r.stand), sum(got))
	} else {
		require.Equal(t, r.stand, got)
	}
	if s.passes {
		require.Len(t, g.rejected, r.badFlags)
		return
	}
	require.Len(t, g.rejected, r.badFlags+r.strays)
	require.Empty(t, out.illFormed)
}

func requireStand(t *testing.T, want []float64, rows table.Rows) {
	t.Helper()
	got, err := table.Values[float64](rows, "x")
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestEveryViewGivesACorrectionOneMeaning(t *testing.T) {
	for _, r := range rules {
		var byID, bySym *table.Keyed
		watch := func(g *graph) { byID, bySym = g.node("feed").View("byID"), g.node("feed").View("bySym", "sym") }
		eachWay(t, r, "steps:\n  - {name: out, from: [quotes, feed], lookup: {key: sym}}", watch, func(t *testing.T, g *graph) {
			requireStand(t, r.stand, byID)
			require.EqualValues(t, r.badFlags, g.node("byID").Stats().Rejected)
			require.EqualValues(t, r.badFlags+r.strays, g.node("out").Stats().Rejected)

			// By another key than the row key, the row that stands and came last is current.
			newest := map[any]any{}
			for _, row := range g.outputs["feed"].current() {
				newest[row[1]] = row[3]
			}
			state, err := g.node("out").State(t.Context())
			require.NoError(t, err)
			for _, rows := range []table.Batch{state, concat(t, bySym)} {
				got := map[any]any{}
				for _, row := range optest.Values(rows) {
					got[row[1]] = row[3]
				}
				require.Equal(t, newest, got)
			}
		})
	}
}

// A table has no rejected output, and hears of no Final unless it is told.
func TestEveryTableGivesACorrectionOneMeaning(t *testing.T) {
	schema := optest.Revised(t, "id LONG, sym SYMBOL, time TIMESTAMP, x DOUBLE, flag SYMBOL", "id")
	for _, r := range slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return r.final }) {
		t.Run(r.name, func(t *testing.T) {
			rows := optest.Rows(t, schema, r.rows)
			keyed, err := table.NewKeyed(schema)
			require.NoError(t, err)
			folded, err := table.Fold(rows)
			if r.badFlags > 0 {
				require.ErrorContains(t, err, "unknown status")
				require.ErrorContains(t, keyed.Append(rows), "unknown status")
				require.Zero(t, keyed.Len())
				return
			}
			require.NoError(t, err)
			require.NoError(t, keyed.Append(rows))
			requireStand(t, r.stand, folded)
			requireStand(t, r.stand, keyed)
		})
	}
}

// The store's row key is its source and its timestamp, which are never null.
func TestTheStoreGivesACorrectionOneMeaning(t *testing.T) {
	feed := optest.Revised(t, "source SYMBOL, sym SYMBOL, time TIMESTAMP, x DOUBLE, flag SYMBOL")
	schema := optest.Revised(t, "timestamp TIMESTAMP, source SYMBOL, x DOUBLE, flag SYMBOL", "timestamp", "source")
	for _, r := range slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return r.final }) {
		t.Run(r.name, func(t *testing.T) {
			var rows [][]any
			for _, row := range optest.Values(optest.Rows(t, feed, r.rows)) {
				rows = append(rows, []any{time.Unix(1, 0), row[0], row[3], row[4]})
			}
			s, err := store.New(store.Config{Fields: table.MustSchema("x DOUBLE")})
			require.NoError(t, err)
			appendErr := s.Append(t.Context(), optest.Batch(t, schema, rows))
			found, err := s.Query(store.Query{})
			require.NoError(t, err)
			if r.badFlags > 0 {
				require.ErrorContains(t, appendErr, "unknown status")
				require.Zero(t, found.Len())
				return
			}
			require.NoError(t, appendErr)
			require.ElementsMatch(t, r.stand, found.Column("x").Doubles())
		})
	}
}

// events sends every version, so it needs to know no row.
func TestEventsPassesEachVersionOn(t *testing.T) {
	for _, r := range rules {
		eachWay(t, r, "steps:\n  - {name: out, from: feed, events: {}}", func(*graph) {}, func(t *testing.T, g *graph) {
			require.Len(t, g.outputs["out"].current(), strings.Count(r.rows, "NEW")+strings.Count(r.rows, "UPDATE"))
			require.Len(t, g.rejected, r.badFlags)
		})
	}
}

// Without a row key, an UPDATE means the newest row of its group, and a DELETE nothing.
func TestEveryStepGivesACorrectionWithoutARowKeyOneMeaning(t *testing.T) {
	for _, step := range []string{
		`reactive: {key: sym, metrics: {all: cumsum(x)}}`,
		`timeseries: {key: sym, metrics: {all: sum(x)}}`,
		`timeseries: {time: time, key: sym, size: 1m, metrics: {all: sum(x)}}`,
		`timeseries: {time: time, key: sym, gap: 1m, metrics: {all: sum(x)}}`,
	} {
		g := build(t, "sources:\n  feed: {columns: {sym: SYMBOL, time: TIMESTAMP, x: DOUBLE, flag: SYMBOL}, statusColumn: flag}\n"+
			"steps:\n  - {name: out, "+step+"}", 1).start()
		g.send("feed", "A 1 1 NEW \n A 2 2 NEW \n B 3 4 UPDATE \n A 2 8 UPDATE \n A 2 8 DELETE")
		state, err := g.node("out").State(t.Context())
		require.NoError(t, err)
		optest.Equal(t, "sym all \n A 9 \n B 4", state)
		require.Len(t, g.rejected, 1, step)
		require.Contains(t, g.rejected[0], "set rowKey", step)
	}
}

func TestANewThatIsSentAgainPastHistoryIsTheLastRow(t *testing.T) {
	g := build(t, conformanceSources+"steps:\n  - {name: out, from: feed, reactive: {metrics: {before: prev(x)}}}", 1)
	out := g.node("out").Table()
	g.start().send("feed", "1 A 1 1 NEW \n 2 A 1 2 NEW \n 1 A 1 4 NEW")
	optest.Equal(t, "id before flag \n 1 - NEW \n 2 1 NEW \n 1 2 NEW", concat(t, out))
}
