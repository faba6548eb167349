package timeseries

import (
	"fmt"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// Why a row is rejected.
const (
	reasonNullTime   = "its time is null"
	reasonLate       = "it is late: its windows are sealed (delay and retain wait longer)"
	reasonOutOfRange = "its windows reach outside the range of a TIMESTAMP (1678 to 2262)"
	reasonJump       = "its time is more than maxJump past the newest"
	reasonFillJump   = "its time is more than a million windows past the newest, which is too many to fill"
	reasonNoRowKey   = "a DELETE needs a row key, and the stream has none"
	reasonNoRow      = "the row to delete is in no window that can still change"
)

func (e *engine) Push(_ int, b table.Batch, out operator.Output) error {
	if e.out = out; e.solo != nil && b.Len() == 1 {
		return e.pushSolo(b)
	}
	var now int64
	if e.byArrival {
		now = max(out.Now().UnixNano(), e.newest)
	}
	const most = 4 * batchRows // what is worked on at once should stay in the cache
	for from := 0; from < b.Len() && e.err == nil; from += most {
		part := b.Slice(from, min(from+most, b.Len()))
		if err := e.read(part, now); err != nil {
			return err
		}
		if e.push(part); from+most >= b.Len() && e.config.Emit == EmitBatch {
			e.sendPending()
		}
		e.err = e.finish()
	}
	if e.byArrival || e.config.Every > 0 && e.nextTick == never {
		e.askToWake()
	}
	return e.err
}

func (e *engine) pushSolo(b table.Batch) error {
	if err := e.read(b, 0); err != nil {
		return err
	}
	if p := e.foldSolo(); p != nil {
		return e.sendSolo(b, p)
	}
	e.push(b)
	return e.finish()
}

// A reading is what the engine needs of each row of a batch.
type reading struct {
	ids       []int32
	times     []int64
	arguments []*column.Vector // the aggregates', then the flags of a revised stream
}

func (e *engine) read(b table.Batch, now int64) (err error) {
	in := &e.in
	if in.arguments, err = e.arguments.Eval(b.Len(), b.Columns()); err != nil {
		return fmt.Errorf("metrics: %w", err)
	}
	in.ids, in.times = e.index.Assign(b.Columns(), e.keyAt), e.readTimes(b, now)
	if e.index.Cap() > len(e.groups) {
		e.fitKeys()
	}
	if e.ledger != nil {
		e.ledger.read(b, in.arguments)
	} else {
		e.zeros = grow.To(e.zeros, b.Len(), 0) // the rows come in order of arrival
	}
	return nil
}

// push applies the batch that has been read.
func (e *engine) push(b table.Batch) {
	ids, times, arguments := e.in.ids, e.in.times, e.in.arguments
	if e.ledger == nil {
		e.set.Begin()
		e.set.Bind(arguments, times, e.zeros)
	}
	for i, scouted := 0, 0; i < len(ids) && e.err == nil; i++ {
		if !e.immediate {
			if i = e.takeLanes(ids, times, i); i == len(ids) {
				break
			}
		}
		if i >= scouted && i+1 < len(ids) {
			scouted = i + e.scout(ids[i:], times[i:])
		}
		if !e.immediate && (e.ledger == nil || e.ledger.ops[i] == flags.New) && e.widen(ids[i], times[i]) {
			i-- // the row now fits its lane
			continue
		}
		var reason string
		isNull := times[i] == dawn && e.timeAt >= 0 && b.Columns()[e.timeAt].IsNull(i)
		if e.ledger == nil {
			reason = e.add(ids[i], times[i], isNull)
		} else {
			reason = e.revise(i, ids[i], times[i], isNull, arguments[len(arguments)-1])
		}
		if reason != "" {
			e.out.Reject(0, b, i, reason)
		}
	}
	if e.arrived += int64(b.Len()); e.ledger != nil && !e.immediate {
		e.ledger.age()
	}
}

// readTimes gives a null as dawn, which is in no lane.
func (e *engine) readTimes(b table.Batch, now int64) []int64 {
	if e.timeAt < 0 {
		e.times = grow.To(e.times[:0], b.Len(), now)
		return e.times
	}
	v := b.Columns()[e.timeAt]
	if v.Validity() == nil {
		return v.Longs()
	}
	e.times = append(e.times[:0], v.Longs()...)
	for i := range e.times {
		if v.IsNull(i) {
			e.times[i] = dawn
		}
	}
	return e.times
}

// add applies a row of an append-only stream, or says why it cannot.
func (e *engine) add(id int32, t int64, isNull bool) (reason string) {
	g, reason := e.admit(id, t, isNull)
	var p *pane
	if reason == "" {
		p, reason = e.place(g, t)
	}
	if p == nil {
		e.set.Add(aggregate.None, 1)
	} else {
		e.shape.changed(g, p)
		e.set.Add(p.slot, 1)
	}
	e.dispatch()
	e.settle(g)
	e.openLane(g, p)
	return reason
}

// revise applies row i of a revised stream, or says why it cannot.
func (e *engine) revise(i int, id int32, t int64, isNull bool, status *column.Vector) (reason string) {
	l := e.ledger
	if op := l.ops[i]; op > flags.Update {
		l.skip(i)
		e.idle = append(e.idle, id)
		if op == flags.Unknown {
			return flags.Reason(status, i)
		}
		return e.delete(l.held(l.ids[i]))
	}
	if l.ops[i] == flags.New && !l.byRowKey {
		l.holder[l.ids[i]] = none
	}
	g, reason := e.admit(id, t, isNull)
	old := l.held(l.ids[i]) // only now, since moving the clock may have sealed it away
	var p *pane
	switch {
	case reason != "":
	case old != none && l.paneOf(old).group == id && (l.records[old].time == t || e.config.endless()):
		p = l.paneOf(old)
	default:
		p, reason = e.place(g, t)
	}
	if p == nil {
		l.skip(i)
	}
	other := g
	if reason == "" {
		other = e.supersede(g, p, old, i, t)
	}
	e.dispatch()
	if e.settle(g); other != g {
		e.settle(other)
	}
	e.openLane(g, p)
	return reason
}

// supersede puts row i in pane p, if there is one, in the stead of old, if there
// is one. It returns the group that old was in, or else g.
func (e *engine) supersede(g *group, p *pane, old int32, i int, t int64) *group {
	l := e.ledger
	r := record{time: t, arrival: e.arrived + int64(i), id: l.ids[i]}
	if old == none {
		if l.ops[i] == flags.Update {
			e.unmatchedUpdates++
		}
		if p != nil {
			l.insert(l.numbers[i], p, r, false)
			e.shape.changed(g, p)
		}
		return g
	}
	was, from := l.records[old], l.paneOf(old)
	if from == p {
		l.replace(old, l.numbers[i], t)
		if e.shape.changed(g, p); was.time != t && e.grid == nil { // a grid's pane keeps its bounds
			e.shape.vacate(g, p, was.time)
		}
		return g
	}
	l.remove(old)
	if r.arrival = was.arrival; p != nil {
		l.insert(l.numbers[i], p, r, true)
		e.shape.changed(g, p)
	}
	return e.vacate(from, was.time)
}

func (e *engine) delete(old int32) (reason string) {
	switch {
	case !e.ledger.byRowKey:
		return reasonNoRowKey
	case old == none:
		return reasonNoRow
	}
	from := e.ledger.paneOf(old)
	e.ledger.remove(old)
	g := e.vacate(from, e.ledger.records[old].time)
	e.dispatch()
	e.settle(g)
	return ""
}

// vacate follows up on a row that has left time t in a pane, and returns its group.
func (e *engine) vacate(p *pane, t int64) *group {
	g := &e.groups[p.group]
	g.clock = e.clockOf(g)
	e.shape.changed(g, p)
	e.shape.vacate(g, p, t)
	return g
}

// admit checks a row's time, and moves the clock by it.
func (e *engine) admit(id int32, t int64, isNull bool) (g *group, reason string) {
	g = &e.groups[id]
	switch {
	case isNull:
		reason = reasonNullTime
	case t < e.earliest || t > e.latest:
		reason = reasonOutOfRange
	case e.config.MaxJump > 0 && e.jumps(g, t, 1, int64(e.config.MaxJump)):
		reason = reasonJump
	case e.config.Fill != "" && e.config.Step > 0 && !e.byArrival && e.jumps(g, t, maxFilled, int64(e.config.Step)):
		reason = reasonFillJump
	case !e.config.endless():
		e.see(g, t)
	}
	g.clock = e.clockOf(g)
	return g, reason
}

// jumps reports whether t is more than n times d past where a key's time stands.
func (e *engine) jumps(g *group, t, n, d int64) bool {
	newest := e.newest
	if !e.oneClock {
		newest = e.lanes[g.id].newest
	}
	return newest != dawn && beyond(t, max(newest, e.watermark), n, d)
}

func (e *engine) place(g *group, t int64) (p *pane, reason string) {
	p, late := e.shape.place(g, t)
	if late {
		return nil, reasonLate
	}
	if p == nil && e.config.Fill != "" {
		e.fillFrom(g, t)
	}
	return p, ""
}
