package merge

import (
	"cmp"
	"math"
	"slices"
	"unsafe"

	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

const none = -1

// grouped is the merge with groups: the order that [sorted] explains, within
// each group. A group has a lane for each input, a linked list of held rows.
//
// A row can release only its own group. A watermark moves an input on in all
// groups at once, so a group that is stuck leaves a note with the input that
// it waits for, and the watermark visits only the groups that it has caught up with.
type grouped[K rank] struct {
	merger[K]
	index   *keys.Index
	groups  []group[K]
	lanes   []lane[K] // by group, then input
	sides   []side[K] // by input
	entries []entry[K]
	free    []int32 // entries
	arrived int64
	floor   K   // no row is sent before it, in any group
	sweepAt int // the number of groups at which to look for some to forget

	ready  []int32 // entries that drain has released
	rows   []int32 // of the pool, to be emitted
	finals []int32 // of the pool, to be called final after those
	flush  int64   // counts the times that both were sent
	opened bool    // some watermark may no longer be held up
}

type group[K rank] struct {
	sent    K
	blocker int32 // the input that it waits for, if it holds rows
	homes   int32 // row keys that belong to it
}

type lane[K rank] struct {
	reached    K
	head, tail int32
	noted      bool // the input has a note for this group, due at noteAt
	noteAt     K
}

// side is what an input has for all groups.
type side[K rank] struct {
	watermark K
	notes     notes[K]
	blocks    int // groups that wait for it
	inPlace   int // held rows that may lie before their rank
	gates     []gate
	rowKeys   *rowKeys // nil without a row key
}

// entry is a held row.
type entry[K rank] struct {
	rank    K
	arrival int64
	row     int32 // in the pool; none if the entry is free
	next    int32
	input   int32
	key     int32 // its row key's id, if there is one
	inPlace bool
	final   bool // a Final follows it
}

func newGrouped[K rank](m merger[K]) *grouped[K] {
	g := &grouped[K]{merger: m, index: keys.New(m.groupTypes), sides: make([]side[K], len(m.inputs)), floor: m.scale.bottom, flush: 1}
	for i := range g.sides {
		if g.sides[i].watermark = m.scale.bottom; m.keySchema != nil {
			g.sides[i].rowKeys = newRowKeys(m.plan)
		}
	}
	return g
}

func (g *grouped[K]) newGroup() group[K] { return group[K]{sent: g.scale.bottom, blocker: none} }
func (g *grouped[K]) newLane() lane[K]   { return lane[K]{reached: g.scale.bottom, head: none} }

func (g *grouped[K]) growGroups() {
	g.groups = grow.To(g.groups, g.index.Cap(), g.newGroup())
	g.lanes = grow.To(g.lanes, g.index.Cap()*len(g.sides), g.newLane())
}

func (g *grouped[K]) lanesOf(id int32) []lane[K] {
	return g.lanes[int(id)*len(g.sides):][:len(g.sides)]
}

func (g *grouped[K]) Push(input int, b table.Batch, out operator.Output) error {
	in, err := g.take(input, b, out)
	if err != nil {
		return err
	}
	ids, side := g.index.Assign(g.columns, g.groupAt), &g.sides[input]
	g.growGroups()
	var keyIDs []int32
	if side.rowKeys != nil {
		keyIDs = side.rowKeys.assign(g.columns)
	}
	for row, own := range ids {
		e, id := entry[K]{row: in.first + int32(row), input: int32(input), key: none}, own
		if keyIDs != nil {
			if e.key = keyIDs[row]; side.rowKeys.known[e.key].home != none {
				id = side.rowKeys.known[e.key].home
			}
		}
		reached, sent := max(g.lanesOf(id)[input].reached, side.watermark), max(g.groups[id].sent, g.floor)
		place, v := g.judge(&in, row, reached, sent, out)
		if v == rejected {
			continue
		}
		if id != own {
			place, v = max(reached, sent), inPlace
		}
		e.rank, e.inPlace, e.arrival = place, v == inPlace, g.arrived
		g.arrived++
		if at := g.hold(id, e); keyIDs != nil {
			g.settle(side.rowKeys, e.key, id, at, in.ops != nil && in.ops[row] != flags.Delete)
		}
		g.drain(id)
		if err := g.send(out); err != nil {
			return err
		}
	}
	return g.finish(out)
}

// hold appends e to its lane in a group, and returns its number.
func (g *grouped[K]) hold(id int32, e entry[K]) int32 {
	at := int32(len(g.entries))
	if last := len(g.free) - 1; last >= 0 {
		at, g.free = g.free[last], g.free[:last]
	} else {
		g.entries = append(g.entries, e)
	}
	e.next = none
	g.entries[at] = e
	l := &g.lanesOf(id)[e.input]
	if l.head == none {
		l.head = at
	} else {
		g.entries[l.tail].next = at
	}
	l.tail, l.reached = at, max(l.reached, e.rank)
	if g.inputs[e.input].held++; e.inPlace {
		g.sides[e.input].inPlace++
	}
	return at
}

func (g *grouped[K]) compare(a, b int32) int {
	x, y := &g.entries[a], &g.entries[b]
	switch {
	case x.rank != y.rank:
		return cmp.Compare(x.rank, y.rank)
	case x.input != y.input && !g.arrival:
		return cmp.Compare(x.input, y.input)
	}
	return cmp.Compare(x.arrival, y.arrival)
}

// drain moves the rows of a group whose place is known to g.ready.
func (g *grouped[K]) drain(id int32) {
	lanes, group := g.lanesOf(id), &g.groups[id]
	var bound K
	blocker := int32(none)
	for i := range lanes {
		if reached := max(lanes[i].reached, g.sides[i].watermark); g.inputs[i].awaited() && (blocker == none || reached < bound) {
			bound, blocker = reached, int32(i)
		}
	}
	if group.blocker != none {
		g.sides[group.blocker].blocks--
		group.blocker = none
	}
	for {
		first := int32(none)
		for i := range lanes {
			if head := lanes[i].head; head != none && (first == none || g.compare(head, first) < 0) {
				first = head
			}
		}
		if first == none {
			return
		}
		e := &g.entries[first]
		if blocker != none && (e.rank > bound || e.rank == bound && e.input > blocker && !g.arrival) {
			g.wait(id, blocker, e.rank)
			return
		}
		lanes[e.input].head, group.sent = e.next, max(group.sent, e.rank)
		g.ready = append(g.ready, first)
	}
}

// wait has a group visited again when an input's watermark reaches at. A note
// that is due earlier will do, so most rows cost none.
func (g *grouped[K]) wait(id, input int32, at K) {
	g.groups[id].blocker = input
	g.sides[input].blocks++
	if l := &g.lanesOf(id)[input]; !l.noted || at < l.noteAt {
		l.noted, l.noteAt = true, at
		g.sides[input].notes.push(note[K]{at, id})
	}
}

// send queues the ready rows for output, and then any watermark that they held up.
func (g *grouped[K]) send(out operator.Output) error {
	for _, at := range g.ready {
		e := &g.entries[at]
		side := &g.sides[e.input]
		if side.rowKeys != nil {
			if side.rowKeys.known[e.key].finalIn == g.flush {
				if err := g.flushRows(out); err != nil {
					return err
				}
			}
			g.leave(side.rowKeys, e, at)
		}
		if g.inputs[e.input].held--; e.inPlace {
			side.inPlace--
		}
		for p := range side.gates {
			if e.inPlace || !g.promises[p].orders {
				open := side.gates[p].count(e.arrival, -1)
				g.opened = g.opened || open || !g.inputs[e.input].awaited()
			}
		}
		g.rows, g.free = append(g.rows, e.row), append(g.free, at)
		*e = entry[K]{row: none}
	}
	if g.ready = g.ready[:0]; g.opened {
		return g.announce(out)
	}
	return nil
}

func (g *grouped[K]) flushRows(out operator.Output) error {
	if err := g.emit(g.rows, out); err != nil {
		return err
	}
	g.rows = g.rows[:0]
	g.flush++
	return g.flushFinals(out)
}

// finish ends a call: it sends what is queued and frees what is no longer needed.
func (g *grouped[K]) finish(out operator.Output) error {
	if err := g.flushRows(out); err != nil {
		return err
	}
	for i := 0; g.keySchema != nil && i < len(g.sides); i++ {
		g.sides[i].rowKeys.tidy()
	}
	if !g.pool.crowded(max(g.held(), len(g.entries)/8)) {
		return nil
	}
	rows := g.rows
	for i := range g.entries {
		if e := &g.entries[i]; e.row != none {
			rows, e.row = append(rows, e.row), int32(len(rows))
		}
	}
	g.rows = rows[:0]
	return g.pool.keep(rows)
}

func (g *grouped[K]) Signal(input int, signal operator.Signal, out operator.Output) error {
	changed := g.hear(input, signal, out)
	switch signal := signal.(type) {
	case operator.Final:
		return g.finalize(input, signal.Keys, out)
	case operator.Watermark:
		p, side := g.promiseFor(signal.Column), &g.sides[input]
		g.growGates()
		side.gates[p].add(signal.At, g.arrived, g.holding(input, p))
		if g.promises[p].orders {
			side.watermark = max(side.watermark, g.scale.watermark(signal.At))
		}
	default:
		if !changed {
			return nil
		}
	}
	g.visit()
	g.opened = true
	if err := g.send(out); err != nil {
		return err
	}
	g.forget()
	return g.finish(out)
}

// visit drains the groups whose notes are due, and puts their rows in one order.
func (g *grouped[K]) visit() {
	due := g.rows // empty between calls
	for i := range g.sides {
		side := &g.sides[i]
		for len(side.notes) > 0 && (side.notes[0].at <= side.watermark || !g.inputs[i].awaited()) {
			id := side.notes.pop().group
			g.lanesOf(id)[i].noted = false
			due = append(due, id)
		}
	}
	for _, id := range due {
		g.drain(id)
	}
	g.rows = due[:0]
	slices.SortFunc(g.ready, g.compare)
}

// forget raises the floor, and now and then drops the groups that are wholly
// behind it, for which the floor says all there is to know.
func (g *grouped[K]) forget() {
	least, most, awaited := g.scale.bottom, g.scale.bottom, false
	for i := range g.sides {
		at := g.sides[i].watermark
		if most = max(most, at); g.inputs[i].awaited() && (!awaited || at < least) {
			least, awaited = at, true
		}
	}
	if !awaited {
		least = most
	}
	if g.floor = max(g.floor, least); g.index.Len() < g.sweepAt {
		return
	}
	ahead := func(l lane[K]) bool { return l.head != none || l.reached > g.floor }
	for id := range int32(len(g.groups)) {
		if lanes := g.lanesOf(id); g.groups[id].homes == 0 && !slices.ContainsFunc(lanes, ahead) {
			g.index.Remove(id)
			g.groups[id] = g.newGroup()
			for i := range lanes {
				lanes[i] = g.newLane()
			}
		}
	}
	const slack = 64
	g.sweepAt = 2*g.index.Len() + len(g.groups)/4 + slack
}

func (g *grouped[K]) growGates() {
	for i := range g.sides {
		g.sides[i].gates = grow.To(g.sides[i].gates, len(g.promises), gate{})
	}
}

// holding returns how many of an input's held rows a watermark must not overtake.
func (g *grouped[K]) holding(input, promise int) int {
	if g.promises[promise].orders {
		return g.sides[input].inPlace
	}
	return g.inputs[input].held
}

// announce sends the watermarks that every input has passed.
func (g *grouped[K]) announce(out operator.Output) error {
	g.opened = false
	for at, p := range g.promises {
		limit := int64(math.MaxInt64)
		for i := range g.sides {
			p.passed[i] = g.sides[i].gates[at].open(p.passed[i])
			if g.inputs[i].awaited() || g.holding(i, at) > 0 {
				limit = min(limit, p.passed[i])
			}
		}
		if limit <= p.sent {
			continue
		}
		if err := g.flushRows(out); err != nil {
			return err
		}
		if err := p.announce(limit, out); err != nil {
			return err
		}
	}
	return nil
}

func (g *grouped[K]) State() (table.Batch, error) {
	var held []int32
	for at := range g.entries {
		if g.entries[at].row != none {
			held = append(held, int32(at))
		}
	}
	slices.SortFunc(held, g.compare)
	for i, at := range held {
		held[i] = g.entries[at].row
	}
	return g.pool.copyOf(held)
}

func (g *grouped[K]) Stats() operator.Stats {
	stats := operator.Stats{Keys: g.index.Len(), Held: g.held(), Bytes: g.pool.size() + g.index.Size() +
		cap(g.groups)*int(unsafe.Sizeof(group[K]{})) + cap(g.lanes)*int(unsafe.Sizeof(lane[K]{})) + cap(g.entries)*int(unsafe.Sizeof(entry[K]{}))}
	most := 0
	for i := range g.sides {
		side := &g.sides[i]
		if stats.Bytes += cap(side.notes) * int(unsafe.Sizeof(note[K]{})); side.rowKeys != nil {
			stats.Bytes += side.rowKeys.size()
		}
		if side.blocks > most {
			most, stats.WaitingFor = side.blocks, g.inputs[i].name
		}
	}
	return stats
}
