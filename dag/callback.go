package dag

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// An append from outside is of generation 0, and one from a callback is a
// generation after the append that caused it. A loop that never ends shows as a
// high generation or, if it multiplies rows, as many rows of a modest one.
const (
	maxGenerations = 1000
	loopGeneration = 8
	maxLoopRows    = 1 << 18
)

// ErrLoop stops a run in which callbacks keep appending to sources that feed them.
var ErrLoop = errors.New("runaway loop: callbacks keep appending rows that cause more of them")

// callbackKey marks the context of a run's callbacks.
type callbackKey struct{ run *Run }

func (r *Run) isCallback(ctx context.Context) bool { return ctx.Value(callbackKey{r}) != nil }

// pending is what callbacks have appended, in order.
type pending struct {
	any        atomic.Bool
	generation atomic.Int32 // of the append that is being applied
	mu         sync.Mutex
	appends    []queuedAppend
	loopRows   int
}

type queuedAppend struct {
	source     Source
	event      event
	generation int32
}

func (r *Run) enqueue(s *Source, signal operator.Signal, bind func(*inlet) (table.Batch, error)) error {
	if err := r.Err(); err != nil {
		return err
	}
	p := &r.pending
	p.mu.Lock()
	defer p.mu.Unlock()
	e := event{signal: signal, refusal: s.refusal}
	if err := s.prepare(&e, &s.source.queued, bind); err != nil {
		return err
	}
	generation := p.generation.Load() + 1
	if generation >= loopGeneration {
		p.loopRows += e.rows.Len()
	}
	if generation > maxGenerations || p.loopRows > maxLoopRows {
		return r.fail(s.wrap(fmt.Errorf("%w (%d rounds so far)", ErrLoop, generation)))
	}
	e.rows = e.rows.Clone()
	p.appends = append(p.appends, queuedAppend{*s, e, generation})
	p.any.Store(true)
	r.nudge() // if the callback has kept its context, no append may be under way to drain it
	return nil
}

// drain applies the queued appends, during the caller's turn.
func (r *Run) drain() error {
	for p := &r.pending; p.any.Load(); {
		p.mu.Lock()
		appends := p.appends
		p.appends, p.loopRows = nil, 0
		p.any.Store(false)
		p.mu.Unlock()
		for _, a := range appends {
			if a.source.hasEnded() && a.event.signal == nil {
				return r.fail(a.source.wrap(fmt.Errorf("a callback appended rows, but %w", ErrEnded)))
			}
			a.source.source.fedByCallback = true
			p.generation.Store(a.generation)
			if err := a.source.deliver(&a.event); err != nil {
				return err
			}
		}
		p.generation.Store(0)
	}
	return r.Err()
}
