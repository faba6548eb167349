package status

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/step/finals"
	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// tagger is output: all. The input's columns pass through without a copy, unless
// a row is rejected.
type tagger struct {
	*latest
	schema     *table.Schema
	deleteWhen *term.Program
	finals     *finals.Sender
	symbolAt   int // the key's position if overwrite can apply, or else -1

	flags    []rowstate.Op
	accepted step.Subset
	status   *column.Builder
	updates  *column.Builder // all UPDATE, kept for as long as batches are one size
	tagged   table.Batch     // its columns are replaced for each batch
}

func (t *tagger) Schema() *table.Schema { return t.schema }

func (t *tagger) Push(_ int, b table.Batch, out operator.Output) error {
	if t.overwrite(b) {
		return t.emit(b, t.updates, nil, out)
	}
	t.begin(b)
	defer t.keys.End()
	if err := t.markDeletes(b); err != nil {
		return err
	}
	return t.keys.Apply(
		func(from, to int) error { return t.send(b, from, to, out) },
		func(expired []int32) error { return t.finals.Send(&t.Link, out, t.keys.Resolver, expired) })
}

// overwrite is a fast path for a batch whose keys are all known symbols: it stores
// the rows without an id for each. It reports whether it applied.
func (t *tagger) overwrite(b table.Batch) bool {
	if t.symbolAt < 0 || t.TagsWanted || b.Len() == 1 || !tuning.FastPaths() {
		return false
	}
	v := b.Columns()[t.symbolAt]
	ids := t.keys.ByCode(v)
	t.columns = rowstate.PickInto(t.columns, b.Columns(), t.stored)
	if ids == nil || v.Validity() != nil || !t.rows.PutByCode(v.Codes(), ids, t.columns) {
		return false
	}
	t.keys.Arrivals.Begin(b.Len(), t.Share)
	if t.updates.Len() != b.Len() {
		t.flags = grow.To(t.flags[:0], b.Len(), rowstate.Update)
		rowstate.FillStatus(t.updates, t.flags)
	}
	return true
}

func (t *tagger) markDeletes(b table.Batch) error {
	if t.deleteWhen == nil {
		return nil
	}
	results, err := t.deleteWhen.Eval(b.Len(), b.Columns())
	if err != nil {
		return err
	}
	t.flags = grow.To(t.flags[:0], b.Len(), rowstate.New)
	for row, deletes := 0, results[0].Bools(); row < b.Len(); row++ {
		if deletes.Get(row) {
			t.flags[row] = rowstate.Delete
		}
	}
	t.keys.Flags = t.flags
	return nil
}

// send stores and emits rows [from, to), which have been applied.
func (t *tagger) send(b table.Batch, from, to int, out operator.Output) error {
	ops := t.keys.Ops
	if to-from == b.Len() && t.keys.Rejections == 0 {
		t.rememberAll()
		rowstate.FillStatus(t.status, ops)
		return t.emit(b, t.status, t.keys.Tags(), out)
	}
	kept := ops[from:from]
	for row := from; row < to; row++ {
		if ops[row] == rowstate.Rejected {
			out.Reject(0, b, row, t.keys.Reason(row))
		} else {
			t.accepted.Rows, kept = append(t.accepted.Rows, int32(row)), append(kept, ops[row])
		}
	}
	t.remember(t.accepted.Rows)
	t.CausedBy(t.accepted.Rows)
	rowstate.FillStatus(t.status, kept)
	b, tags, err := t.accepted.Take(b, t.keys.Tags())
	if err != nil {
		return err
	}
	return t.emit(b, t.status, tags, out)
}

func (t *tagger) emit(b table.Batch, status *column.Builder, tags *rowstate.Tags, out operator.Output) error {
	columns := t.tagged.Columns()
	columns[copy(columns, b.Columns())] = status.Vector()
	return t.Send(out, t.tagged, tags)
}

// Signal drops the input's finals: they are of another row key.
func (t *tagger) Signal(_ int, s operator.Signal, out operator.Output) error {
	if _, ok := s.(operator.Watermark); ok {
		return out.Signal(s)
	}
	return nil
}
