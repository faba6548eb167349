package merge

import (
	"cmp"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/order"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/table"
)

var sideNames = [2]string{"left", "right"}

// Snapshot has a table of the keys, and each input's rows as children of it.
func (j *join) Snapshot() *snapshot.Snapshot {
	s, index := snapshot.New(), keys.New(j.keyTypes)
	j.saveClocks(s.Clocks())
	var slots, keyOf [2][]int32
	for i, side := range j.sides {
		slots[i] = side.byArrival()
		keyOf[i] = slices.Clone(index.Assign(side.gather(slots[i], append(slices.Clone(side.keyAt), side.dataAt[0])), nil))
	}
	ids := index.IDs()
	parent, rowOf := index.Snapshot(s, "keys", j.config.Key, ids), positions(ids, index.Cap())
	for i, side := range j.sides {
		t := addChildren(parent, sideNames[i], slots[i], keyOf[i], rowOf)
		side.store.Snapshot(t, rowstate.DataPrefix, rowstate.Pick(side.stream.Names, side.dataAt), slots[i])
		side.saveRows(t, slots[i])
		if side.resolver != nil {
			current := make([]bool, t.Len())
			for row, slot := range slots[i] {
				current[row] = side.details[slot].id != none
			}
			t.Bools("current", func(row int) *bool { return &current[row] })
		}
	}
	return s
}

// byArrival returns the slots in use, with those of each key in the order of their list.
func (s *joinSide) byArrival() []int32 {
	slots := s.slots.InUse()
	if s.removable {
		slices.SortFunc(slots, func(a, b int32) int { return cmp.Compare(s.details[a].sequence, s.details[b].sequence) })
	}
	return slots
}

// State returns the left rows that are kept, without a status column.
func (j *join) State() (table.Batch, error) {
	s := j.sides[left]
	var fields []table.Field
	for _, c := range s.dataAt {
		fields = append(fields, table.Field{Name: s.stream.Names[c], Type: s.stream.Types[c]})
	}
	schema, err := table.NewSchema(fields...)
	if err != nil {
		return table.Batch{}, err
	}
	slots := s.byArrival()
	if len(s.keyAt) > 0 {
		order.Permute(slots, s.gather(slots, s.keyAt))
	}
	return table.NewBatch(schema, s.gather(slots, s.dataAt)...)
}

func (j *join) saveClocks(t *snapshot.Table) {
	t.Long("watermark", &j.watermark)
	for i, side := range j.sides {
		t.Long(sideNames[i]+".arrived", &side.arrivals.Count)
		t.Long(sideNames[i]+".newest", &side.newest)
		t.Long(sideNames[i]+".horizon", &side.horizon)
		t.Bools(sideNames[i]+".ended", func(int) *bool { return &side.ended })
	}
}

// gather returns some of the input's columns for the rows in slots.
func (s *joinSide) gather(slots []int32, at []int) (columns []*column.Vector) {
	for _, c := range at {
		b := column.NewBuilder(s.stream.Types[c])
		s.store.AppendColumn(b, slices.Index(s.dataAt, c), slots)
		columns = append(columns, b.Vector())
	}
	return columns
}

// saveRows writes or reads what is known of the rows in slots beside their values.
func (s *joinSide) saveRows(t *snapshot.Table, slots []int32) {
	if s.counted() {
		snapshot.Fields(t, "matches", func(row int) *int32 { return &s.matches[slots[row]] })
	}
	if s.numbered || s.placed {
		t.Longs("number", func(row int) *int64 { return &s.numbers[slots[row]] })
	}
	if s.removable {
		t.Longs("sequence", func(row int) *int64 { return &s.details[slots[row]].sequence })
		t.Bools("final", func(row int) *bool { return &s.details[slots[row]].final })
	}
}

func (j *join) Save() ([]byte, error) { return j.Snapshot().Bytes() }

func (j *join) Restore(state []byte) error {
	s := snapshot.Parse(state)
	j.saveClocks(s.Clocks())
	for i, side := range j.sides {
		t, _ := s.Table("keys").Child(sideNames[i])
		columns := savedColumns(t, side.stream)
		p, slots := j.locate(i, columns, true), make([]int32, t.Len())
		side.put(slots, columns, nil, j.index.Cap())
		for row, slot := range slots {
			j.keep(side, slot, &p, row)
		}
		side.saveRows(t, slots)
		if j.timed {
			side.scheduleAll()
		}
		if side.resolver != nil {
			side.restoreIDs(t)
		}
	}
	return s.Err()
}

func (s *joinSide) restoreIDs(t *snapshot.Table) {
	current := t.Get("current", column.Bool).Bools()
	slots := slices.DeleteFunc(grow.Count(nil, t.Len()), func(slot int32) bool { return !current.Get(int(slot)) })
	if !s.resolver.Restore(s.gather(slots, s.stream.Key), len(slots), func(row int) int32 { return slots[row] }) {
		t.Failf("has a row key of %s twice", s.name)
	}
	for id, slot := range slots {
		s.details[slot].id = int32(id)
	}
}
