package timeseries

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// bars is the operator for Config.Until, whose windows end with a row and not at a time.
//
// A batch is taken in runs of rows that only join their keys' open bars. The cutter marks
// those that end one, and a second pass adds them to the metrics and sends the bars. Any other
// row is a correction, which until_revise.go applies alone.
type bars struct {
	step.Link
	config Config // with its defaults filled in
	input  input
	clock  clock

	index   *keys.Index
	open    []openBar // by key
	set     *aggregate.Set
	cutter  *cutter
	history *barHistory // nil if the input is append-only
	output  *barOutput

	pending  []int32 // the keys whose open bars wait for the end of the batch or the period
	nextTick int64

	// Of the batch:
	columns, arguments []*column.Vector
	// places put the rows in order of first arrival. Statistics are given them as times too.
	places []int64
	ends   []bool
}

// An openBar is a key's newest bar, which may have no rows yet.
type openBar struct {
	span         // the times of its first and last rows
	number int64 // which is also how many bars the key has closed
	opened int64 // when its first row arrived
	rows   int64
	slot   aggregate.Slot
	handle int32 // or none, if it has not been sent
	// pending says that it has changed since it was sent, and that its key is listed.
	pending bool
}

func (e *bars) Schema() *table.Schema { return e.output.schema }

func (e *bars) Push(_ int, b table.Batch, out operator.Output) error {
	o := e.output
	o.out = out
	if err := e.read(b); err != nil {
		return err
	}
	for i := 0; i < b.Len() && o.err == nil; i++ {
		end := e.runFrom(i)
		e.appendRun(i, end)
		if i = end; i == b.Len() || o.err != nil {
			break
		}
		o.cause = step.ByRow.At(e.input.InWhole(i))
		if reason := e.apply(i); reason != "" {
			out.Reject(0, b, i, reason)
		}
	}
	if e.clock.shared {
		e.clock.newest = e.clock.running[len(e.clock.running)-1]
	}
	o.cause = step.ByClock.At(len(e.clock.running))
	if e.config.Emit == EmitBatch {
		e.sendPending()
	}
	if e.config.Every > 0 && e.nextTick == maxTime {
		e.tick()
	}
	return e.finish()
}

func (e *bars) read(b table.Batch) (err error) {
	in, n := &e.input, b.Len()
	in.readTimes(&e.clock, b.Columns(), e.Share, e.history != nil, e.output.out)
	e.columns = append(e.columns[:0], b.Columns()...)
	if in.byArrival {
		e.columns = append(e.columns, in.times)
	}
	if e.arguments, err = in.arguments.Eval(n, e.columns); err != nil {
		return fmt.Errorf("metrics: %w", err)
	}
	in.keys, e.ends = e.index.Assign(b.Columns(), in.keyAt), grow.Scratch(e.ends, n)
	e.fitKeys()
	in.Begin(n, e.Share)
	in.places = in.AppendAll(in.places[:0])
	e.places = in.places
	if e.history == nil {
		e.set.Begin()
		e.set.Bind(e.arguments, in.places, in.places)
		return nil
	}
	tags := in.ownTags(e.In)
	if tags != nil && tags.Places != nil {
		e.places = tags.Places
	}
	e.history.Begin(b.Columns(), tags, e.Share)
	e.history.begin(e.arguments)
	return nil
}

func (e *bars) fitKeys() {
	n := e.index.Cap()
	e.open, e.cutter.byKey = grow.To(e.open, n, openBar{handle: none}), grow.To(e.cutter.byKey, n, cutting{head: none})
	if e.history != nil {
		e.history.byKey = grow.To(e.history.byKey, n, noHistory)
	}
}

// runFrom returns the first row from i on that does more than join an open bar.
func (e *bars) runFrom(i int) int {
	if e.history != nil {
		return e.keepRun(i)
	}
	if n := slices.Index(e.clock.times[i:], minTime); n >= 0 {
		return i + n
	}
	return len(e.clock.times)
}

// apply applies a row that is in no run, or says why it cannot.
func (e *bars) apply(i int) (reason string) {
	if e.history != nil {
		return e.revise(i)
	}
	e.set.Add(aggregate.None)
	return e.clock.refuses(e.input.times, i)
}

// appendRun adds some rows of the batch to their keys' open bars.
func (e *bars) appendRun(from, to int) {
	if from == to {
		return
	}
	o, keys := e.output, e.input.keys
	if o.err = e.cutter.cut(e.arguments, e.places, from, keys[from:to], e.ends[from:to]); o.err != nil {
		return
	}
	times, live := e.clock.times, e.config.Emit != EmitClose
	for i := from; i < to; i++ {
		key, t := keys[i], times[i]
		b := &e.open[key]
		if b.rows == 0 {
			b.start, b.opened, b.slot = t, e.input.Of(i), e.set.New()
		}
		b.end = t
		b.rows++
		if e.history == nil {
			e.set.Add(b.slot)
		} else {
			e.see(key, i)
			e.history.append(key, i)
		}
		if !e.ends[i] && !live {
			continue
		}
		o.cause = step.ByRow.At(e.input.InWhole(i))
		if e.ends[i] {
			e.close(key)
		} else {
			e.changed(key)
		}
	}
}

