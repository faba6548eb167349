package natslog

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// writeHeader tells a writer its own message from anyone else's.
const writeHeader = "Weir-Write"

// ErrConflict says that the message to append after is no longer the last: someone
// else has appended since, or it has been removed.
var ErrConflict = errors.New("another writer got there first")

// Log is a stream. It must not allow direct gets, which a replica that is behind
// may answer.
type Log struct {
	*Client
	Stream jetstream.Stream
	Name   string
}

// Open returns an existing stream.
func (c *Client) Open(ctx context.Context, name string) (*Log, error) {
	log := &Log{Client: c, Name: name}
	return log, c.Retry(ctx, "open "+name, func(ctx context.Context) (err error) {
		log.Stream, err = c.Stream(ctx, name)
		return err
	})
}

// State returns the stream's first and last sequence, among other things.
func (l *Log) State(ctx context.Context) (state jetstream.StreamState, err error) {
	err = l.Retry(ctx, "look at "+l.Name, func(ctx context.Context) error {
		info, err := l.Stream.Info(ctx)
		if err == nil {
			state = info.State
		}
		return err
	})
	return state, err
}

// Last returns the newest message that matches subject, or nil if there is none. It is
// for messages that are small.
func (l *Log) Last(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	return l.get(ctx, 0, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return l.Stream.GetLastMsgForSubject(ctx, subject)
	})
}

// LastLarge is Last for messages of any size.
func (l *Log) LastLarge(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	return l.get(ctx, bulkBytes/2, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return l.Stream.GetLastMsgForSubject(ctx, subject)
	})
}

// At returns the message at a sequence, or nil if there is none.
func (l *Log) At(ctx context.Context, sequence uint64) (*jetstream.RawStreamMsg, error) {
	return l.get(ctx, bulkBytes/2, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return l.Stream.GetMsg(ctx, sequence)
	})
}

func (l *Log) get(ctx context.Context, bytes int, request func(context.Context) (*jetstream.RawStreamMsg, error)) (m *jetstream.RawStreamMsg, err error) {
	err = l.retry(ctx, "read "+l.Name, l.reading, bytes, func(ctx context.Context) (err error) {
		m, err = request(ctx)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		return err
	})
	return m, err
}

// Purge removes messages.
func (l *Log) Purge(ctx context.Context, which ...jetstream.StreamPurgeOpt) error {
	return l.Retry(ctx, "trim "+l.Name, func(ctx context.Context) error { return l.Stream.Purge(ctx, which...) })
}

// Add stores m at least once, and returns the sequence of a copy.
func (l *Log) Add(ctx context.Context, m *nats.Msg) (sequence uint64, err error) {
	err = l.retry(ctx, "write to "+l.Name, l.writing, len(m.Data), func(ctx context.Context) (err error) {
		sequence, err = l.publish(ctx, m)
		return err
	})
	return sequence, err
}

// publish tells a stream that is gone from one that has no leader for now.
func (l *Log) publish(ctx context.Context, m *nats.Msg) (uint64, error) {
	ack, err := l.PublishMsg(ctx, m)
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		if _, missing := l.Stream.Info(ctx); errors.Is(missing, jetstream.ErrStreamNotFound) {
			return 0, missing
		}
	}
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

// Append stores m once, provided that the last message of the whole stream is the
// one at after, and returns its sequence.
func (l *Log) Append(ctx context.Context, m *nats.Msg, after uint64) (uint64, error) {
	return l.appendIf(ctx, m, jetstream.ExpectedLastSeqHeader, ">", after)
}

// AppendToSubject is Append, with a condition on the last message of m's subject only.
// The stream must have no maximum age: once a subject is empty, 0 is accepted again.
func (l *Log) AppendToSubject(ctx context.Context, m *nats.Msg, after uint64) (uint64, error) {
	return l.appendIf(ctx, m, jetstream.ExpectedLastSubjSeqHeader, m.Subject, after)
}

// appendIf needs no duplicate window. The condition holds for one message only, so
// of all the copies that retries send, however late they arrive, at most one is
// stored. After any failure the log's last message says whether one was. If the
// error is ErrConflict, one may have been, before the other writer's.
func (l *Log) appendIf(ctx context.Context, m *nats.Msg, condition, scope string, after uint64) (sequence uint64, err error) {
	if m.Header == nil {
		m.Header = nats.Header{}
	}
	id := rand.Text()
	m.Header.Set(writeHeader, id)
	m.Header.Set(condition, strconv.FormatUint(after, 10))
	err = l.retry(ctx, "write to "+l.Name, l.writing, len(m.Data), func(ctx context.Context) (err error) {
		sequence, err = l.publish(ctx, m)
		refusal, ok := errors.AsType[*jetstream.APIError](err)
		if !ok || refusal.ErrorCode != jetstream.JSErrCodeStreamWrongLastSequence {
			return err
		}
		last, lookErr := l.Stream.GetLastMsgForSubject(ctx, scope)
		switch {
		case errors.Is(lookErr, jetstream.ErrMsgNotFound) && (after > 0 || scope == ">"):
			return Permanent(ErrConflict)
		case lookErr != nil:
			return lookErr
		case last.Header.Get(writeHeader) == id:
			sequence = last.Sequence
			return nil
		case last.Sequence != after:
			return Permanent(ErrConflict)
		}
		return err // the message that is in the way has yet to be replicated
	})
	return sequence, err
}
