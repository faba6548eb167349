package natslog

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	readAhead = 2 << 20          // bytes, beyond the largest message
	quiet     = time.Second      // after which a silent consumer is checked on
	abandoned = 30 * time.Second // after which the server removes the consumer of a dead reader
)

// Entry is a stored message.
type Entry struct {
	Sequence uint64
	Subject  string
	Header   nats.Header
	Data     []byte
}

// Follow sends the messages that match subject ("" for all) to entries, once each
// and in order, from the sequence next on. It returns when ctx ends or the
// connection is closed.
//
// It reads through a throwaway consumer without acknowledgements, and makes a new
// one wherever a delivery may have been lost. The client's ordered consumer does
// the same, but notices a loss only by the next message or a long silence.
func (l *Log) Follow(ctx context.Context, subject string, next uint64, entries chan<- Entry) error {
	for {
		var consumer jetstream.Consumer
		err := l.Retry(ctx, "follow "+l.Name, func(ctx context.Context) (err error) {
			consumer, err = l.Stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
				FilterSubject: subject, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: next,
				AckPolicy: jetstream.AckNonePolicy, Replicas: 1, MemoryStorage: true, InactiveThreshold: abandoned,
			})
			return err
		})
		if err != nil {
			return err
		}
		if next, err = l.drain(ctx, consumer, next, entries); err != nil {
			return err
		}
	}
}

// drain reads until the consumer cannot be trusted, and returns where to go on.
func (l *Log) drain(ctx context.Context, consumer jetstream.Consumer, next uint64, entries chan<- Entry) (uint64, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	deliveries := make(chan jetstream.Msg)
	subscription, err := consumer.Consume(func(m jetstream.Msg) {
		select {
		case deliveries <- m:
		case <-ctx.Done():
		}
	}, jetstream.PullMaxBytes(int(l.Conn().MaxPayload())+readAhead))
	if err != nil {
		return next, err
	}
	defer subscription.Stop()

	silence := time.NewTimer(quiet)
	defer silence.Stop()
	for delivered := uint64(0); ; silence.Reset(quiet) {
		select {
		case m := <-deliveries:
			meta, err := m.Metadata()
			if delivered++; err != nil || meta.Sequence.Consumer != delivered || meta.Sequence.Stream < next {
				return next, context.Cause(ctx)
			}
			select {
			case entries <- Entry{meta.Sequence.Stream, m.Subject(), m.Headers(), m.Data()}:
				next = meta.Sequence.Stream + 1
			case <-ctx.Done():
			}
		case <-silence.C:
			if !caughtUp(ctx, consumer, delivered) {
				return next, context.Cause(ctx)
			}
		case <-ctx.Done():
			return next, context.Cause(ctx)
		}
	}
}

func caughtUp(ctx context.Context, consumer jetstream.Consumer, delivered uint64) bool {
	ctx, cancel := context.WithTimeout(ctx, firstTimeout)
	defer cancel()
	info, err := consumer.Info(ctx)
	return err == nil && info.Delivered.Consumer == delivered && info.NumPending == 0
}
