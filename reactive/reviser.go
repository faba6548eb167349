package reactive

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/expiry"
	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// Why a row is rejected.
const (
	reasonNotHeld     = "the row that it revises is not known, or is older than history"
	reasonNoRowKey    = "a DELETE needs a row key, to say of which row"
	reasonBehindFinal = "it belongs before a row that is already final: raise history to take rows this late"
)

// closing stands in current for a row that is final, until that has been signalled.
const closing = -1

// maxRepeats is how many rows may wait to be computed again before they are.
const maxRepeats = 4096

// reviser is the engine for a stream whose rows can change.
//
// It goes through a batch row by row, but touches only the ledger: each change
// makes new versions of its row and of those after it, and notes a step for each.
// Then flush takes all the steps, a column at a time, and compares each version
// with the one that it replaces. This file is the first half; flush.go is the second.
type reviser struct {
	groups
	ledger
	pending
	sender
	amendment *amendment // or nil

	rowIndex *keys.Index // nil without a row key
	rowKeyAt []int
	current  []int32 // by row key: the slot of the held row, none or closing
	unheld   []int32 // row keys that may have no row, to be removed after the batch
	arrivals int64

	flags  flags.Reader
	status *column.Builder // for a status column of type String
	input  []*column.Vector
	lifted []int32
}

func newReviser(p *plan) *reviser {
	r := &reviser{groups: newGroups(p), ledger: newLedger(), sender: newSender(p), status: column.NewBuilder(column.Symbol)}
	r.lane = r.machine.NewLane()
	if p.revision.Keyed() {
		at, types, _ := p.data.FindAll(p.revision.RowKey) // the schema has checked them
		r.rowKeyAt, r.rowIndex = at, keys.New(types)
	}
	r.amendment = newAmendment(p, r.rowKeyAt)
	return r
}

// A change is a row of the input.
type change struct {
	flag     int32
	at       int32 // in the batch
	key, row int32
	time     int64
	nullTime bool
}

func (r *reviser) Push(_ int, b table.Batch, out operator.Output) error {
	r.input = withoutStatus(r.plan, r.input, b.Columns())
	keyIDs := r.identifyKeys()
	status, ops := r.readStatus(b)
	if r.amendment != nil && len(ops) == 1 && ops[0] == flags.Update && r.amends(keyIDs[0]) {
		return r.amend(keyIDs[0], b, out)
	}
	rowIDs := r.identifyRows()
	for at, key := range keyIDs {
		c := change{at: int32(at), key: key}
		if ops != nil {
			c.flag = ops[at]
		}
		if rowIDs != nil {
			c.row = rowIDs[at]
		}
		if r.timeAt >= 0 {
			c.time, c.nullTime = r.input[r.timeAt].Longs()[at], r.input[r.timeAt].IsNull(at)
		}
		var reason string
		var err error
		if c.flag == flags.Unknown {
			reason = flags.Reason(status, at)
		} else if reason, err = r.apply(&c, out); err != nil {
			return err
		}
		if reason != "" {
			out.Reject(0, b, at, reason)
		}
		if reason != "" || c.flag == flags.Delete {
			r.vacant, r.unheld = append(r.vacant, key), append(r.unheld, c.row)
		}
	}
	r.sweep(r.forget)
	return r.finish(out)
}

// identifyKeys returns the id of each input row's key.
func (r *reviser) identifyKeys() []int32 {
	ids := r.index.Assign(r.input, r.keyAt)
	if r.grow() {
		r.lines = grow.To(r.lines, len(r.born), line{})
		r.machine.Grow(len(r.born), len(r.versions))
	}
	return ids
}

// identifyRows returns the id of each input row's row key, or nil if there is none.
func (r *reviser) identifyRows() []int32 {
	if r.rowIndex == nil {
		return nil
	}
	ids := r.rowIndex.Assign(r.input, r.rowKeyAt)
	r.current = grow.To(r.current, r.rowIndex.Cap(), none)
	return ids
}

// readStatus returns nil flags if every row is NEW.
func (r *reviser) readStatus(b table.Batch) (*column.Vector, []int32) {
	if r.statusAt < 0 {
		return nil, nil
	}
	v := b.Columns()[r.statusAt]
	if v.Type() == column.Symbol {
		return v, r.flags.Read(v)
	}
	r.status.Reset()
	for i := range v.Len() {
		r.status.AppendBytes(v.Bytes(i))
	}
	return v, r.flags.Read(r.status.Vector())
}

