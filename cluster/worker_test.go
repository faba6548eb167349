package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/servers"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
	"github.com/weir/weir/timeseries"
)

// latestConfig tags rows of the source "in" by sym.
func latestConfig(columns string) WorkerConfig {
	return WorkerConfig{Graph: func(int) (*dag.Graph, error) {
		g := dag.New()
		g.Source("in", table.MustSchema(columns)).Then("latest", status.Config{Key: []string{"sym"}})
		return g, nil
	}}
}

func TestABadRowCanCostJustItself(t *testing.T) {
	j, ctx := loneJob(t, 1), bounded(t)
	config := latestConfig("sym SYMBOL, size LONG")
	config.Formats = map[string]tableio.Options{"in": {OnBadRow: func(*tableio.RowError) error { return nil }}}
	startWorker(t, j, config)
	subject, err := j.Subject("in", "A")
	require.NoError(t, err)
	_, err = j.client.Publish(ctx, subject, []byte(`[{"sym": "A", "size": 1}, {"sym": "B", "size": "many"}, {"sym": "C", "size": 3}]`))
	require.NoError(t, err)
	require.NoError(t, j.Publisher().End(ctx, "in"))
	require.NoError(t, j.Publisher().Wait(ctx))

	assert.Equal(t, [][]string{{"A 1 NEW", "C 3 NEW"}}, stored(t, j, ""))
	rejected := stored(t, j, "in.rejected")[0]
	require.Len(t, rejected, 1)
	assert.Contains(t, rejected[0], "many")
}

func TestJSONAndMalformedMessages(t *testing.T) {
	j, ctx := loneJob(t, 2), bounded(t)
	config := latestConfig("sym SYMBOL, time TIMESTAMP")
	config.Formats = map[string]tableio.Options{"in": {Epoch: tableio.EpochSeconds}}
	w, _ := startWorker(t, j, config)
	subject, err := j.Subject("in", "A")
	require.NoError(t, err)
	require.Equal(t, "weir.test.in.0.in", subject)
	send := func(subject, signal, body string) {
		m := &nats.Msg{Subject: subject, Data: []byte(body), Header: nats.Header{}}
		if signal != "" {
			m.Header.Set(signalHeader, signal)
		}
		_, err := j.client.PublishMsg(ctx, m)
		require.NoError(t, err)
	}
	send(subject, "", `{"sym": "A", "time": 60, "other": 1}`)
	send(subject, "", `{"sym": "A", "time": "noon"}`)
	send(subject, "", "\xff\xfe")
	send(subject, "", "")
	send(subject, "", `{"sym": "B"}`)
	send("weir.test.in.0.inn", "", `{"sym": "A"}`)
	send(subject, "stop", "")
	send(subject, signalAdvance, `{"column": "sym", "time": "2026-01-01T00:00:00Z"}`)
	send(subject, "", `[{"sym": "A", "time": 120}, {"sym": "C"}]`)
	send(subject, signalEnd, "")
	send(subject, "", `{"sym": "A"}`)
	require.NoError(t, j.Publisher().Wait(ctx))

	assert.Equal(t, [][]string{{"A 1970-01-01 00:01:00 +0000 UTC NEW", "A 1970-01-01 00:02:00 +0000 UTC UPDATE", "C <nil> NEW"}, nil}, stored(t, j, ""))
	rejected := stored(t, j, Malformed)[0]
	want := []string{
		`^2 weir.test.in.0.in .*noon.* \{"sym": "A", "time": "noon"\}$`, `^3 .*neither.* base64://4=$`, `^4 `,
		`^5 .*row 1 belongs in partition 1, not 0`, `^6 .*no source "inn"`, `^7 .*no signal "stop"`, `^8 .*TIMESTAMP`, `^11 .*has ended`,
	}
	require.Len(t, rejected, len(want))
	for i := range want {
		assert.Regexp(t, want[i], rejected[i])
	}

	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(w)
	waitFor(t, "the last message is counted", func() bool { return w.runs()[0].position.Load() == 12 && w.runs()[1].position.Load() == 1 })
	assert.NoError(t, testutil.GatherAndCompare(registry, strings.NewReader(`
# HELP weir_partition_lag_messages Input messages that have yet to be applied.
# TYPE weir_partition_lag_messages gauge
weir_partition_lag_messages{partition="0",weir_job="test"} 0
weir_partition_lag_messages{partition="1",weir_job="test"} 0
# HELP weir_partition_malformed_messages_total Input messages that could not be applied.
# TYPE weir_partition_malformed_messages_total counter
weir_partition_malformed_messages_total{partition="0",weir_job="test"} 8
weir_partition_malformed_messages_total{partition="1",weir_job="test"} 0
`), "weir_partition_lag_messages", "weir_partition_malformed_messages_total"))
	count, err := testutil.GatherAndCount(registry, "weir_node_rows_in_total", "weir_partition_checkpoint_age_seconds")
	require.NoError(t, err)
	assert.Equal(t, 2*2+2, count)
}

