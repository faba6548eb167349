package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/weir/weir/connector/internal/intake"
	"github.com/weir/weir/connector/internal/setting"
	"github.com/weir/weir/service"
	"github.com/weir/weir/table"
)

const (
	defaultSessionExpiry = 7 * 24 * time.Hour
	// A broker does not say how much it holds. So after connecting, or being held up, a source
	// counts as behind until no message comes for quietTime, or at most for catchUpTime.
	quietTime   = 250 * time.Millisecond
	catchUpTime = time.Minute
	// onlyIfNew asks for retained messages at the first subscription, and not at each reconnection.
	onlyIfNew = 1
)

// Source subscribes to some topics.
type Source struct {
	Connection
	// Topics are filters, which may have + and #. In a pipeline file it is the key topic, which
	// takes one or a list.
	Topics []string `pipeline:"topic"`
	// TopicColumn names a text column that takes each message's topic.
	TopicColumn string
	// SessionExpiry is how long the broker keeps messages while weir is away. The default is 7 days.
	SessionExpiry time.Duration
}

// Check implements [pipeline.Checker].
func (s Source) Check(schema *table.Schema) error {
	switch {
	case len(s.Topics) == 0:
		return errors.New("it needs a topic")
	case s.SessionExpiry < 0 || s.SessionExpiry.Seconds() >= math.MaxUint32:
		return fmt.Errorf("sessionExpiry is %v, but must be positive and under 136 years", s.SessionExpiry)
	}
	for _, filter := range s.Topics {
		if !isFilter(filter) {
			return fmt.Errorf("topic: %q is not a filter: + stands for a whole level, and # for the last", filter)
		}
	}
	return errors.Join(s.check(), setting.TextColumn(schema, "topicColumn", s.TopicColumn))
}

// Run implements [service.Source].
func (s Source) Run(ctx context.Context, feed *service.Feed) error {
	id := s.clientID(feed.Job(), "source", feed.Name())
	m, err := s.connect(ctx, id, cmp.Or(s.SessionExpiry, defaultSessionExpiry))
	if err != nil {
		return err
	}
	defer m.close()
	session := service.Record{Split: "session " + id}
	if _, had := feed.Offsets()[session.Split]; had && !m.accept.SessionPresent {
		feed.Logger().Warn("weir: the broker no longer has the session, so the messages that came while weir was away are lost")
	}
	// A stored session's messages come before the answer to a subscription, which so must not wait for them.
	subscribed := make(chan error, 1)
	go func() { subscribed <- s.subscribe(ctx, m) }()
	storing, cancel := intake.WithGrace(ctx)
	defer cancel()

	behindUntil, isSubscribed := time.Now().Add(catchUpTime), false
	for quiet := time.NewTimer(quietTime); ; quiet.Reset(quietTime) {
		select {
		case <-ctx.Done():
			return nil
		case <-m.alive.Done():
			return context.Cause(m.alive)
		case err = <-subscribed:
			if err == nil {
				isSubscribed, err = true, feed.Append(ctx, session)
			}
		case <-quiet.C:
			behindUntil = time.Time{}
		case first := <-m.received:
			start := time.Now()
			err = s.store(storing, feed, m, first)
			if time.Since(start) > quietTime {
				behindUntil = time.Now().Add(catchUpTime)
			}
		}
		if err != nil {
			return err
		}
		lag := int64(len(m.received))
		if time.Now().Before(behindUntil) {
			lag = max(lag, 1)
		}
		if isSubscribed {
			feed.SetLag(lag)
		}
	}
}

func (s Source) subscribe(ctx context.Context, m *client) error {
	request := &paho.Subscribe{}
	for _, filter := range s.Topics {
		request.Subscriptions = append(request.Subscriptions, paho.SubscribeOptions{Topic: filter, QoS: 1, RetainHandling: onlyIfNew})
	}
	answer, err := m.Subscribe(ctx, request)
	if answer == nil || len(answer.Reasons) != len(s.Topics) {
		return fmt.Errorf("subscribing: %w", cmp.Or(err, errors.New("the broker's answer is damaged")))
	}
	for i, code := range answer.Reasons {
		if code != packets.SubackGrantedQoS1 {
			return fmt.Errorf("the broker does not give %s at QoS 1: %s", s.Topics[i], (&packets.Suback{Reasons: answer.Reasons}).Reason(i))
		}
	}
	return nil
}

// store appends a message and those that wait behind it, and then acknowledges them.
func (s Source) store(ctx context.Context, feed *service.Feed, m *client, first *paho.Publish) error {
	messages := []*paho.Publish{first}
	for range len(m.received) {
		messages = append(messages, <-m.received)
	}
	records := make([]service.Record, 0, len(messages))
	for _, p := range messages {
		// The session keeps the subscriptions of earlier pipeline files too.
		if slices.ContainsFunc(s.Topics, func(filter string) bool { return matches(filter, p.Topic) }) {
			records = append(records, intake.Record(p.Payload, s.TopicColumn, p.Topic))
		}
	}
	if err := feed.Append(ctx, records...); err != nil {
		return err
	}
	for _, p := range messages {
		if p.QoS == 0 {
			continue
		}
		if err := m.session.Ack(p.Packet()); err != nil {
			return fmt.Errorf("acknowledging: %w", err)
		}
	}
	return nil
}

func isFilter(filter string) bool {
	levels := strings.Split(filter, "/")
	for i, level := range levels {
		if strings.ContainsAny(level, "+#") && level != "+" && (level != "#" || i < len(levels)-1) {
			return false
		}
	}
	return filter != ""
}

func matches(filter, topic string) bool {
	if shared, ok := strings.CutPrefix(filter, "$share/"); ok {
		_, filter, _ = strings.Cut(shared, "/")
	}
	for moreTopic := true; ; {
		wanted, restOfFilter, moreFilter := strings.Cut(filter, "/")
		if wanted == "#" || !moreTopic {
			return wanted == "#"
		}
		var level string
		level, topic, moreTopic = strings.Cut(topic, "/")
		if wanted != "+" && wanted != level {
			return false
		}
		if !moreFilter {
			return !moreTopic
		}
		filter = restOfFilter
	}
}
