package natslog

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	bulkBytes    = 5 << 18 // asked for at a time in a backlog: the largest usual message, with room to spare
	waitingBytes = 1 << 20 // shared among the requests that wait for new messages
	waitTime     = time.Second
	batch        = 4096
	abandoned    = 30 * time.Second // after which the server removes the consumer of a dead reader
)

var errUntrusted = errors.New("a delivery may have been lost")

// Entry is a stored message.
type Entry struct {
	Sequence uint64
	Time     time.Time // when the server stored it
	Subject  string
	Header   nats.Header
	Data     []byte
}

// Follow sends the messages that match subject ("" for all) to entries, once each
// and in order, from the sequence next on. It returns when ctx ends, the connection
// is closed or the stream is deleted.
//
// It reads through a throwaway consumer without acknowledgements, and makes a new
// one wherever a delivery may have been lost. All followers of a client share its
// window: one that is behind takes turns with the others to fetch in bulk, and one
// that has caught up keeps only a small request waiting. The server ends that request
// at a message that does not fit in it, which is then fetched in bulk.
func (l *Log) Follow(ctx context.Context, subject string, next uint64, entries chan<- Entry) error {
	l.followers.Add(1)
	defer l.followers.Add(-1)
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
		f := &follower{log: l, consumer: l.Name + "." + consumer.CachedInfo().Name, entries: entries, next: next}
		f.run(ctx)
		next = f.next
		_ = l.Conn().PublishRequest(l.apiPrefix+"CONSUMER.DELETE."+f.consumer, l.Conn().NewInbox(), nil) // else it is abandoned
		if !Sleep(ctx, firstPause) {
			return context.Cause(ctx)
		}
	}
}

// follower reads through one consumer. The client library's own ways to do so take no
// turns, and cannot fetch a number of bytes without waiting for all of them.
type follower struct {
	log       *Log
	consumer  string // STREAM.NAME
	replies   *nats.Subscription
	entries   chan<- Entry
	next      uint64 // the stream's sequence to go on from
	delivered uint64 // by the consumer
	requests  int
}

// pullRequest is the body of a request for messages.
type pullRequest struct {
	Batch    int           `json:"batch"`
	MaxBytes int           `json:"max_bytes"`
	NoWait   bool          `json:"no_wait,omitempty"`
	Expires  time.Duration `json:"expires,omitempty"`
}

// run reads until ctx ends or the consumer cannot be trusted.
func (f *follower) run(ctx context.Context) {
	var err error
	f.replies, err = f.log.Conn().SubscribeSync(f.log.Conn().NewInbox() + ".*")
	if err != nil {
		return
	}
	defer f.replies.Unsubscribe() //nolint:errcheck // it fails only on a closed connection
	for behind := true; err == nil; {
		if behind {
			behind, err = f.fetchBulk(ctx, bulkBytes)
			continue
		}
		request := pullRequest{Batch: batch, MaxBytes: min(waitingBytes/int(f.log.followers.Load()), 64<<10), Expires: waitTime}
		behind, err = f.pull(ctx, request, func(e Entry) error { return f.send(ctx, e) })
	}
}

// fetchBulk gives its part of the window back before it passes the messages on, so
// that a slow reader holds up no other.
func (f *follower) fetchBulk(ctx context.Context, bytes int) (behind bool, err error) {
	var fetched []Entry
	err = within(ctx, f.log.reading, bytes, func() (err error) {
		behind, err = f.pull(ctx, pullRequest{Batch: batch, MaxBytes: bytes, NoWait: true}, func(e Entry) error {
			fetched = append(fetched, e)
			return nil
		})
		return err
	})
	if err == nil && behind && len(fetched) == 0 { // the server allows larger messages than usual
		return f.fetchBulk(ctx, 2*bytes)
	}
	for _, e := range fetched {
		if err := f.send(ctx, e); err != nil {
			return false, err
		}
	}
	return behind, err
}

func (f *follower) send(ctx context.Context, e Entry) error {
	select {
	case f.entries <- e:
		f.next = e.Sequence + 1
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// pull makes one request, and reports whether it ended with messages left to fetch.
func (f *follower) pull(ctx context.Context, request pullRequest, take func(Entry) error) (behind bool, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return false, err
	}
	f.requests++
	reply := strings.TrimSuffix(f.replies.Subject, "*") + strconv.Itoa(f.requests)
	if err := f.log.Conn().PublishRequest(f.log.apiPrefix+"CONSUMER.MSG.NEXT."+f.consumer, reply, body); err != nil {
		return false, err
	}
	for request.Batch > 0 && request.MaxBytes > 0 {
		var m *nats.Msg
		err := f.log.try(ctx, request.Expires+firstTimeout, func(ctx context.Context) (err error) {
			m, err = f.replies.NextMsgWithContext(ctx)
			return err
		})
		if err != nil {
			return false, err
		}
		if m.Reply == "" && m.Subject != reply { // a status of an earlier request
			continue
		}
		if m.Reply == "" {
			return outcome(m.Header, request)
		}
		meta, err := m.Metadata()
		f.delivered++
		if err != nil || meta.Sequence.Consumer != f.delivered || meta.Sequence.Stream < f.next {
			return false, errUntrusted
		}
		request.Batch, request.MaxBytes = request.Batch-1, request.MaxBytes-m.Size()
		if err := take(Entry{meta.Sequence.Stream, meta.Timestamp, m.Subject, m.Header, m.Data}); err != nil {
			return false, err
		}
	}
	return true, nil
}

// outcome reads the status that ends a request. left is what has not arrived of it.
func outcome(status nats.Header, left pullRequest) (behind bool, err error) {
	if unsent := status.Get("Nats-Pending-Messages"); unsent != "" && unsent != strconv.Itoa(left.Batch) {
		return false, errUntrusted
	}
	switch code := status.Get("Status"); {
	case code == "404", code == "408": // no more messages, for now or in time
		return false, nil
	case code == "409" && strings.Contains(status.Get("Description"), "Exceeds MaxBytes"):
		return true, nil
	}
	return false, errUntrusted
}
