package dag

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/weir/weir/dag/internal/forkjoin"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
)

// Run is a started graph.
type Run struct {
	graph  *Graph
	ctx    context.Context // ends with the run; its cause is the run's error
	cancel context.CancelCauseFunc

	callbacks context.Context     // what callbacks are given
	turn      *semaphore.Weighted // held by whoever feeds the graph
	nudged    chan struct{}       // tells the keeper that there may be work for it
	pool      *forkjoin.Pool
	muted     atomic.Bool
	pending   pending
	rehosting bool // some node wants to be split or joined

	goroutines sync.WaitGroup
	closing    sync.Once
}

// Start checks the graph and starts it, once. It reports every error that was
// made in building it. The run stops when ctx ends, and cannot be saved after that.
// Call Close in any case.
func (g *Graph) Start(ctx context.Context) (*Run, error) {
	r, err := g.newRun(ctx)
	if err != nil {
		return nil, err
	}
	err = r.holdTurn(r.tick)
	r.goroutines.Go(r.keep)
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// newRun returns a run whose turn is the caller's.
func (g *Graph) newRun(ctx context.Context) (*Run, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if ctx == nil {
		return nil, errNilContext
	}
	if g.run.Load() != nil {
		return nil, errors.New("the graph has been started already; build another")
	}
	if err := errors.Join(append(g.errs, context.Cause(ctx))...); err != nil {
		return nil, err
	}
	r := &Run{graph: g, turn: semaphore.NewWeighted(1), nudged: make(chan struct{}, 1)}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.callbacks, r.pool = context.WithValue(r.ctx, callbackKey{r}, true), forkjoin.New(g.config.Workers-1)
	r.turn.TryAcquire(1)
	for _, n := range g.nodes.all() {
		n.run = r
	}
	g.run.Store(r)
	close(g.started)
	return r, nil
}

// stopped returns a channel that is closed when the graph starts or, if it has, stops.
func (g *Graph) stopped() <-chan struct{} {
	if run := g.run.Load(); run != nil {
		return run.Done()
	}
	return g.started
}

// Err returns what stopped the run, or nil while it is running or merely finished.
func (r *Run) Err() error {
	if r.ctx.Err() == nil {
		return nil
	}
	return context.Cause(r.ctx)
}

// Done returns a channel that is closed when the run stops: by an error, by its
// context or by Close.
func (r *Run) Done() <-chan struct{} { return r.ctx.Done() }

// fail stops the run, and returns the first error that did.
func (r *Run) fail(err error) error {
	r.cancel(err)
	return r.Err()
}

// Flush waits until the results of all appends so far have reached the sinks, and
// those of timers that are due.
func (r *Run) Flush(ctx context.Context) error {
	return r.whileStill(ctx, r.tick)
}

// Finish ends every source, so that open windows and held rows come out, and waits
// for them to reach the sinks. State and stats can be read until Close.
//
// Sources that callbacks append to, or that nothing has, are ended last.
func (r *Run) Finish(ctx context.Context) error {
	return r.whileStill(ctx, func() error {
		for {
			open := slices.DeleteFunc(r.graph.Nodes(), func(n *Node) bool { return n.source == nil || n.hasEnded() })
			if len(open) == 0 {
				return nil
			}
			next := slices.IndexFunc(open, func(n *Node) bool { return n.source.fedDirectly && !n.source.fedByCallback })
			if next < 0 {
				next = slices.IndexFunc(open, func(n *Node) bool { return n.source.fedDirectly || n.in.Load() > 0 })
			}
			if err := open[max(next, 0)].apply(0, &event{signal: operator.End{}}); err != nil {
				return err
			}
			if err := r.drain(); err != nil {
				return err
			}
		}
	})
}

// Mute turns sinks and triggers off or on again, from the next append. While they
// are off, history can warm the state. Rejected rows still come out.
func (r *Run) Mute(ctx context.Context, muted bool) error {
	return r.whileStill(ctx, func() error {
		r.muted.Store(muted)
		return nil
	})
}

// Edit calls edit while no row flows, so that the steps and sinks which it adds or
// drops take effect together. Any call in it that needs the graph's rows or state fails.
func (r *Run) Edit(ctx context.Context, edit func() error) error {
	if edit == nil {
		return errors.New("the edit is nil")
	}
	return r.whileStill(ctx, func() error { return guard(edit) })
}

// Close stops the run, waits for its goroutines and frees its state. It emits
// nothing: a half-built window is never sent as if it were complete. Stats stay
// readable. Closing again does nothing, nor does closing the nil Run of a failed Start.
// In a callback or an Edit it cannot wait, and the run is freed once the callback has returned.
func (r *Run) Close() {
	if r == nil {
		return
	}
	r.cancel(ErrClosed)
	if r.holdsTurn() {
		go r.Close()
		return
	}
	r.closing.Do(func() {
		_ = r.turn.Acquire(context.Background(), 1) // for good; only a context can make it fail
		r.goroutines.Wait()
		r.pool.Close()
		for _, n := range r.graph.nodes.all() {
			n.visit(func() {
				n.measure()
				n.op, n.link, n.splitter = nil, new(step.Link), nil
			})
		}
	})
}
