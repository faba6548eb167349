package rowstate

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rows"
)

// DataPrefix starts the name of each of the stream's own columns in a snapshot.
const DataPrefix = "row."

// A Table is a Tracker that keeps the rows. Each version of a row gets a slot in Rows,
// which stays readable until the End of the batch that replaces it.
type Table struct {
	*Tracker
	// Rows has the stream's columns other than its status, whose positions are DataAt.
	Rows   *rows.Store
	DataAt []int
	// Old and New are the slots of the batch's rows before and after, or None.
	Old, New []int32

	data    []*column.Vector
	slots   grow.Pool
	slotOf  []int32 // by id
	fresh   []int32
	retired []int32
}

// NewTable returns an empty table.
func NewTable(s *Stream) *Table {
	return &Table{Tracker: NewTracker(s, nil), DataAt: s.Data(), Rows: rows.New(Pick(s.Types, s.Data()))}
}

// Apply applies a whole batch. Call End when its slots have been read.
func (t *Table) Apply(columns []*column.Vector, tags *Tags, share *Share) {
	t.Begin(columns, tags, share)
	n := t.applyRun(0)
	t.fresh, t.Old, t.New = grow.Scratch(t.fresh, n), grow.Scratch(t.Old, n), grow.Scratch(t.New, n)
	t.slots.Fill(t.fresh)
	t.Rows.Grow(t.slots.Cap())
	t.data = PickInto(t.data, columns, t.DataAt)
	t.Rows.Put(t.fresh, t.data, nil)
	t.slotOf = grow.To(t.slotOf, t.Cap(), None)
	for row, id := range t.IDs {
		op, old, slot := t.Ops[row], t.slotOf[id], t.fresh[row]
		if op >= Delete {
			t.retired, slot = append(t.retired, slot), None
		}
		if op != Rejected && old != None {
			t.retired = append(t.retired, old)
		}
		if op != Rejected {
			t.slotOf[id] = slot
		}
		if op == New || op == Rejected {
			old = None
		}
		t.Old[row], t.New[row] = old, slot
	}
}

// End frees the slots and the ids that are no longer in use.
func (t *Table) End() {
	t.slots.PutAll(t.retired)
	t.retired = t.retired[:0]
	t.Tracker.End()
}

// Finalize is Tracker.Finalize. If keep is not nil, it is called with the slot of each
// row, and a slot for which it is true stays in use until it is given to Free.
func (t *Table) Finalize(keys []*column.Vector, tags *Tags, keep func(slot int32) bool) *Tags {
	return t.Tracker.Finalize(keys, tags, func(id int32) {
		if keep == nil || !keep(t.slotOf[id]) {
			t.slots.Put(t.slotOf[id])
		}
		t.slotOf[id] = None
	})
}

// Free gives up, at the next End, a slot that was kept past its row's Final.
func (t *Table) Free(slot int32) { t.retired = append(t.retired, slot) }

// SlotOf returns the slot of the row that an id has.
func (t *Table) SlotOf(id int32) int32 { return t.slotOf[id] }

// Slots returns a bound on the slots so far.
func (t *Table) Slots() int { return t.slots.Cap() }

// Size returns the bytes that the table holds.
func (t *Table) Size() int {
	return t.Tracker.Size() + t.Rows.Size() + grow.Bytes(t.slotOf) + t.slots.Size()
}

// Snapshot is Tracker.Snapshot with the rows' values. It returns their slots.
func (t *Table) Snapshot(s *snapshot.Snapshot, name string) (*snapshot.Table, []int32) {
	saved, slots := t.Tracker.Snapshot(s, name)
	for i, id := range slots {
		slots[i] = t.slotOf[id]
	}
	t.Rows.Snapshot(saved, DataPrefix, Pick(t.stream.Names, t.DataAt), slots)
	return saved, slots
}

// Restore reads that into a new table, so that each row's id and slot are its number in it.
func (t *Table) Restore(s *snapshot.Snapshot, name string) *snapshot.Table {
	saved := t.Tracker.Restore(s, name)
	t.Rows.Restore(saved, DataPrefix, Pick(t.stream.Names, t.DataAt))
	t.fillSlots(saved.Len())
	return saved
}

func (t *Table) fillSlots(n int) {
	t.slotOf = make([]int32, n)
	t.slots.Fill(t.slotOf)
}
