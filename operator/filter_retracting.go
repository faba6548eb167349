package operator

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/partition"
	"github.com/weir/weir/internal/state/rows"
	"github.com/weir/weir/table"
)

// visibility is where the row of a key stands.
type visibility uint8

const (
	absent visibility = iota
	hidden            // live in the input, but failing the condition
	shown             // live in the output too
)

// retractingFilter filters a stream with a row key. What it sends depends only
// on whether the key's row was shown before and whether it is now:
//
//	before   now      sends
//	no       yes      NEW
//	yes      yes      UPDATE
//	yes      no       DELETE, with the values last sent
//
// So a re-sent NEW, or an UPDATE of an unknown row, needs no rule of its own.
// Hidden keys are kept to tell a DELETE of one from a DELETE of nothing.
type retractingFilter struct {
	filter
	keyAt    []int
	statusAt int

	index      *keys.Index
	visibility []visibility // by id
	lastSent   *rows.Store  // by id, without the status column

	flags     flags.Reader
	input     []*column.Vector  // the batch without its status column
	output    []*column.Builder // likewise
	sending   []int32           // rows of input that are in neither output nor lastSent yet
	sendingTo []int32           // their ids
	sentFlags []int32
	vacated   []int32
}

func newRetractingFilter(base filter) (Operator, error) {
	keyAt, keyTypes, err := base.schema.FindAll(base.schema.Revision().RowKey)
	if err != nil {
		return nil, err
	}
	statusAt := base.schema.StatusIndex()
	return &retractingFilter{
		filter: base, keyAt: keyAt, statusAt: statusAt, index: keys.New(keyTypes),
		lastSent: rows.New(appendWithout(nil, base.schema.Types(), statusAt)),
		output:   appendWithout(nil, base.rows.Columns(), statusAt),
	}, nil
}

func appendWithout[T any](dst, all []T, skip int) []T {
	return append(append(dst, all[:skip]...), all[skip+1:]...)
}

func (f *retractingFilter) Push(_ int, b table.Batch, out Output) error {
	passing, err := f.passing(b)
	if err != nil {
		return err
	}
	status, ids := b.Columns()[f.statusAt], f.index.Assign(b.Columns(), f.keyAt)
	f.makeRoom()
	f.input = appendWithout(f.input[:0], b.Columns(), f.statusAt)
	f.sentFlags, f.vacated = f.sentFlags[:0], f.vacated[:0]
	f.rows.Reset()
	for row, flag := range f.flags.Read(status) {
		id := ids[row]
		switch {
		case flag == flags.Unknown:
			out.Reject(0, b, row, flags.Reason(status, row))
		case flag == flags.Delete && f.visibility[id] == absent:
			out.Reject(0, b, row, "there is no row to DELETE: its key is unknown, deleted or final")
		case flag == flags.Delete:
			f.withdraw(id, absent)
		case passing.Get(row):
			f.show(id, row)
		default:
			f.withdraw(id, hidden)
		}
		if f.visibility[id] == absent {
			f.vacated = append(f.vacated, id)
		}
	}
	f.flush()
	for _, id := range f.vacated {
		if f.visibility[id] == absent {
			f.index.Remove(id)
		}
	}
	flags.Fill(f.rows.Columns()[f.statusAt], f.sentFlags)
	return f.emit(out)
}

func (f *retractingFilter) makeRoom() {
	f.visibility = grow.To(f.visibility, f.index.Cap(), absent)
	f.lastSent.Grow(f.index.Cap())
}

func (f *retractingFilter) show(id int32, row int) {
	flag := flags.New
	if f.visibility[id] == shown {
		flag = flags.Update
	}
	f.visibility[id], f.sentFlags = shown, append(f.sentFlags, flag)
	f.sending, f.sendingTo = append(f.sending, int32(row)), append(f.sendingTo, id)
}

func (f *retractingFilter) withdraw(id int32, now visibility) {
	if f.visibility[id] == shown {
		f.flush()
		f.lastSent.AppendRow(f.output, id)
		f.sentFlags = append(f.sentFlags, flags.Delete)
	}
	f.visibility[id] = now
}

// flush copies the run of rows shown since the last DELETE, a column at a time.
func (f *retractingFilter) flush() {
	if len(f.sending) == 0 {
		return
	}
	for c, v := range f.input {
		f.output[c].AppendRows(v, f.sending)
	}
	f.lastSent.Put(f.sendingTo, f.input, f.sending)
	f.sending, f.sendingTo = f.sending[:0], f.sendingTo[:0]
}

func (f *retractingFilter) Signal(input int, s Signal, out Output) error {
	if final, ok := s.(Final); ok && final.Keys.Len() > 0 {
		for _, id := range f.index.Find(final.Keys.Columns(), nil) {
			if id != keys.Absent {
				f.visibility[id] = absent
				f.index.Remove(id)
			}
		}
	}
	return f.filter.Signal(input, s, out)
}

func (f *retractingFilter) Partition(by []string) ([]string, error) {
	return partition.Within(by, "the row key", f.schema.Revision().RowKey)
}

func (f *retractingFilter) Stats() Stats {
	return Stats{Keys: f.index.Len(), Bytes: f.index.Size() + f.lastSent.Size() + cap(f.visibility)}
}

// The saved state is the keys, shown ones first; how many are shown; and their rows.
const retractingFilterVersion = 1

func (f *retractingFilter) Save() ([]byte, error) {
	byVisibility := map[visibility][]int32{}
	for _, id := range f.index.IDs() {
		byVisibility[f.visibility[id]] = append(byVisibility[f.visibility[id]], id)
	}
	w := wire.NewWriter(retractingFilterVersion)
	f.index.Save(w, slices.Concat(byVisibility[shown], byVisibility[hidden]))
	w.Int(len(byVisibility[shown]))
	f.lastSent.Save(w, byVisibility[shown])
	return w.Data(), nil
}

func (f *retractingFilter) Restore(state []byte) error {
	r := wire.NewReader(state, retractingFilterVersion)
	live := f.index.Load(r)
	shownRows := r.Below(live + 1)
	f.visibility = grow.To(grow.To(nil, shownRows, shown), live, hidden)
	f.lastSent.Load(r, shownRows)
	return r.Close()
}
