//go:build unix

package connector_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/internal/testing/servers"
)

// tradesToPostgres fills one table by upserts and deletes, and appends to another, in which a
// row that is lost, doubled or out of order shows.
const tradesToPostgres = `
steps:
  - {name: trades, status: {key: [sym, id], deleteWhen: size < 0}}
  - {name: totals, from: in, reactive: {key: sym, metrics: {total: cumsum(size)}}}
  - {name: slim, select: [sym, total]}
sinks:
  - {from: trades, postgres: {CONNECTION, table: trades}}
  - {from: slim, name: totals_postgres, postgres: {CONNECTION, table: totals}}
`

// market makes trades, corrections and cancellations, and knows what the tables should hold.
type market struct {
	random *rand.Rand
	live   map[string]int
	sums   map[int]int
	totals []string
}

func newMarket() *market {
	return &market{random: rand.New(rand.NewPCG(3, 4)), live: map[string]int{}, sums: map[int]int{}}
}

func (m *market) next() (sym int, trade string) {
	sym, id, size := m.random.IntN(12), m.random.IntN(50), 1+m.random.IntN(100)
	key := fmt.Sprint("S", sym, ",", id)
	if m.live[key] > 0 && m.random.IntN(4) == 0 {
		size = -size
		delete(m.live, key)
	} else {
		m.live[key] = size
	}
	m.sums[sym] += size
	m.totals = append(m.totals, fmt.Sprintf("(S%d,%d)", sym, m.sums[sym]))
	return sym, fmt.Sprintf(`{"sym": "S%d", "id": %d, "size": %d}`, sym, id, size)
}

func (m *market) await(s *site, d database) {
	s.Helper()
	var trades []string
	for key, size := range m.live {
		trades = append(trades, fmt.Sprintf("(%s,%d)", key, size))
	}
	s.await(m.totals, d.table("totals"))
	s.await(trades, d.table("trades"))
}

// scene is Kafka, three NATS servers, two workers and PostgreSQL, with a feed that never pauses.
type scene struct {
	*site
	database database
	nats     []*server.Server
	url      string
	// first runs the source and the sinks, since it started alone.
	first, second *process

	market   *market
	stopFeed func()
}

func newScene(t *testing.T) *scene {
	s := &scene{database: database{servers.Postgres(t)}, market: newMarket()}
	b := startKafka(t, 3)
	s.nats, s.url = servers.NATSCluster(t)
	s.site = newSite(t, s.database.connection(),
		"sources:\n  in: {columns: {sym: SYMBOL, id: LONG, size: LONG}, kafka: {"+b.connection()+", topic: in}}"+tradesToPostgres)

	var feeding sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	feeding.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			var records []*kgo.Record
			for range 10 {
				sym, trade := s.market.next()
				records = append(records, &kgo.Record{Partition: int32(sym % 3), Value: []byte(trade)})
			}
			assert.NoError(t, b.producer.ProduceSync(context.WithoutCancel(ctx), records...).FirstErr())
		}
	})
	s.stopFeed = func() {
		stop()
		feeding.Wait()
	}
	t.Cleanup(s.stopFeed)

	s.first = s.addWorker()
	s.awaitProgress(s.first)
	s.second = s.addWorker()
	s.awaitProgress(s.first, s.second)
	return s
}

func (s *scene) addWorker() *process { return s.spawn(serverVariable + "=" + s.url) }

// awaitProgress waits until the source and both sinks have moved more rows, in any of some workers.
func (s *scene) awaitProgress(workers ...*process) {
	s.Helper()
	for _, name := range []string{"in", "trades_postgres", "totals_postgres"} {
		rows := func() (sum int64) {
			for _, w := range workers {
				sum += w.connector(name).Rows
			}
			return sum
		}
		before := rows()
		s.eventually(func(c *assert.CollectT) { assert.Greater(c, rows(), before+50, name) })
	}
}

func (s *scene) check() {
	s.Helper()
	s.stopFeed()
	s.market.await(s.site, s.database)
}

func TestFailoverKilledWorker(t *testing.T) {
	s := newScene(t)
	s.first.kill()
	s.awaitProgress(s.second)
	s.second.kill() // and nobody is left
	s.awaitProgress(s.addWorker())
	s.check()
}

func TestFailoverFrozenWorker(t *testing.T) {
	s := newScene(t)
	s.first.signal(syscall.SIGSTOP)
	s.awaitProgress(s.second)
	s.first.signal(syscall.SIGCONT) // it wakes with records fetched and rows to commit
	s.awaitProgress(s.first, s.second)
	s.check()
}

func TestFailoverAddedWorker(t *testing.T) {
	s := newScene(t)
	third := s.addWorker()
	s.first.terminate()
	s.awaitProgress(s.second, third)
	s.check()
}

func TestFailoverStreamLeader(t *testing.T) {
	for name, stream := range map[string]string{"input": "weir-in-0-test", "results": "weir-out-0-test", "leases": "weir-job-test"} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.eventually(func(c *assert.CollectT) {
				for _, node := range s.nats {
					if node.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, stream) {
						node.Shutdown()
						return
					}
				}
				c.Errorf("%s has no leader", stream)
			})
			s.awaitProgress(s.first, s.second)
			s.first.kill() // two servers are enough for a takeover
			s.awaitProgress(s.second)
			s.check()
		})
	}
}