// close sends a key's open bar for good, and opens the next.
func (e *bars) close(key int32) {
	b := &e.open[key]
	e.set.EmitLast(e.folded(key, true))
	e.output.send(&b.handle, barRow{span: b.span, number: b.number, opened: b.opened, key: key, closed: true})
	e.set.Release(b.slot)
	if e.history == nil {
		e.output.final(b.handle)
	} else {
		e.unmark(&e.history.byKey[key], 0)
		e.history.close(key, b.handle)
		e.seal(key)
	}
	*b = openBar{number: b.number + 1, handle: none}
	e.output.flushIfFull()
}

// folded returns the slot of a key's open bar, with all of its rows in it, perhaps for the last time.
func (e *bars) folded(key int32, last bool) aggregate.Slot {
	b := &e.open[key]
	if e.history != nil {
		e.foldOpen(key, last)
	}
	return b.slot
}

// changed sends a key's open bar, now or later, under a strategy that does.
func (e *bars) changed(key int32) {
	if b := &e.open[key]; e.config.Emit == EmitImmediate {
		e.sendOpen(key)
	} else if !b.pending {
		b.pending, e.pending = true, append(e.pending, key)
	}
}

func (e *bars) sendOpen(key int32) {
	b := &e.open[key]
	b.pending = false
	e.set.Emit(e.folded(key, false))
	e.output.send(&b.handle, barRow{span: b.span, number: b.number, opened: b.opened, key: key})
	e.output.flushIfFull()
}

func (e *bars) sendPending() {
	for _, key := range e.oldestFirst(e.pending) {
		if e.open[key].pending {
			e.sendOpen(key)
		}
	}
	e.pending = e.pending[:0]
}

// oldestFirst returns those of some keys whose open bars have rows, in the order of their opening.
func (e *bars) oldestFirst(keys []int32) []int32 {
	keys = slices.DeleteFunc(keys, func(key int32) bool { return e.open[key].rows == 0 })
	slices.SortFunc(keys, func(a, b int32) int { return cmp.Compare(e.open[a].opened, e.open[b].opened) })
	return keys
}

func (e *bars) Signal(_ int, s operator.Signal, out operator.Output) error {
	e.output.out, e.output.cause = out, step.ByClock
	switch s := s.(type) {
	case operator.Watermark:
		if s.Column == e.config.Time && !e.input.byArrival {
			e.clock.watermark = max(e.clock.watermark, s.At)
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

// tick acts on the wall clock.
func (e *bars) tick() {
	every, out := int64(e.config.Every), e.output.out
	if every == 0 {
		return
	}
	now := out.Now().UnixNano()
	if now >= e.nextTick {
		if e.config.Resend {
			for _, key := range e.oldestFirst(e.index.IDs()) {
				e.changed(key)
			}
		}
		e.sendPending()
	}
	if now >= e.nextTick || e.nextTick == maxTime {
		e.nextTick = plus(now, every-floorMod(now, every))
	}
	out.WakeAt(time.Unix(0, e.nextTick))
}

func (e *bars) end() {
	e.clock.watermark = maxTime
	for _, key := range e.oldestFirst(e.index.IDs()) {
		e.close(key)
	}
	e.config.Every = 0 // a Tick may still come
	e.output.out.WakeAt(time.Time{})
}

// finish ends a call.
func (e *bars) finish() error {
	if e.history != nil {
		e.sealDue()
	}
	e.output.flush()
	if e.history != nil {
		e.history.end()
	}
	return e.output.err
}

// State returns the open bars, oldest first, without a status.
func (e *bars) State() (table.Batch, error) {
	for _, key := range e.oldestFirst(e.index.IDs()) {
		b := &e.open[key]
		e.set.Emit(e.folded(key, false))
		e.output.rows = append(e.output.rows, barRow{span: b.span, number: b.number, key: key, flag: rowstate.New})
	}
	return e.output.peek()
}

func (e *bars) Stats() operator.Stats {
	stats := operator.Stats{
		Keys:   e.index.Len(),
		Bytes:  e.index.Size() + grow.Bytes(e.open) + e.set.Size() + e.cutter.size() + e.output.size(),
		Counts: map[string]int64{},
	}
	if e.history != nil {
		stats.Bytes, stats.Counts["unmatchedUpdates"] = stats.Bytes+e.history.size(), e.history.unmatched
	}
	return stats
}

func (e *bars) Partition(by []string) ([]string, error) { return e.input.partition(e.config, by) }