func TestLookupTableAndWatermarkReachEveryPartition(t *testing.T) {
	const trades, venues = "sym SYMBOL, venue SYMBOL, time TIMESTAMP", "venue SYMBOL, fee DOUBLE"
	j, ctx := loneJob(t, 2), bounded(t)
	startWorker(t, j, WorkerConfig{Graph: func(int) (*dag.Graph, error) {
		g := dag.New()
		fees := g.Source("venues", table.MustSchema(venues)).Then("doubled", operator.Select{Columns: expr.List("venue = venue", "fee = 2 * fee")})
		g.Add("priced", merge.Lookup{Key: []string{"venue"}}, g.Source("trades", table.MustSchema(trades)), fees).
			Then("fees", timeseries.Config{Key: []string{"sym"}, Time: "time", Size: time.Minute, Metrics: expr.List("total = sum(fee)")})
		return g, nil
	}})
	publisher, at := j.Publisher(), time.Unix(1, 0)
	require.NoError(t, publisher.Broadcast(ctx, "venues", batchOf(t, venues, []any{"X", 1.0}, []any{"Y", 10.0})))
	require.NoError(t, publisher.Publish(ctx, "trades", batchOf(t, trades, []any{"A", "X", at}, []any{"B", "X", at}, []any{"A", "Y", at})))
	require.NoError(t, publisher.Reject(ctx, "trades", "line 9 is torn"))
	require.NoError(t, publisher.Wait(ctx))
	require.Equal(t, [][]string{nil, nil}, stored(t, j, "fees"))

	require.NoError(t, publisher.Advance(ctx, "trades", "time", at.Add(time.Minute)))
	require.NoError(t, publisher.Wait(ctx))
	const window = " 1970-01-01 00:00:00 +0000 UTC 1970-01-01 00:01:00 +0000 UTC "
	assert.Equal(t, [][]string{{"A" + window + "22"}, {"B" + window + "2"}}, stored(t, j, "fees"))
	assert.Equal(t, [][]string{{"<nil> <nil> <nil> line 9 is torn"}, nil}, stored(t, j, "trades.rejected"))
}

func TestLargerThanAMessage(t *testing.T) {
	const columns, maxPayload = "sym SYMBOL, note STRING", 4096
	j, ctx := openJob(t, servers.JetStream(t, server.Options{MaxPayload: maxPayload}).ClientURL(), 1), bounded(t)
	_, stop := startWorker(t, j, latestConfig(columns))
	var rows [][]any
	var want []string
	for i := range 200 {
		note := strings.Repeat("x", 10*i)
		rows, want = append(rows, []any{fmt.Sprint(i), note}), append(want, fmt.Sprint(i, " ", note, " NEW"))
	}
	publisher := j.Publisher()
	require.NoError(t, publisher.Publish(ctx, "in", batchOf(t, columns, rows...)))
	tooLong := strings.Repeat("y", maxPayload)
	require.ErrorContains(t, publisher.Publish(ctx, "in", batchOf(t, columns, []any{"fits", ""}, []any{"0", tooLong})), "raise the server's max_payload")
	require.NoError(t, publisher.Wait(ctx))
	require.NoError(t, stop())

	// As JSON a row can fill a message, and then its result does not fit in one.
	startWorker(t, j, latestConfig(columns))
	_, err := j.client.Publish(ctx, "weir.test.in.0.in", fmt.Appendf(nil, `{"sym": "199", "note": %q}`, tooLong[50:]))
	require.NoError(t, err)
	require.NoError(t, publisher.Wait(ctx))
	assert.Equal(t, append(want, "199 "+tooLong[50:]+" UPDATE"), stored(t, j, "")[0])
}

func TestHandoverLeavesNothingToReplay(t *testing.T) {
	j, ctx, market := loneJob(t, 2), bounded(t), newMarket()
	for range 3 {
		_, stop := startWorker(t, j, tradesConfig())
		require.NoError(t, j.Publisher().Publish(ctx, "trades", market.next(500)))
		require.NoError(t, j.Publisher().Wait(ctx))
		require.NoError(t, stop())
		for p := range 2 {
			purge(t, j, input, p)
		}
	}
	state, err := j.control.State(ctx)
	require.NoError(t, err)
	assert.EqualValues(t, 1+3*2, state.Msgs, "the token, and a chunk and a commit for the plan and each partition")
	startWorker(t, j, tradesConfig())
	finishAndCompare(t, j, market.trades)
}

func purge(t *testing.T, j *Job, kind logKind, partition int, options ...jetstream.StreamPurgeOpt) {
	stream, err := j.client.Stream(bounded(t), j.stream(kind, partition))
	require.NoError(t, err)
	require.NoError(t, stream.Purge(bounded(t), options...))
}

func runToFailure(t *testing.T, j *Job, config WorkerConfig) error {
	config.Lease = testLease
	w, err := j.Worker(bounded(t), config)
	require.NoError(t, err)
	return w.Run(bounded(t))
}

