package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/servers"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

const numberColumns = "sym SYMBOL, n LONG"

// sumsConfig keeps a running total of all numbers, and one of those that pass a filter.
func sumsConfig(where string) WorkerConfig {
	return WorkerConfig{Alone: true, Outputs: []string{"some", "all"}, Graph: func(int) (*dag.Graph, error) {
		g, sum := dag.New(), reactive.Config{Key: []string{"sym"}, Metrics: expr.List("total = cumsum(n)")}
		in := g.Source("in", table.MustSchema(numberColumns))
		in.Then("all", sum)
		in.Then("passed", operator.Filter{Where: where}).Then("some", sum)
		return g, nil
	}}
}

func publishNumbers(t *testing.T, j *Job, numbers ...int) {
	publisher := j.Publisher()
	for _, n := range numbers {
		require.NoError(t, publisher.Publish(bounded(t), "in", batchOf(t, numberColumns, []any{"A", n})))
	}
}

// totals returns the last column of an output.
func totals(t *testing.T, j *Job, output string) string {
	var cells []string
	for _, line := range stored(t, j, output)[0] {
		cells = append(cells, line[strings.LastIndex(line, " ")+1:])
	}
	return strings.Join(cells, " ")
}

// runOver starts a worker, lets it apply all input, and stops it.
func runOver(t *testing.T, j *Job, config WorkerConfig) {
	_, stop := startWorker(t, j, config)
	require.NoError(t, j.Publisher().Wait(bounded(t)))
	require.NoError(t, stop())
}

func TestUpgradeAfterACrashCutsBetweenTwoMessages(t *testing.T) {
	j, ctx := loneJob(t, 1), bounded(t)
	publishNumbers(t, j, 1, 2, 3, 4, 5)
	old := takeOver(t, j, sumsConfig("n > 0"))
	step(t, old, 4)
	require.NoError(t, old.outbox.flush(ctx, 4)) // and it dies with no checkpoint

	next := sumsConfig("n > 2")
	_, err := j.Worker(ctx, next)
	require.ErrorIs(t, err, ErrOtherGraph)
	for _, want := range []bool{true, false} {
		changed, err := j.Upgrade(ctx, next, Upgrade{StartEmpty: []string{"passed"}})
		require.NoError(t, err)
		require.Equal(t, want, changed)
	}
	runOver(t, j, next)
	assert.Equal(t, "1 3 6 10 12", totals(t, j, "some"))
	assert.Equal(t, "1 3 6 10 15", totals(t, j, "all"))

	late, err := old.worker.newPartitionRun(0)
	require.NoError(t, err)
	assert.ErrorIs(t, late.resume(ctx), ErrUpgraded, "a worker that missed the upgrade")
}

func TestCrashInTheMiddleOfAFlush(t *testing.T) {
	j, ctx := loneJob(t, 1), bounded(t)
	publishNumbers(t, j, 1, 2, 3)
	for _, messages := range []int{2, 1, 3} {
		owner := takeOver(t, j, sumsConfig("n > 0"))
		step(t, owner, messages)
		owner.outbox.pending[1].Reset()
		require.NoError(t, owner.outbox.flush(ctx, 0)) // the rows of one output are stored, and not the other's
	}
	runOver(t, j, sumsConfig("n > 0"))
	for _, output := range []string{"some", "all"} {
		assert.Equal(t, "1 3 6", totals(t, j, output))
	}
}

func TestUpgradeChangesColumnsAndOutputs(t *testing.T) {
	j, ctx := loneJob(t, 1), bounded(t)
	w, err := j.Worker(ctx, sumsConfig("n > 0"))
	require.NoError(t, err)
	ended := make(chan error)
	go func() { ended <- w.Run(ctx) }()
	publishNumbers(t, j, 1)
	require.NoError(t, j.Publisher().Wait(ctx))

	next := WorkerConfig{Alone: true, Outputs: []string{"in", "all"}, Graph: func(int) (*dag.Graph, error) {
		g := dag.New()
		g.Source("in", table.MustSchema(numberColumns+", m LONG")).
			Then("all", reactive.Config{Key: []string{"sym"}, Metrics: expr.List("other = cumsum(m)")})
		g.Nodes()[0].Then("added", operator.Filter{Where: "m > 0"}).Then("more", reactive.Config{Key: []string{"sym"}, Metrics: expr.List("x = cumsum(m)")})
		return g, nil
	}}
	_, err = j.Upgrade(ctx, next, Upgrade{})
	var mismatch *dag.MismatchError
	require.ErrorAs(t, err, &mismatch)
	_, err = j.Upgrade(ctx, next, Upgrade{StartEmpty: mismatch.Nodes})
	require.NoError(t, err)
	require.ErrorIs(t, <-ended, ErrUpgraded)

	publishNumbers(t, j, 2) // a producer that knows nothing of m
	require.NoError(t, j.Publisher().Publish(ctx, "in", batchOf(t, numberColumns+", m LONG", []any{"A", 3, 30})))
	runOver(t, j, next)
	assert.Equal(t, [][]string{{"A 2 <nil>", "A 3 30"}}, stored(t, j, ""))
	assert.Equal(t, "<nil> <nil> 30", totals(t, j, "all"))
	assert.Equal(t, "1", totals(t, j, "some"), "an output that is no longer stored")
	r, err := j.Reader(ctx, ReaderConfig{Output: "all", AsStored: true})
	require.NoError(t, err)
	defer r.Close()
	b, err := r.Read()
	require.NoError(t, err)
	assert.Equal(t, []string{"sym", "n", "total"}, b.Schema().Names())
}