// apply enters a change in the ledger, or says why it cannot.
func (r *reviser) apply(c *change, out operator.Output) (reason string, err error) {
	if c.flag == flags.Delete {
		return r.remove(c), r.flushIfLong(out)
	}
	if c.nullTime {
		return expiry.ReasonNullTime, nil
	}
	if r.ttl != nil {
		if r.ttl.See(c.time); r.expired(c.key) {
			r.forget(c.key)
		}
	}
	old := r.heldRow(c)
	if old != none && old == r.lines[c.key].newest && r.versions[old].time == c.time {
		r.replaceNewest(c, old)
		return "", nil
	}
	switch known := r.born[c.key] != 0; {
	case old == none && c.flag == flags.Update && known:
		return reasonNotHeld, nil
	case old == none && r.tooOld(c.key, c.time):
		return expiry.ReasonTooOld, nil
	case r.rowIndex == nil && known && c.time < r.latest[c.key]:
		return reasonBehindNewest, nil
	}
	if old == none && r.rowIndex != nil && r.current[c.row] != none {
		if err := r.retireNamesake(c.row, out); err != nil {
			return "", err
		}
	}
	v := version{time: c.time, arrival: r.versions[old].arrival, key: c.key, row: c.row}
	if old == none {
		v.arrival = r.arrivals + 1
	}
	if !r.fits(&v, old) {
		return reasonBehindFinal, nil
	}
	r.arrivals++
	r.touch(c.key, c.time)
	r.place(&v, c.at, old)
	return "", r.flushIfLong(out)
}

// replaceNewest is place for the usual change, a new version of a key's newest row
// at the same time. No other row is affected.
func (r *reviser) replaceNewest(c *change, old int32) {
	r.arrivals++
	r.notices = append(r.notices, notice{old: old, step: int32(len(r.steps.To))})
	r.arrive(r.renew(&r.lines[c.key]), c.at)
}

// heldRow returns the slot of the row that a change revises, or none.
func (r *reviser) heldRow(c *change) int32 {
	if r.rowIndex == nil {
		if c.flag == flags.Update {
			return r.lines[c.key].newest
		}
		return none
	}
	slot := r.current[c.row]
	if slot <= none {
		return none
	}
	if key := r.versions[slot].key; r.expired(key) {
		r.forget(key)
		return none
	}
	if r.versions[slot].sealed {
		return none
	}
	return slot
}

// retireNamesake makes way for a new row with the row key of one that is final,
// here or upstream. Downstream must hear of that first, and can then be sent the
// old one no more, so the rows before it become final too.
func (r *reviser) retireNamesake(row int32, out operator.Output) error {
	for r.current[row] != closing {
		r.retire(&r.lines[r.versions[r.current[row]].key])
	}
	return r.flush(out)
}

// fits reports whether v, which replaces old, comes after every final row of its key.
func (r *reviser) fits(v *version, old int32) bool {
	l := &r.lines[v.key]
	if was := &r.versions[old]; old != none && was.key == v.key && was.time == v.time {
		return true
	}
	for slot := l.newest; r.slack > 0 && slot != l.base && v.before(&r.versions[slot]); slot = r.versions[slot].prev {
		if r.versions[slot].rank <= l.barrier {
			return false
		}
	}
	return !v.before(&r.versions[l.base])
}

// place enters v, whose data is at a row of the batch, instead of old.
func (r *reviser) place(v *version, at, old int32) {
	notice := len(r.notices) // the row itself is sent first
	r.notices = append(r.notices, noticeOf(old))
	if from := r.versions[old].key; old != none && from != v.key {
		r.takeOut(from, old)
		old = none
	}
	l := &r.lines[v.key]
	r.lift(l, old, v)
	for len(r.lifted) > 0 && !v.before(&r.versions[r.lifted[len(r.lifted)-1]]) {
		r.putBack()
	}
	r.notices[notice].step = int32(len(r.steps.To))
	r.arrive(r.push(v), at)
	for len(r.lifted) > 0 {
		r.putBack()
	}
	r.trim(l)
}

func (r *reviser) remove(c *change) (reason string) {
	if r.rowIndex == nil {
		return reasonNoRowKey
	}
	old := r.heldRow(c)
	if old == none {
		return reasonNotHeld
	}
	r.notices, r.current[c.row] = append(r.notices, noticeOf(old)), none
	r.takeOut(r.versions[old].key, old)
	return ""
}

