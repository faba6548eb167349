package cluster

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/cluster/internal/natslog"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/servers"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
)

func statusOf(t testing.TB, j *Job) Status {
	s, err := j.Status(bounded(t))
	require.NoError(t, err)
	return s
}

func logState(t testing.TB, j *Job, kind logKind) jetstream.StreamState {
	log, err := j.openLog(bounded(t), kind, 0)
	require.NoError(t, err)
	return log.Stream.CachedInfo().State
}

func TestLostAcknowledgementAndAnOutageLongerThanTheAge(t *testing.T) {
	t.Parallel()
	const columns = "sym SYMBOL"
	s, ctx := servers.JetStream(t, server.Options{}), bounded(t)
	j := openWith(t, s.ClientURL(), Config{Key: []string{"sym"}, Partitions: 1, MaxAge: 2 * time.Second})
	config := latestConfig(columns)
	config.CheckpointEvery, config.Lease = 100*time.Millisecond, 500*time.Millisecond
	startWorker(t, j, config)
	link := startProxy(t, s, 0)
	publisher := openWith(t, link.url, Config{}).Publisher()
	require.NoError(t, publisher.Wait(ctx))

	link.deaf.Store(true)
	published := make(chan error)
	go func() { published <- publisher.Publish(ctx, "in", batchOf(t, columns, []any{"A"})) }()
	waitFor(t, "the row is stored", func() bool { return logState(t, j, input).LastSeq == 2 })
	link.cut()
	waitFor(t, "it has expired", func() bool { return logState(t, j, input).Msgs == 0 })
	link.deaf.Store(false)
	link.down.Store(false)
	require.NoError(t, <-published)
	require.Greater(t, logState(t, j, input).LastSeq, uint64(2), "it was sent again")
	require.NoError(t, publisher.Wait(ctx))
	assert.EqualValues(t, 1, statusOf(t, j).Partitions[0].Rows["latest"])
}

func TestReaderReportsExpiredResults(t *testing.T) {
	const columns = "sym SYMBOL"
	var log logText
	j, ctx := openWith(t, servers.JetStream(t, server.Options{}).ClientURL(), Config{Key: []string{"sym"}, Partitions: 1, Logger: log.logger()}), bounded(t)
	_, stop := startWorker(t, j, latestConfig(columns))
	publisher := j.Publisher()
	for _, sym := range []string{"A", "B"} {
		require.NoError(t, publisher.Publish(ctx, "in", batchOf(t, columns, []any{sym})))
		require.NoError(t, publisher.Wait(ctx))
	}
	require.NoError(t, stop())
	read := func(config ReaderConfig) (*table.Table, error) {
		r, err := j.Reader(ctx, config)
		require.NoError(t, err)
		defer r.Close()
		return table.ReadAll(r)
	}
	newest, err := j.newResultFollower(ctx, 0, "latest", 0)
	require.NoError(t, err)

	purge(t, j, results, 0, jetstream.WithPurgeSequence(newest.end.Sequence))
	_, err = read(ReaderConfig{})
	require.ErrorIs(t, err, ErrGap)
	require.ErrorContains(t, err, "latest goes on at row 1, not 0")
	rows, err := read(ReaderConfig{AcceptGap: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"B NEW"}, lines(rows))
	assert.Contains(t, log.String(), "goes on at row 1, not 0")

	purge(t, j, results, 0)
	for _, follow := range []bool{false, true} {
		_, err = read(ReaderConfig{Follow: follow})
		require.ErrorContains(t, err, "latest goes on at row 2, not 0")
	}

	arrivals := make(chan arrival, 1) // and for one that was made before they expired
	require.NoError(t, newest.run(ctx, 0, false, arrivals))
	assert.Equal(t, arrival{id: ID{0, 2}, last: true}, <-arrivals)
}

func TestAgeMustCoverATakeover(t *testing.T) {
	config := tradesConfig()
	assert.ErrorContains(t, config.Check(Config{Key: []string{"sym"}, MaxAge: 15 * time.Second}), "the maximum age, 15s, must be more than the time between checkpoints and two leases, 18s")
	config.CheckpointEvery = time.Second
	assert.NoError(t, config.Check(Config{Key: []string{"sym"}, MaxAge: 15 * time.Second}))
}

