package timeseries

import (
	"fmt"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// input is what the engine reads of its rows.
type input struct {
	stream    *rowstate.Stream
	sameKey   bool // the input's finals and tags are of the row key that is used here
	keyAt     []int
	timeAt    int  // or -1
	byArrival bool // rows are placed by the wall clock
	grid      grid // nil for sessions
	arguments *term.Program

	rowstate.Arrivals
	wholeFlags rowstate.FlagReader
	recentTime int64
	misfits    int // how many rows of the last batch fitted no cursor

	// Of the batch:
	batch  table.Batch
	keys   []int32
	values []*column.Vector // of the arguments
	times  *column.Vector
	now    *column.Builder // the times, if there is no such column
	places []int64
}

// ownTags returns a batch's tags, unless they are of another row key.
func (in *input) ownTags(tags *rowstate.Tags) *rowstate.Tags {
	if !in.sameKey {
		return nil
	}
	return tags
}

func (e *engine) Push(_ int, b table.Batch, out operator.Output) error {
	e.output.out = out
	if err := e.read(b); err != nil {
		return err
	}
	if e.single != nil && b.Len() == 1 {
		if w := e.foldSingle(); w != 0 {
			return e.sendSingle(w)
		}
	}
	e.applyAll()
	if e.clock.shared {
		e.catchUp(len(e.clock.running) - 1)
	}
	if e.config.Emit == EmitBatch {
		e.output.cause = step.ByClock.At(len(e.clock.running))
		e.sendPending()
	}
	if e.ttl != nil {
		e.output.cause = step.ByRow.At(len(e.clock.running))
		e.sealAll(e.ttl.Sweep(none))
	}
	if e.input.byArrival || e.config.Every > 0 && e.nextTick == maxTime {
		e.askToWake()
	}
	if err := e.finish(); err != nil {
		return err
	}
	return e.divert()
}

// applyAll applies the rows of the batch in order.
func (e *engine) applyAll() {
	// Where nearly all rows fit a cursor, their loop is so tight that its misses overlap anyway.
	const fitsPerMisfit = 64
	in, times := &e.input, e.clock.times
	stretch := len(in.keys)
	prefetching := stretch > 1 && e.prefetch.worthwhile() && (in.misfits*fitsPerMisfit > stretch || e.panes.kept != nil)
	if prefetching {
		stretch = prefetchKeys
	}
	in.misfits = 0
	for i := 0; i < len(in.keys) && e.output.err == nil; {
		end := min(i+stretch, len(in.keys))
		if prefetching {
			e.prefetch.rows(in.keys[i:end], times[i:end])
		}
		for i < end && e.output.err == nil {
			if e.table.cursors[in.keys[i]].fits(times[i]) {
				from := i
				i = e.takeByCursors(i, end)
				if e.lastingCursors {
					e.postponeAll(in.keys[from:i])
				}
			}
			if i == end {
				break
			}
			switch {
			case e.rolling != nil && e.roll(i):
			case e.market != nil && e.passOutside(i):
			default:
				e.apply(i)
			}
			i, in.misfits = i+1, in.misfits+1
		}
	}
}

// read does all that does not depend on the order of the rows.
func (e *engine) read(b table.Batch) error {
	in, columns := &e.input, b.Columns()
	arguments, err := in.arguments.Eval(b.Len(), columns)
	if err != nil {
		return fmt.Errorf("metrics: %w", err)
	}
	in.batch, in.values, in.keys = b, arguments, e.table.index.Assign(columns, in.keyAt)
	if len(in.keyAt) == 1 && columns[in.keyAt[0]].Dictionary() != nil {
		e.sweepAt = max(e.sweepAt, columns[in.keyAt[0]].Dictionary().Len()) // no more than the input holds anyway
	}
	e.fitKeys()
	in.Begin(b.Len(), e.Share)
	e.readTimes(columns)
	if kept := e.panes.kept; kept != nil {
		kept.Begin(columns, in.ownTags(e.In), e.Share)
		kept.begin(arguments)
		return nil
	}
	in.places = grow.Scratch(in.places, b.Len())
	if e.panes.set.Ordered() {
		in.places = in.AppendAll(in.places[:0])
	}
	e.panes.set.Begin()
	e.panes.set.Bind(arguments, e.clock.times, in.places)
	return nil
}

// readTimes sets the times of a batch, and gives a clock those of the whole that it is a share
// of. It returns the whole's flags if they are wanted.
func (in *input) readTimes(c *clock, columns []*column.Vector, share *rowstate.Share, wantsFlags bool, out operator.Output) (flags []rowstate.Op) {
	whole, rows := share.Of(columns)
	if wantsFlags {
		flags = in.wholeFlags.Read(whole)
	}
	if in.timeAt >= 0 {
		in.times = columns[in.timeAt]
		c.read(whole[in.timeAt], flags, rows)
		return flags
	}
	var now int64
	if in.byArrival {
		now = max(out.Now().UnixNano(), c.newest)
	}
	for i, times := 0, in.now.FillLongs(whole[0].Len()); i < len(times); i++ {
		times[i] = now
	}
	in.times = in.now.Vector()
	c.read(in.times, flags, rows)
	return flags
}

func (e *engine) readTimes(columns []*column.Vector) {
	in := &e.input
	flags := in.readTimes(&e.clock, columns, e.Share, e.panes.kept != nil && (e.clock.shared || e.ttl != nil), e.output.out)
	if n := len(e.clock.times); n > 0 {
		in.recentTime = max(in.recentTime, e.clock.times[n-1])
	}
	if e.ttl != nil {
		e.ttl.Begin(columns, e.Share, len(e.table.keys), flags, rowstate.Delete)
	}
}

// apply applies a row that fits no cursor.
func (e *engine) apply(i int) {
	if e.clock.shared {
		e.catchUp(e.input.InWhole(i))
	}
	e.table.opening, e.output.cause = 2*e.input.Of(i), step.ByRow.At(e.input.InWhole(i))
	var reason string
	if e.panes.kept == nil {
		reason = e.add(i)
	} else {
		reason = e.revise(i)
	}
	if e.market != nil {
		reason = e.setAside(i, reason)
	}
	if reason != "" {
		e.output.out.Reject(0, e.input.batch, i, reason)
	}
}

// add applies a row of an append-only stream, or says why it cannot.
func (e *engine) add(i int) (reason string) {
	key, t := e.input.keys[i], e.clock.times[i]
	var pane id
	if reason = e.admit(i); reason == "" {
		pane, reason = e.place(key, t)
	}
	e.panes.set.Add(e.table.all[pane].slot)
	if pane != 0 {
		e.shape.changed(pane)
	}
	e.conclude(key, key, pane)
	return reason
}

// revise applies a row of a revised stream, or says why it cannot.
func (e *engine) revise(i int) (reason string) {
	kept, key, t := e.panes.kept, e.input.keys[i], e.clock.times[i]
	if op, old := kept.resolve(i); op == rowstate.New && old != none {
		kept.finalize(old)
	} else if old != none {
		e.expire(e.keyOf(old), i)
	}
	if kept.Flags[i] >= rowstate.Delete {
		kept.skip(i)
		return e.delete(i)
	}
	reason = e.admit(i)
	_, old := kept.resolve(i) // only now, since moving the clock may have sealed it away
	var pane id
	switch {
	case reason != "":
	case old != none && e.keyOf(old) == key && (kept.rows[old].time == t || e.config.endless()):
		pane = e.paneOf(old)
	default:
		pane, reason = e.place(key, t)
	}
	if pane == 0 {
		kept.skip(i)
	}
	other := key
	if reason == "" {
		other = e.supersede(old, i, pane)
	}
	e.conclude(key, other, pane)
	return reason
}

func (e *engine) paneOf(row int32) id {
	return e.panes.kept.panes[e.panes.kept.rows[row].pane].owner
}

func (e *engine) keyOf(row int32) int32 { return e.table.all[e.paneOf(row)].key }

// supersede puts row i in a pane, if there is one, in the stead of old, if there is one.
// It returns the key that old had, or else the row's own.
func (e *engine) supersede(old int32, i int, pane id) int32 {
	kept, t, slot := e.panes.kept, e.clock.times[i], e.table.all[pane].slot
	key, place, was := e.input.keys[i], kept.Place(i), keptRow{}
	switch {
	case old == none:
		e.unmatched += reduce.OneIf(kept.Flags[i] == rowstate.Update)
	case kept.rows[old].pane == slot:
		was = kept.rows[old]
		kept.replace(old, i, t)
		e.shape.changed(pane)
		if was.time != t && e.config.Gap > 0 { // a grid's pane keeps its bounds
			e.shape.vacate(pane, was.time)
		}
		return key
	default:
		was = kept.rows[old]
		place = was.place
		kept.remove(old)
	}
	if pane != 0 {
		kept.insert(slot, i, t, place)
		e.shape.changed(pane)
	}
	if old == none {
		return key
	}
	return e.vacate(&was)
}

func (e *engine) delete(i int) (reason string) {
	kept := e.panes.kept
	op, old := kept.resolve(i)
	if op == rowstate.Rejected {
		reason = kept.Reason(i)
		if kept.Flags[i] == rowstate.Delete && e.input.stream.Keyed && !e.config.endless() {
			reason += ", or its windows are sealed: raise retain to keep rows longer"
		}
		return reason
	}
	was := kept.rows[old]
	kept.remove(old)
	key := e.vacate(&was)
	e.conclude(key, key, 0)
	return ""
}

// vacate follows up on a row that has left its pane, and returns its key.
func (e *engine) vacate(was *keptRow) int32 {
	pane := e.panes.kept.panes[was.pane].owner
	key := e.table.all[pane].key
	e.table.keys[key].clock = e.clockOf(key)
	e.table.opening++ // the windows that this opens come after those of the row's new version
	e.shape.changed(pane)
	e.shape.vacate(pane, was.time)
	return key
}

// admit checks the time of row i, and moves its key's clock by it.
func (e *engine) admit(i int) (reason string) {
	key, t := e.input.keys[i], e.clock.times[i]
	if !e.table.keys[key].live && e.forgotten(key) {
		e.table.cursors[key].newest = minTime
		e.forget(key)
	}
	switch reason = e.clock.refuses(e.input.times, i); {
	case reason != "":
	case e.ttl != nil:
		e.expire(key, i)
		if !e.table.keys[key].live && e.ttl.TooOld(i) {
			return e.ttl.ReasonTooOld(i)
		}
		e.ttl.Touch(key, t)
	case !e.clock.shared && !e.config.endless():
		e.see(key, t)
	}
	e.table.keys[key].clock = e.clockOf(key)
	return reason
}

// expire seals the endless window of a key whose ttl has run out as of row i.
func (e *engine) expire(key int32, i int) {
	if e.ttl != nil && e.ttl.Expired(key, i) {
		e.ttl.Drop(key)
		e.sealAll([]int32{key})
		e.output.flush() // downstream must hear that it is final before its key returns
	}
}

func (e *engine) place(key int32, t int64) (pane id, reason string) {
	if e.config.endless() {
		t = 0
	}
	if e.market != nil && !e.market.trades(t) {
		return 0, ""
	}
	e.filler.makeWay(key, t)
	pane, late, err := e.shape.place(key, t)
	switch {
	case err != nil:
		e.output.err = err
	case late:
		return 0, fmt.Sprintf("it is late: the clock is at %s, so its windows are sealed; raise delay or retain",
			rowstate.FormatTime(e.table.keys[key].clock))
	case pane == 0 && e.filler != nil:
		e.filler.from(key, t)
	}
	return pane, ""
}

// conclude sends what a row has changed of its key and perhaps of another, and leads
// the key's next rows to the same pane if it can.
func (e *engine) conclude(key, other int32, pane id) {
	switch {
	case len(e.table.touched) > 0:
		e.filler.mend()
		e.sender.dispatch()
		e.freeSealed(key)
	case e.sendsOnce:
		e.rescheduleOnce(key)
	default:
		e.freeSealed(key)
	}
	if other != key {
		e.freeSealed(other)
	}
	if pane != 0 {
		e.openCursor(key, pane)
	}
	e.output.flushIfFull()
}
