package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/connector/internal/setting"
	"github.com/weir/weir/service"
	"github.com/weir/weir/table"
)

const (
	pollRecords = 20_000
	pollTime    = time.Second
	fetchBytes  = 16 << 20
	// surveyEvery is how often the brokers are asked for the partitions and their ends. The
	// client retries fetches in silence, so this is also what shows an outage.
	surveyEvery = 2 * time.Second
)

// Source reads all partitions of some topics. It joins no consumer group: its offsets are
// stored with the rows.
type Source struct {
	Connection
	// Topics is the key topic in a pipeline file, which takes one or a list.
	Topics []string `pipeline:"topic"`
	// Start is where a topic is read from the first time: earliest (the default) or latest.
	Start string
	// TopicColumn and KeyColumn name text columns that take each record's topic and key.
	TopicColumn, KeyColumn string
	// SkipTombstones ignores records with no value. Otherwise, in a source with a status column
	// and a row key, each is a DELETE of the row in its key: a JSON object, or else KeyColumn's value.
	SkipTombstones bool
}

// Check implements [pipeline.Checker].
func (s Source) Check(schema *table.Schema) error {
	switch {
	case len(s.Topics) == 0:
		return errors.New("it needs a topic")
	case s.Start != "" && s.Start != "earliest" && s.Start != "latest":
		return fmt.Errorf("start is %q, but must be earliest or latest", s.Start)
	}
	return errors.Join(s.check(), setting.TextColumn(schema, "topicColumn", s.TopicColumn), setting.TextColumn(schema, "keyColumn", s.KeyColumn))
}

// Run implements [service.Source].
func (s Source) Run(ctx context.Context, feed *service.Feed) error {
	// Control records carry the offset past aborted transactions, so that the lag reaches 0.
	client, err := s.connect(ctx, kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxWait(pollTime))
	if err != nil {
		return err
	}
	defer client.Close()
	c := &consumer{Source: s, client: client, feed: feed, partitions: map[partitionID]*partition{}}
	for {
		if err := c.survey(ctx); err != nil {
			return err
		}
		for until := time.Now().Add(surveyEvery); time.Now().Before(until); {
			feed.SetLag(c.lag())
			if err := c.poll(ctx); err != nil {
				return err
			}
		}
	}
}

// consumer is one connection of a source.
type consumer struct {
	Source
	client     *kgo.Client
	feed       *service.Feed
	partitions map[partitionID]*partition
	records    []service.Record
}

func (c *consumer) lag() (offsets int64) {
	for _, p := range c.partitions {
		offsets += max(p.end-p.next, 0)
	}
	return offsets
}

// poll appends the records that come within pollTime.
func (c *consumer) poll(ctx context.Context) error {
	waiting, cancel := context.WithTimeout(ctx, pollTime)
	defer cancel()
	fetches := c.client.PollRecords(waiting, pollRecords)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for _, failure := range fetches.Errors() {
		if !errors.Is(failure.Err, context.DeadlineExceeded) {
			return c.explain(ctx, failure)
		}
	}
	c.records = c.records[:0]
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			if err := c.collect(topic); err != nil {
				return err
			}
		}
	}
	return c.feed.Append(ctx, c.records...) // even with none, it saves the offsets when that is due
}

func (c *consumer) collect(topic kgo.FetchTopic) error {
	for _, fetched := range topic.Partitions {
		if len(fetched.Records) == 0 {
			continue
		}
		p := c.partitions[partitionID{topic.Topic, fetched.Partition}]
		if topic.TopicID != [16]byte{} && topic.TopicID != p.topicID {
			return madeAnew(topic.Topic)
		}
		split := p.split()
		for _, r := range fetched.Records {
			record := c.convert(r)
			record.Split, record.Offset = split, r.Offset
			c.records, p.next = append(c.records, record), r.Offset+1
		}
		p.end = max(p.end, fetched.LastStableOffset)
	}
	return nil
}

func (c *consumer) convert(r *kgo.Record) service.Record {
	revision := c.feed.Schema().Revision()
	isDelete := r.Value == nil && !c.SkipTombstones && revision.StatusColumn != "" && revision.Keyed()
	if r.Attrs.IsControl() || r.Value == nil && !isDelete {
		return service.Record{}
	}
	record := service.Record{Data: r.Value}
	if c.TopicColumn == "" && c.KeyColumn == "" && !isDelete {
		return record
	}
	record.Columns = map[string]string{}
	if c.TopicColumn != "" {
		record.Columns[c.TopicColumn] = r.Topic
	}
	if c.KeyColumn != "" && r.Key != nil {
		record.Columns[c.KeyColumn] = string(r.Key)
	}
	if isDelete {
		record.Data, record.Columns[revision.StatusColumn] = r.Key, table.StatusDelete
		if len(r.Key) > 0 && r.Key[0] != '{' && c.KeyColumn != "" {
			record.Data = []byte("{}")
		}
	}
	return record
}

// explain returns a failed fetch's error. If the brokers have lost records that were read,
// and can say from where, it first moves the partition back to there.
func (c *consumer) explain(ctx context.Context, failure kgo.FetchError) error {
	id := partitionID{failure.Topic, failure.Partition}
	p, known := c.partitions[id]
	if !known {
		return failure.Err
	}
	if loss, ok := errors.AsType[*kgo.ErrDataLoss](failure.Err); ok && loss.ResetTo >= 0 && loss.ResetTo < p.next {
		p.generation, p.next = p.generation+1, loss.ResetTo
		if err := c.feed.Append(ctx, p.position()); err != nil {
			return err
		}
	}
	return fmt.Errorf("%v: %w", id, failure.Err)
}
