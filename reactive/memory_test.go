package reactive_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/table"
)

const serialColumns = "id LONG, sym LONG, time TIMESTAMP, x DOUBLE"

func serialSchemas(t *testing.T) []*table.Schema {
	return []*table.Schema{table.MustSchema(serialColumns), optest.Revised(t, serialColumns+", status SYMBOL", "id")}
}

// serial returns the nth thousand of NEW rows, a second apart.
func serial(t *testing.T, schema *table.Schema, n int64, key func(id int64) int64) table.Batch {
	const rows = 1000
	ids, keys, times, xs := make([]int64, rows), make([]int64, rows), make([]int64, rows), make([]float64, rows)
	for i := range ids {
		id := n*rows + int64(i)
		ids[i], keys[i], times[i], xs[i] = id, key(id), id*int64(time.Second), float64(id%89)
	}
	columns := []*column.Vector{column.Longs(ids), column.Longs(keys), column.Timestamps(times), column.Doubles(xs), column.Symbols(slices.Repeat([]string{"NEW"}, rows))}
	b, err := table.NewBatch(schema, columns[:schema.Len()]...)
	require.NoError(t, err)
	return b
}

func bytesHeld(op operator.Operator) int { return op.(operator.Reporter).Stats().Bytes }

func TestMemoryFollowsRowsNotWindowLength(t *testing.T) {
	const keys = 20_000
	for _, schema := range serialSchemas(t) {
		op := build(t, reactive.Config{Key: bySym, Metrics: expr.List("a = mavg(x, 10000)", "m = mmed(x, 10000)")}, schema)
		for n := range int64(keys / 1000) {
			require.NoError(t, op.Push(0, serial(t, schema, n, func(id int64) int64 { return id }), operator.Discard{}))
		}
		require.Less(t, bytesHeld(op)/keys, 1000)
	}
}

func TestSteadyStateNeitherGrowsNorAllocates(t *testing.T) {
	metrics := expr.List("a = mavg(x, 40)", "m = mmed(x, 5)", `s = tmsum(time, x, "1m")`, "e = ema(move(x, 3), 3)", "was = prev(symbol(string(sym % 5)))")
	for _, schema := range serialSchemas(t) {
		for _, endlessKeys := range []bool{false, true} {
			key := func(id int64) int64 { return id % 7 }
			if endlessKeys {
				key = func(id int64) int64 { return id / 3 }
			}
			op, n := build(t, reactive.Config{Key: bySym, Metrics: metrics, Time: "time", TTL: time.Minute, History: 4}, schema), int64(0)
			var feed []table.Batch
			for n := range int64(40) {
				feed = append(feed, serial(t, schema, n, key))
			}
			push := func() {
				require.NoError(t, op.Push(0, feed[n], operator.Discard{}))
				n++
			}
			for range 10 {
				push()
			}
			before, allocations := bytesHeld(op), testing.AllocsPerRun(29, push)
			require.InEpsilon(t, before, bytesHeld(op), 0.1)
			if !endlessKeys {
				require.Zero(t, allocations, schema)
			}
		}
	}
}

func TestDamagedStateNeverPanics(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(1, 6)), keys: 2}
	config := reactive.Config{
		Key: bySym, Time: "time", TTL: time.Minute, History: 2,
		Metrics: expr.List("a = mavg(x, 3)", "m = tmmed(u, x, 4)", "s = tmsum(u, n, 4)", "d = deltas(x, 2)"),
	}
	rows := g.corrections(30)
	for _, schema := range []*table.Schema{table.MustSchema(randomColumns + ", flag SYMBOL"), optest.Revised(t, randomColumns+", flag SYMBOL", "id")} {
		op, feed := build(t, config, schema), optest.Batch(t, schema, rows)
		require.NoError(t, op.Push(0, feed, operator.Discard{}))
		state, err := op.(operator.Saver).Save()
		require.NoError(t, err)
		for at := range state {
			require.Error(t, build(t, config, schema).(operator.Saver).Restore(state[:at]))
			damaged, restored := slices.Clone(state), build(t, config, schema)
			damaged[at] ^= 2 << g.IntN(3)
			if restored.(operator.Saver).Restore(damaged) == nil {
				require.NoError(t, restored.Push(0, feed, operator.Discard{}))
			}
		}
	}
}
