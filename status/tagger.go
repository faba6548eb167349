package status

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/flags"
	"github.com/weir/weir/internal/grow"
	"github.com/weir/weir/internal/live"
	"github.com/weir/weir/internal/term"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

const reasonUnknownKey = "it deletes a key that is not known"

// tagger is output: all. The input's columns pass through without a copy, unless
// a row is rejected.
type tagger struct {
	*latest
	schema     *table.Schema
	deleteWhen *term.Program

	accepted live.Subset
	flags    []int32 // of the accepted rows
	tags     *column.Builder
	updates  *column.Builder // all UPDATE, kept for as long as batches are one size
	columns  []*column.Vector
}

func (t *tagger) Schema() *table.Schema { return t.schema }

func (t *tagger) Push(_ int, b table.Batch, out operator.Output) error {
	if t.keys.TTL != nil || t.deleteWhen != nil {
		return t.judge(b, out)
	}
	if t.overwrite(b) {
		return t.emit(b, t.allUpdates(b.Len()), out)
	}
	known := t.keys.Index.Len()
	ids := t.begin(b)
	defer t.keys.End()
	t.rememberAll(b, ids)
	if t.keys.Index.Len() == known {
		return t.emit(b, t.allUpdates(len(ids)), out)
	}
	t.keys.AddAll(ids, t.tags.FillCodes(len(ids), flags.Dictionary()))
	return t.emit(b, t.tags, out)
}

func (t *tagger) tag(id int32) int32 {
	if t.keys.Has(id) {
		return flags.Update
	}
	t.keys.Add(id)
	return flags.New
}

func (t *tagger) allUpdates(n int) *column.Builder {
	if t.updates.Len() != n {
		tags := t.updates.FillCodes(n, flags.Dictionary())
		for row := range tags {
			tags[row] = flags.Update
		}
	}
	return t.updates
}

// judge is Push where keys can go and rows can be rejected.
func (t *tagger) judge(b table.Batch, out operator.Output) error {
	ids := t.begin(b)
	defer t.keys.End()
	var deletes column.Bitmap
	if t.deleteWhen != nil {
		results, err := t.deleteWhen.Eval(b.Len(), b.Columns())
		if err != nil {
			return err
		}
		deletes = results[0].Bools()
	}
	keys := t.keys
	t.flags = grow.Scratch(t.flags, len(ids))[:0]
	for row := 0; row < len(ids); row++ {
		if deletes == nil {
			if row = t.tagInTime(ids, row); row == len(ids) {
				break
			}
		}
		id := ids[row]
		if keys.Lapses(row, id) {
			// Downstream must hear that the old row is final before its key returns.
			if err := t.flush(b, ids, out, id); err != nil {
				return err
			}
		}
		var reason string
		flag := flags.Delete
		if deletes != nil && deletes.Get(row) {
			reason = t.cancel(id)
		} else if reason = keys.Admit(row, id); reason == "" {
			flag = t.tag(id)
		}
		if reason != "" {
			out.Reject(0, b, row, reason)
			continue
		}
		t.accepted.Rows, t.flags = append(t.accepted.Rows, int32(row)), append(t.flags, flag)
	}
	return t.flush(b, ids, out)
}

// tagInTime accepts rows for as long as the ttl has nothing to say about them, and
// returns the first that needs judging.
func (t *tagger) tagInTime(ids []int32, from int) int {
	to, at := t.keys.TouchInTime(ids, from), len(t.flags)
	t.flags = t.flags[:at+to-from]
	t.keys.AddAll(ids[from:to], t.flags[at:])
	t.accepted.AddRange(from, to)
	return to
}

func (t *tagger) cancel(id int32) (reason string) {
	if !t.keys.Has(id) {
		reason = reasonUnknownKey
	}
	t.keys.Drop(id)
	return reason
}

func (t *tagger) flush(b table.Batch, ids []int32, out operator.Output, lapsed ...int32) error {
	t.remember(b, ids, t.accepted.Rows)
	accepted, err := t.accepted.Take(b)
	if err != nil {
		return err
	}
	flags.Fill(t.tags, t.flags)
	t.flags = t.flags[:0]
	if err := t.emit(accepted, t.tags, out); err != nil {
		return err
	}
	return t.keys.Finalize(out, lapsed...)
}

func (t *tagger) emit(b table.Batch, tags *column.Builder, out operator.Output) error {
	t.columns = append(append(t.columns[:0], b.Columns()...), tags.Vector())
	tagged, err := table.NewBatch(t.schema, t.columns...)
	if err != nil {
		return err
	}
	return out.Emit(tagged)
}

// Signal drops the input's finals: they are of another row key.
func (t *tagger) Signal(_ int, s operator.Signal, out operator.Output) error {
	if _, ok := s.(operator.Watermark); ok {
		return out.Signal(s)
	}
	return nil
}
