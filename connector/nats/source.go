package nats

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/weir/weir/connector/internal/intake"
	"github.com/weir/weir/connector/internal/setting"
	"github.com/weir/weir/service"
	"github.com/weir/weir/table"
)

const (
	pollTime = 250 * time.Millisecond
	// The most that may wait in memory while the job is behind. The client drops the rest.
	pendingMessages = 500_000
	pendingBytes    = 64 << 20
)

// Source subscribes to a subject.
type Source struct {
	Connection
	// Subject may have * and >.
	Subject string
	// SubjectColumn names a text column that takes each message's subject.
	SubjectColumn string
	// Queue names a queue group, whose members share the messages.
	Queue string
	// Reply answers each request with an empty message once it is durable. A producer that
	// repeats a request until then loses none.
	Reply bool
}

// Check implements [pipeline.Checker].
func (s Source) Check(schema *table.Schema) error {
	if s.Subject == "" {
		return errors.New("it needs a subject")
	}
	return errors.Join(s.check(), checkLevels(s.Subject), setting.TextColumn(schema, "subjectColumn", s.SubjectColumn))
}

// Run implements [service.Source].
func (s Source) Run(ctx context.Context, feed *service.Feed) error {
	// A closed connection discards what it has received, and one that is reconnecting does not.
	conn, err := s.connect(nats.MaxReconnects(-1), nats.ReconnectWait(pollTime), nats.PermissionErrOnSubscribe(true))
	if err != nil {
		return err
	}
	defer conn.Close()
	subscription, err := conn.QueueSubscribeSync(s.Subject, s.Queue)
	if err == nil {
		err = errors.Join(subscription.SetPendingLimits(pendingMessages, pendingBytes), conn.FlushTimeout(answerTime), conn.LastError())
	}
	if err != nil {
		return fmt.Errorf("subscribing to %s: %w", s.Subject, err)
	}
	storing, cancel := intake.WithGrace(ctx)
	defer cancel()
	for reported := 0; ; {
		isLast := ctx.Err() != nil
		messages, err := receive(subscription)
		if err := errors.Join(err, s.store(storing, feed, messages)); err != nil || isLast {
			return err
		}
		if dropped, _ := subscription.Dropped(); dropped > reported { // its error is that of the next receive
			feed.Logger().Warn("weir: messages were dropped, since they came faster than the job took them", "messages", dropped-reported)
			reported = dropped
		}
		waiting, _, _ := subscription.Pending() // likewise
		if waiting == 0 && !conn.IsConnected() {
			return errors.New("the connection to NATS is lost")
		}
		feed.SetLag(int64(waiting))
	}
}

// receive waits a while for a message, and returns it with those that are behind it.
func receive(subscription *nats.Subscription) (messages []*nats.Msg, err error) {
	for wanted := 1; len(messages) < wanted; {
		m, err := subscription.NextMsg(pollTime)
		switch {
		case errors.Is(err, nats.ErrSlowConsumer): // it is counted in Dropped
			continue
		case errors.Is(err, nats.ErrTimeout), errors.Is(err, nats.ErrNoResponders):
			return messages, nil
		case err != nil:
			return messages, err
		}
		if len(messages) == 0 {
			waiting, _, _ := subscription.Pending() // its error is that of the next call
			wanted += waiting
		}
		messages = append(messages, m)
	}
	return messages, nil
}

func (s Source) store(ctx context.Context, feed *service.Feed, messages []*nats.Msg) error {
	records := make([]service.Record, len(messages))
	for i, m := range messages {
		records[i] = intake.Record(m.Data, s.SubjectColumn, m.Subject)
	}
	if err := feed.Append(ctx, records...); err != nil {
		return err
	}
	for _, m := range messages {
		if s.Reply && m.Reply != "" {
			_ = m.Respond(nil) // a producer that gets no answer asks again
		}
	}
	return nil
}
