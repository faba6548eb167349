package service

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/table"
)

// topic is a source with offsets, as Kafka is. It fails now and then, and afterwards goes
// back further than it need.
type topic struct {
	mu      sync.Mutex
	random  *rand.Rand
	records map[string][]string
}

func (k *topic) add(split, data string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.records[split] = append(k.records[split], data)
}

func (k *topic) poll(next map[string]int64) (records []Record, broken bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for split, data := range k.records {
		for n := k.random.IntN(20); n > 0 && int(next[split]) < len(data); n-- {
			records = append(records, Record{Data: []byte(data[next[split]]), Columns: map[string]string{"topic": split}, Split: split, Offset: next[split]})
			next[split]++
		}
	}
	return records, len(records) > 0 && k.random.IntN(6) == 0
}

type topicConfig struct{ topic *topic }

func (c topicConfig) Run(ctx context.Context, feed *Feed) error {
	next := feed.Offsets()
	for split := range next {
		next[split] = max(next[split]-3, 0)
	}
	for sleep(ctx, time.Millisecond) {
		records, broken := c.topic.poll(next)
		if err := feed.Append(ctx, records...); err != nil {
			return err
		}
		feed.SetLag(0)
		if broken {
			panic("the broker has gone")
		}
	}
	return nil
}

// database is a sink that commits its position with its rows, as PostgreSQL does. Some commits
// fail, and some succeed without the writer hearing of it.
type database struct {
	mu       sync.Mutex
	random   *rand.Rand
	rows     []string
	position string
}

func (d *database) committed() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Sorted(slices.Values(d.rows))
}

type databaseConfig struct{ database *database }

type transaction struct {
	*database
	seen    string
	pending []string
}

func (c databaseConfig) Open(context.Context, SinkTarget) (SinkWriter, error) {
	c.database.mu.Lock()
	defer c.database.mu.Unlock()
	return &transaction{database: c.database, seen: c.database.position}, nil
}

func (x *transaction) Position() string { return x.seen }
func (x *transaction) Close() error     { return nil }

func (x *transaction) Write(_ context.Context, _ cluster.ID, b table.Batch) error {
	for row := range b.Len() {
		x.pending = append(x.pending, fmt.Sprint(b.Column("topic").Text(row), " ", b.Column("sym").Text(row), " ", b.Column("total").Value(row)))
	}
	return nil
}

func (x *transaction) Commit(_ context.Context, position string) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	fate := x.random.IntN(8)
	if fate == 0 || x.position != x.seen {
		return errors.New("rolled back")
	}
	x.rows, x.position, x.seen, x.pending = append(x.rows, x.pending...), position, position, nil
	if fate == 1 {
		return errors.New("the connection broke")
	}
	return nil
}

func TestConnectorsKeepEachRowOnceThroughFailuresAndTakeovers(t *testing.T) {
	t.Parallel()
	s, url := newSite(t, `
sources:
  in: {topic: {}, columns: {topic: SYMBOL, sym: SYMBOL, n: LONG, note: STRING}}
steps:
  - {name: sums, reactive: {key: [topic, sym], metrics: {total: cumsum(n)}}}
sinks:
  - {database: {}}
  - {from: in.rejected, folder: rejected, every: 1ms}
`), startNATS(t)
	source, sink := &topic{random: rand.New(rand.NewPCG(1, 2)), records: map[string][]string{}}, &database{random: rand.New(rand.NewPCG(3, 4))}
	s.registry.Sources, s.registry.Sinks = map[string]any{"topic": topicConfig{source}}, map[string]any{"database": databaseConfig{sink}}
	start := func() *running {
		return s.start(Config{Conn: connect(t, url), Job: cluster.Config{Key: []string{"sym"}, Partitions: 3}, Lease: time.Second, TrimResults: true, CheckpointEvery: 100 * time.Millisecond})
	}
	var want []string
	totals := map[string]int{}
	produce := func() {
		for i := range 200 {
			split, sym := fmt.Sprint("t", i%2), fmt.Sprint("S", i%7)
			source.add(split, fmt.Sprintf(`[{"sym": %q, "n": 1}, {"sym": "all", "n": 1}]`, sym))
			for _, key := range []string{split + " " + sym, split + " all"} {
				totals[key]++
				want = append(want, fmt.Sprint(key, " ", totals[key]))
			}
		}
		source.add("t0", "not JSON")
		source.add("t0", "")
		slices.Sort(want)
	}
	source.add("t1", fmt.Sprintf(`{"sym": "huge", "note": %q}`, strings.Repeat("x", 2<<20)))

	old := start()
	for range 3 {
		produce()
		next := start()
		old.stop()
		old = next
		produce()
		eventually(t, func(c *assert.CollectT) { assert.Equal(c, want, sink.committed(), "%s", &s.log) })
	}
	eventually(t, func(c *assert.CollectT) {
		rejected := strings.Join(s.rows("rejected"), "\n")
		assert.Equal(c, 6, strings.Count(rejected, "the message is: not JSON"))
		assert.Equal(c, 1, strings.Count(rejected, "max_payload"))
	})
	require.Contains(t, s.log.String(), "panic: the broker has gone")
	require.Contains(t, s.log.String(), "the connection broke")
}
