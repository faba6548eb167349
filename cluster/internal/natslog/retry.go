// Package natslog treats a JetStream stream as a log that can be appended to
// exactly once and read in order, through timeouts, reconnections and changes of
// leader.
package natslog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A request that a dead leader took with it is never answered, so the first
// attempt is short. Later ones are longer, for the sake of slow links.
const (
	firstTimeout = 2 * time.Second
	lastTimeout  = 16 * time.Second
	firstPause   = 10 * time.Millisecond
	lastPause    = 500 * time.Millisecond
	warnEvery    = 10 * time.Second
)

// Client is a connection to JetStream.
type Client struct {
	jetstream.JetStream
	Logger *slog.Logger
}

type permanentError struct{ error }

// Permanent marks an error that makes Retry give up.
func Permanent(err error) error { return permanentError{err} }

// Retry calls attempt until it succeeds, fails for good, or ctx ends. An outage
// of any length is waited out, with a warning now and then.
func (c Client) Retry(ctx context.Context, what string, attempt func(context.Context) error) error {
	timeout, pause, warned := firstTimeout, firstPause, time.Now()
	for ctx.Err() == nil {
		bounded, cancel := context.WithTimeout(ctx, timeout)
		err := attempt(bounded)
		cancel()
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
		if !Sleep(ctx, pause) {
			return fmt.Errorf("%s: %w (last attempt: %s)", what, context.Cause(ctx), err.Error())
		}
		if pause = min(2*pause, lastPause); time.Since(warned) > warnEvery {
			warned = time.Now()
			c.Logger.Warn("weir: JetStream is failing; still trying", "to", what, "error", err)
		}
	}
	return context.Cause(ctx)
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
