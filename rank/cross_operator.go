package rank

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/state/timetable"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// crossSection is the operator of a [CrossSection].
//
// It goes through a batch row by row, but only to decide which group a row is in and when
// a group is due. A group that is due joins the sender's queue as it then stands, and the
// sender computes the metrics of many groups at once.
type crossSection struct {
	step.Link
	input    *input
	schema   *table.Schema
	values   *table.Schema // the output without its status
	formulas formulas

	emit      Emit
	every     int64
	revisable bool // the output has a status column
	numbered  bool // its row key is the order of arrival
	// keysReturn says that a row key can come again while its final row still changes here.
	keysReturn bool

	groups   *groups
	sender   *sender
	clock    clock
	arrivals rowstate.Arrivals
	live     *rowstate.Resolver // gives a row's member; nil for an append-only input

	closing, sealing timetable.Buckets
	dueAfter         int64   // nothing closes or is sealed until the newest time is past this
	dirty            []int32 // groups that wait for the end of the batch or the period
	nextTick         int64
	waiting          int // rows in groups that have not closed
	unmatched        int64

	pieceRows  int
	piece      piece
	fresh, due []int32
	times      *column.Vector // of the batch, or nil
}

func (x *crossSection) Schema() *table.Schema { return x.schema }

func (x *crossSection) Push(_ int, b table.Batch, out operator.Output) error {
	gs, data := x.groups, x.input.dataOf(b)
	groupIDs := gs.index.Assign(data, gs.at)
	gs.all = grow.To(gs.all, gs.index.Cap(), group{})
	x.begin(b, out)
	for from := 0; from < b.Len() && x.sender.err == nil; from += x.pieceRows {
		x.fresh = grow.Scratch(x.fresh, min(x.pieceRows, b.Len()-from))
		gs.take(x.fresh)
		gs.rows.Put(x.fresh, data, x.piece.list(from, len(x.fresh), b.Len()))
		for i := 0; i < len(x.fresh); i++ {
			i += x.addToWaiting(from+i, x.fresh[i:], groupIDs[from+i:])
			if i < len(x.fresh) {
				x.apply(b, from+i, x.fresh[i], groupIDs[from+i])
			}
		}
		if len(gs.retired) > x.pieceRows {
			x.sender.flush()
		}
	}
	if n := len(x.clock.running); n > 0 { // the last rows may be another copy's
		x.catchUp(n - 1)
	}
	if x.emit == EmitBatch {
		x.sender.cause = math.MaxInt32
		x.sendDirty()
	}
	return x.finish()
}

func (x *crossSection) begin(b table.Batch, out operator.Output) {
	x.sender.out = out
	x.arrivals.Begin(b.Len(), x.Share)
	if x.live != nil {
		x.live.Begin(b.Columns(), x.handles(x.In), x.Share)
	}
	if at := x.clock.timeAt; at >= 0 {
		whole := b.Columns()
		if x.Share != nil {
			whole = x.Share.Whole
		}
		x.times = x.input.columns[at]
		x.clock.read(whole, whole[x.input.dataAt[at]], x.input.revised())
	}
}

// finish ends a call. Only now can ids be used again.
func (x *crossSection) finish() error {
	x.sender.flush()
	x.groups.removeUnused()
	if x.live != nil {
		x.live.End()
	}
	return x.sender.err
}

// addToWaiting is apply for as long as the rows of an append-only batch only join groups
// that have yet to be sent, and make none due. It returns how many it took.
func (x *crossSection) addToWaiting(first int, slots, groupIDs []int32) int {
	if x.live != nil || x.Share != nil || x.In != nil || !tuning.FastPaths() {
		return 0
	}
	gs, place := x.groups, x.arrivals.Of(first)
	for i, slot := range slots {
		g := &gs.all[groupIDs[i]]
		if !g.dirty || g.closed || len(g.members) == cap(g.members) || x.times != nil && x.clock.running[first+i] > x.dueAfter {
			return i
		}
		gs.members[slot], gs.places[slot] = member{slot: slot, group: groupIDs[i], at: int32(len(g.members)), id: none}, place+int64(i)
		g.members = append(g.members, slot)
		x.waiting++
	}
	return len(slots)
}

// apply applies a row of the batch, which has been stored in a slot.
func (x *crossSection) apply(b table.Batch, row int, slot, groupID int32) {
	gs := x.groups
	if x.times != nil {
		x.catchUp(x.arrivals.InWhole(row))
	}
	x.sender.cause = step.ByRow.At(x.arrivals.InWhole(row))
	op, old, id := rowstate.New, int32(none), int32(none)
	if x.live != nil {
		id = x.live.IDs[row]
		op, old = x.live.Resolve(row)
		if old != none && gs.members[old].final {
			op = [...]rowstate.Op{rowstate.New, rowstate.New, rowstate.Rejected, rowstate.Rejected}[x.live.Flags[row]]
		}
	}
	reason := ""
	switch {
	case op == rowstate.Rejected:
		reason = x.live.Reason(row)
		if x.times != nil && x.live.Flags[row] == rowstate.Delete && x.input.stream.Keyed {
			reason += ", or its group is sealed: raise retain"
		}
	case op != rowstate.Delete && !gs.all[groupID].open:
		reason = x.open(groupID, row)
	}
	switch {
	case reason != "":
		x.sender.out.Reject(0, b, row, reason)
		gs.retire(slot)
		gs.unused = append(gs.unused, groupID)
	case op == rowstate.New:
		x.add(row, slot, groupID, id, old)
	case op == rowstate.Update:
		x.update(old, slot, groupID)
	default:
		gs.retire(slot)
		gs.unused = append(gs.unused, groupID)
		x.delete(old)
	}
}

