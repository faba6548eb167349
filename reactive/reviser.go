package reactive

import (
	"fmt"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// reviser is the engine for a stream whose rows can change.
//
// It goes through a batch row by row, but touches only the history: each change makes
// new versions of its row and of those after it, and notes a step for each. Then the
// sender takes all the steps, a column at a time, and compares each version with the
// one that it replaces.
type reviser struct {
	groups
	history
	sender
	held      *rowstate.Resolver
	namesakes namesakes
	amendment *amendment // or nil
	fast      bool

	// Of the batch:
	input  []*column.Vector // its data
	fresh  []int32          // the numbers of its rows
	lifted []int32
}

func newReviser(p *plan) *reviser {
	r := &reviser{history: newHistory(), held: rowstate.NewResolver(p.stream), fast: tuning.FastPaths()}
	r.init(p)
	r.sender, r.namesakes, r.amendment = newSender(p), newNamesakes(p), newAmendment(r)
	r.Sharding = step.ShardBy(rowstate.Pick(p.dataAt, p.keyAt), p.stream, r.claims)
	return r
}

// ownTags returns a batch's tags, unless they are of another row key.
func (r *reviser) ownTags(tags *rowstate.Tags) *rowstate.Tags {
	if !r.sameKey {
		return nil
	}
	return tags
}

// claims is [step.Route.Claims].
func (r *reviser) claims(whole []*column.Vector, tags *rowstate.Tags, rows []int32) bool {
	r.namesakes.begin(r, whole)
	return r.held.HoldsAny(whole, r.ownTags(tags), rows) ||
		r.namesakes.found != nil && slices.ContainsFunc(rows, func(i int32) bool { return r.namesakes.of(int(i)) != none })
}

func (r *reviser) Push(_ int, b table.Batch, out operator.Output) error {
	r.input = rowstate.PickInto(r.input, b.Columns(), r.dataAt)
	keys := r.begin(b, r.input)
	r.fitLines()
	r.held.Begin(b.Columns(), r.ownTags(r.In), r.Share)
	if len(keys) == 1 && r.amendment != nil {
		if number := r.amended(keys[0]); number != none {
			return r.amend(number, b, out)
		}
	}
	r.number(r.input)
	r.namesakes.begin(r, b.Columns())
	var times *column.Vector
	if r.timeAt >= 0 {
		times = r.input[r.timeAt]
	}
	simple := r.fast && r.stream.Keyed && r.ttl == nil && (times == nil || times.Validity() == nil)
	for i, end := 0, 0; i < len(keys); i++ {
		if i == end {
			end = min(i+stretchRows, len(keys))
			r.prefetch(keys, i, end)
		}
		if simple && r.held.Flags[i] == rowstate.New {
			if i = r.appendRows(keys[:end], times, i); i == end {
				i--
				continue
			}
		}
		key := keys[i]
		reason, err := r.apply(i, key, times, out)
		if r.Share != nil {
			r.causes = grow.To(r.causes, len(r.notices), step.ByRow.At(r.arrivals.InWhole(i)))
		}
		if err == nil && len(r.steps.To) > len(keys)+maxRepeats {
			err = r.flush(out)
		}
		if err != nil {
			return err
		}
		if reason != "" {
			out.Reject(0, b, i, reason)
		}
		if reason != "" || r.held.Flags[i] == rowstate.Delete {
			r.discard(r.fresh[i])
			r.vacant = append(r.vacant, key)
		}
	}
	r.sweep(r.forget)
	return r.finish(out)
}

// maxRepeats is how many rows may wait to be computed again before they are.
const maxRepeats = 8192

func (r *reviser) fitLines() {
	r.lines = grow.To(r.lines, len(r.born), line{base: noEntry, newest: beforeAll})
}

// number gives each row of data a fresh number, and stores it.
func (r *reviser) number(data []*column.Vector) {
	r.fresh = grow.Scratch(r.fresh, data[0].Len())
	r.numbers.Fill(r.fresh)
	r.rows = grow.To(r.rows, r.numbers.Cap(), row{})
	r.dataStore.Grow(len(r.rows))
	r.dataStore.Put(r.fresh, data, nil)
}

// apply enters row i of the batch in the history, or says why it cannot.
func (r *reviser) apply(i int, key int32, times *column.Vector, out operator.Output) (reason string, err error) {
	flag := r.held.Flags[i]
	if flag == rowstate.Rejected || flag == rowstate.Delete && !r.stream.Keyed {
		return r.held.Reason(i), nil
	}
	var time int64
	if times != nil && flag != rowstate.Delete {
		if times.IsNull(i) {
			return rowstate.ReasonNullTime, nil
		}
		time = times.Longs()[i]
	}
	if flag != rowstate.Delete && r.expired(key, i) {
		r.forget(key)
	}
	op, old := r.held.Resolve(i)
	if old != none && r.expired(r.rows[old].key, i) {
		r.forget(r.rows[old].key)
	}
	switch held := op != rowstate.New && old != none && !r.final(old); {
	case held && op == rowstate.Delete:
		r.remove(old)
	case held:
		return r.update(old, i, key, time), nil
	case flag == rowstate.Update && r.ttl != nil && r.ttl.TooOld(i):
		return r.ttl.ReasonTooOld(i), nil
	case flag == rowstate.Delete, flag == rowstate.Update && r.mayMeanFinal(i, key):
		if flag == rowstate.Delete && old != none {
			err = r.flush(out) // its Final must go out before its key comes again, under another handle
		}
		return fmt.Sprintf("the row that it revises is not known, or is older than history (%s): raise history", r.historyText()), err
	default:
		return r.add(i, key, time, old, out)
	}
	return "", nil
}

// mayMeanFinal reports whether an UPDATE of a row that is not held may be of a final one. Other
// rows that upstream has sealed do not count, since when it says so depends on its batches.
func (r *reviser) mayMeanFinal(i int, key int32) bool {
	sealed := r.namesakes.of(i)
	return r.lines[key].base.row != none || sealed != none && r.rows[sealed].key == key && !r.final(sealed)
}

// add enters a new row. last is the last row that had its row key, if that is still known.
func (r *reviser) add(i int, key int32, time int64, last int32, out operator.Output) (reason string, err error) {
	if reason := r.refuses(key, i, time, !r.stream.Keyed); reason != "" {
		return reason, nil
	}
	if last == none {
		last = r.namesakes.of(i)
	}
	if last != none && r.stream.Keyed {
		// Downstream must hear first that the old row is final. It can then be sent that one
		// no more, so the rows before it become final too.
		for !r.final(last) {
			r.retire(&r.lines[r.rows[last].key])
		}
		if err := r.flush(out); err != nil {
			return "", err
		}
	}
	at, l := standing{time, r.held.Place(i)}, &r.lines[key]
	if l.precedes(at) && !r.fits(l, at) {
		return r.reasonBehindFinal(l), nil
	}
	number := r.fresh[i]
	added := &r.rows[number]
	added.standing, added.key, added.id, added.data, added.sealed = at, key, r.held.IDs[i], number, false
	r.held.Hold(added.id, number)
	r.touch(key, i, time)
	r.notices = append(r.notices, notice{row: number, was: empty, step: int32(len(r.steps.To))})
	if l.precedes(at) {
		r.insert(l, number, len(r.notices)-1)
	} else {
		r.enter(number)
	}
	r.trim(l)
	return "", nil
}

// update gives a held row new data, and perhaps another key or time.
func (r *reviser) update(number int32, i int, key int32, time int64) (reason string) {
	changed, l := &r.rows[number], &r.lines[key]
	at := standing{time, changed.place}
	if key != changed.key || time != changed.time {
		if !r.stream.Keyed && time < r.latest[key] {
			return r.refuses(key, i, time, true)
		}
		if !r.fits(l, at) {
			return r.reasonBehindFinal(l)
		}
	}
	r.touch(key, i, time)
	own := len(r.notices) // the row itself is sent first
	r.notices = append(r.notices, notice{row: number, was: changed.version, wasData: changed.data})
	if changed.data != number {
		r.discard(changed.data)
	}
	if changed.key != key {
		r.takeOut(number)
	} else {
		r.liftThrough(l, number)
	}
	changed.standing, changed.key, changed.data = at, key, r.fresh[i]
	r.insert(l, number, own)
	r.trim(l)
	return ""
}

func (r *reviser) remove(number int32) {
	removed := &r.rows[number]
	r.notices = append(r.notices, notice{row: number, was: removed.version, wasData: removed.data, step: none})
	r.held.Release(removed.id)
	r.takeOut(number)
	r.discardRow(number, removed.data)
}

// fits reports whether a row can stand after every final row of a line.
func (r *reviser) fits(l *line, at standing) bool {
	if settled := min(l.barrier, l.end); r.slack > 0 && settled > l.first {
		return !at.before(r.rows[l.at(settled-1).row].standing)
	}
	return l.base.row == none || !at.before(r.rows[l.base.row].standing)
}

func (r *reviser) reasonBehindFinal(l *line) string {
	newest := ""
	if r.timeAt >= 0 {
		newest = ", whose newest is at " + r.formatTime(l.newest.time)
	}
	return fmt.Sprintf("it belongs before a row that is already final in its key%s: raise history (%s) to take rows this late", newest, r.historyText())
}

// liftThrough takes rows off a line until the given one is gone. The others are left in lifted, newest first.
func (r *reviser) liftThrough(l *line, number int32) {
	for top := r.pop(l); top != number; top = r.pop(l) {
		r.lifted = append(r.lifted, top)
	}
}

// insert enters a row at its place in a line, then the lifted ones and others that come
// after it. own is its notice.
func (r *reviser) insert(l *line, number int32, own int) {
	at := r.rows[number].standing
	for l.end > l.first && l.precedes(at) {
		r.lifted = append(r.lifted, r.pop(l))
	}
	for len(r.lifted) > 0 && !at.before(r.rows[r.lifted[len(r.lifted)-1]].standing) {
		r.putBack()
	}
	r.notices[own].step = int32(len(r.steps.To))
	r.enter(number)
	for len(r.lifted) > 0 {
		r.putBack()
	}
}

// takeOut removes a held row from its key.
func (r *reviser) takeOut(number int32) {
	key := r.rows[number].key
	l := &r.lines[key]
	r.liftThrough(l, number)
	for len(r.lifted) > 0 {
		r.putBack()
	}
	r.trim(l)
	if l.last().row == none {
		r.forget(key)
	}
}

// putBack enters the oldest lifted row again.
func (r *reviser) putBack() {
	number := r.lifted[len(r.lifted)-1]
	r.lifted = r.lifted[:len(r.lifted)-1]
	again := &r.rows[number]
	r.notices = append(r.notices, notice{row: number, was: again.version, wasData: again.data, step: int32(len(r.steps.To)), ifChanged: true})
	r.enter(number)
}

// enter makes a row its key's newest, and adds the step that computes it.
func (r *reviser) enter(number int32) {
	from, entered, s := r.push(number), &r.rows[number], &r.steps
	s.Keys, s.From, s.To = append(s.Keys, entered.key), append(s.From, from), append(s.To, entered.version)
	s.Base, r.stepData = append(s.Base, r.lines[entered.key].base.version), append(r.stepData, entered.data)
}

// trim retires the rows of a line that need no longer be held.
func (r *reviser) trim(l *line) {
	l.barrier = max(l.barrier, l.end-r.slack)
	for l.end-l.first > r.maxHeld || r.slack >= 0 && l.first < min(l.barrier, l.end) && r.rows[l.at(l.first).row].sealed {
		r.retire(l)
	}
}

// retire makes the oldest held row of a line final.
func (r *reviser) retire(l *line) { r.finals = append(r.finals, r.advance(l)) }

// forget makes all the rows of a key final, and lets it start afresh.
func (r *reviser) forget(key int32) {
	l := &r.lines[key]
	for l.first < l.end {
		r.retire(l)
	}
	r.dropBase(l)
	l.newest, l.barrier = beforeAll, l.first
	r.vacate(key)
}

// finish flushes, and then frees the ids that are out of use.
func (r *reviser) finish(out operator.Output) error {
	err := r.flush(out)
	r.makeRoom()
	for _, key := range r.removeVacant() {
		r.machine.Forget(key, empty)
		r.rings.Free(r.lines[key].ring)
		r.lines[key].ring = nil
	}
	r.held.End()
	r.namesakes.end()
	return err
}

func (r *reviser) Signal(_ int, s operator.Signal, out operator.Output) error {
	switch final := s.(type) {
	case operator.Watermark:
		return out.Signal(s)
	case operator.Final:
		if !r.sameKey || final.Keys.Len() == 0 {
			return nil
		}
		for _, id := range r.held.Find(final.Keys.Columns(), r.In) {
			if id != none && r.held.Current(id) != none {
				r.seal(r.held.Current(id))
			}
		}
		r.namesakes.note(r, final.Keys.Columns())
		return r.finish(out)
	}
	return nil
}

// seal notes that upstream has called a held row final. It may still be computed again.
func (r *reviser) seal(number int32) {
	sealed := &r.rows[number]
	r.held.Release(sealed.id)
	sealed.id, sealed.sealed = none, true
	r.namesakes.add(number)
	if r.slack >= 0 {
		r.trim(&r.lines[sealed.key])
	}
}

func (r *reviser) State() (table.Batch, error) {
	var data, versions []int32
	for _, key := range r.live() {
		newest := r.lines[key].last()
		data, versions = append(data, r.rows[newest.row].data), append(versions, newest.version)
	}
	state := table.NewBuilder(r.state)
	r.dataStore.Append(state.Columns(), data)
	r.metricStore.Append(state.Columns()[r.data.Len():], versions)
	return state.Batch()
}

func (r *reviser) Stats() operator.Stats {
	size := r.groups.size() + r.history.size() + r.held.Size() + r.namesakes.size() + r.dataStore.Size() + r.metricStore.Size()
	return operator.Stats{Keys: r.index.Len(), Bytes: size}
}
