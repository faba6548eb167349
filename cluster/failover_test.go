//go:build unix

package cluster

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/cluster/internal/natslog"
	"github.com/weir/weir/internal/testing/servers"
)

// scene is three servers, two worker processes, and a feed that never pauses.
type scene struct {
	*testing.T
	servers []*server.Server
	url     string
	job     *Job
	a, b    *process

	market   *market
	batches  atomic.Int64
	stopFeed func() error
}

func newScene(t *testing.T, partitions int) *scene {
	s := &scene{T: t, market: newMarket()}
	s.servers, s.url = servers.NATSCluster(t)
	s.job = openJob(t, s.url, partitions)
	require.Equal(t, 3, s.job.Config().Replicas)
	s.a, s.b = s.addWorker(), s.addWorker()

	ctx, publisher, result := bounded(t), s.job.Publisher(), make(chan error, 1)
	feeding, stop := context.WithCancel(ctx)
	go func() {
		var err error
		for took := time.Duration(0); err == nil && natslog.Sleep(feeding, max(took, 20*time.Millisecond)); {
			start := time.Now() // a busy machine gets a slower feed
			err = publisher.Publish(ctx, "trades", s.market.next(100))
			took = time.Since(start)
			s.batches.Add(1)
		}
		result <- err
	}()
	s.stopFeed = sync.OnceValue(func() error {
		stop()
		return <-result
	})
	t.Cleanup(func() { _ = s.stopFeed() })

	waitUntilShared(t, s.job, s.a, s.b)
	s.waitForCheckpoints()
	s.waitForResults()
	return s
}

func (s *scene) addWorker() *process { return startProcess(s, s.url, "trades") }

// waitForResults waits until more has been published, and has been through the workers.
func (s *scene) waitForResults() {
	enough := s.batches.Load() + 4
	waitFor(s, "more is published", func() bool { return s.batches.Load() >= enough })
	require.NoError(s, s.job.Publisher().Wait(bounded(s)))
}

func (s *scene) waitForCheckpoints() {
	for p := range s.job.settings.Partitions {
		waitFor(s, "there are checkpoints", func() bool {
			var mark checkpointLabel
			_, err := s.job.stateStore(strconv.Itoa(p)).load(bounded(s), &mark)
			require.NoError(s, err)
			return mark.Position > 0
		})
	}
}

func (s *scene) check() {
	s.waitForResults()
	require.NoError(s, s.stopFeed())
	finishAndCompare(s, s.job, s.market.trades)
}

func TestFailoverKilledWorker(t *testing.T) {
	s := newScene(t, 4)
	s.a.kill()
	waitUntilShared(t, s.job, s.b)
	s.waitForResults()

	s.b.kill() // and nobody is left
	waitUntilShared(t, s.job, s.addWorker())
	s.check()
}

func TestFailoverFrozenWorker(t *testing.T) {
	s := newScene(t, 4)
	s.a.signal(t, syscall.SIGSTOP)
	waitUntilShared(t, s.job, s.b)
	s.waitForResults()

	// It wakes with input in its buffers, a checkpoint due, and no idea of what it missed.
	s.a.signal(t, syscall.SIGCONT)
	waitUntilShared(t, s.job, s.a, s.b)
	s.check()
}

func TestFailoverAddedWorker(t *testing.T) {
	s := newScene(t, 6)
	c := s.addWorker()
	waitUntilShared(t, s.job, s.a, s.b, c)
	s.waitForResults()

	s.a.signal(t, syscall.SIGTERM)
	waitUntilShared(t, s.job, s.b, c)
	<-s.a.exited
	require.NoError(t, s.a.err)
	s.check()
}

func TestFailoverStreamLeader(t *testing.T) {
	for name, stream := range map[string]string{"input": "weir-in-0-test", "results": "weir-out-0-test", "leases": "weir-job-test"} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 2)
			waitFor(t, "the leader is stopped", func() bool {
				for _, node := range s.servers {
					if node.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, stream) {
						node.Shutdown()
						return true
					}
				}
				return false
			})
			s.waitForResults()

			s.a.kill() // two servers are enough for a takeover
			waitUntilShared(t, s.job, s.b)
			s.check()
		})
	}
}
