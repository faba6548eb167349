package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/connector/internal/message"
	"github.com/weir/weir/connector/internal/setting"
	"github.com/weir/weir/service"
	"github.com/weir/weir/table"
)

const (
	// idHeader holds PARTITION/ROW, since a tombstone has no value to hold its id.
	idHeader = "Weir-Id"
	// defaultMessageBytes is a little below a broker's default limit.
	defaultMessageBytes = 1_000_000
)

// Sink sends each row as a record whose value is a JSON object, and whose key is the row
// key as one. A DELETE is a tombstone.
type Sink struct {
	Connection
	// Topic must exist.
	Topic string
	// Key names the columns of the records' key, for an output without corrections.
	Key []string
	// MaxMessageBytes is the most in a batch of records, and so in a row. The default is 1,000,000.
	MaxMessageBytes int32
}

// Check implements [pipeline.Checker].
func (s Sink) Check(schema *table.Schema) error {
	if s.Topic == "" {
		return errors.New("it needs a topic")
	}
	_, _, err := setting.Key(schema, s.Key)
	return errors.Join(s.check(), err)
}

// Open implements [service.Sink].
func (s Sink) Open(ctx context.Context, target service.SinkTarget) (service.SinkWriter, error) {
	key, keyed, err := setting.Key(target.Schema, s.Key)
	if err != nil {
		return nil, err
	}
	revision := target.Schema.Revision()
	if !keyed && revision.StatusColumn != "" { // an UPDATE must follow the row of its group that it replaces
		key, keyed = revision.Group, true
	}
	client, err := s.connect(ctx, kgo.DefaultProduceTopic(s.Topic), kgo.ProducerLinger(0), kgo.AllowIdempotentProduceCancellation(),
		kgo.ProducerBatchMaxBytes(cmp.Or(s.MaxMessageBytes, defaultMessageBytes)))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	if _, err := describe(ctx, kadm.NewClient(client), s.Topic); err != nil {
		client.Close()
		return nil, err
	}
	return &producer{client, s.Topic, key, keyed}, nil
}

type producer struct {
	client *kgo.Client
	topic  string
	key    []string
	keyed  bool
}

func (p *producer) Position() string { return "" }

// Write returns when all in-sync replicas have the rows, so Commit has nothing left to do.
func (p *producer) Write(ctx context.Context, id cluster.ID, b table.Batch) error {
	records, err := p.records(id, b)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	switch err := p.client.ProduceSync(ctx, records...).FirstErr(); {
	case errors.Is(err, kerr.MessageTooLarge):
		return fmt.Errorf("topic %s: %w; maxMessageBytes must have room for a row, and be within the topic's max.message.bytes", p.topic, err)
	case err != nil:
		return fmt.Errorf("topic %s: %w", p.topic, err)
	}
	return nil
}

func (p *producer) records(id cluster.ID, b table.Batch) ([]*kgo.Record, error) {
	values, err := message.Bodies(id, b)
	if err != nil {
		return nil, err
	}
	keys := make([][]byte, b.Len())
	if p.keyed {
		keys, err = message.Keys(b, p.key)
		if err != nil {
			return nil, err
		}
	}
	records, status := make([]*kgo.Record, b.Len()), b.Schema().StatusIndex()
	for row := range records {
		if status >= 0 && string(b.Columns()[status].Bytes(row)) == table.StatusDelete {
			values[row] = nil
		}
		header := kgo.RecordHeader{Key: idHeader, Value: fmt.Appendf(nil, "%d/%d", id.Partition, id.Row+int64(row))}
		records[row] = &kgo.Record{Key: keys[row], Value: values[row], Headers: []kgo.RecordHeader{header}}
	}
	return records, nil
}

func (p *producer) Commit(context.Context, string) error { return nil }

func (p *producer) Close() error {
	p.client.Close()
	return nil
}