// takeOut removes a held row from its key.
func (r *reviser) takeOut(key, old int32) {
	l := &r.lines[key]
	for r.lift(l, old, nil); len(r.lifted) > 0; {
		r.putBack()
	}
	if r.trim(l); l.newest == none {
		r.forget(key)
	}
}

// lift takes rows off a line until old is gone and v could be the newest. Either
// may be absent. The rows other than old are left in lifted, newest first.
func (r *reviser) lift(l *line, old int32, v *version) {
	for old != none || v != nil && l.holds() && v.before(&r.versions[l.newest]) {
		if slot := r.pop(l); slot == old {
			old = none
		} else {
			r.lifted = append(r.lifted, slot)
		}
	}
}

// putBack enters the oldest lifted row again.
func (r *reviser) putBack() {
	old := r.lifted[len(r.lifted)-1]
	r.lifted = r.lifted[:len(r.lifted)-1]
	r.notices = append(r.notices, notice{old: old, step: int32(len(r.steps.To)), ifChanged: true})
	r.enter(r.push(&r.versions[old]))
}

// arrive is enter for a version whose data is at a row of the batch.
func (r *reviser) arrive(slot, at int32) {
	r.enter(slot)
	r.versions[slot].source = slot
	r.arrived = append(r.arrived, slot)
	r.arrivedAt = append(r.arrivedAt, at)
}

// enter adds the step that computes a version, which has just become its key's newest.
func (r *reviser) enter(slot int32) {
	v, s := &r.versions[slot], &r.steps
	s.Keys = append(s.Keys, v.key)
	s.From = append(s.From, v.prev)
	s.To = append(s.To, slot)
	s.Base = append(s.Base, r.lines[v.key].base)
	if r.rowIndex != nil {
		r.current[v.row] = slot
	}
}

// trim retires the rows of a line that need no longer be held.
func (r *reviser) trim(l *line) {
	newest := r.versions[l.newest].rank
	for l.barrier = max(l.barrier, newest-r.slack); l.holds(); r.retire(l) {
		oldest := &r.versions[l.oldest]
		settled := oldest.sealed && r.slack >= 0 && oldest.rank <= l.barrier
		if !settled && newest-oldest.rank < r.history {
			return
		}
	}
}

// retire makes the oldest held row of a line final.
func (r *reviser) retire(l *line) {
	if slot := r.advance(l); r.rowIndex != nil {
		r.finals, r.current[r.versions[slot].row] = append(r.finals, slot), closing
	}
}

// forget makes all the rows of a key final, and lets it start afresh.
func (r *reviser) forget(key int32) {
	l := &r.lines[key]
	for l.holds() {
		r.retire(l)
	}
	r.release(l.base)
	*l = line{}
	r.vacate(key)
}

func (r *reviser) flushIfLong(out operator.Output) error {
	if len(r.steps.To)-len(r.arrived) < maxRepeats {
		return nil
	}
	return r.flush(out)
}

// finish flushes, and then frees the ids that are out of use.
func (r *reviser) finish(out operator.Output) error {
	err := r.flush(out)
	r.removeVacant()
	for _, row := range r.unheld {
		if r.rowIndex != nil && r.current[row] == none {
			r.rowIndex.Remove(row)
		}
	}
	r.unheld = r.unheld[:0]
	return err
}

func (r *reviser) Signal(_ int, s operator.Signal, out operator.Output) error {
	switch final := s.(type) {
	case operator.Watermark:
		return out.Signal(s)
	case operator.Final:
		if !r.hearsFinals {
			return nil
		}
		for _, row := range r.rowIndex.Find(final.Keys.Columns(), nil) {
			if row != keys.Absent && r.current[row] > none {
				r.trim(r.seal(r.current[row]))
			}
		}
		return r.finish(out)
	}
	return nil
}

func (r *reviser) State() (table.Batch, error) {
	slots := r.live()
	for i, key := range slots {
		slots[i] = r.lines[key].newest
	}
	state := table.NewBuilder(r.state)
	r.dataStore.Append(state.Columns(), slots)
	r.metricStore.Append(state.Columns()[r.data.Len():], slots)
	return state.Batch()
}

func (r *reviser) Stats() operator.Stats {
	size := r.groups.size() + r.ledger.size() + r.dataStore.Size() + r.metricStore.Size() + 4*cap(r.current)
	if r.rowIndex != nil {
		size += r.rowIndex.Size()
	}
	return operator.Stats{Keys: r.index.Len(), Bytes: size}
}
