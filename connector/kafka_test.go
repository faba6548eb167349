//go:build unix

package connector_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/weir/weir/internal/testing/servers"
)

// broker is kfake behind mutual TLS and SCRAM, with its log on disk.
type broker struct {
	*kfake.Cluster
	t           *testing.T
	data        string
	port        int
	certificate servers.Certificate
	producer    *kgo.Client
}

// startKafka makes the topics "in" and "out".
func startKafka(t *testing.T, partitions int32) *broker {
	b := &broker{t: t, data: t.TempDir(), certificate: servers.NewCertificate(t, t.TempDir())}
	b.start()
	t.Cleanup(func() { b.Close() })
	require.NoError(t, b.CreateTopic("in", partitions, nil))
	require.NoError(t, b.CreateTopic("out", partitions, nil))
	return b
}

func (b *broker) start() {
	var err error
	b.Cluster, err = kfake.NewCluster(kfake.Ports(b.port), kfake.DataDir(b.data), kfake.TLS(b.certificate.Mutual(b.t)),
		kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", servers.User, servers.Password))
	require.NoError(b.t, err)
	_, port, err := net.SplitHostPort(b.ListenAddrs()[0])
	require.NoError(b.t, err)
	b.port, err = strconv.Atoi(port)
	require.NoError(b.t, err)
	b.producer = b.client(kgo.DisableIdempotentWrite())
}

func (b *broker) connection() string {
	return fmt.Sprintf(`brokers: "127.0.0.1:%d", user: weir, password: "${PASSWORD}", mechanism: scram-sha-256, tls: {ca: %q, cert: %[2]q, key: %q}`,
		b.port, b.certificate.Cert, b.certificate.Key)
}

func (b *broker) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.ListenAddrs()...), kgo.DialTLSConfig(b.certificate.Mutual(b.t)),
		kgo.SASL(scram.Auth{User: servers.User, Pass: servers.Password}.AsSha256Mechanism()), kgo.MetadataMinAge(10*time.Millisecond),
		kgo.DefaultProduceTopic("in"), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	require.NoError(b.t, err)
	b.t.Cleanup(client.Close)
	return client
}

func (b *broker) produce(partition int32, values ...string) {
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Partition: partition, Value: []byte(value)})
	}
	require.NoError(b.t, b.producer.ProduceSync(b.t.Context(), records...).FirstErr())
}

// consume returns a function that gives the records of "out" so far.
func (b *broker) consume() func() []*kgo.Record {
	client := b.client(kgo.ConsumeTopics("out"))
	var records []*kgo.Record
	return func() []*kgo.Record {
		ctx, cancel := context.WithTimeout(b.t.Context(), 20*time.Millisecond)
		defer cancel()
		records = append(records, client.PollFetches(ctx).Records()...)
		return records
	}
}

func TestKafkaThroughKills(t *testing.T) {
	t.Parallel()
	b := startKafka(t, 3)
	s, numbers := newSite(t, b.connection(), `
sources:
  in: {columns: {n: LONG}, kafka: {CONNECTION, topic: in}}
sinks:
  - {folder: out, every: 1ms}
  - {kafka: {CONNECTION, topic: out}}
`), new(counter)
	produce := func() {
		for partition := range int32(3) {
			b.produce(partition, numbers.next(500)...)
		}
	}
	for range 5 {
		produce()
		p := s.spawn()
		p.awaitWork("in")
		produce()
		p.killSoon()
	}
	p := s.spawn()
	produce()
	b.Close()
	p.awaitError("in", "")
	p.post(numbers.next(1)[0]) // for the sink to hold
	b.start()
	produce()

	s.awaitRows("out", numbers.sent...)
	sent, received, read := b.consume(), new(inbox), 0
	s.await(numbers.sent, func() []string {
		for _, r := range sent()[read:] {
			received.add(t, r.Topic, r.Value)
			read++
		}
		return received.rows()
	})
	p.terminate()
	assert.Len(t, s.rows("out"), len(numbers.sent))

	p = s.spawn(wrongPassword)
	p.awaitError("in", "connecting to 127.0.0.1")
	p.awaitError("in_kafka", "connecting to 127.0.0.1")
}

const readKafka = `
sources:
  in: {columns: {n: LONG}, kafka: {CONNECTION, topic: in}}
sinks: [{folder: out, every: 1ms}, {from: in.rejected, folder: rejected, every: 1ms}]
`