// The server here drops a client at 8 MiB pending, as one with the default would at eight times the partitions.
func TestBacklogIsFetchedOnceOverASlowLink(t *testing.T) {
	t.Parallel()
	const columns, partitions, rate = "sym LONG, note STRING", 8, 40_000_000 / 8
	s, ctx := servers.JetStream(t, server.Options{MaxPending: 8 << 20}), bounded(t)
	j := openJob(t, s.ClientURL(), partitions)
	var rows [][]any
	for i := range 3000 {
		rows = append(rows, []any{i, strings.Repeat("x", 1000)})
	}
	const backlog = 8 * 3000 * 1000
	publisher := j.Publisher()
	for range 8 {
		require.NoError(t, publisher.Publish(ctx, "in", batchOf(t, columns, rows...)))
	}

	link := startProxy(t, s, rate)
	var log logText
	startWorker(t, openWith(t, link.url, Config{Logger: log.logger()}), WorkerConfig{Lease: defaultLease, Graph: func(int) (*dag.Graph, error) {
		g := dag.New()
		g.Source("in", table.MustSchema(columns)).Then("none", operator.Filter{Where: "sym < 0"})
		return g, nil
	}})
	require.NoError(t, publisher.Wait(ctx))
	assert.InDelta(t, 1.05, float64(link.received.Load())/backlog, 0.05, "bytes fetched for each byte of the backlog")
	assert.EqualValues(t, 1, link.connections.Load())
	assert.Equal(t, partitions, strings.Count(log.String(), "took a partition"))
}

func TestMessageLargerThanABulkFetch(t *testing.T) {
	const columns = "sym SYMBOL, note STRING"
	j, ctx := openJob(t, servers.JetStream(t, server.Options{MaxPayload: 8 << 20}).ClientURL(), 1), bounded(t)
	startWorker(t, j, latestConfig(columns))
	publisher, note := j.Publisher(), strings.Repeat("x", 6<<20)
	require.NoError(t, publisher.Publish(ctx, "in", batchOf(t, columns, []any{"A", note})))
	require.NoError(t, publisher.Wait(ctx))
	assert.True(t, stored(t, j, "")[0][0] == "A "+note+" NEW")
}

// startLeaf returns a lone hub with the domain "hub", and a leaf node of it without JetStream.
func startLeaf(t *testing.T) (hub, leaf *server.Server) {
	listener, err := net.Listen("tcp", loopback+":0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	address := listener.Addr().(*net.TCPAddr)
	hub = servers.JetStream(t, server.Options{ServerName: "hub", JetStreamDomain: "hub", LeafNode: server.LeafNodeOpts{Host: loopback, Port: address.Port}})
	remote := &server.RemoteLeafOpts{URLs: []*url.URL{{Scheme: "nats", Host: address.String()}}}
	leaf = servers.NATS(t, server.Options{ServerName: "leaf", LeafNode: server.LeafNodeOpts{Remotes: []*server.RemoteLeafOpts{remote}}})
	waitFor(t, "the leaf reaches JetStream", func() bool { return leaf.GlobalAccount().SubscriptionInterest("$JS.hub.API.INFO") })
	return hub, leaf
}

func TestJobBehindALeafNode(t *testing.T) {
	t.Parallel()
	const columns = "sym LONG, note STRING"
	hub, leaf := startLeaf(t)
	link := func() uint64 {
		leaves, err := hub.Leafz(nil)
		require.NoError(t, err)
		require.Len(t, leaves.Leafs, 1)
		return leaves.Leafs[0].ID
	}
	before := link()
	j, ctx := openWith(t, leaf.ClientURL(), Config{Key: []string{"sym"}, Partitions: 1, Domain: "hub"}), bounded(t)
	require.Equal(t, 1, j.Config().Replicas, "a leaf node gives itself a cluster name, but is no cluster")

	var rows [][]any
	for i := range 3000 {
		rows = append(rows, []any{i, fmt.Sprint(strings.Repeat("x", 1000), rand.Int())})
	}
	for range 2 { // the second worker loads 3 MB
		_, stop := startWorker(t, j, latestConfig(columns))
		publisher := j.Publisher()
		require.NoError(t, publisher.Publish(ctx, "in", batchOf(t, columns, rows...)))
		require.NoError(t, publisher.Wait(ctx))
		require.NoError(t, stop())
	}
	got := stored(t, j, "")[0]
	require.Len(t, got, 6000)
	assert.True(t, strings.HasSuffix(got[5999], "UPDATE"))
	assert.Equal(t, before, link(), "the leaf node's connection was never closed")
}

func TestMorePartitionsThanTheServersDefaultConsumers(t *testing.T) {
	j := openJob(t, servers.JetStream(t, server.Options{JetStreamLimits: server.JSLimitOpts{DefaultMaxConsumers: 4}}).ClientURL(), 6)
	w, _ := startWorker(t, j, tradesConfig())
	waitFor(t, "it has every partition", func() bool { return len(w.Partitions()) == 6 })
}

func limitAccount(t *testing.T, limits server.JetStreamAccountLimits) *server.Server {
	s := servers.JetStream(t, server.Options{})
	require.NoError(t, s.GlobalAccount().UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{"": limits}))
	return s
}

