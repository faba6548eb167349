package timeseries

import (
	"cmp"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
)

const argumentPrefix = "argument."

func argumentNames(set *aggregate.Set) (names []string) {
	for _, argument := range set.Arguments() {
		names = append(names, argument.Spelling())
	}
	return names
}

// snapshot adds what the panes in slots have shed, and a table of their rows.
func (k *keptRows) snapshot(t *snapshot.Table, slots []aggregate.Slot, stream *rowstate.Stream) {
	var rows, parents []int32
	for i, slot := range slots {
		rows = k.panes[slot].appendLive(rows, k.panes[slot].rows)
		parents = grow.To(parents, len(rows), int32(i))
	}
	t.PutLongs("room", func(i int) int64 { return int64(k.panes[slots[i]].room) })
	if k.shedding {
		k.snapshotShed(t, slots, rows)
	}
	saved, ids := t.AddChild("rows", parents), make([]int32, len(rows))
	for i, row := range rows {
		ids[i] = k.rows[row].id
	}
	saved.PutLongs("time", func(i int) int64 { return k.rows[rows[i]].time })
	saved.PutLongs("place", func(i int) int64 { return k.rows[rows[i]].place })
	saved.Bools("final", func(i int) *bool { return new(ids[i] == none) })
	saved.PutAll(rowstate.DataPrefix, stream.KeyNames(), k.Keys(ids))
	k.arguments.Snapshot(saved, argumentPrefix, argumentNames(k.set), rows)
}

// snapshotShed adds the bases, and the bags without the given rows, which are saved whole.
func (k *keptRows) snapshotShed(t *snapshot.Table, slots []aggregate.Slot, rows []int32) {
	bagged := slices.DeleteFunc(slices.Clone(rows), func(row int32) bool { return !k.rows[row].bagged })
	k.unbagged(bagged)
	k.run()
	bases, bags := make([]aggregate.Slot, len(slots)), make([]aggregate.Slot, len(slots))
	for i, slot := range slots {
		bases[i], bags[i] = cmp.Or(k.panes[slot].base, aggregate.Empty), k.panes[slot].bag
		if i > 0 && bags[i] == k.panes[slots[i-1]].bag {
			bags[i] = aggregate.Empty
		}
	}
	t.Bools("shed", func(i int) *bool { return new(bases[i] != aggregate.Empty) })
	k.set.Save(t, bases, bags)
	for _, row := range bagged {
		k.add(row, aggregate.None)
	}
	k.run()
}

// restore reads that into panes that are empty.
func (k *keptRows) restore(t *snapshot.Table, slots []aggregate.Slot, stream *rowstate.Stream) {
	for i, room := range t.GetLongs("room") {
		k.panes[slots[i]].room = int32(room)
	}
	if k.shedding {
		k.restoreShed(t, slots, t.Get("shed", column.Bool).Bools().Get)
	}
	saved, parents := t.Child("rows")
	times, places, final := saved.GetLongs("time"), saved.GetLongs("place"), saved.Get("final", column.Bool).Bools()
	var held []int32
	for row, parent := range parents {
		k.restoreRow(slots[parent], times[row], places[row])
		if !final.Get(row) {
			held = append(held, int32(row))
		}
	}
	k.arguments.Restore(saved, argumentPrefix, argumentNames(k.set))
	key := saved.GetAll(rowstate.DataPrefix, stream.KeyNames(), rowstate.Pick(stream.Types, stream.Key))
	for c, v := range key {
		b := column.NewBuilder(v.Type())
		b.AppendRows(v, held)
		key[c] = b.Vector()
	}
	if !k.restoreKeys(key, held, slots) {
		t.Failf("has a row key twice, or a pane with no rows")
	}
}

// restoreShed reads the bases and the bags of the panes in slots, from a table with a row for each.
func (k *keptRows) restoreShed(t *snapshot.Table, slots []aggregate.Slot, hasBase func(i int) bool) {
	bags := make([]aggregate.Slot, len(slots))
	for i, slot := range slots {
		bags[i] = k.panes[slot].bag
	}
	k.set.Save(t, slots, bags)
	for i, slot := range slots {
		if hasBase(i) {
			k.rebase(slot)
		}
	}
}

// restoreRow puts a final row at the end of a pane. Rows get their numbers in order, from 0.
func (k *keptRows) restoreRow(slot aggregate.Slot, time, place int64) {
	row := k.numbers.Take()
	k.rows, k.lastPlace = append(k.rows, keptRow{time: time, place: place, id: none}), max(k.lastPlace, place)
	k.relist(slot, len(k.panes[slot].rows), []int32{row})
	k.panes[slot].live++
}

// restoreKeys gives the held rows their row keys, and reports whether the state is sound.
func (k *keptRows) restoreKeys(key []*column.Vector, held []int32, slots []aggregate.Slot) bool {
	for id, row := range held {
		k.rows[row].id = int32(id)
	}
	isEmpty := func(slot aggregate.Slot) bool { return k.panes[slot].live == 0 && k.panes[slot].base == aggregate.None }
	return k.Restore(key, len(held), func(i int) int32 { return held[i] }) && !slices.ContainsFunc(slots, isEmpty)
}
