package merge

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

const none = -1

// grouped is the merge with groups: the order that [sorted] explains, within
// each group. A group has a queue for each input, a linked list of held rows.
//
// A row can release only its own group. A watermark moves an input on in all
// groups at once, so a group that is blocked registers a wakeup with the input that
// it waits for, and the watermark visits only the groups whose wakeups it has reached.
type grouped[K rank] struct {
	merger[K]
	index   *keys.Index
	groups  []group[K]
	queues  []groupQueue[K] // by group, then input
	byInput []groupedInput[K]
	entries []entry[K]
	free    []int32 // entries
	arrived int64
	floor   K   // no row is sent before it, in any group
	sweepAt int // the number of groups at which to look for some to forget

	ready       []int32 // entries that drain has released
	rows        []int32 // of the buffer, to be emitted
	finals      []int32 // of the buffer, to be called final after those
	flush       int64   // counts the times that both were sent
	mayAnnounce bool    // some watermark may no longer be held up
}

type group[K rank] struct {
	sent    K
	blocker int32 // the input that it waits for, if it holds rows
	rowKeys int32 // how many are pinned to it
}

type groupQueue[K rank] struct {
	reached    K
	head, tail int32
	hasWakeup  bool // the input has a wakeup for this group, due at wakeAt
	wakeAt     K
}

// groupedInput is what an input has for all groups.
type groupedInput[K rank] struct {
	watermark      K
	wakeups        wakeups[K]
	blocks         int // groups that wait for it
	inPlace        int // held rows that may lie before their rank
	heldWatermarks []watermarkQueue
	rowKeys        *rowKeys // nil without a row key
}

// entry is a held row.
type entry[K rank] struct {
	rank    K
	arrival int64
	row     int32 // in the buffer; none if the entry is free
	next    int32
	input   int32
	key     int32 // its row key's id, if there is one
	inPlace bool
	final   bool // a Final follows it
}

func newGrouped[K rank](m merger[K]) *grouped[K] {
	g := &grouped[K]{merger: m, index: keys.New(m.groupTypes), byInput: make([]groupedInput[K], len(m.inputs)), floor: m.ranking.bottom, flush: 1}
	for i := range g.byInput {
		g.byInput[i].watermark = m.ranking.bottom
		if m.keySchema != nil {
			g.byInput[i].rowKeys = newRowKeys(m.plan)
		}
	}
	return g
}

func (g *grouped[K]) newGroup() group[K] { return group[K]{sent: g.ranking.bottom, blocker: none} }
func (g *grouped[K]) newQueue() groupQueue[K] {
	return groupQueue[K]{reached: g.ranking.bottom, head: none}
}

func (g *grouped[K]) growGroups() {
	g.groups = grow.To(g.groups, g.index.Cap(), g.newGroup())
	g.queues = grow.To(g.queues, g.index.Cap()*len(g.byInput), g.newQueue())
}

func (g *grouped[K]) queuesOf(id int32) []groupQueue[K] {
	return g.queues[int(id)*len(g.byInput):][:len(g.byInput)]
}

func (g *grouped[K]) Push(input int, b table.Batch, out operator.Output) error {
	in := g.read(input, b, out)
	if err := g.buffer.add(g.columns, 0, b.Len()); err != nil {
		return err
	}
	ids, own := g.index.Assign(g.columns, g.groupAt), &g.byInput[input]
	g.growGroups()
	var keyIDs []int32
	if own.rowKeys != nil {
		keyIDs = own.rowKeys.assign(g.columns)
	}
	for row, id := range ids {
		e := entry[K]{row: in.first + int32(row), input: int32(input), key: none}
		if keyIDs != nil {
			e.key = keyIDs[row]
			if first := own.rowKeys.Current(e.key); first != none {
				id = first
			}
		}
		reached, sent := max(g.queuesOf(id)[input].reached, own.watermark), max(g.groups[id].sent, g.floor)
		place, v := g.rankRow(&in, row, reached, sent, out)
		if v == rejected {
			continue
		}
		if id != ids[row] {
			place, v = max(reached, sent), inPlace
		}
		e.rank, e.inPlace, e.arrival = place, v == inPlace, g.arrived
		g.arrived++
		at := g.hold(id, e)
		if keyIDs != nil {
			g.pin(own.rowKeys, e.key, id, at, in.flags != nil && in.flags[row] != rowstate.Delete)
		}
		g.drain(id)
		if err := g.send(out); err != nil {
			return err
		}
	}
	return g.finish(out)
}

