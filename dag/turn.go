package dag

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"
)

// patience is how long a call waits for its turn before it checks that it is not
// waiting for itself.
const patience = 50 * time.Millisecond

var errOwnTurn = errors.New("a call into the graph would wait for itself: " +
	"a callback cannot call it with another context than the one it was given, and the function given to Edit can only change the graph")

// inTurn calls f while nobody else feeds the graph. The context bounds the wait.
func (r *Run) inTurn(ctx context.Context, f func() error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !r.turn.TryAcquire(1) {
		if err := r.awaitTurn(ctx); err != nil {
			return err
		}
	}
	return r.holdTurn(f)
}

// holdTurn calls f with the turn, which it then gives up.
//
//go:noinline
func (r *Run) holdTurn(f func() error) error {
	returned := false
	defer func() {
		if !returned {
			r.cancel(errors.New("a callback ended its goroutine, as runtime.Goexit and t.Fatal do"))
		}
		r.turn.Release(1)
	}()
	err := r.Err()
	if err == nil {
		err = f()
	}
	returned = true
	runtime.KeepAlive(r) // so that stack traces show it
	return err
}

// holdsTurn reports whether the calling goroutine has the turn. Recording the holder
// would slow every append, so this looks for holdTurn and its receiver in a stack trace.
func (r *Run) holdsTurn() bool {
	return bytes.Contains(debug.Stack(), fmt.Appendf(nil, ".(*Run).holdTurn(%p", r))
}

func (r *Run) awaitTurn(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(r.ctx, func() { cancel(r.Err()) })()
	briefly, stop := context.WithTimeout(ctx, patience)
	defer stop()
	switch {
	case r.turn.Acquire(briefly, 1) == nil:
		return nil
	case ctx.Err() == nil && r.holdsTurn():
		return errOwnTurn
	case r.turn.Acquire(ctx, 1) == nil:
		return nil
	}
	return context.Cause(ctx)
}

// whileStill calls f when no row is on its way, and keeps it so until f returns.
func (r *Run) whileStill(ctx context.Context, f func() error) error {
	switch {
	case ctx == nil:
		return errNilContext
	case r.isCallback(ctx):
		return errInCallback
	}
	return r.inTurn(ctx, func() error {
		if err := r.drain(); err != nil {
			return err
		}
		return f()
	})
}
