package rank

import (
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

const (
	unmatchedUpdates = "unmatchedUpdates"
	// sentPrefix starts the name of each column of what was last sent, in a snapshot.
	sentPrefix = "sent."
)

// State returns the rows of the groups that are not sealed, with their metrics as they
// now stand, whether or not the filter hides them.
func (x *crossSection) State() (table.Batch, error) {
	ids, q := x.groups.index.IDs(), newQueue(x)
	x.groups.sort(ids)
	for _, id := range ids {
		q.add(x.groups, id)
	}
	if len(q.rows) == 0 {
		return table.NewBuilder(x.values).Batch()
	}
	values, _, err := q.compute(x.groups)
	if err != nil {
		return table.Batch{}, err
	}
	return table.NewBatch(x.values, values...)
}

func (x *crossSection) Stats() operator.Stats {
	stats := operator.Stats{
		Keys: x.groups.index.Len(), Bytes: x.groups.size() + x.sender.size() + x.closing.Size() + x.sealing.Size() + grow.Bytes(x.dirty),
	}
	if x.emit == EmitClose {
		stats.Held = x.waiting
	}
	if clock := x.clock.closedBefore(); clock != minTime {
		stats.Clock = time.Unix(0, clock).UTC()
	}
	if x.live != nil {
		stats.Bytes += x.live.Size()
		stats.Counts = map[string]int64{unmatchedUpdates: x.unmatched}
	}
	return stats
}

// exchange writes or reads all but the rows. Each of ids has a row in the table of groups.
func (x *crossSection) exchange(groups *snapshot.Table, ids []int32) {
	clocks := groups.Clocks()
	clocks.Long("arrived", &x.arrivals.Count)
	clocks.Long("newest", &x.clock.newest)
	clocks.Long("watermark", &x.clock.watermark)
	clocks.Long("nextTick", &x.nextTick)
	groups.Counts().Long(unmatchedUpdates, &x.unmatched)
	groups.Longs("opened", func(i int) *int64 { return &x.groups.all[ids[i]].opened })
	groups.Bools("dirty", func(i int) *bool { return &x.groups.all[ids[i]].dirty })
}

// Snapshot has the table "groups", and its child "rows" in order of first arrival.
func (x *crossSection) Snapshot() *snapshot.Snapshot {
	s, gs, ids := snapshot.New(), x.groups, x.groups.index.IDs()
	saved := gs.index.Snapshot(s, "groups", gs.names, ids)
	x.exchange(saved, ids)
	var members, slots, parents []int32
	for parent, id := range ids {
		for _, row := range gs.inOrder(id) {
			members, slots, parents = append(members, row), append(slots, gs.members[row].slot), append(parents, int32(parent))
		}
	}
	rows := saved.AddChild("rows", parents)
	gs.rows.Snapshot(rows, rowstate.DataPrefix, x.input.data.Names(), slots)
	rows.PutLongs("place", func(i int) int64 { return gs.places[members[i]] })
	putBools(rows, "final", func(i int) bool { return gs.members[members[i]].id == none })
	putBools(rows, "finalWithKey", func(i int) bool { return gs.members[members[i]].final })
	if x.revisable {
		for i, row := range members {
			slots[i] = x.sender.shown[row]
		}
		putBools(rows, "shown", func(i int) bool { return slots[i] != none })
		x.sender.sent.Snapshot(rows, sentPrefix, x.sentNames(), slots)
	}
	return s
}

// sentNames returns the columns that are sent, each with its type, since a metric's name may come to mean another.
func (x *crossSection) sentNames() (names []string) {
	for _, f := range x.values.Fields() {
		names = append(names, f.Name+" "+f.Type.String())
	}
	return names
}

func (x *crossSection) Save() ([]byte, error) { return x.Snapshot().Bytes() }

func (x *crossSection) Restore(state []byte) error {
	s, gs := snapshot.Parse(state), x.groups
	saved := gs.index.Restore(s, "groups", gs.names)
	ids := slices.Clone(grow.Count(nil, saved.Len()))
	gs.all = make([]group, saved.Len())
	x.exchange(saved, ids)
	if x.clock.timeAt >= 0 {
		for id, at := range saved.Get(snapshot.KeyPrefix+x.timeName(), column.Timestamp).Longs() {
			gs.all[id].time = at
		}
	}
	rows, groupOf := saved.Child("rows")
	data := x.input.savedData(rows)
	places, final := rows.GetLongs("place"), rows.Get("final", column.Bool).Bools()
	if s.Err() != nil {
		return s.Err()
	}
	gs.sort(ids)
	for _, id := range ids {
		gs.all[id].open = true
		x.schedule(id)
		if gs.all[id].dirty && x.emit != EmitClose {
			x.dirty = append(x.dirty, id)
		}
	}
	gs.take(make([]int32, rows.Len()))
	gs.rows.Fill(data, rows.Len())
	copy(gs.places, places)
	for row, id := range groupOf {
		gs.members[row] = member{slot: int32(row), id: none}
		x.join(int32(row), id)
	}
	rows.Bools("finalWithKey", func(row int) *bool { return &gs.members[row].final })
	if x.live != nil {
		for row, id := range x.input.restoreLive(s, x.live, data, final) {
			gs.members[row].id = id
		}
	}
	if x.revisable {
		x.sender.restore(rows, x.sentNames())
	}
	return s.Err()
}

// restore reads what was last sent for each row.
func (s *sender) restore(rows *snapshot.Table, names []string) {
	s.shown = make([]int32, rows.Len())
	s.slots.Fill(s.shown)
	s.sent.Restore(rows, sentPrefix, names)
	shown := rows.Get("shown", column.Bool).Bools()
	for row, slot := range s.shown {
		if !shown.Get(row) {
			s.slots.Put(slot)
			s.shown[row] = none
		}
	}
}
