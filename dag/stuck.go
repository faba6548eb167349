package dag

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"time"
)

// stuckAfter is how long a callback waits for a graph that does not move, before it
// is taken to be waiting for itself.
const stuckAfter = 2 * time.Second

var errOwnCallback = errors.New("a callback called its own graph with another context than the one it was given, and so waited for itself")

// awaitTurn waits while someone else feeds the graph. If that is the caller itself,
// further up its own stack, an error is better than a deadlock.
func (r *Run) awaitTurn(ctx context.Context) error {
	patience := time.NewTicker(stuckAfter)
	defer patience.Stop()
	before, _ := r.progress()
	return r.turn.take(func(send chan<- struct{}, receive <-chan struct{}) error {
		for {
			select {
			case send <- struct{}{}:
				return nil
			case <-receive:
				return nil
			case <-ctx.Done():
				return context.Cause(ctx)
			case <-r.ctx.Done():
				return r.Err()
			case <-patience.C:
				now, midBatch := r.progress()
				if midBatch && now == before && insideOperator() {
					return errOwnCallback
				}
				before = now
			}
		}
	})
}

func (r *Run) progress() (rows int64, midBatch bool) {
	for _, n := range r.graph.nodes.all() {
		rows, midBatch = rows+n.in.Load(), midBatch || n.latch.running()
	}
	return rows, midBatch
}

// insideOperator reports whether this goroutine is running a node of some graph.
func insideOperator() bool {
	callers := make([]uintptr, 256)
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers)])
	for {
		frame, more := frames.Next()
		_, method, _ := strings.Cut(frame.Function, "/dag.(*Node).")
		if found := method == "apply" || method == "push"; found || !more {
			return found
		}
	}
}
