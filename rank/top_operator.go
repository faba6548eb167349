package rank

import (
	"fmt"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/order"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/state/timetable"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// top is the operator of a [Top].
//
// It goes through a batch in pieces. Of an append-only input, it stores only the rows
// whose prefix is within their key's cutoff, so most rows cost one comparison.
type top struct {
	step.Link
	input               *input
	schema, stateSchema *table.Schema
	index               *keys.Index
	rankings            rankings
	arrivals            rowstate.Arrivals

	// These are for an input with a status column.
	live  *rowstate.Resolver // gives a row's slot
	keyOf []int32            // by slot
	idOf  []int32            // by slot: the row's id in live, or none once it is final

	// If the key includes a bound of windows, a watermark on that frees its rankings.
	boundAt      int // or -1
	sealedBefore int64
	bounds       timetable.Buckets
	scheduled    []bool // by key: it is in bounds
	finalKeys    *table.Builder

	pieceRows     int
	piece         piece
	prefixes      []uint64
	picked, fresh []int32
	pickedKeys    []int32
	emptied       []int32 // keys that may have no rows
	was           []entry // what a key showed before the row at hand

	cause   step.Cause // the row at hand
	changes changes
	output  *table.Builder
}

// changes lists ranks that are to be sent.
type changes struct {
	slots []int32
	ranks []int64
	ops   []rowstate.Op
}

func (c *changes) add(slot int32, at int, op rowstate.Op) {
	c.slots, c.ranks, c.ops = append(c.slots, slot), append(c.ranks, int64(at+1)), append(c.ops, op)
}

func (c *changes) addAll(shown []entry) {
	for at, e := range shown {
		c.add(e.slot, at, rowstate.New)
	}
}

func (c *changes) reset() { c.slots, c.ranks, c.ops = c.slots[:0], c.ranks[:0], c.ops[:0] }

func (t *top) Schema() *table.Schema { return t.schema }

func (t *top) Push(_ int, b table.Batch, out operator.Output) error {
	data := t.input.dataOf(b)
	keyIDs := t.index.Assign(data, t.input.keyAt)
	t.rankings.fitKeys(t.index.Cap())
	apply := t.appendRows
	if t.live != nil {
		t.live.Begin(b.Columns(), t.In, t.Share)
		defer t.live.End()
		apply = t.reviseRows
	} else {
		t.arrivals.Begin(b.Len(), t.Share)
	}
	t.schedule(data, keyIDs)
	for from := 0; from < b.Len(); from += t.pieceRows {
		t.prefixes = grow.Scratch(t.prefixes, min(t.pieceRows, b.Len()-from))
		order.Prefixes(t.prefixes, t.rankings.by[0], data, from)
		if err := apply(b, keyIDs, from, out); err != nil {
			return err
		}
	}
	if err := t.flush(out); err != nil {
		return err
	}
	t.removeEmptied()
	return nil
}

// appendRows applies a piece of an append-only batch.
func (t *top) appendRows(b table.Batch, keyIDs []int32, from int, out operator.Output) error {
	r := &t.rankings
	t.picked = grow.Scratch(t.picked, len(t.prefixes))
	t.picked = t.picked[:pickWithin(t.picked, t.prefixes, keyIDs[from:], r.cutoffs, int32(from))]
	t.store(len(t.picked), t.picked)
	t.pickedKeys = grow.Scratch(t.pickedKeys, len(t.picked))
	simd.Gather32(t.pickedKeys, keyIDs, t.picked)
	r.prefetch(t.pickedKeys)
	for i, row := range t.picked {
		key, e := keyIDs[row], entry{t.prefixes[int(row)-from], t.fresh[i]}
		r.places[e.slot] = t.arrivals.Of(int(row))
		if t.In != nil && t.In.Places != nil {
			r.places[e.slot] = t.In.Places[row]
		}
		if t.rejectSealed(b, int(row), key, out) || !r.wouldShow(key, e) {
			r.retire(e.slot)
			continue
		}
		t.cause = step.ByRow.At(t.arrivals.InWhole(int(row)))
		t.remember(key)
		r.show(key, e)
		if err := t.sendChanges(key, out); err != nil {
			return err
		}
	}
	return t.flushIfRetired(out)
}

// pickWithin lists the rows whose prefix is not past their key's cutoff, and returns how many there are.
func pickWithin(picked []int32, prefixes []uint64, keyIDs []int32, cutoffs []uint64, first int32) (n int) {
	for i, key := range keyIDs[:len(prefixes)] {
		picked[n] = first + int32(i)
		if prefixes[i] <= cutoffs[key] {
			n++
		}
	}
	return n
}

// store puts n rows of the batch in fresh slots: those listed, or all.
func (t *top) store(n int, rows []int32) {
	t.fresh = grow.Scratch(t.fresh, n)
	t.rankings.take(t.fresh)
	t.rankings.rows.Put(t.fresh, t.input.columns, rows)
}

// reviseRows applies a piece of a batch with a status column.
func (t *top) reviseRows(b table.Batch, keyIDs []int32, from int, out operator.Output) error {
	r := &t.rankings
	t.store(len(t.prefixes), t.piece.list(from, len(t.prefixes), b.Len()))
	t.keyOf, t.idOf = grow.To(t.keyOf, r.slots.Cap(), none), grow.To(t.idOf, r.slots.Cap(), none)
	const ahead = 64 // rows whose keys are fetched together
	for i, slot := range t.fresh {
		row := from + i
		if i%ahead == 0 {
			r.prefetch(keyIDs[row:min(row+ahead, len(keyIDs))])
		}
		key, id := keyIDs[row], t.live.IDs[row]
		op, old := t.live.Resolve(row)
		t.cause = step.ByRow.At(t.live.InWhole(row))
		if op == rowstate.Rejected {
			out.Reject(0, b, row, t.live.Reason(row))
		} else if op != rowstate.Delete && t.rejectSealed(b, row, key, out) {
			op = rowstate.Rejected
		}
		var err error
		switch op {
		case rowstate.New:
			if old != none { // with no row key, only the newest row of a group can change
				t.finalize(old)
			}
			r.places[slot] = t.live.Place(row)
			err = t.replace(none, key, id, entry{t.prefixes[i], slot}, out)
		case rowstate.Update:
			r.places[slot] = r.places[old]
			err = t.replace(old, key, id, entry{t.prefixes[i], slot}, out)
		case rowstate.Delete:
			t.live.Release(id)
			err = t.withdraw(old, out)
			fallthrough
		default:
			r.retire(slot)
			t.emptied = append(t.emptied, key)
		}
		if err != nil {
			return err
		}
	}
	return t.flushIfRetired(out)
}

// replace puts a row in the place of its old version, which may be none.
func (t *top) replace(old, key, id int32, e entry, out operator.Output) error {
	r := &t.rankings
	t.live.Hold(id, e.slot)
	t.keyOf[e.slot], t.idOf[e.slot] = key, id
	changes := false
	switch {
	case old == none:
	case t.keyOf[old] != key:
		if err := t.withdraw(old, out); err != nil {
			return err
		}
	default:
		if changes = r.isShown(old); changes {
			t.remember(key)
		}
		r.remove(key, old)
	}
	if !r.wouldShow(key, e) {
		r.hide(key, e)
	} else {
		if !changes {
			t.remember(key)
		}
		r.show(key, e)
		changes = true
	}
	if !changes {
		return nil
	}
	return t.sendChanges(key, out)
}

// withdraw takes a row out of its ranking.
func (t *top) withdraw(slot int32, out operator.Output) error {
	r, key := &t.rankings, t.keyOf[slot]
	if !r.isShown(slot) {
		r.remove(key, slot)
		return nil
	}
	t.remember(key)
	r.remove(key, slot)
	t.emptied = append(t.emptied, key)
	return t.sendChanges(key, out)
}

func (t *top) finalize(slot int32) {
	t.idOf[slot] = none
	t.rankings.finalize(t.keyOf[slot], slot)
}

func (t *top) remember(key int32) { t.was = append(t.was[:0], t.rankings.byKey[key].shown...) }

// sendChanges sends the ranks of a key that differ from what was remembered.
func (t *top) sendChanges(key int32, out operator.Output) error {
	r := &t.rankings
	shown := r.byKey[key].shown
	for at, e := range shown {
		if at >= len(t.was) {
			t.changes.add(e.slot, at, rowstate.New)
		} else if was := t.was[at]; was != e && (was.prefix != e.prefix || !r.rows.Alike(was.slot, e.slot)) {
			t.changes.add(e.slot, at, rowstate.Update)
		}
	}
	for at := len(shown); at < len(t.was); at++ {
		t.changes.add(t.was[at].slot, at, rowstate.Delete)
	}
	if t.Share != nil {
		t.Order.Causes = grow.To(t.Order.Causes, len(t.changes.slots), t.cause)
	}
	if len(t.changes.slots) < 4*t.pieceRows {
		return nil
	}
	return t.flush(out)
}

// flushIfRetired keeps a long batch from holding a slot for each of its rows.
func (t *top) flushIfRetired(out operator.Output) error {
	if len(t.rankings.retired) < 4*t.pieceRows {
		return nil
	}
	return t.flush(out)
}

func (t *top) flush(out operator.Output) error {
	defer t.rankings.freeRetired()
	if len(t.changes.slots) == 0 {
		return nil
	}
	t.output.Reset()
	t.fill(t.output, &t.changes)
	rowstate.FillStatus(t.output.Columns()[t.schema.StatusIndex()], t.changes.ops)
	t.changes.reset()
	b, err := t.output.Batch()
	if err != nil {
		return err
	}
	return out.Emit(b)
}

// fill gives an empty builder the values and the rank of each change.
func (t *top) fill(b *table.Builder, c *changes) {
	t.rankings.rows.Append(b.Columns(), c.slots)
	copy(b.Columns()[t.input.data.Len()].FillLongs(len(c.ranks)), c.ranks)
}

// removeEmptied forgets the keys without rows, but for those that wait for a watermark.
func (t *top) removeEmptied() {
	t.emptied = slices.DeleteFunc(t.emptied, func(key int32) bool {
		return len(t.rankings.byKey[key].shown) > 0 || t.boundAt >= 0 && t.scheduled[key]
	})
	for _, key := range t.emptied {
		t.rankings.clear(key)
	}
	t.index.Remove(t.emptied...)
	t.emptied = t.emptied[:0]
}

func (t *top) Signal(_ int, s operator.Signal, out operator.Output) error {
	switch s := s.(type) {
	case operator.Watermark:
		if !slices.Contains(t.input.key, s.Column) {
			return nil // a rank can pass to an older row
		}
		if t.input.data.Index(s.Column) == t.boundAt {
			if err := t.seal(s.At, out); err != nil {
				return err
			}
		}
		return out.Signal(s)
	case operator.Final:
		if t.live == nil || !t.input.stream.Keyed || s.Keys.Len() == 0 {
			return nil
		}
		if err := t.input.checkFinal(s); err != nil {
			return err
		}
		for _, id := range t.live.Find(s.Keys.Columns(), t.In) {
			if id != none && t.live.Current(id) != none {
				t.finalize(t.live.Current(id))
				t.live.Release(id)
			}
		}
		t.live.End()
		t.rankings.freeRetired()
	}
	return nil
}

// schedule enters the new keys of some rows under their bounds.
func (t *top) schedule(data []*column.Vector, keyIDs []int32) {
	if t.boundAt < 0 {
		return
	}
	t.scheduled = grow.To(t.scheduled, t.index.Cap(), false)
	bounds := data[t.boundAt]
	for row, key := range keyIDs {
		if !t.scheduled[key] && !bounds.IsNull(row) && bounds.Longs()[row] >= t.sealedBefore {
			t.scheduled[key] = true
			t.bounds.Add(bounds.Longs()[row], key)
		}
	}
}

// rejectSealed rejects a row of a window that a watermark has passed, and reports whether it did.
func (t *top) rejectSealed(b table.Batch, row int, key int32, out operator.Output) bool {
	if t.boundAt < 0 || t.scheduled[key] || t.input.columns[t.boundAt].IsNull(row) {
		return false
	}
	out.Reject(0, b, row, fmt.Sprintf("its window is sealed, since the watermark on %s is at %s: raise retain where the windows are made",
		t.input.data.Field(t.boundAt).Name, rowstate.FormatTime(t.sealedBefore)))
	t.emptied = append(t.emptied, key)
	return true
}

// seal forgets the rankings of the windows before a bound, and calls their ranks final.
func (t *top) seal(before int64, out operator.Output) error {
	r := &t.rankings
	t.sealedBefore = max(t.sealedBefore, before)
	for t.bounds.Next() < t.sealedBefore {
		t.emptied = t.bounds.Pop(t.emptied)
	}
	for _, key := range t.emptied {
		t.changes.addAll(r.byKey[key].shown)
		t.release(r.byKey[key].shown)
		t.release(r.hidden(key))
		r.clear(key)
		t.scheduled[key] = false
	}
	t.finalKeys.Reset()
	rowKey := t.finalKeys.Columns()
	for k, c := range t.input.keyAt {
		r.rows.AppendColumn(rowKey[k], c, t.changes.slots)
	}
	copy(rowKey[len(rowKey)-1].FillLongs(len(t.changes.ranks)), t.changes.ranks)
	t.changes.reset()
	t.removeEmptied()
	r.freeRetired()
	if t.live != nil {
		t.live.End()
	}
	final, err := t.finalKeys.Batch()
	if err != nil || final.Len() == 0 {
		return err
	}
	return out.Signal(operator.Final{Keys: final})
}

// release ends the time in which rows can be corrected.
func (t *top) release(entries []entry) {
	for _, e := range entries {
		if t.live != nil && t.idOf[e.slot] != none {
			t.live.Release(t.idOf[e.slot])
		}
	}
}

func (t *top) Partition(by []string) ([]string, error) { return t.input.partition(by) }
