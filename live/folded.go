package live

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/order"
	"github.com/weir/weir/internal/state/rows"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/table"
)

// folded holds the current version of the rows that changed most recently, and the version before.
// A row that was pushed out comes back with its next update.
//
// Entry e has the slots 2e and 2e+1, and writes them by turns, so the earlier version costs no copy.
// Entry 0 holds no row: it closes the ring that lists the others from the least recently changed.
type folded struct {
	schema   *table.Schema // without the status column
	dataAt   []int
	limit    int
	resolver *rowstate.Resolver
	store    *rows.Store
	entries  []entry
	free     []int32
	places   int64

	slots, picked []int32
	data          []*column.Vector
}

type entry struct {
	place               int64 // in the order of first arrival
	id                  int32 // the resolver's, or None once the row cannot change
	slot                int32 // of the current version
	older, newer        int32
	revised, hasEarlier bool
}

func newFolded(schema *table.Schema, limit int) *folded {
	stream := rowstate.Of(schema)
	f := &folded{schema: schema, dataAt: stream.Data(), limit: limit, resolver: rowstate.NewResolver(stream), entries: make([]entry, 1)}
	if data, err := schema.Select(rowstate.Pick(stream.Names, f.dataAt)...); err == nil {
		f.schema = data
	} else { // the status is the only column
		f.dataAt = []int{0}
	}
	f.store = rows.New(f.schema.Types())
	return f
}

func (f *folded) apply(b table.Batch) {
	const most = 4096 // so that the resolver's memory does not follow the size of batches
	for b.Len() > most {
		f.apply(b.Slice(0, most))
		b = b.Slice(most, b.Len())
	}
	f.slots, f.picked = f.slots[:0], f.picked[:0]
	f.resolver.Begin(b.Columns(), nil, nil)
	for row, id := range f.resolver.IDs {
		op, e := f.resolver.Resolve(row)
		switch op {
		case rowstate.New:
			if e != rowstate.None {
				f.entries[e].id = rowstate.None
			}
			e = f.add(id, f.resolver.Flags[row] == rowstate.Update)
		case rowstate.Update:
			f.unlink(e)
			updated := &f.entries[e]
			updated.slot, updated.revised, updated.hasEarlier = updated.slot^1, true, true
		case rowstate.Delete:
			f.remove(e)
			continue
		default: // such as the DELETE of a row that is not kept
			continue
		}
		f.link(e)
		f.slots, f.picked = append(f.slots, f.entries[e].slot), append(f.picked, int32(row))
	}
	f.resolver.End()
	if len(f.slots) > 0 {
		f.data = rowstate.PickInto(f.data, b.Columns(), f.dataAt)
		f.store.Grow(2 * len(f.entries))
		f.store.Put(f.slots, f.data, f.picked)
	}
}

func (f *folded) add(id int32, revised bool) (e int32) {
	if len(f.free) == 0 && len(f.entries) > f.limit {
		f.remove(f.entries[0].newer)
	}
	if last := len(f.free) - 1; last >= 0 {
		e, f.free = f.free[last], f.free[:last]
	} else {
		e, f.entries = int32(len(f.entries)), append(f.entries, entry{})
	}
	f.places++
	f.entries[e] = entry{place: f.places, id: id, slot: 2 * e, revised: revised}
	f.resolver.Hold(id, e)
	return e
}

func (f *folded) remove(e int32) {
	if id := f.entries[e].id; id != rowstate.None {
		f.resolver.Release(id)
	}
	f.unlink(e)
	f.free = append(f.free, e)
}

func (f *folded) link(e int32) {
	newest := f.entries[0].older
	f.entries[e].older, f.entries[e].newer = newest, 0
	f.entries[newest].newer, f.entries[0].older = e, e
}

func (f *folded) unlink(e int32) {
	older, newer := f.entries[e].older, f.entries[e].newer
	f.entries[older].newer, f.entries[newer].older = newer, older
}

// finalize keeps the rows, but their keys mean other rows from now on.
func (f *folded) finalize(keys table.Batch) {
	for _, id := range f.resolver.Find(keys.Columns(), nil) {
		if id != rowstate.None && f.resolver.Current(id) != rowstate.None {
			f.entries[f.resolver.Current(id)].id = rowstate.None
			f.resolver.Release(id)
		}
	}
	f.resolver.End()
}

func (f *folded) snapshot(withEarlier bool) (s snapshot, err error) {
	held, places := make([]int32, 0, len(f.entries)), make([]int64, 0, len(f.entries))
	for e := f.entries[0].newer; e != 0; e = f.entries[e].newer {
		held, places = append(held, e), append(places, f.entries[e].place)
	}
	order.Permute(held, []*column.Vector{column.Longs(places)})
	slots := make([]int32, len(held))
	for i, e := range held {
		slots[i] = f.entries[e].slot
	}
	if s.rows, err = f.read(slots); err != nil || !withEarlier {
		return s, err
	}
	s.revised = make([]bool, len(held))
	for i, e := range held {
		s.revised[i] = f.entries[e].revised
		if f.entries[e].hasEarlier {
			slots[i] ^= 1
		}
	}
	s.earlier, err = f.read(slots)
	return s, err
}

func (f *folded) read(slots []int32) (table.Batch, error) {
	out := table.NewBuilder(f.schema)
	f.store.Append(out.Columns(), slots)
	return out.Batch()
}