func TestAccountLimitsRefuseAJobBeforeAnyStreamIsMade(t *testing.T) {
	s := limitAccount(t, server.JetStreamAccountLimits{MaxMemory: -1, MaxStore: -1, MaxStreams: 20, MaxConsumers: 10})
	conn := connect(t, s.ClientURL())
	_, err := Open(bounded(t), conn, Config{Name: "test", Key: []string{"sym"}, Partitions: 10})
	require.ErrorContains(t, err, "10 partitions need 21 streams, and the account has room for 20")
	_, err = Open(bounded(t), conn, Config{Name: "test", Key: []string{"sym"}, Partitions: 9})
	require.ErrorContains(t, err, "9 partitions need 11 consumers of one stream, and the account allows 10")
	assert.Zero(t, s.GlobalAccount().JetStreamUsage().Streams)
}

func TestFullStoreIsAnError(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) *server.Server{
		"server": func(t *testing.T) *server.Server {
			return servers.JetStream(t, server.Options{JetStreamMaxStore: 1 << 20})
		},
		"account": func(t *testing.T) *server.Server {
			return limitAccount(t, server.JetStreamAccountLimits{MaxMemory: -1, MaxStore: 1 << 20, MaxStreams: -1, MaxConsumers: -1})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			publisher, b := openJob(t, start(t).ClientURL(), 1).Publisher(), newMarket().next(10_000)
			var err error
			for i := 0; i < 20 && err == nil; i++ {
				err = publisher.Publish(bounded(t), "trades", b)
			}
			assert.ErrorIs(t, err, ErrStoreFull)
		})
	}
}

// Before 2.11, JetStream's account information had no level.
func TestOldServerIsRefused(t *testing.T) {
	conn := connect(t, servers.NATS(t, server.Options{}).ClientURL())
	_, err := conn.Subscribe("$JS.old.API.INFO", func(m *nats.Msg) { _ = m.Respond([]byte(`{"api": {"total": 1, "errors": 0}}`)) })
	require.NoError(t, err)
	_, err = Open(bounded(t), conn, Config{Name: "test", Key: []string{"sym"}, Domain: "old"})
	require.ErrorContains(t, err, "older than 2.11")
	_, err = Open(bounded(t), conn, Config{Name: "test", Key: []string{"sym"}, Domain: "other"})
	assert.ErrorContains(t, err, "name its domain")
}

// The manual says both, where it advises the row key [sym, id].
func TestPartitionColumnIsPartOfTheRowKey(t *testing.T) {
	const columns = "sym SYMBOL, id LONG, gone BOOL"
	j, ctx := loneJob(t, 2), bounded(t)
	startWorker(t, j, WorkerConfig{Graph: func(int) (*dag.Graph, error) {
		g := dag.New()
		g.Source("in", table.MustSchema(columns)).Then("tagged", status.Config{Key: []string{"sym", "id"}, DeleteWhen: "gone"})
		return g, nil
	}})
	publisher := j.Publisher()
	require.NoError(t, publisher.Publish(ctx, "in", batchOf(t, columns, []any{"A", 1, false}, []any{"B", 1, false}, []any{nil, 1, true})))
	require.NoError(t, publisher.Wait(ctx))
	assert.Equal(t, [][]string{{"A 1 false NEW"}, {"B 1 false NEW"}}, stored(t, j, ""))
	assert.Len(t, stored(t, j, "tagged.rejected")[partitionOf("", 2)], 1)
}

