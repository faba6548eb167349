package status

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/live"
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
	tagged   table.Batch     // its columns are replaced for each batch
}

func (t *tagger) Schema() *table.Schema { return t.schema }

func (t *tagger) Push(_ int, b table.Batch, out operator.Output) error {
	if t.keys.TTL == nil && t.deleteWhen == nil && t.overwrite(b) {
		return t.emit(b, t.allUpdates(b.Len()), out)
	}
	known := t.keys.Index.Len()
	ids := t.begin(b)
	defer t.keys.End()
	inTime := 0
	if t.deleteWhen == nil {
		inTime = t.keys.TouchInTime(ids, 0)
	}
	if inTime < len(ids) {
		return t.judge(b, ids, inTime, out)
	}
	t.rememberAll(b, ids)
	var tags *column.Vector
	switch {
	case len(ids) == 1:
		tags = flags.One(t.tag(ids[0]))
	case t.keys.Index.Len() == known:
		tags = t.allUpdates(len(ids))
	default:
		t.keys.AddAll(ids, t.tags.FillCodes(len(ids), flags.Dictionary()))
		tags = t.tags.Vector()
	}
	if err := t.emit(b, tags, out); err != nil {
		return err
	}
	return t.keys.Finalize(out)
}

func (t *tagger) tag(id int32) int32 {
	if t.keys.Has(id) {
		return flags.Update
	}
	t.keys.Add(id)
	return flags.New
}

func (t *tagger) allUpdates(n int) *column.Vector {
	if t.updates.Len() != n {
		tags := t.updates.FillCodes(n, flags.Dictionary())
		for row := range tags {
			tags[row] = flags.Update
		}
	}
	return t.updates.Vector()
}

// judge is Push where keys can go and rows can be rejected. The ttl has admitted the
// rows before inTime.
func (t *tagger) judge(b table.Batch, ids []int32, inTime int, out operator.Output) error {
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
	t.accept(ids, 0, inTime)
	for row := inTime; row < len(ids); row++ {
		if from := row; deletes == nil {
			row = keys.TouchInTime(ids, from)
			if t.accept(ids, from, row); row == len(ids) {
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

// accept tags rows [from, to), about which the ttl has nothing to say.
func (t *tagger) accept(ids []int32, from, to int) {
	at := len(t.flags)
	t.flags = t.flags[:at+to-from]
	t.keys.AddAll(ids[from:to], t.flags[at:])
	t.accepted.AddRange(from, to)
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
	if err := t.emit(accepted, t.tags.Vector(), out); err != nil {
		return err
	}
	return t.keys.Finalize(out, lapsed...)
}

func (t *tagger) emit(b table.Batch, tags *column.Vector, out operator.Output) error {
	columns := t.tagged.Columns()
	for c, v := range b.Columns() {
		columns[c] = v
	}
	columns[len(columns)-1] = tags
	return out.Emit(t.tagged)
}

// Signal drops the input's finals: they are of another row key.
func (t *tagger) Signal(_ int, s operator.Signal, out operator.Output) error {
	if _, ok := s.(operator.Watermark); ok {
		return out.Signal(s)
	}
	return nil
}