func TestTrimmedInputIsAnErrorUnlessTheGapIsAccepted(t *testing.T) {
	j, market := loneJob(t, 1), newMarket()
	for range 3 {
		require.NoError(t, j.Publisher().Publish(bounded(t), "trades", market.next(5)))
	}
	purge(t, j, input, 0, jetstream.WithPurgeKeep(1))
	err := runToFailure(t, j, tradesConfig())
	require.ErrorIs(t, err, ErrGap)
	require.ErrorContains(t, err, "messages 1 to 2 were removed from weir-in-0-test before a checkpoint covered them")

	config := tradesConfig()
	config.AcceptGap = true
	startWorker(t, j, config)
	require.NoError(t, j.Publisher().Wait(bounded(t)))
	assert.Regexp(t, `^\[\[2 .*messages 1 to 2 were removed.*\]\]$`, stored(t, j, Malformed))
	assert.NotEmpty(t, stored(t, j, "tagged")[0])
}

func TestTrimmedLogsBehindTheCheckpointDoNoHarm(t *testing.T) {
	const columns = "sym SYMBOL"
	j, ctx := loneJob(t, 1), bounded(t)
	publisher := j.Publisher()
	for round, rows := range []int{1, 0, 1} {
		w, stop := startWorker(t, j, latestConfig(columns))
		waitFor(t, "it has the partition", func() bool { return len(w.Partitions()) == 1 })
		if rows > 0 {
			require.NoError(t, publisher.Publish(ctx, "in", batchOf(t, columns, []any{"A"})))
			require.NoError(t, publisher.Wait(ctx))
		}
		require.NoError(t, stop())
		if round < 2 {
			purge(t, j, input, 0)
			purge(t, j, results, 0)
		}
	}
	r, err := j.Reader(ctx, ReaderConfig{AcceptGap: true})
	require.NoError(t, err)
	defer r.Close()
	b, err := r.Read()
	require.NoError(t, err)
	assert.Equal(t, []string{"A UPDATE"}, lines(b))
	assert.Equal(t, ID{Partition: 0, Row: 1}, r.ID())
}

func TestFailureOfTheGraphEndsTheRun(t *testing.T) {
	j, broken := loneJob(t, 2), errors.New("broken")
	require.NoError(t, j.Publisher().Publish(bounded(t), "trades", newMarket().next(5)))
	assert.ErrorIs(t, runToFailure(t, j, WorkerConfig{Graph: func(p int) (*dag.Graph, error) {
		g, _ := tradesConfig().Graph(p)
		g.Nodes()[0].Into(failing{broken})
		return g, nil
	}}), broken)
}

type failing struct{ error }

func (f failing) Append(table.Batch) error { return f.error }

func TestClosedConnectionEndsTheRun(t *testing.T) {
	j := loneJob(t, 2)
	config := tradesConfig()
	w, err := j.Worker(bounded(t), WorkerConfig{Graph: config.Graph, Lease: testLease})
	require.NoError(t, err)
	result := make(chan error)
	go func() { result <- w.Run(bounded(t)) }()
	waitFor(t, "it has the partitions", func() bool { return len(w.Partitions()) == 2 })
	j.client.Conn().Close()
	assert.ErrorIs(t, <-result, nats.ErrConnectionClosed)
}

func TestEveryWorkerGetsAShare(t *testing.T) {
	j := loneJob(t, 4)
	var workers []*Worker
	for _, want := range [][]int{{4}, {2, 2}, {1, 1, 2}, {1, 1, 1, 1}, {0, 1, 1, 1, 1}} {
		w, _ := startWorker(t, j, tradesConfig())
		workers = append(workers, w)
		waitFor(t, fmt.Sprint("the shares are ", want), func() bool {
			var shares []int
			for _, w := range workers {
				shares = append(shares, len(w.Partitions()))
			}
			return slices.Equal(slices.Sorted(slices.Values(shares)), want)
		})
	}
}

func TestFollowingReader(t *testing.T) {
	const columns = "sym SYMBOL"
	j, ctx := loneJob(t, 2), bounded(t)
	_, err := j.Reader(ctx, ReaderConfig{})
	require.ErrorContains(t, err, "no worker has run yet")
	startWorker(t, j, latestConfig(columns))
	_, err = j.Reader(ctx, ReaderConfig{Output: "*"})
	require.ErrorContains(t, err, `no stored output "*"`)

	publisher := j.Publisher()
	require.NoError(t, publisher.Publish(ctx, "in", batchOf(t, columns, []any{"A"})))
	require.NoError(t, publisher.Wait(ctx))
	all, err := j.Reader(ctx, ReaderConfig{Follow: true})
	require.NoError(t, err)
	defer all.Close()
	onlyNew, err := j.Reader(ctx, ReaderConfig{OnlyNew: true})
	require.NoError(t, err)
	defer onlyNew.Close()
	require.NoError(t, publisher.Publish(ctx, "in", batchOf(t, columns, []any{"A"})))
	for r, want := range map[*Reader][]string{all: {"A NEW", "A UPDATE"}, onlyNew: {"A UPDATE"}} {
		assert.Equal(t, table.Revision{StatusColumn: "status", RowKey: []string{"sym"}}, r.Schema().Revision())
		for _, line := range want {
			b, err := r.Read()
			require.NoError(t, err)
			assert.Equal(t, []string{line}, lines(b))
		}
	}
}
