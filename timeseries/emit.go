package timeseries

import (
	"slices"

	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/state/flags"
)

// touch notes that a window has changed, for dispatch to decide on.
func (e *engine) touch(w *window) {
	if !w.touched {
		w.touched, e.touched = true, append(e.touched, w)
	}
}

// urge has dispatch send a window, whatever the strategy.
func (e *engine) urge(w *window) {
	e.touch(w)
	w.urgent = true
}

// closing is called as a window closes.
func (e *engine) closing(w *window) {
	again := e.config.ClosedColumn != ""
	switch {
	case e.onClose:
		if !w.sent {
			e.urge(w)
		}
	case e.config.Emit == EmitBatch:
		if again {
			e.postpone(w)
		}
	case again || e.config.Resend || w.pending > 0:
		e.urge(w)
	}
}

// dispatch sends the touched windows that cannot wait, oldest first.
func (e *engine) dispatch() {
	now := e.touched[:0]
	for _, w := range e.touched {
		g := &e.groups[w.group]
		switch {
		case w.urgent, e.immediate, w.gone && !w.sent, e.sealed(g, w.end), e.onClose && (w.sent || w.end <= g.clock):
			now = append(now, w)
		case !e.onClose:
			e.postpone(w)
		}
		w.touched, w.urgent = false, false
	}
	if len(now) > 1 {
		slices.SortFunc(now, byAge)
	}
	for _, w := range now {
		e.send(w)
	}
	e.touched = now[:0]
}

// postpone keeps a window for sendPending.
func (e *engine) postpone(w *window) {
	if w.pending == 0 {
		e.pending = append(e.pending, w)
		w.pending = int32(len(e.pending))
	}
}

func (e *engine) sendPending() {
	e.visiting = e.visiting[:0]
	for _, w := range e.pending {
		if e.urge(w); w.gone {
			e.visiting = append(e.visiting, w.group)
		}
	}
	e.dispatch()
	for _, id := range e.visiting {
		e.settle(&e.groups[id])
	}
}

func (e *engine) send(w *window) {
	if w.pending > 0 {
		last := e.pending[len(e.pending)-1]
		e.pending[w.pending-1], last.pending = last, w.pending
		e.pending, w.pending = e.pending[:len(e.pending)-1], 0
	}
	g, o := &e.groups[w.group], e.output
	switch {
	case w.gone:
		if w.sent {
			if o.remembering {
				o.repeat(w.memo)
			} else {
				e.ledger.emitRemoved() // it was the window's only row when that was last sent
			}
			o.add(w, w.sentEnd, flags.Delete, w.sentClosed)
		}
		i := g.gone.search(w.start)
		g.gone.remove(i, i+1)
		e.freeWindow(w)
	case w.blank:
		switch e.config.Fill {
		case FillEmpty:
			e.set.Emit(aggregate.Empty)
		case FillPrevious:
			o.repeat(g.filling.memo)
		default:
			o.repeat(fillMemo)
		}
		o.add(w, w.end, flags.New, true)
	default:
		e.evaluate(g, w)
		flag := flags.New
		if w.sent {
			flag = flags.Update
		}
		w.sent, w.sentEnd, w.sentClosed = true, w.end, w.end <= g.clock
		o.remember(&w.memo)
		o.add(w, w.end, flag, w.sentClosed)
	}
	if len(o.groups) >= batchRows {
		e.flush()
	}
}

// evaluate asks for the aggregates of a window.
func (e *engine) evaluate(g *group, w *window) {
	e.closeLane(g)
	e.set.Emit(e.shape.value(g, w))
	if e.set.Backlog() > 16*batchRows {
		e.run()
	}
}

// run computes the aggregates that have been asked for.
func (e *engine) run() {
	if e.ledger != nil {
		e.ledger.run()
	} else {
		e.set.Run()
	}
}

// flush sends on what has been sent so far. After an error it only drops it.
func (e *engine) flush() {
	e.run()
	if e.err == nil {
		e.err = e.output.flush(e.out)
	}
	e.output.reset()
}
