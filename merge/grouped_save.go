package merge

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/encoding/wire"
)

// Save writes the groups, what each input has for all of them, and the held rows.
func (g *grouped[K]) Save() ([]byte, error) {
	w := g.startSave()
	g.scale.put(w, g.floor)
	w.Int64(g.arrived)

	type held struct{ entry, group int32 }
	var all []held
	ids := g.index.IDs()
	groupPlace := places(ids, g.index.Cap())
	g.index.Save(w, ids)
	for _, id := range ids {
		g.scale.put(w, g.groups[id].sent)
		for _, l := range g.lanesOf(id) {
			g.scale.put(w, l.reached)
			for at := l.head; at != none; at = g.entries[at].next {
				all = append(all, held{at, groupPlace[id]})
			}
		}
	}

	keyPlace := make([][]int32, len(g.sides))
	for i := range g.sides {
		side := &g.sides[i]
		g.scale.put(w, side.watermark)
		for p := range side.gates {
			wire.PutSlice(w, side.gates[p].waiting.items(), func(m gated) {
				w.Int64(m.at)
				w.Int64(m.before)
			})
		}
		if k := side.rowKeys; k != nil {
			ids := k.index.IDs()
			keyPlace[i] = places(ids, k.index.Cap())
			k.index.Save(w, ids)
			for _, id := range ids {
				w.Int32(groupPlace[k.known[id].home])
				w.Bool(k.known[id].live)
			}
		}
	}

	slices.SortFunc(all, func(a, b held) int { return cmp.Compare(g.entries[a.entry].arrival, g.entries[b.entry].arrival) })
	rows := make([]int32, len(all))
	for i, h := range all {
		rows[i] = g.entries[h.entry].row
	}
	if err := g.pool.save(w, rows); err != nil {
		return nil, err
	}
	for _, h := range all {
		e := &g.entries[h.entry]
		w.Int32(h.group)
		w.Int32(e.input)
		g.scale.put(w, e.rank)
		w.Int64(e.arrival)
		if w.Bool(e.inPlace); g.keySchema != nil {
			w.Int32(keyPlace[e.input][e.key])
			w.Bool(e.final)
		}
	}
	return w.Data(), nil
}

// places returns where each of ids, which are below limit, stands in the list.
func places(ids []int32, limit int) []int32 {
	place := make([]int32, limit)
	for i, id := range ids {
		place[id] = int32(i)
	}
	return place
}

func (g *grouped[K]) Restore(state []byte) error {
	r := g.startRestore(state)
	g.floor, g.arrived = g.scale.get(r), r.Int64()
	groups := int32(g.index.Load(r))
	g.growGroups()
	g.growGates()
	for id := range groups {
		g.groups[id].sent = g.scale.get(r)
		for i := range g.sides {
			g.lanesOf(id)[i].reached = g.scale.get(r)
		}
	}
	for i := range g.sides {
		g.loadSide(r, &g.sides[i])
	}
	for row := range int32(g.pool.load(r)) {
		id := int32(r.Below(int(groups)))
		e := entry[K]{row: row, key: none, input: int32(r.Below(len(g.sides))), rank: g.scale.get(r), arrival: r.Int64(), inPlace: r.Bool()}
		side := &g.sides[e.input]
		if side.rowKeys != nil {
			e.key, e.final = int32(r.Below(len(side.rowKeys.known))), r.Bool()
		}
		if r.Err() != nil {
			break
		}
		if at := g.hold(id, e); side.rowKeys != nil {
			side.rowKeys.known[e.key].last = at
		}
		for p := range side.gates {
			if e.inPlace || !g.promises[p].orders {
				side.gates[p].count(e.arrival, 1)
			}
		}
	}
	for id := range groups {
		g.drain(id) // to leave its note
	}
	if len(g.ready) > 0 {
		r.Failf("saved state holds rows that nothing holds up")
	}
	return r.Close()
}

func (g *grouped[K]) loadSide(r *wire.Reader, side *side[K]) {
	side.watermark = g.scale.get(r)
	for p := range side.gates {
		side.gates[p].waiting.all = wire.GetSlice(r, func() gated { return gated{at: r.Int64(), before: r.Int64()} })
	}
	k := side.rowKeys
	if k == nil {
		return
	}
	n := k.index.Load(r)
	k.grow()
	for id := range n {
		home, live := int32(r.Below(len(g.groups))), r.Bool()
		if r.Err() != nil {
			return
		}
		g.settle(k, int32(id), home, none, live)
	}
}