func TestRebuildRefillsFromTheKeptInput(t *testing.T) {
	j, ctx := loneJob(t, 1), bounded(t)
	trimming := func(where string, keep time.Duration) WorkerConfig {
		config := sumsConfig(where)
		config.Trim = &Trim{KeepInput: keep}
		return config
	}
	publishNumbers(t, j, 1000)
	runOver(t, j, trimming("n > 0", 0))
	require.Zero(t, logState(t, j, input).Msgs)
	next, rebuild := trimming("n > 1", time.Hour), Upgrade{StartEmpty: []string{"some"}, Rebuild: []string{"passed"}}
	_, err := j.Upgrade(ctx, next, rebuild)
	require.ErrorContains(t, err, "the input of partition 0 was not kept")

	publishNumbers(t, j, 1, 2, 3)
	runOver(t, j, trimming("n > 0", time.Hour))
	_, err = j.Upgrade(ctx, next, rebuild)
	require.NoError(t, err)
	takeOver(t, j, next) // it dies as the rebuild starts
	publishNumbers(t, j, 4)
	var seen []string
	next.Watch = func(_ int, g *dag.Graph) func() {
		g.Nodes()[0].Each(func(_ context.Context, b table.Batch) error {
			seen = append(seen, lines(b)...)
			return nil
		})
		return func() {}
	}
	runOver(t, j, next)
	assert.Equal(t, []string{"A 4"}, seen, "the replay is muted")
	assert.Equal(t, "1000 1001 1003 1006 9", totals(t, j, "some"))
	assert.Equal(t, "1000 1001 1003 1006 1010", totals(t, j, "all"), "a node that is not rebuilt keeps what came before the kept input")
}

func TestLogsAreTrimmedBehindSnapshotsAndCursors(t *testing.T) {
	j, ctx := loneJob(t, 1), bounded(t)
	var cursor Cursor
	config := sumsConfig("n > 0")
	config.Trim = &Trim{KeepInput: time.Hour, Consumed: func(context.Context) ([]Cursor, error) { return []Cursor{cursor}, nil }}
	owner := takeOver(t, j, config)
	cursor = Cursor{j.settings.ID, "all", []PartitionCursor{{}}}
	for n := range 10 {
		publishNumbers(t, j, n)
		step(t, owner, 1)
		for i := range owner.saved.Snapshots {
			owner.saved.Snapshots[i].Taken = owner.saved.Snapshots[i].Taken.Add(-31 * time.Minute)
		}
		require.NoError(t, owner.checkpoint(ctx))
	}
	assert.EqualValues(t, 2, logState(t, j, input).Msgs)
	control, err := j.control.State(ctx)
	require.NoError(t, err)
	assert.EqualValues(t, 1+5*2, control.Msgs, "the token, and a chunk and a commit for the plan, the checkpoint and three snapshots")

	for n, total := range []int{0, 1, 3, 6, 10, 15, 21, 28, 36, 45} {
		r, err := j.Reader(ctx, ReaderConfig{Output: "all", After: &cursor})
		require.NoError(t, err)
		b, err := r.Read()
		require.NoError(t, err)
		require.Equal(t, []string{fmt.Sprint("A ", n, total)}, lines(b))
		require.EqualValues(t, n, r.ID().Row)
		text, err := json.Marshal(r.Cursor())
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(text, &cursor))
		r.Close()
		require.NoError(t, owner.checkpoint(ctx))
	}
	assert.EqualValues(t, 1, logState(t, j, results).Msgs)
	_, err = j.Reader(ctx, ReaderConfig{Output: "some", After: &cursor})
	assert.ErrorIs(t, err, ErrOtherCursor)
}

