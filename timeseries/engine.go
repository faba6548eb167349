package timeseries

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// batchRows bounds the rows that are folded, or sent, at a time.
const batchRows = 4096

// engine is the operator.
//
// One pass over a batch decides, row by row, all that depends on order: where a
// row goes, what closes, what is sent. It computes nothing, but only asks that
// of an aggregate.Set, which does it a column at a time when the output is
// flushed. Most rows take a lane, and cost that pass one comparison.
//
//	lanes.go    takes the rows that need no decision
//	solo.go     takes such a row when it comes alone and is sent at once
//	push.go     applies rows, through a shape and, if they can be revised, a ledger
//	scout.go    fetches the state that the next rows will need
//	clock.go    moves time on, closing and sealing windows
//	emit.go     decides which windows to send, and when
//	output.go   computes their metrics and sends them
type engine struct {
	config             Config // with its defaults filled in
	delay, retain      int64
	shift              int64 // how much later windows are held than shown
	earliest, latest   int64 // the times whose windows fit in a TIMESTAMP
	immediate, onClose bool
	byArrival          bool // rows are placed by the wall clock
	oneClock           bool // the stream's newest time is every key's
	rolling            bool // see roll
	rolledTo           span // the window that it last opened
	timeAt             int
	keyAt              []int

	shape     shape
	grid      grid // nil for sessions and the endless window
	arguments *term.Program
	set       *aggregate.Set
	ledger    *ledger // nil if the input is append-only
	output    *output
	solo      *solo // or nil

	index   *keys.Index
	groups  []group // these three by the key's id
	lanes   []lane
	current []*pane // where the lane leads
	idle    []int32 // keys that may have been forgotten
	windows pool[window]
	panes   pool[pane]

	arrived, opened int64 // rows and windows so far
	newest          int64 // the stream's newest time, under one clock
	watermark       int64
	announceAt      int64 // the common clock at which there is a watermark to send
	nextTick        int64
	scheduling      bool // there is a common clock, so keys wait in the timetable
	timetable       timetable
	visiting        []int32

	touched []*window // by the row or the move of the clock at hand
	pending []*window // changed, and waiting for the end of the batch or the period

	unmatchedUpdates, skippedFills int64

	// Of the call at hand:
	out          operator.Output
	err          error
	in           reading
	times, zeros []int64
	scouted      int64 // keeps the compiler from dropping the reads
}

func (e *engine) Schema() *table.Schema { return e.output.schema }

func (e *engine) Signal(_ int, s operator.Signal, out operator.Output) error {
	e.out = out
	switch s := s.(type) {
	case operator.Watermark:
		if s.Column == e.config.Time && e.timeAt >= 0 && !e.config.endless() {
			e.seeWatermark(s.At)
		}
	case operator.Final:
		return e.finalize(s.Keys)
	case operator.Tick:
		e.tick()
	case operator.End:
		e.end()
	}
	return e.finish()
}

func (e *engine) finalize(rowKeys table.Batch) error {
	l := e.ledger
	if l == nil || !l.finals || rowKeys.Len() == 0 {
		return nil
	}
	if len(rowKeys.Columns()) != len(l.identity) {
		return fmt.Errorf("a Final has the columns (%v), but the row key is %v", rowKeys.Schema(), l.identity)
	}
	for _, id := range l.identities.Find(rowKeys.Columns(), nil) {
		if id != keys.Absent {
			l.forget(id)
		}
	}
	return nil
}

// finish ends a call. Only now can ids be used again.
func (e *engine) finish() error {
	e.flush()
	for _, id := range e.idle {
		if !e.groups[id].live {
			e.index.Remove(id)
		}
	}
	e.idle = e.idle[:0]
	return e.err
}

// fitKeys makes room for the keys in the index.
func (e *engine) fitKeys() {
	for id := len(e.groups); id < e.index.Cap(); id++ {
		e.groups, e.lanes, e.current = append(e.groups, group{id: int32(id)}), append(e.lanes, lane{}), append(e.current, nil)
		e.reset(&e.groups[id])
	}
}

// State returns the open windows, oldest first, without a status.
func (e *engine) State() (table.Batch, error) {
	open := e.appendOpen(nil)
	slices.SortFunc(open, byAge)
	for _, w := range open {
		e.evaluate(&e.groups[w.group], w)
		e.output.add(w, w.end, 0, false)
	}
	e.run()
	return e.output.state()
}

func (e *engine) appendOpen(open []*window) []*window {
	for id := range e.groups {
		g := &e.groups[id]
		for _, at := range g.windows.all()[g.firstOpen():] {
			open = append(open, at.item)
		}
	}
	return open
}

func (e *engine) Stats() operator.Stats {
	stats := operator.Stats{
		Keys: e.index.Len(),
		Bytes: e.index.Size() + e.set.Size() + e.windows.size() + e.panes.size() + e.output.size() +
			cap(e.groups)*int(unsafe.Sizeof(group{})+unsafe.Sizeof(lane{})) + cap(e.timetable)*int(unsafe.Sizeof(visit{})),
		Counts: map[string]int64{},
	}
	if e.ledger != nil {
		stats.Bytes += e.ledger.size()
		stats.Counts["unmatchedUpdates"] = e.unmatchedUpdates
	}
	if e.config.Fill != "" {
		stats.Counts["skippedFills"] = e.skippedFills
	}
	return stats
}

func (e *engine) Partition(by []string) ([]string, error) {
	switch {
	case e.byArrival:
		return nil, errors.New("with no time, its windows follow the wall clock, so a replay would give other results")
	case !e.immediate && !e.onClose:
		return nil, fmt.Errorf("emit: %s depends on when rows arrive, so a replay would give other results", e.config.Emit)
	}
	by, err := step.Within(by, "key", e.config.Key)
	if err != nil || e.ledger == nil {
		return by, err
	}
	return step.Within(by, "rowKey", e.ledger.identity)
}
