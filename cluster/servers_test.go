package cluster

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/servers"
)

const (
	loopback = "127.0.0.1"
	// patience bounds every test. Nothing waits for it unless something is wrong.
	patience  = 3 * time.Minute
	testLease = time.Second
)

func bounded(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func waitFor(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience / 2); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func dial(url string) (*nats.Conn, error) {
	return nats.Connect(url, nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond), nats.Timeout(patience))
}

func connect(t testing.TB, url string) *nats.Conn {
	conn, err := dial(url)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// openJob opens the job "test", partitioned by sym.
func openJob(t testing.TB, url string, partitions int) *Job {
	return openWith(t, url, Config{Key: []string{"sym"}, Partitions: partitions})
}

func openWith(t testing.TB, url string, config Config) *Job {
	config.Name, config.Logger = "test", cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	j, err := Open(bounded(t), connect(t, url), config)
	require.NoError(t, err)
	return j
}

// loneJob opens a job on a server of its own.
func loneJob(t testing.TB, partitions int) *Job {
	return openJob(t, servers.JetStream(t, server.Options{}).ClientURL(), partitions)
}

// startWorker runs a worker in this process. stop returns what Run did.
func startWorker(t testing.TB, j *Job, config WorkerConfig) (w *Worker, stop func() error) {
	config.Lease = cmp.Or(config.Lease, testLease)
	ctx, cancel := context.WithCancel(bounded(t))
	w, err := j.Worker(ctx, config)
	require.NoError(t, err)
	result := make(chan error, 1)
	go func() { result <- w.Run(ctx) }()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-result
	})
	t.Cleanup(func() { require.NoError(t, stop()) })
	return w, stop
}
