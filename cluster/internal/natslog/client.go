// Package natslog treats a JetStream stream as a log that can be appended to
// exactly once and read in order, through timeouts, reconnections, changes of
// leader and slow links.
package natslog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"
)

// A request that a dead leader took with it is never answered, so the first
// attempt is short. Later ones are longer, for the sake of busy servers.
const (
	firstTimeout   = 2 * time.Second
	lastTimeout    = 16 * time.Second
	longestAttempt = time.Minute // however slow the link is
	firstPause     = 10 * time.Millisecond
	lastPause      = 500 * time.Millisecond
	warnEvery      = 10 * time.Second
	// confirmTime is how long a store must be full, or a stream missing, to be believed.
	// One server of several may say so while the others choose a leader.
	confirmTime = 3 * time.Second
)

// window is the most bytes that are in flight in each direction. It is far below the
// 64 MiB at which a server drops a client, and a second's worth at 20 Mbit/s, which
// lease renewals on the same connection can wait for.
const window = 2 * bulkBytes

// Codes of JetStream's errors that the client library has no names for.
const (
	errCodeAccountFull  = 10002
	errCodeServerFull   = 10023
	errCodeStorageFull  = 10047
	errCodeStreamRefuse = 10077 // at a stream's own limit, but also while it shuts down
)

var (
	// ErrStoreFull says that JetStream has no room for a write.
	ErrStoreFull = errors.New("JetStream's store is full; free some space, raise its limit or set a maximum age")
	// ErrDeleted says that a stream no longer exists.
	ErrDeleted = errors.New("it has been deleted")
)

// Client is a connection to JetStream.
type Client struct {
	jetstream.JetStream
	Logger *slog.Logger

	apiPrefix        string
	reading, writing *semaphore.Weighted
	followers        atomic.Int64
}

// NewClient returns a client of the JetStream in a domain, or of the server's own if that is "".
func NewClient(conn *nats.Conn, domain string, logger *slog.Logger) (c *Client, err error) {
	c = &Client{Logger: logger, apiPrefix: jetstream.DefaultAPIPrefix, reading: semaphore.NewWeighted(window), writing: semaphore.NewWeighted(window)}
	if domain != "" {
		c.apiPrefix = "$JS." + domain + ".API."
	}
	c.JetStream, err = jetstream.NewWithAPIPrefix(conn, c.apiPrefix)
	return c, err
}

type permanentError struct{ error }

// Permanent marks an error that makes Retry give up.
func Permanent(err error) error { return permanentError{err} }

// Retry calls attempt until it succeeds, fails for good, or ctx ends. An outage
// of any length is waited out, with a warning now and then.
func (c *Client) Retry(ctx context.Context, what string, attempt func(context.Context) error) error {
	return c.retry(ctx, what, c.writing, 0, attempt)
}

// retry is Retry for attempts that each take some bytes of a direction's window.
func (c *Client) retry(ctx context.Context, what string, direction *semaphore.Weighted, bytes int, attempt func(context.Context) error) error {
	timeout, pause, warned := firstTimeout, firstPause, time.Now()
	var refusedSince time.Time
	for ctx.Err() == nil {
		err := within(ctx, direction, bytes, func() error { return c.try(ctx, timeout, attempt) })
		if permanent, ok := errors.AsType[permanentError](err); ok {
			return permanent.error
		}
		switch {
		case err == nil:
			return nil
		case c.Conn().IsClosed():
			return fmt.Errorf("%s: %w", what, nats.ErrConnectionClosed)
		case errors.Is(err, nats.ErrMaxPayload):
			return fmt.Errorf("%s: %w", what, err)
		case errors.Is(err, context.DeadlineExceeded):
			timeout = min(2*timeout, lastTimeout)
		}
		switch refusal := lastingRefusal(err); {
		case refusal == nil:
			refusedSince = time.Time{}
		case refusedSince.IsZero():
			refusedSince = time.Now()
		case time.Since(refusedSince) > confirmTime:
			return fmt.Errorf("%s: %w", what, refusal)
		}
		if !Sleep(ctx, pause) {
			return fmt.Errorf("%s: %w (last attempt: %s)", what, context.Cause(ctx), err.Error())
		}
		pause = min(2*pause, lastPause)
		if time.Since(warned) > warnEvery {
			warned = time.Now()
			c.Logger.Warn("weir: JetStream is failing; still trying", "to", what, "error", err)
		}
	}
	return context.Cause(ctx)
}

// lastingRefusal returns nil for an error that an outage explains.
func lastingRefusal(err error) error {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	if !ok {
		return nil
	}
	switch code := refusal.ErrorCode; {
	case code == jetstream.JSErrCodeStreamNotFound:
		return ErrDeleted
	case code == errCodeAccountFull, code == errCodeServerFull, code == errCodeStorageFull,
		code == errCodeStreamRefuse && strings.HasPrefix(refusal.Description, "maximum"):
		return fmt.Errorf("%w (%s)", ErrStoreFull, refusal.Description)
	}
	return nil
}

// within calls f once a direction's window has room for the bytes.
func within(ctx context.Context, direction *semaphore.Weighted, bytes int, f func() error) error {
	if bytes == 0 {
		return f() // it need not queue behind the large ones
	}
	weight := int64(min(bytes, window))
	if err := direction.Acquire(ctx, weight); err != nil {
		return err
	}
	defer direction.Release(weight)
	return f()
}

// try gives up on an attempt after the timeout, unless the link is merely slow. A ping
// queues behind the request, and a second one behind the answer, so an answer that
// has not come after two round trips is not on its way.
func (c *Client) try(ctx context.Context, timeout time.Duration, attempt func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, longestAttempt)
	defer cancel()
	timer := time.AfterFunc(timeout, func() {
		defer cancel()
		if c.Conn().FlushWithContext(bounded) == nil {
			_ = c.Conn().FlushWithContext(bounded) // the attempt ends either way
		}
	})
	defer timer.Stop()
	err := attempt(bounded)
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return context.DeadlineExceeded
	}
	return err
}

// Sleep reports false if ctx ended before d had passed.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
