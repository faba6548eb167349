package timeseries_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

// requireFlat feeds a row a millisecond, each with an id of its own unless
// reuse says otherwise, and checks that no step goes on growing.
func requireFlat(t *testing.T, reuse func(i int64) int64, steps ...operator.Config) {
	const batchRows, batches = 500, 100
	g := dag.New()
	schema := table.MustSchema("id LONG, name SYMBOL, time TIMESTAMP, flag SYMBOL")
	source := g.Source("feed", schema)
	var nodes []*dag.Node
	for i, step := range steps {
		if i == 0 {
			nodes = append(nodes, source.Then("step0", step))
		} else {
			nodes = append(nodes, nodes[i-1].Then(fmt.Sprint("step", i), step))
		}
	}
	run, err := g.Start(t.Context())
	require.NoError(t, err)
	defer run.Close()
	peaks := make([][2]int, len(nodes))
	rows := table.NewBuilder(schema)
	for n := range int64(batches) {
		rows.Reset()
		for c, i := rows.Columns(), n*batchRows; i < (n+1)*batchRows; i++ {
			c[0].AppendLong(reuse(i))
			c[1].AppendText(strconv.FormatInt(i%7, 10))
			c[2].AppendLong(i * int64(time.Millisecond))
			c[3].AppendText([]string{"NEW", "UPDATE"}[i%2])
		}
		b, err := rows.Batch()
		require.NoError(t, err)
		require.NoError(t, source.Append(t.Context(), b))
		for i, node := range nodes {
			half := &peaks[i][2*n/batches]
			*half = max(*half, node.Stats().Bytes)
		}
	}
	for i, node := range nodes {
		require.Positive(t, node.Stats().Out)
		require.Zero(t, node.Stats().Rejected)
		require.LessOrEqual(t, peaks[i][1], peaks[i][0]*5/4, "step %d", i)
	}
}

func TestMemoryIsFlat(t *testing.T) {
	const short = 300 * time.Millisecond
	once := func(i int64) int64 { return i }
	metrics := expr.List("n = count()", "total = sum(id)")
	tagged := status.Config{Key: []string{"id"}, Time: "time", TTL: short}
	for name, c := range map[string]timeseries.Config{
		"tumbling": {Size: short},
		"sliding":  {Size: short, Step: short / 2},
		"sessions": {Gap: short},
	} {
		t.Run("one-off keys/"+name, func(t *testing.T) {
			c.Time, c.Key, c.Clock, c.Retain, c.Metrics = "time", []string{"id"}, timeseries.ClockStream, short, metrics
			requireFlat(t, once, tagged, c, operator.Filter{Where: "n > 0"}, status.Changelog{})
		})
	}
	t.Run("an endless window with a row that never becomes final", func(t *testing.T) {
		requireFlat(t, func(i int64) int64 { return i * min(i%100, 1) }, tagged, timeseries.Config{Metrics: metrics})
	})
	t.Run("an endless window that keeps values", func(t *testing.T) {
		requireFlat(t, once, tagged, timeseries.Config{Metrics: expr.List("names = nunique(name)")})
	})
	t.Run("a long window in which only the newest row can change", func(t *testing.T) {
		requireFlat(t, once, timeseries.Config{Time: "time", Size: time.Hour, StatusColumn: "flag", Emit: timeseries.EmitBatch, Metrics: metrics})
	})
}

func TestNothingIsAllocatedPerRow(t *testing.T) {
	for _, corrections := range []bool{false, true} {
		config := bars()
		config.Size, config.Step, config.Delay = 2*time.Minute, time.Minute, 5*second
		require.LessOrEqual(t, testing.AllocsPerRun(20, warm(t, config, newTape(t, 4096, corrections))), 20.0)
	}
}

type largest struct {
	operator.Discard
	rows, most int
}

func (l *largest) Emit(b table.Batch) error {
	l.rows, l.most = l.rows+b.Len(), max(l.most, b.Len())
	return nil
}

func TestALongFillComesInSmallBatches(t *testing.T) {
	op, err := summing(timeseries.Config{Size: second, Fill: timeseries.FillPrevious}).Build(operator.Input{Schema: plain})
	require.NoError(t, err)
	var out largest
	require.NoError(t, op.Push(0, optest.Rows(t, plain, "0 1 \n 200000 2"), &out))
	require.Equal(t, largest{rows: 200_000, most: 4096}, out)
	require.Less(t, op.(operator.Reporter).Stats().Bytes, 1<<20)
}

// Finals come earlier or later with the batch size, so they must change no bit.
func TestFinalsChangeNothingInALargeEndlessWindow(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	config := timeseries.Config{Key: []string{"k"}, Metrics: expr.List("n = count()", "total = sum(v)", "spread = var(v)", "a = first(v)", "z = last(v)")}
	var with, without []optest.Event
	var all [][]any
	var revisable []int64
	for id := int64(0); id < 9000; {
		var rows [][]any
		for range 300 {
			row := []any{id, strconv.Itoa(random.IntN(2)), nil, random.NormFloat64(), "NEW"}
			switch i := random.IntN(len(revisable) + 1); {
			case i == len(revisable) || random.IntN(3) > 0:
				revisable, id = append(revisable, id), id+1
			case random.IntN(4) > 0:
				row[0], row[4] = revisable[i], "UPDATE"
			default:
				row[0], row[4] = revisable[i], "DELETE"
				revisable = slices.Delete(revisable, i, i+1)
			}
			rows = append(rows, row)
		}
		event := optest.Event{Rows: optest.Batch(t, revised(t), rows)}
		all, without = append(all, rows...), append(without, event)
		from := min(int(id/2500), len(revisable)) // a few stay for good
		to := max(len(revisable)-100, from)
		final, err := table.NewBatch(table.MustSchema("id LONG"), column.Longs(revisable[from:to]).Clone())
		require.NoError(t, err)
		event.Signal, revisable = operator.Final{Keys: final}, slices.Delete(revisable, from, to)
		with = append(with, event)
	}
	want := optest.Once(t, optest.Case{Config: config, Events: without})
	got := optest.Once(t, optest.Case{Config: config, Events: with})
	optest.Identical(t, want.Rows, got.Rows, "with finals")

	restored, sent := mustRun(t, config, revised(t)), table.New(want.Rows.Schema())
	for _, event := range with {
		b, err := restored.Push(0, event.Rows)
		require.NoError(t, err)
		require.NoError(t, sent.Append(b))
		_, err = restored.Signal(0, event.Signal)
		require.NoError(t, err)
		state := mustSave(t, restored)
		restored = mustRun(t, config, revised(t))
		require.NoError(t, restored.Operator().(operator.Saver).Restore(state))
	}
	keeping := mustRun(t, config, revised(t))
	_, err := keeping.Push(0, optest.Batch(t, revised(t), all))
	require.NoError(t, err)
	require.Less(t, len(mustSave(t, restored)), len(mustSave(t, keeping))/3, "final rows are let go")
	rows, err := table.Concat(sent)
	require.NoError(t, err)
	optest.Identical(t, want.Rows, rows, "through checkpoints")

	fresh := optest.Once(t, optest.Case{Config: config, Events: []optest.Event{{Rows: folded(t, optest.Batch(t, revised(t), all))}}})
	optest.Near(t, sorted(t, fresh.State), sorted(t, got.State))
}