func TestKafkaReadsOnlyWhatIsCommitted(t *testing.T) {
	t.Parallel()
	b := startKafka(t, 1)
	s, client := newSite(t, b.connection(), readKafka), b.client(kgo.TransactionalID("test"))
	begin := func(value string) {
		require.NoError(t, client.BeginTransaction())
		require.NoError(t, client.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
	}
	p := s.spawn()
	b.produce(0, `{"n": 1}`, "not JSON")
	begin(`{"n": 2}`)
	s.awaitRows("out", "1")
	require.NoError(t, client.EndTransaction(t.Context(), kgo.TryAbort))
	begin(`[{"n": 3}, {"n": 4}]`)
	require.NoError(t, client.EndTransaction(t.Context(), kgo.TryCommit))
	s.awaitRows("out", "1", "3", "4")
	s.eventually(func(c *assert.CollectT) { assert.Zero(c, p.connector("in").Lag) })
	p.terminate()
	require.Len(t, s.rows("rejected"), 1)
	assert.Contains(t, s.rows("rejected")[0], "not JSON")
}

func TestKafkaReportsExpiredOffsets(t *testing.T) {
	t.Parallel()
	b := startKafka(t, 1)
	s, numbers := newSite(t, b.connection(), readKafka), new(counter)
	b.produce(0, numbers.next(2)...)
	p := s.spawn()
	s.awaitRows("out", "0", "1")
	p.terminate()
	b.produce(0, numbers.next(4)...)
	require.NoError(t, b.DeleteRecords("in", 0, 5))

	p = s.spawn()
	p.awaitError("in", "topic in, partition 0: offsets 2 to 4 expired before they were read; to go on without them, start with --accept-gap")
	p.terminate()
	s.awaitRows("out", "0", "1")
	s.spawn(acceptGap)
	s.awaitRows("out", "0", "1", "5")
}

func TestKafkaOffsetsThatAreUsedAgain(t *testing.T) {
	t.Parallel()
	b := startKafka(t, 1)
	s, numbers, backup := newSite(t, b.connection(), readKafka), new(counter), filepath.Join(t.TempDir(), "backup")
	b.produce(0, numbers.next(1)...)
	b.Close()
	require.NoError(t, os.CopyFS(backup, os.DirFS(b.data)))
	b.start()
	b.produce(0, numbers.next(2)...)
	p := s.spawn()
	s.awaitRows("out", "0", "1", "2")
	p.terminate()

	// The log loses its end, and then grows past where it was.
	b.Close()
	b.data = backup
	b.start()
	p = s.spawn()
	p.awaitError("in", "the brokers have lost records")
	p.terminate()
	b.produce(0, numbers.next(1)...)
	p = s.spawn(acceptGap)
	s.eventually(func(c *assert.CollectT) { assert.Contains(c, s.log(), "going on past a gap") })
	b.produce(0, numbers.next(1)...) // at offset 2, which the job has had
	s.awaitRows("out", "0", "1", "2", "4")

	require.NoError(t, b.DeleteTopic("in"))
	require.NoError(t, b.CreateTopic("in", 1, nil))
	b.producer = b.client()
	b.produce(0, numbers.next(1)...)
	s.awaitRows("out", "0", "1", "2", "4", "5")
	p.terminate()
}

func TestKafkaStartsAtTheLatestOnlyOnce(t *testing.T) {
	t.Parallel()
	b := startKafka(t, 1)
	s, numbers := newSite(t, b.connection()+", start: latest", readKafka), new(counter)
	b.produce(0, numbers.next(2)...)
	p := s.spawn()
	s.eventually(func(c *assert.CollectT) { // until it is seen to be reading
		b.produce(0, "not JSON")
		assert.NotEmpty(c, s.rows("rejected"))
	})
	p.kill()
	b.produce(0, numbers.next(1)...)
	s.spawn()
	s.awaitRows("out", "2")

	_, err := kadm.NewClient(b.producer).CreatePartitions(t.Context(), 1, "in")
	require.NoError(t, err)
	b.producer = b.client()
	b.produce(1, numbers.next(1)...)
	s.awaitRows("out", "2", "3")
}

func TestKafkaKeysAndTombstonesCarryCorrections(t *testing.T) {
	t.Parallel()
	b := startKafka(t, 1)
	s := newSite(t, b.connection(), `
sources:
  in: {columns: {id: LONG, size: LONG}}
  back:
    columns: {id: LONG, size: LONG, status: SYMBOL, topic: SYMBOL}
    statusColumn: status
    rowKey: id
    kafka: {CONNECTION, topic: out, topicColumn: topic}
steps: [{name: tagged, from: in, status: {key: id, deleteWhen: size == 0}}]
sinks:
  - {from: tagged, kafka: {CONNECTION, topic: out}}
  - {from: back, folder: back, every: 1ms}
`)
	s.spawn().post(`[{"id": 1, "size": 5}, {"id": 1, "size": 6}, {"id": 1, "size": 0}]`)
	sent := b.consume()
	s.await([]string{
		`0/0 {"id":1} false {"id":1,"size":5,"status":"NEW","_partition":0,"_row":0}`,
		`0/1 {"id":1} false {"id":1,"size":6,"status":"UPDATE","_partition":0,"_row":1}`,
		`0/2 {"id":1} true `,
	}, func() (lines []string) {
		for _, r := range sent() {
			lines = append(lines, fmt.Sprintf("%s %s %t %s", r.Headers[0].Value, r.Key, r.Value == nil, r.Value))
		}
		return lines
	})
	s.awaitRows("back", "1,5,NEW,out", "1,6,UPDATE,out", "1,,DELETE,out")
}