func TestPartitionsGaugeFallsWhenTheServerIsGone(t *testing.T) {
	t.Parallel()
	s := servers.JetStream(t, server.Options{})
	link := startProxy(t, s, 0)
	w, _ := startWorker(t, openJob(t, link.url, 2), tradesConfig())
	gauge := func(want int) func() bool {
		return func() bool {
			text := fmt.Sprintf("# HELP %[1]s Partitions that the worker runs.\n# TYPE %[1]s gauge\n%[1]s{weir_job=\"test\"} %d\n", "weir_worker_partitions", want)
			return testutil.CollectAndCompare(w, strings.NewReader(text), "weir_worker_partitions") == nil
		}
	}
	waitFor(t, "it has the partitions", gauge(2))
	link.cut()
	waitFor(t, "it says that it has none", gauge(0))
	link.down.Store(false)
	waitFor(t, "it has them again", gauge(2))
}

func TestDeletedJobEndsItsWorkersAndPublishers(t *testing.T) {
	t.Parallel()
	j, ctx := loneJob(t, 2), bounded(t)
	config := tradesConfig()
	config.Lease = testLease
	w, err := j.Worker(ctx, config)
	require.NoError(t, err)
	ended := make(chan error)
	go func() { ended <- w.Run(ctx) }()
	publisher := j.Publisher()
	require.NoError(t, publisher.Wait(ctx))
	jobs, err := List(ctx, j.client.Conn(), "")
	require.NoError(t, err)
	require.Equal(t, []Config{j.Config()}, jobs)

	require.NoError(t, Delete(ctx, j.client.Conn(), Config{Name: "test"}))
	require.ErrorIs(t, publisher.Publish(ctx, "trades", newMarket().next(10)), natslog.ErrDeleted)
	require.ErrorIs(t, <-ended, natslog.ErrDeleted)
	assert.Empty(t, w.Partitions())
	account, err := j.client.AccountInfo(ctx)
	require.NoError(t, err)
	assert.Zero(t, account.Streams)
	assert.ErrorIs(t, Delete(ctx, j.client.Conn(), Config{Name: "test"}), ErrNoJob)
}

func TestWaitSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	const columns = "sym SYMBOL"
	var log logText
	j, ctx := openWith(t, servers.JetStream(t, server.Options{}).ClientURL(), Config{Key: []string{"sym"}, Partitions: 2, Logger: log.logger()}), bounded(t)
	publisher, waited := j.Publisher(), make(chan error)
	require.NoError(t, publisher.Reject(ctx, "in", "line 1 is torn"))
	require.NoError(t, publisher.End(ctx, "in"))
	go func() { waited <- publisher.Wait(ctx) }()
	waitFor(t, "it says why it waits", func() bool { return strings.Contains(log.String(), `no worker holds" job=test partitions=2`) })
	config := latestConfig(columns)
	config.Name = "first"
	_, stop := startWorker(t, j, config)
	require.NoError(t, <-waited)
	assert.Contains(t, log.String(), `rows were rejected" job=test output=in.rejected rows=1 partition=0 reason="line 1 is torn"`)

	late := j.Publisher()
	require.NoError(t, late.Publish(ctx, "in", batchOf(t, columns, []any{"A"})))
	require.ErrorContains(t, late.Wait(ctx), "workers refused 1 of the messages, which are in _messages.rejected: in: the input has ended")
	require.NoError(t, late.Wait(ctx), "it is reported once")
	require.NoError(t, publisher.Wait(ctx), "and only to its publisher")

	want := PartitionStatus{Owner: "first", Ended: true, Rows: map[string]int64{"latest": 0, "in.rejected": 1, "latest.rejected": 0, Malformed: 1}}
	assert.Equal(t, want, statusOf(t, j).Partitions[0])
	require.NoError(t, stop())
	require.NoError(t, late.Idle(ctx, "in"))
	want.Owner, want.Lag = "", 1
	assert.Equal(t, want, statusOf(t, j).Partitions[0], "with no worker up")
}