// catchUp moves the clock to a row of the whole batch, stopping at each row before it that
// makes a group due. Those are other copies' rows, if there are any.
func (x *crossSection) catchUp(row int) {
	running := x.clock.running
	for at := -1; at < row && running[row] > x.dueAfter; {
		skipped, _ := slices.BinarySearch(running[at+1:row], x.dueAfter+1)
		at += 1 + skipped
		x.clock.newest, x.sender.cause = running[at], step.ByClock.At(at)
		x.advance()
	}
	x.clock.newest = running[row]
}

// open opens the group of a row of the batch, or says why it cannot.
func (x *crossSection) open(id int32, row int) (reason string) {
	var at int64
	if x.times != nil {
		at = x.times.Longs()[row]
		if reason := x.refuses(row); reason != "" {
			return reason
		}
	}
	g := &x.groups.all[id]
	g.open, g.time, g.opened = true, at, x.arrivals.Of(row)
	x.schedule(id)
	return ""
}

// refuses says why the time of a row of the batch cannot have a group, or returns "".
func (x *crossSection) refuses(row int) (reason string) {
	switch at, sealed := x.times.Longs()[row], x.clock.sealedBefore(); {
	case x.times.IsNull(row):
		return rowstate.ReasonNullTime
	case at == maxTime:
		return "its time is the last that a TIMESTAMP can hold, which no clock can pass"
	case at < sealed:
		return fmt.Sprintf("its group is sealed, as are all before %s: raise delay to wait for late rows, or retain to correct what was sent",
			rowstate.FormatTime(sealed))
	}
	return ""
}

// schedule enters a group that has just been opened under its time.
func (x *crossSection) schedule(id int32) {
	if x.clock.timeAt < 0 {
		return
	}
	g := &x.groups.all[id]
	g.closed = g.time < x.clock.closedBefore()
	if g.closed {
		x.sealing.Add(g.time, id)
	} else {
		x.closing.Add(g.time, id)
	}
	x.setDue()
}

func (x *crossSection) setDue() {
	x.dueAfter = plus(min(x.closing.Next(), plus(x.sealing.Next(), x.clock.retain)), x.clock.delay)
}

// add makes a member of a row of the batch. old is none, or the member that had its id.
func (x *crossSection) add(row int, slot, groupID, id, old int32) {
	gs := x.groups
	gs.members[slot], gs.places[slot] = member{slot: slot, id: id}, x.arrivals.Of(row)
	if x.In != nil && x.In.Places != nil && !x.numbered {
		gs.places[slot] = x.In.Places[row]
	}
	if x.live != nil {
		if old != none && x.keysReturn {
			x.sendIfDirty(gs.members[old].group)
			x.sender.finalize([]int32{old})
			x.sender.flush()
		}
		if old != none {
			gs.members[old].id = none
		}
		if x.live.Flags[row] == rowstate.Update {
			x.unmatched++
		}
		x.sender.reuseKey(id)
		x.live.Hold(id, slot)
	}
	x.join(slot, groupID)
	x.changed(groupID)
}

func (x *crossSection) update(row, slot, groupID int32) {
	gs := x.groups
	was := gs.members[row]
	gs.members[row].slot = slot
	if was.slot != row {
		gs.retire(was.slot)
	}
	if was.group != groupID {
		x.leave(row)
		x.join(row, groupID)
		if x.emit == EmitClose && !gs.all[groupID].closed {
			x.sender.withdraw(row)
		}
		x.changed(was.group)
	}
	x.changed(groupID)
	if x.emit != EmitClose && gs.all[was.group].time != gs.all[groupID].time {
		x.sendIfDirty(groupID) // or downstream might seal the row's old time first
	}
}

func (x *crossSection) delete(row int32) {
	m := x.groups.members[row]
	x.live.Release(m.id)
	x.leave(row)
	x.sender.withdraw(row)
	x.groups.retireRow(row)
	x.changed(m.group)
}

func (x *crossSection) join(row, groupID int32) {
	x.groups.join(row, groupID)
	if !x.groups.all[groupID].closed {
		x.waiting++
	}
}

func (x *crossSection) leave(row int32) {
	if !x.groups.all[x.groups.members[row].group].closed {
		x.waiting--
	}
	x.groups.leave(row)
}

