package merge

import (
	"errors"
	"fmt"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/order"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
)

// Snapshot has a table of the groups, whose children are the held rows and each input's
// pinned row keys, and for each input and column a table of the held watermarks.
func (g *grouped[K]) Snapshot() *snapshot.Snapshot {
	s, ids := snapshot.New(), g.index.IDs()
	groups := g.index.Snapshot(s, "groups", g.groupNames(), ids)
	g.saveClocks(groups, ids)
	position := positions(ids, g.index.Cap())
	var entries []entry[K]
	var rows, parents []int32
	for _, id := range ids {
		for _, q := range g.queuesOf(id) {
			for at := q.head; at != none; at = g.entries[at].next {
				entries, rows, parents = append(entries, g.entries[at]), append(rows, g.entries[at].row), append(parents, position[id])
			}
		}
	}
	t := groups.AddChild("rows", parents)
	g.buffer.save(t, rows)
	t.PutLongs("input", func(i int) int64 { return int64(entries[i].input) })
	saveEntries(t, entries)
	for i := 0; i < len(g.byInput) && g.keySchema != nil; i++ {
		k := g.byInput[i].rowKeys
		pinned := k.Held()
		order.Permute(pinned, k.Keys(pinned))
		groupOf := make([]int32, len(pinned))
		for row, id := range pinned {
			groupOf[row] = k.Current(id)
		}
		t := addChildren(groups, fmt.Sprint("rowKeys.", i), pinned, groupOf, position)
		t.PutAll(rowstate.DataPrefix, k.names, k.Keys(pinned))
		t.Bools("live", func(row int) *bool { return &k.known[pinned[row]].live })
	}
	return s
}

func (g *grouped[K]) groupNames() []string { return rowstate.Pick(g.schema.Names(), g.groupAt) }

// saveClocks writes or reads how far the inputs and the groups have got.
func (g *grouped[K]) saveClocks(groups *snapshot.Table, ids []int32) {
	s := groups.Snapshot
	snapshot.Fields(s.Clocks(), "floor", func(int) *K { return &g.floor })
	s.Clocks().Long("arrived", &g.arrived)
	snapshot.Fields(g.saveInputs(s), "watermark", func(i int) *K { return &g.byInput[i].watermark })
	g.saveWatermarks(s)
	g.growWatermarks()
	snapshot.Fields(groups, "sent", func(row int) *K { return &g.groups[ids[row]].sent })
	for i := range g.byInput {
		snapshot.Fields(groups, fmt.Sprint("reached.", i), func(row int) *K { return &g.queuesOf(ids[row])[i].reached })
		for at, w := range g.watermarks {
			waiting := &g.byInput[i].heldWatermarks[at].waiting
			t := sharedTable(s, fmt.Sprint("watermarks.", i, ".", w.column), waiting.len())
			waiting.extend(t.Len() - waiting.len())
			t.Longs("at", func(row int) *int64 { return &waiting.items()[row].at })
			t.Longs("before", func(row int) *int64 { return &waiting.items()[row].before })
		}
	}
}

func saveEntries[K rank](t *snapshot.Table, entries []entry[K]) {
	snapshot.Fields(t, "rank", func(i int) *K { return &entries[i].rank })
	t.Longs("arrival", func(i int) *int64 { return &entries[i].arrival })
	t.Bools("inPlace", func(i int) *bool { return &entries[i].inPlace })
	t.Bools("final", func(i int) *bool { return &entries[i].final })
}

func (g *grouped[K]) Save() ([]byte, error) { return g.Snapshot().Bytes() }

func (g *grouped[K]) Restore(state []byte) error {
	if err := snapshot.Restore(state, g.readFormat1, g.restore); err != nil {
		return err
	}
	for id := range int32(len(g.groups)) {
		g.drain(id) // to register its wakeup
	}
	if len(g.ready) > 0 {
		return errors.New("saved state holds rows that nothing holds up")
	}
	return nil
}

func (g *grouped[K]) restore(s *snapshot.Snapshot) {
	groups := g.index.Restore(s, "groups", g.groupNames())
	g.growGroups()
	g.saveClocks(groups, grow.Count(nil, groups.Len()))
	t, groupOf := groups.Child("rows")
	entries := make([]entry[K], g.buffer.fill(savedColumns(t, rowstate.Of(g.schema)), s.Failf))
	saveEntries(t, entries)
	keyIDs := make([][]int32, len(g.byInput)) // by input and row
	for i := 0; i < len(g.byInput) && g.keySchema != nil; i++ {
		k := g.byInput[i].rowKeys
		pinned, groupOf := groups.Child(fmt.Sprint("rowKeys.", i))
		g.restoreRowKeys(k, pinned.GetAll(rowstate.DataPrefix, k.names, k.types), groupOf, s.Failf)
		if s.Err() != nil {
			return
		}
		pinned.Bools("live", func(id int) *bool { return &k.known[id].live })
		keyIDs[i] = k.Find(rowstate.Pick(g.buffer.batch.Columns(), rowstate.Of(g.schema).Key), nil)
	}
	for row, input := range getBelow(t, "input", len(g.byInput)) {
		e := entries[row]
		e.row, e.input, e.key = int32(row), input, none
		if g.keySchema != nil {
			e.key = keyIDs[input][row]
		}
		if g.keySchema != nil && e.key == none {
			s.Failf("holds a row whose key is not pinned to a group")
			return
		}
		g.restoreEntry(groupOf[row], e)
	}
}

// restoreRowKeys pins each key to a group. Its id is then its row.
func (g *grouped[K]) restoreRowKeys(k *rowKeys, key []*column.Vector, groupOf []int32, failf func(string, ...any)) {
	if !k.Restore(key, len(groupOf), func(id int) int32 { return groupOf[id] }) {
		failf("has a row key twice")
	}
	k.known = grow.To(k.known, len(groupOf), rowKey{last: none})
	for _, id := range groupOf {
		g.groups[id].rowKeys++
	}
}

// restoreEntry holds a row after those of its input and group that came before it.
func (g *grouped[K]) restoreEntry(group int32, e entry[K]) {
	own, at := &g.byInput[e.input], g.hold(group, e)
	if own.rowKeys != nil {
		own.rowKeys.known[e.key].last = at
	}
	for p := range own.heldWatermarks {
		if e.inPlace || !g.watermarks[p].orders {
			own.heldWatermarks[p].count(e.arrival, 1)
		}
	}
}
