package kafka

import (
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/service"
)

// unknownOffset is stored for a partition whose log has shrunk. The failure then lasts
// after the log has grown again, when the old offset would skip records.
const unknownOffset = -1

type partitionID struct {
	topic  string
	number int32
}

func (id partitionID) String() string {
	return fmt.Sprintf("topic %s, partition %d", id.topic, id.number)
}

// partition is how far one of Kafka's has been read.
//
// A job drops the rows of offsets that it has had. So wherever Kafka uses offsets again, the
// split has another name: a topic that is made anew has another id, and a log that has lost
// its end starts another generation.
type partition struct {
	partitionID
	topicID    [16]byte
	generation int
	next       int64
	end        int64 // of the committed records
}

func (p *partition) split() string {
	return fmt.Sprintf("%s/%x/%d/%d", p.topic, p.topicID, p.number, p.generation)
}

// position returns the record that stores next.
func (p *partition) position() service.Record {
	return service.Record{Split: p.split(), Offset: p.next - 1}
}

// resume goes to the newest generation that is stored, and reports whether there is one.
func (p *partition) resume(stored map[string]int64) (found bool) {
	for probe := *p; ; probe.generation++ {
		next, known := stored[probe.split()]
		if !known {
			return found
		}
		p.generation, p.next, found = probe.generation, next, true
	}
}

func madeAnew(topic string) error {
	return fmt.Errorf("topic %s has been deleted and made anew", topic)
}

// logRange is the offsets of a partition's log. Records from stable on await a transaction.
type logRange struct{ start, stable, end int64 }

// listPartitions returns the topics' ids and the ranges of their logs.
func listPartitions(ctx context.Context, client *kgo.Client, topics []string) (kadm.TopicDetails, map[partitionID]logRange, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	admin := kadm.NewClient(client)
	details, err := describe(ctx, admin, topics...)
	if err != nil {
		return nil, nil, err
	}
	var lists [3]kadm.ListedOffsets
	for i, list := range []func(context.Context, ...string) (kadm.ListedOffsets, error){admin.ListStartOffsets, admin.ListCommittedOffsets, admin.ListEndOffsets} {
		lists[i], err = list(ctx, topics...)
		if err == nil {
			err = lists[i].Error()
		}
		if err != nil {
			return nil, nil, fmt.Errorf("listing the offsets of %s: %w", strings.Join(topics, ", "), err)
		}
	}
	ranges := map[partitionID]logRange{}
	lists[0].Each(func(start kadm.ListedOffset) {
		stable, hasStable := lists[1].Lookup(start.Topic, start.Partition)
		end, hasEnd := lists[2].Lookup(start.Topic, start.Partition)
		if hasStable && hasEnd {
			ranges[partitionID{start.Topic, start.Partition}] = logRange{start.Offset, stable.Offset, end.Offset}
		}
	})
	return details, ranges, nil
}

// describe fails unless all the topics exist.
func describe(ctx context.Context, admin *kadm.Client, topics ...string) (kadm.TopicDetails, error) {
	metadata, err := admin.Metadata(ctx, topics...)
	if err != nil {
		return nil, fmt.Errorf("looking up %s: %w", strings.Join(topics, ", "), err)
	}
	for _, topic := range metadata.Topics {
		if topic.Err != nil {
			return nil, fmt.Errorf("topic %s: %w", topic.Topic, topic.Err)
		}
	}
	return metadata.Topics, nil
}

// survey notes the partitions' ends, and starts to read those that are new to the client.
func (c *consumer) survey(ctx context.Context) error {
	topics, ranges, err := listPartitions(ctx, c.client, c.Topics)
	if err != nil {
		return err
	}
	stored, added := c.feed.Offsets(), map[string]map[int32]kgo.Offset{}
	var positions []service.Record
	for id, log := range ranges {
		p, isRead := c.partitions[id]
		if isRead && p.topicID != topics[id.topic].ID {
			return madeAnew(id.topic)
		}
		if !isRead {
			p = &partition{partitionID: id, topicID: topics[id.topic].ID, next: log.start}
			if !p.resume(stored) && c.Start == "latest" && !hasTopic(stored, id.topic) {
				p.next = log.stable
			}
		}
		p.end = log.stable
		if p.next > log.end {
			p.generation, p.next = p.generation+1, unknownOffset
			if err := c.feed.Append(ctx, p.position()); err != nil {
				return err
			}
			return p.gap(log)
		}
		if isRead {
			continue
		}
		if err := c.passGap(p, log); err != nil {
			return err
		}
		if added[id.topic] == nil {
			added[id.topic] = map[int32]kgo.Offset{}
		}
		c.partitions[id], added[id.topic][id.number] = p, kgo.NoResetOffset().At(p.next)
		positions = append(positions, p.position())
	}
	if len(positions) == 0 {
		return nil
	}
	if err := c.feed.Append(ctx, positions...); err != nil {
		return err
	}
	c.client.AddConsumePartitions(added)
	return nil
}

// hasTopic reports whether a topic has been read before, so that a new partition is read whole.
func hasTopic(stored map[string]int64, topic string) bool {
	for split := range stored {
		if strings.HasPrefix(split, topic+"/") {
			return true
		}
	}
	return false
}

// gap returns why the log cannot be read from next, or nil.
func (p *partition) gap(log logRange) error {
	switch {
	case p.next == unknownOffset:
		return fmt.Errorf("%w: %v: the brokers have lost records that were read, so it is not known where new ones start", cluster.ErrGap, p.partitionID)
	case p.next < log.start:
		return fmt.Errorf("%w: %v: offsets %d to %d expired before they were read", cluster.ErrGap, p.partitionID, p.next, log.start-1)
	}
	return nil
}

func (c *consumer) passGap(p *partition, log logRange) error {
	gap := p.gap(log)
	if gap == nil || !c.feed.AcceptGap() {
		return gap
	}
	if p.next == unknownOffset {
		p.next = log.stable
	} else {
		p.next = log.start
	}
	c.feed.Logger().Warn("weir: going on past a gap", "gap", gap, "offset", p.next)
	return nil
}
