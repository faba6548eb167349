package timeseries

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// engine is the operator.
//
// One pass over a batch decides, row by row, all that depends on order: where a row
// goes, what closes, what is sent. It computes nothing, but only asks that of an
// aggregate.Set, which does it a column at a time when the output is flushed. Most rows
// fit their key's cursor, and cost that pass one comparison.
//
// The engine itself only connects its parts: push.go gives them rows, and advance.go time.
type engine struct {
	step.Link
	config Config // with its defaults filled in
	input  input

	table    *windowTable     // each key's windows
	shape    shape            // which windows a row is in
	panes    *panes           // what is in them
	clock    clock            // how far time has come
	schedule schedule         // which keys that affects
	filler   *filler          // or nil
	market   *market          // or nil
	ttl      *rowstate.Expiry // or nil
	sender   *sender          // what is sent when
	output   *output
	prefetch *prefetcher

	announceAt int64 // the common clock at which there is a watermark to send
	nextTick   int64
	visiting   []int32
	sendsOnce  bool      // see once.go
	rolling    *tumbling // the shape, if roll applies
	single     *single   // or nil
	// lastingCursors says that cursors stay open when their windows are sent at the end of a batch.
	lastingCursors bool
	closed         []id
	liveKeys       int
	sweepAt        int // how many keys there may be before the forgotten ones are removed
	unmatched      int64
	calls          []*term.Term // of the statistics
}

func (e *engine) Schema() *table.Schema { return e.output.schema }

func (e *engine) Signal(_ int, s operator.Signal, out operator.Output) error {
	e.output.out, e.output.cause = out, step.ByClock
	switch s := s.(type) {
	case operator.Watermark:
		if s.Column == e.config.Time && e.input.timeAt >= 0 && !e.config.endless() {
			e.seeWatermark(s.At)
		}
	case operator.Final:
		e.finalize(s.Keys)
	case operator.Tick:
		e.tick()
	case operator.End:
		e.end()
	}
	return e.finish()
}

func (e *engine) finalize(rowKeys table.Batch) {
	kept := e.panes.kept
	if kept == nil || !e.input.sameKey || rowKeys.Len() == 0 {
		return
	}
	if want := e.input.stream.KeyNames(); len(rowKeys.Columns()) != len(want) {
		e.output.err = fmt.Errorf("a Final has the columns (%v), but the row key is %v", rowKeys.Schema(), want)
		return
	}
	ids := kept.Find(rowKeys.Columns(), e.In)
	current := kept.Numbers()
	for _, id := range ids {
		if uint(id) < uint(len(current)) && current[id] != none {
			kept.finalize(current[id])
		}
	}
}

// finish ends a call. Only now can ids be used again.
func (e *engine) finish() error {
	e.output.flush()
	if e.panes.kept != nil {
		e.panes.kept.End()
	}
	if e.table.index.Len() > e.sweepAt {
		e.removeForgotten()
	}
	return e.output.err
}

// fitKeys makes room for the keys in the index.
func (e *engine) fitKeys() {
	t, n := e.table, e.table.index.Cap()
	if n == len(t.keys) {
		return
	}
	t.keys, t.cursors = grow.To(t.keys, n, newKey), grow.To(t.cursors, n, newCursor)
	e.shape.grow(n)
	if e.filler != nil {
		e.filler.byKey = grow.To(e.filler.byKey, n, notFilling)
	}
}

// forgotten reports whether a key has nothing that a new one would not, so that it makes
// no row late that would not be so anyway.
func (e *engine) forgotten(key int32) bool {
	if e.table.keys[key].live {
		return false
	}
	common := e.clock.common()
	return e.config.endless() || e.clock.of(e.table.cursors[key].newest) <= common && e.shape.lateUntil(key) <= common
}

// forget drops the times that a forgotten key has left behind.
func (e *engine) forget(key int32) {
	e.shape.forget(key)
	if e.ttl != nil {
		e.ttl.Drop(key)
	}
}

// removeForgotten frees the ids of forgotten keys. It waits until their number has
// doubled, so a key that soon returns costs nothing.
func (e *engine) removeForgotten() {
	t := e.table
	forgotten := slices.DeleteFunc(t.index.IDs(), func(key int32) bool { return !e.forgotten(key) })
	for _, key := range forgotten {
		t.keys[key], t.cursors[key] = newKey, newCursor
		e.forget(key)
	}
	t.index.Remove(forgotten...)
	e.sweepAt = 2*t.index.Len() + tuning.Threshold(1024, 0)
}

// State returns the open windows, oldest first, without a status.
func (e *engine) State() (table.Batch, error) {
	open := e.table.allOpen()
	if e.ttl != nil {
		open = slices.DeleteFunc(open, func(w id) bool { return e.ttl.ExpiredNow(e.table.all[w].key) })
	}
	e.sender.sort(open)
	for _, w := range open {
		e.table.cursors[e.table.all[w].key].width = 0
		e.shape.emit(w, false)
		e.output.list(w, rowstate.New)
	}
	return e.output.peek()
}

func (e *engine) Stats() operator.Stats {
	stats := operator.Stats{
		Keys:   e.liveKeys,
		Bytes:  e.table.size() + e.shape.size() + e.panes.size() + e.output.memos.size() + e.schedule.waiting.Size() + e.ttl.Size(),
		Counts: map[string]int64{},
	}
	if clock := e.clock.of(e.input.recentTime); clock != minTime && !e.config.endless() && e.clock.delay != maxTime {
		stats.Clock = time.Unix(0, clock).UTC()
	}
	if e.panes.kept != nil {
		stats.Counts["unmatchedUpdates"] = e.unmatched
	}
	if e.filler != nil {
		stats.Bytes, stats.Counts["skippedFills"] = stats.Bytes+grow.Bytes(e.filler.byKey)+grow.Bytes(e.filler.sources), e.filler.skipped
	}
	if e.market != nil {
		stats.Counts[Outside] = e.market.diverted
	}
	return stats
}

func (e *engine) Partition(by []string) ([]string, error) { return e.input.partition(e.config, by) }

func (in *input) partition(c Config, by []string) ([]string, error) {
	switch {
	case in.byArrival:
		return nil, errors.New("with no time, its windows follow the wall clock, so a replay would give other results")
	case c.Emit != EmitImmediate && c.Emit != EmitClose:
		return nil, fmt.Errorf("emit: %s depends on when rows arrive, so a replay would give other results", c.Emit)
	}
	by, err := step.Within(by, "key", c.Key)
	if err != nil || in.stream.Status < 0 {
		return by, err
	}
	return step.Within(by, "rowKey", in.stream.KeyNames())
}

// canSplit reports whether nothing depends on the order in which keys are worked on.
func (in *input) canSplit(c Config) bool {
	return !in.byArrival && c.Every == 0 && len(c.Aggregates) == 0
}

// sharding returns how the step can be split by key, or nil if it cannot.
func (e *engine) sharding() *step.Sharding {
	// A copy's output waits in memory for the end of the batch, so a row must not cause much of it.
	const mostWindows = 64
	c := e.config
	s, slides := e.shape.(*sliding)
	if !e.input.canSplit(c) || e.filler != nil || slides && c.revisable() && s.blockSteps > mostWindows {
		return nil
	}
	return step.ShardBy(e.input.keyAt, e.input.stream, func(whole []*column.Vector, tags *rowstate.Tags, rows []int32) bool {
		return e.panes.kept.HoldsAny(whole, e.input.ownTags(tags), rows)
	})
}
