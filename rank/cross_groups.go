package rank

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rows"
	"github.com/weir/weir/internal/state/rowstate"
)

// A member is a row of a group. It is known by the slot of its first version, which it
// keeps for as long as it lives.
type member struct {
	slot  int32 // of its newest version
	group int32
	at    int32 // where it is in the group's list
	id    int32 // in the resolver, or none if it cannot be corrected
	// final says that it cannot be corrected, but keeps its id so that a row with the same key is noticed.
	final bool
}

// A group is the rows with one key and one time.
type group struct {
	// members is in order of first arrival, unless shuffled. A row that leaves is a gap, none.
	members  []int32
	gaps     int
	shuffled bool

	time   int64
	opened int64 // the arrival number of the row that opened it
	open   bool  // it has been opened, and not yet sealed or left empty
	closed bool
	dirty  bool // it has changed since it was last sent
}

func (g *group) len() int { return len(g.members) - g.gaps }

// groups holds the rows of a cross-section.
type groups struct {
	index *keys.Index
	names []string // of the index's columns: the key, then the time
	at    []int    // the same, in the input's data
	all   []group

	rows    *rows.Store
	slots   grow.Pool
	members []member // by slot
	places  []int64  // likewise

	listed  int     // how many members the lists have memory for
	retired []int32 // slots that are free once the output has been made
	unused  []int32 // groups that may not be open
}

func newGroups(in *input, timeAt int) *groups {
	at := slices.Clone(in.keyAt)
	if timeAt >= 0 {
		at = append(at, timeAt)
	}
	return &groups{
		index: keys.New(rowstate.Pick(in.data.Types(), at)), names: rowstate.Pick(in.data.Names(), at), at: at,
		rows: rows.New(in.data.Types()),
	}
}

// take fills slots with free ones.
func (gs *groups) take(slots []int32) {
	gs.slots.Fill(slots)
	n := gs.slots.Cap()
	gs.rows.Grow(n)
	gs.members, gs.places = grow.To(gs.members, n, member{}), grow.To(gs.places, n, 0)
}

func (gs *groups) retire(slot int32) { gs.retired = append(gs.retired, slot) }

// retireRow retires the slots of a member.
func (gs *groups) retireRow(row int32) {
	gs.retire(row)
	if slot := gs.members[row].slot; slot != row {
		gs.retire(slot)
	}
}

func (gs *groups) freeRetired() {
	gs.slots.PutAll(gs.retired)
	gs.retired = gs.retired[:0]
}

// join adds a row, whose place is set, to a group.
func (gs *groups) join(row, id int32) {
	g := &gs.all[id]
	n := len(g.members)
	if n > 0 && !g.shuffled {
		g.shuffled = gs.places[g.members[n-1]] > gs.places[row]
	}
	gs.members[row].group, gs.members[row].at = id, int32(n)
	gs.listed -= cap(g.members)
	g.members = append(g.members, row)
	gs.listed += cap(g.members)
}

// leave takes a row out of its group. The group's last entry is never a gap.
func (gs *groups) leave(row int32) {
	m := gs.members[row]
	g := &gs.all[m.group]
	g.members[m.at] = none
	g.gaps++
	for last := len(g.members) - 1; last >= 0 && g.members[last] == none; last-- {
		g.members = g.members[:last]
		g.gaps--
	}
	if g.gaps > g.len() {
		gs.inOrder(m.group)
	}
}

// inOrder returns the rows of a group, in order of first arrival.
func (gs *groups) inOrder(id int32) []int32 {
	g := &gs.all[id]
	if g.gaps == 0 && !g.shuffled {
		return g.members
	}
	g.members = slices.DeleteFunc(g.members, func(row int32) bool { return row == none })
	if g.shuffled {
		slices.SortFunc(g.members, func(a, b int32) int { // two copies of a row can have one place
			return cmp.Or(cmp.Compare(gs.places[a], gs.places[b]), cmp.Compare(gs.members[a].at, gs.members[b].at))
		})
	}
	g.gaps, g.shuffled = 0, false
	for at, row := range g.members {
		gs.members[row].at = int32(at)
	}
	return g.members
}

// discard forgets a group, whose rows have been retired.
func (gs *groups) discard(id int32) {
	g := &gs.all[id]
	if cap(g.members) > 4*len(g.members)+16 { // or every list would in time be as large as the largest
		gs.listed -= cap(g.members)
		g.members = nil
	}
	*g = group{members: g.members[:0]}
	gs.unused = append(gs.unused, id)
}

// removeUnused frees the ids of groups that are not open. Call it between batches.
func (gs *groups) removeUnused() {
	gs.index.Remove(slices.DeleteFunc(gs.unused, func(id int32) bool { return gs.all[id].open })...)
	gs.unused = gs.unused[:0]
}

// sort puts groups in the order in which they are sent: by time, then as they were opened.
func (gs *groups) sort(ids []int32) {
	slices.SortFunc(ids, func(a, b int32) int {
		return cmp.Or(cmp.Compare(gs.all[a].time, gs.all[b].time), cmp.Compare(gs.all[a].opened, gs.all[b].opened))
	})
}

// sortByFirstRow is sort, as if each group had been opened by the first of the rows that it has
// now. Corrections then leave no trace in the order, which is all that an append-only stream has.
func (gs *groups) sortByFirstRow(ids []int32) {
	for _, id := range ids {
		if rows := gs.inOrder(id); len(rows) > 0 {
			gs.all[id].opened = gs.places[rows[0]]
		}
	}
	gs.sort(ids)
}

func (gs *groups) size() int {
	return gs.index.Size() + grow.Bytes(gs.all) + gs.rows.Size() + gs.slots.Size() + grow.Bytes(gs.members) +
		grow.Bytes(gs.places) + 4*gs.listed + grow.Bytes(gs.retired)
}
