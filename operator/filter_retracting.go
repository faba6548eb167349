package operator

import (
	"slices"

	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/table"
)

// retractingFilter filters a stream with a row key. What it sends depends only
// on whether the key's row was shown before and whether it is now:
//
//	before   now      sends
//	no       yes      NEW
//	yes      yes      UPDATE
//	yes      no       DELETE, with the values last sent
//
// A hidden row keeps its place, so one that a correction lets through is where it
// would have been if it had passed from the start.
type retractingFilter struct {
	filter
	live  *rowstate.Table
	shown []bool // by slot

	from, slots []int32 // of each row that is sent: its row in the batch, and its slot
	flags       []rowstate.Op
	tags        rowstate.Tags
}

func (f *retractingFilter) Push(_ int, b table.Batch, out Output) error {
	passing, err := f.passing(b)
	if err != nil {
		return err
	}
	live := f.live
	live.Apply(b.Columns(), f.In, f.Share)
	defer live.End()
	f.shown = grow.To(f.shown, live.Slots(), false)
	f.from, f.slots, f.flags = f.from[:0], f.slots[:0], f.flags[:0]
	for row, slot := range live.New {
		old, flag := live.Old[row], rowstate.Update
		was, is := old != rowstate.None && f.shown[old], slot != rowstate.None && passing.Get(row)
		if slot != rowstate.None {
			f.shown[slot] = is
		}
		switch {
		case live.Ops[row] == rowstate.Rejected:
			out.Reject(0, b, row, live.Reason(row))
			continue
		case !was && !is:
			continue
		case !was:
			flag = rowstate.New
		case !is:
			flag, slot = rowstate.Delete, old
		}
		f.from, f.slots, f.flags = append(f.from, int32(row)), append(f.slots, slot), append(f.flags, flag)
	}
	f.rows.Reset()
	stored, withdraws := 0, slices.Contains(f.flags, rowstate.Delete)
	for c, column := range f.rows.Columns() {
		switch {
		case c == f.schema.StatusIndex():
			rowstate.FillStatus(column, f.flags)
			continue
		case withdraws:
			live.Rows.AppendColumn(column, stored, f.slots)
		default:
			column.AppendRows(b.Columns()[c], f.from)
		}
		stored++
	}
	f.Out = f.tags.Pick(live.Tags(), f.from)
	return f.emit(out)
}

func (f *retractingFilter) Signal(input int, s Signal, out Output) error {
	if final, ok := s.(Final); ok && final.Keys.Len() > 0 {
		f.Out = f.live.Finalize(final.Keys.Columns(), f.In, nil)
	}
	return f.filter.Signal(input, s, out)
}

func (f *retractingFilter) Partition(by []string) ([]string, error) {
	return step.Within(by, "the row key", f.schema.Revision().RowKey)
}

func (f *retractingFilter) Stats() Stats {
	return Stats{Keys: f.live.Len(), Bytes: f.live.Size() + cap(f.shown)}
}

func (f *retractingFilter) Snapshot() *snapshot.Snapshot {
	s := snapshot.New()
	t, slots := f.live.Snapshot(s, "rows")
	t.Bools("shown", func(i int) *bool { return &f.shown[slots[i]] })
	return s
}

func (f *retractingFilter) Save() ([]byte, error) { return f.Snapshot().Bytes() }

func (f *retractingFilter) Restore(state []byte) error {
	return snapshot.Restore(state, f.readFormat1, func(s *snapshot.Snapshot) {
		t := f.live.Restore(s, "rows")
		f.shown = make([]bool, t.Len())
		t.Bools("shown", func(i int) *bool { return &f.shown[i] })
	})
}