// hold appends e to its queue in a group, and returns its number.
func (g *grouped[K]) hold(id int32, e entry[K]) int32 {
	at := int32(len(g.entries))
	if last := len(g.free) - 1; last >= 0 {
		at, g.free = g.free[last], g.free[:last]
	} else {
		g.entries = append(g.entries, e)
	}
	e.next = none
	g.entries[at] = e
	l := &g.queuesOf(id)[e.input]
	if l.head == none {
		l.head = at
	} else {
		g.entries[l.tail].next = at
	}
	l.tail, l.reached = at, max(l.reached, e.rank)
	g.inputs[e.input].held++
	if e.inPlace {
		g.byInput[e.input].inPlace++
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
	queues, group := g.queuesOf(id), &g.groups[id]
	var bound K
	blocker := int32(none)
	for i := range queues {
		if reached := max(queues[i].reached, g.byInput[i].watermark); g.inputs[i].awaited() && (blocker == none || reached < bound) {
			bound, blocker = reached, int32(i)
		}
	}
	if group.blocker != none {
		g.byInput[group.blocker].blocks--
		group.blocker = none
	}
	for {
		first := int32(none)
		for i := range queues {
			if head := queues[i].head; head != none && (first == none || g.compare(head, first) < 0) {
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
		queues[e.input].head, group.sent = e.next, max(group.sent, e.rank)
		g.ready = append(g.ready, first)
	}
}

// wait has a group visited again when an input's watermark reaches at. A wakeup
// that is due earlier will do, so most rows cost none.
func (g *grouped[K]) wait(id, input int32, at K) {
	g.groups[id].blocker = input
	g.byInput[input].blocks++
	if l := &g.queuesOf(id)[input]; !l.hasWakeup || at < l.wakeAt {
		l.hasWakeup, l.wakeAt = true, at
		g.byInput[input].wakeups.push(wakeup[K]{at, id})
	}
}

// send queues the ready rows for output, and then any watermark that they held up.
func (g *grouped[K]) send(out operator.Output) error {
	for _, at := range g.ready {
		e := &g.entries[at]
		own := &g.byInput[e.input]
		if own.rowKeys != nil {
			if own.rowKeys.known[e.key].finalIn == g.flush {
				if err := g.flushRows(out); err != nil {
					return err
				}
			}
			g.noteSent(own.rowKeys, e, at)
		}
		g.inputs[e.input].held--
		if e.inPlace {
			own.inPlace--
		}
		for p := range own.heldWatermarks {
			if e.inPlace || !g.watermarks[p].orders {
				open := own.heldWatermarks[p].count(e.arrival, -1)
				g.mayAnnounce = g.mayAnnounce || open || !g.inputs[e.input].awaited()
			}
		}
		g.rows, g.free = append(g.rows, e.row), append(g.free, at)
		*e = entry[K]{row: none}
	}
	g.ready = g.ready[:0]
	if g.mayAnnounce {
		return g.announce(out)
	}
	return nil
}

func (g *grouped[K]) flushRows(out operator.Output) error {
	if err := g.emit(g.rows, out, nil); err != nil {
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
	for i := 0; g.keySchema != nil && i < len(g.byInput); i++ {
		g.byInput[i].rowKeys.End()
	}
	if !g.buffer.worthCompacting(max(g.held(), len(g.entries)/8)) {
		return nil
	}
	rows := g.rows
	for i := range g.entries {
		if e := &g.entries[i]; e.row != none {
			rows, e.row = append(rows, e.row), int32(len(rows))
		}
	}
	g.rows = rows[:0]
	return g.buffer.keep(rows)
}

func (g *grouped[K]) Signal(input int, signal operator.Signal, out operator.Output) error {
	changed := g.noteSignal(input, signal, out)
	switch signal := signal.(type) {
	case operator.Final:
		return g.finalize(input, signal.Keys, out)
	case operator.Watermark:
		p, own := g.positionOf(signal.Column), &g.byInput[input]
		g.growWatermarks()
		own.heldWatermarks[p].add(signal.At, g.arrived, g.holding(input, p))
		if g.watermarks[p].orders {
			own.watermark = max(own.watermark, g.ranking.watermark(signal.At))
		}
	default:
		if !changed {
			return nil
		}
	}
	g.visit()
	g.mayAnnounce = true
	if err := g.send(out); err != nil {
		return err
	}
	g.forget()
	return g.finish(out)
}

// visit drains the groups whose wakeups are due, and puts their rows in one order.
func (g *grouped[K]) visit() {
	due := g.rows // empty between calls
	for i := range g.byInput {
		own := &g.byInput[i]
		for len(own.wakeups) > 0 && (own.wakeups[0].at <= own.watermark || !g.inputs[i].awaited()) {
			id := own.wakeups.pop().group
			g.queuesOf(id)[i].hasWakeup = false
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
// behind it. A new group starts at the floor, so that changes no result.
func (g *grouped[K]) forget() {
	least, most, awaited := g.ranking.bottom, g.ranking.bottom, false
	for i := range g.byInput {
		at := g.byInput[i].watermark
		most = max(most, at)
		if g.inputs[i].awaited() && (!awaited || at < least) {
			least, awaited = at, true
		}
	}
	if !awaited {
		least = most
	}
	g.floor = max(g.floor, least)
	if g.index.Len() < g.sweepAt {
		return
	}
	ahead := func(l groupQueue[K]) bool { return l.head != none || l.reached > g.floor }
	for id := range int32(len(g.groups)) {
		if queues := g.queuesOf(id); g.groups[id].rowKeys == 0 && !slices.ContainsFunc(queues, ahead) {
			g.index.Remove(id)
			g.groups[id] = g.newGroup()
			for i := range queues {
				queues[i] = g.newQueue()
			}
		}
	}
	const slack = 64
	g.sweepAt = 2*g.index.Len() + len(g.groups)/4 + slack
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
	return g.buffer.copyOf(held)
}

func (g *grouped[K]) Stats() operator.Stats {
	stats := operator.Stats{Keys: g.index.Len(), Held: g.held(), Bytes: g.buffer.size() + g.index.Size() +
		grow.Bytes(g.groups) + grow.Bytes(g.queues) + grow.Bytes(g.entries)}
	most := 0
	for i := range g.byInput {
		own := &g.byInput[i]
		stats.Bytes += grow.Bytes(own.wakeups)
		if own.rowKeys != nil {
			stats.Bytes += own.rowKeys.Size() + grow.Bytes(own.rowKeys.known)
		}
		if own.blocks > most {
			most, stats.WaitingFor = own.blocks, g.inputs[i].name
		}
	}
	return stats
}