// Windows by arrival and periodic emits, over all keys: nothing of this could be partitioned.
func TestTheWallClockReplaysExactly(t *testing.T) {
	t.Parallel()
	j, ctx := openWith(t, servers.JetStream(t, server.Options{}).ClientURL(), Config{Partitions: 1}), bounded(t)
	var windows *table.Table
	config := WorkerConfig{Alone: true, ClockedGraph: func(_ int, clock dag.Clock) (*dag.Graph, error) {
		g := dag.NewWith(dag.Config{Clock: clock})
		windows = g.Source("in", table.MustSchema(numberColumns)).Then("windows", timeseries.Config{
			Size: 100 * time.Millisecond, Emit: timeseries.EmitPeriodic, Every: 15 * time.Millisecond, Metrics: expr.List("total = sum(n)"), ClosedColumn: "closed",
		}).Table()
		return g, nil
	}}
	_, stop := startWorker(t, j, config)
	const rows = 60
	for range rows {
		publishNumbers(t, j, 1)
		time.Sleep(5 * time.Millisecond)
	}
	waitFor(t, "ticks alone have closed the last window", func() bool {
		total := 0
		for _, line := range stored(t, j, "")[0] {
			var start, end [4]string
			var sum int
			var closed bool
			_, err := fmt.Sscan(line, &start[0], &start[1], &start[2], &start[3], &end[0], &end[1], &end[2], &end[3], &sum, &closed)
			require.NoError(t, err)
			if closed {
				total += sum
			}
		}
		return total == rows
	})
	require.NoError(t, stop())
	live := stored(t, j, "")[0]

	// Replay all of it, through a checkpoint after every message.
	require.NoError(t, j.control.Purge(ctx, jetstream.WithPurgeSubject(j.stateStore("0").prefix+"*")))
	var replayed []string
	for range logState(t, j, input).LastSeq {
		owner := takeOver(t, j, config)
		step(t, owner, 1)
		require.NoError(t, owner.checkpoint(ctx))
		owner.run.Close()
		replayed = append(replayed, lines(windows)...)
	}
	assert.Equal(t, live, replayed)
	assert.Equal(t, live, stored(t, j, "")[0])
}

func TestIdleAfterReplaysExactly(t *testing.T) {
	t.Parallel()
	j, ctx := openWith(t, servers.JetStream(t, server.Options{}).ClientURL(), Config{Partitions: 1}), bounded(t)
	var merged *table.Table
	config := WorkerConfig{Alone: true, ClockedGraph: func(_ int, clock dag.Clock) (*dag.Graph, error) {
		g, schema := dag.NewWith(dag.Config{Clock: clock}), table.MustSchema(numberColumns)
		merged = g.Add("merged", merge.Config{Using: "n", IdleAfter: 300 * time.Millisecond}, g.Source("in", schema), g.Source("silent", schema)).Table()
		return g, nil
	}}
	_, stop := startWorker(t, j, config)
	for n := range 5 {
		publishNumbers(t, j, n)
		time.Sleep(20 * time.Millisecond)
	}
	waitFor(t, "a tick has released the rows", func() bool { return len(stored(t, j, "")[0]) == 5 })
	require.NoError(t, stop())

	// Replay all of it, through a checkpoint after every message.
	require.NoError(t, j.control.Purge(ctx, jetstream.WithPurgeSubject(j.stateStore("0").prefix+"*")))
	var replayed []string
	for range logState(t, j, input).LastSeq {
		owner := takeOver(t, j, config)
		step(t, owner, 1)
		require.NoError(t, owner.checkpoint(ctx))
		owner.run.Close()
		replayed = append(replayed, lines(merged)...)
	}
	assert.Equal(t, stored(t, j, "")[0], replayed)
}

func TestMaxAhead(t *testing.T) {
	const columns = "sym SYMBOL, time TIMESTAMP"
	j, ctx := loneJob(t, 1), bounded(t)
	config := copyConfig(columns)
	config.MaxAhead = map[string]TimeLimit{"in": {"time", time.Hour}}
	startWorker(t, j, config)
	publisher, future := j.Publisher(), time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
	require.NoError(t, publisher.Publish(ctx, "in", batchOf(t, columns, []any{"A", nil}, []any{"B", future}, []any{"C", time.Now().Add(30 * time.Minute)})))
	require.NoError(t, publisher.Wait(ctx))
	assert.Regexp(t, `^\[\[A <nil> C [^B]*\]\]$`, stored(t, j, "in"))
	assert.Regexp(t, `its time is more than maxAhead, 1h0m0s, past the wall clock, .*"sym": ?"B"`, stored(t, j, "in.rejected"))
}