// changed sends a group, or marks it to be sent later.
func (x *crossSection) changed(id int32) {
	switch g := &x.groups.all[id]; {
	case x.clock.timeAt < 0 && len(g.members) == 0:
		x.groups.discard(id)
	case g.dirty:
	case x.emit == EmitImmediate || x.emit == EmitClose && g.closed:
		x.sender.send(id)
	default:
		g.dirty = true
		if x.emit != EmitClose {
			x.dirty = append(x.dirty, id)
		}
	}
}

func (x *crossSection) sendIfDirty(id int32) {
	if g := &x.groups.all[id]; g.dirty {
		g.dirty = false
		x.sender.send(id)
	}
}

// sendDirty sends the groups that have waited. The list may hold others, and some twice.
func (x *crossSection) sendDirty() {
	x.groups.sort(x.dirty)
	for _, id := range x.dirty {
		x.sendIfDirty(id)
	}
	x.dirty = x.dirty[:0]
}

// advance closes and seals the groups that the clock has passed.
func (x *crossSection) advance() { x.advanceTo(x.clock.closedBefore(), x.clock.sealedBefore()) }

func (x *crossSection) advanceTo(closedBefore, sealedBefore int64) {
	x.sealBefore(sealedBefore)
	for x.closing.Next() < closedBefore {
		x.due = x.closing.Pop(x.due[:0])
		if x.live != nil && !x.revisable {
			x.groups.sortByFirstRow(x.due)
		}
		for _, id := range x.due {
			g := &x.groups.all[id]
			g.closed = true
			x.waiting -= g.len()
			x.sendIfDirty(id)
			if g.time < sealedBefore {
				x.seal(id)
			} else {
				x.sealing.Add(g.time, id)
			}
		}
	}
	x.setDue()
}

func (x *crossSection) sealBefore(at int64) {
	for x.sealing.Next() < at {
		x.due = x.sealing.Pop(x.due[:0])
		for _, id := range x.due {
			x.sendIfDirty(id)
			x.seal(id)
		}
	}
}

// seal forgets a group that has been sent.
func (x *crossSection) seal(id int32) {
	gs := x.groups
	rows := gs.inOrder(id)
	x.sender.finalize(rows)
	if x.live == nil {
		gs.retired = append(gs.retired, rows...)
	} else {
		for _, row := range rows {
			if held := gs.members[row].id; held != none {
				x.live.Release(held)
			}
			gs.retireRow(row)
		}
	}
	gs.discard(id)
}

func (x *crossSection) Signal(_ int, s operator.Signal, out operator.Output) error {
	x.sender.out, x.sender.cause = out, step.ByClock
	switch s := s.(type) {
	case operator.Watermark:
		if x.clock.timeAt < 0 || s.Column != x.timeName() {
			return nil
		}
		x.clock.watermark = max(x.clock.watermark, s.At)
		x.advance()
		if err := x.finish(); err != nil {
			return err
		}
		return out.Signal(operator.Watermark{Column: s.Column, At: min(s.At, x.clock.sealedBefore())})
	case operator.Final:
		if x.live == nil || !x.input.stream.Keyed || s.Keys.Len() == 0 {
			return nil
		}
		if err := x.input.checkFinal(s); err != nil {
			return err
		}
		x.finalize(s.Keys)
	case operator.Tick:
		x.tick(out)
	case operator.End:
		x.advanceTo(maxTime, maxTime)
		x.sender.cause = step.ByRow
		x.sendDirty()
		x.every = 0 // a Tick may still come
		out.WakeAt(time.Time{})
	}
	return x.finish()
}

func (x *crossSection) finalize(rowKeys table.Batch) {
	for _, id := range x.live.Find(rowKeys.Columns(), x.handles(x.In)) {
		switch {
		case id == none || x.live.Current(id) == none:
		case x.keysReturn:
			x.groups.members[x.live.Current(id)].final = true
		default:
			x.groups.members[x.live.Current(id)].id = none
			x.live.Release(id)
		}
	}
}

// handles returns the tags for the resolver. It gets none if it must know a key after
// its Final, when the handle may stand for another.
func (x *crossSection) handles(tags *rowstate.Tags) *rowstate.Tags {
	if x.keysReturn {
		return nil
	}
	return tags
}

// tick sends what has changed, at each multiple of the period since the Unix epoch.
func (x *crossSection) tick(out operator.Output) {
	if x.every == 0 {
		return
	}
	now := out.Now().UnixNano()
	due := now >= x.nextTick
	if due {
		x.sendDirty()
	}
	if due || x.nextTick == maxTime {
		x.nextTick = plus(now, x.every-(now%x.every+x.every)%x.every)
	}
	out.WakeAt(time.Unix(0, x.nextTick))
}

func (x *crossSection) Partition(by []string) ([]string, error) {
	if x.emit == EmitBatch || x.emit == EmitPeriodic {
		return nil, fmt.Errorf("emit: %s depends on when rows arrive, so a replay would give other results: set emit: immediate", x.emit)
	}
	return x.input.partition(by)
}
