package merge

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rows"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// folded is a lookup's second input with its corrections applied.
//
// Mostly a key has one row, which the next replaces. But if the input's row key
// is not the lookup's key, as with bars looked up by symbol, a key has a stack
// of rows in order of first arrival. The top one is current, and deleting or
// moving it uncovers the one below. Of its final rows only the highest can
// ever be uncovered, so the others go.
type folded struct {
	schema *table.Schema
	key    joinKey
	status statusReader

	index  *keys.Index
	stacks []stack // by key
	rows   *rows.Store
	slots  []slot
	free   []int32
	count  int64 // rows that have arrived

	rowKeyAt []int
	rowKeys  *keys.Index // nil if a key has one row
	slotOf   []int32     // by row key

	from, to []int32 // rows of a batch and their slots
	emptied  []int32 // keys that may have no rows left
}

type stack struct{ top, final int32 }

type slot struct {
	arrival      int64
	key          int32 // none if the slot is free
	below, above int32
	final        bool
}

func newFolded(schema *table.Schema, key []string, joinKey joinKey) (*folded, error) {
	f := &folded{schema: schema, key: joinKey, status: newStatusReader(schema), index: keys.New(joinKey.types), rows: rows.New(schema.Types())}
	f.status.deletes = true // without a row key, the lookup's key says which row
	f.status.retract = flags.Delete
	if r := schema.Revision(); r.StatusColumn != "" && r.Keyed() && !sameSet(r.RowKey, key) {
		at, types, err := schema.FindAll(r.RowKey)
		if err != nil {
			return nil, err
		}
		f.rowKeyAt, f.rowKeys = at, keys.New(types)
	}
	return f, nil
}

// find returns the slot of the current row for each left row, or none.
func (f *folded) find(b table.Batch) []int32 {
	f.to = append(f.to[:0], f.index.Find(f.key.of(left, b.Columns()), nil)...)
	for i, id := range f.to {
		if id != keys.Absent {
			f.to[i] = f.stacks[id].top
		}
	}
	return f.to
}

func (f *folded) assign(columns []*column.Vector) (ids, rowIDs []int32) {
	ids = f.index.Assign(f.key.of(right, columns), nil)
	f.stacks = grow.To(f.stacks, f.index.Cap(), stack{none, none})
	if f.rowKeys != nil {
		rowIDs = f.rowKeys.Assign(columns, f.rowKeyAt)
		f.slotOf = grow.To(f.slotOf, f.rowKeys.Cap(), none)
	}
	return ids, rowIDs
}

func (f *folded) apply(b table.Batch, out operator.Output) {
	ids, rowIDs := f.assign(b.Columns())
	ops := f.status.read(b)
	f.from, f.to = f.from[:0], f.to[:0]
	for row, id := range ids {
		at := f.stacks[id].top
		if rowIDs != nil {
			at = f.slotOf[rowIDs[row]]
		}
		switch {
		case ops != nil && !f.status.allows(ops[row]):
			out.Reject(right, b, row, f.status.reason(b, row, ops[row]))
		case ops == nil || ops[row] != flags.Delete:
			at = f.put(at, id)
			f.from, f.to = append(f.from, int32(row)), append(f.to, at)
		case at == none:
			out.Reject(right, b, row, "it deletes a row that is not in the table")
		default:
			f.drop(at)
			at = none
		}
		if rowIDs != nil {
			f.slotOf[rowIDs[row]] = at
		}
	}
	f.rows.Grow(len(f.slots))
	f.rows.Put(f.to, b.Columns(), f.from)
	f.tidy(ids, rowIDs)
}

// put returns the slot of a row with the given key; at is its old one, or none.
func (f *folded) put(at, key int32) int32 {
	switch last := len(f.free) - 1; {
	case at != none && f.slots[at].key == key:
		return at
	case at != none:
		f.unlink(at)
	case last >= 0:
		at, f.free = f.free[last], f.free[:last]
		f.slots[at] = slot{arrival: f.count}
	default:
		at, f.slots = int32(len(f.slots)), append(f.slots, slot{arrival: f.count})
	}
	f.count++
	s := &f.slots[at]
	s.key, s.above, s.below = key, none, f.stacks[key].top
	for s.below != none && f.slots[s.below].arrival > s.arrival {
		s.above, s.below = s.below, f.slots[s.below].below
	}
	f.join(key, s.below, at)
	f.join(key, at, s.above)
	return at
}

// join makes two slots of a key's stack neighbours.
func (f *folded) join(key, below, above int32) {
	if below != none {
		f.slots[below].above = above
	}
	if above != none {
		f.slots[above].below = below
	} else {
		f.stacks[key].top = below
	}
}

func (f *folded) unlink(at int32) {
	s := f.slots[at]
	f.join(s.key, s.below, s.above)
	f.emptied = append(f.emptied, s.key)
}

func (f *folded) drop(at int32) {
	f.unlink(at)
	f.slots[at].key, f.free = none, append(f.free, at)
}

// tidy removes those of the given keys and row keys that have no row.
func (f *folded) tidy(ids, rowIDs []int32) {
	f.emptied = append(f.emptied, ids...)
	for _, id := range f.emptied {
		if f.stacks[id].top == none {
			f.index.Remove(id)
		}
	}
	f.emptied = f.emptied[:0]
	for _, id := range rowIDs {
		if f.slotOf[id] == none {
			f.rowKeys.Remove(id)
		}
	}
}

func (f *folded) finalize(final table.Batch) {
	if f.rowKeys == nil {
		return
	}
	for _, id := range f.rowKeys.Find(final.Columns(), nil) {
		if id != keys.Absent && f.slotOf[id] != none {
			f.seal(f.slotOf[id])
			f.slotOf[id] = none
			f.rowKeys.Remove(id)
		}
	}
	f.tidy(nil, nil)
}

func (f *folded) seal(at int32) {
	f.slots[at].final = true
	highest := &f.stacks[f.slots[at].key].final
	if *highest == none || f.slots[*highest].arrival < f.slots[at].arrival {
		*highest, at = at, *highest
	}
	if at != none {
		f.drop(at)
	}
}

// inOrder returns the slots that are in use, by arrival.
func (f *folded) inOrder() []int32 {
	used := slices.DeleteFunc(appendSpan(nil, 0, len(f.slots)), func(at int32) bool { return f.slots[at].key == none })
	slices.SortFunc(used, func(a, b int32) int { return cmp.Compare(f.slots[a].arrival, f.slots[b].arrival) })
	return used
}

// current returns each key's row, without a status column.
func (f *folded) current() (table.Batch, error) {
	tops := slices.DeleteFunc(f.inOrder(), func(at int32) bool { return f.slots[at].above != none })
	schema, err := f.schema.Select(slices.DeleteFunc(f.schema.Names(), func(name string) bool { return name == f.schema.Revision().StatusColumn })...)
	if err != nil {
		return table.Batch{}, err
	}
	out := table.NewBuilder(schema)
	for c, name := range schema.Names() {
		f.rows.AppendColumn(out.Columns()[c], f.schema.Index(name), tops)
	}
	return out.Batch()
}

func (f *folded) size() int {
	size := f.index.Size() + f.rows.Size() + 8*cap(f.stacks) + cap(f.slots)*int(unsafe.Sizeof(slot{})) + 4*cap(f.slotOf)
	if f.rowKeys != nil {
		size += f.rowKeys.Size()
	}
	return size
}

// save writes the rows by arrival, and whether each is final.
func (f *folded) save(w *wire.Writer) {
	used := f.inOrder()
	f.rows.Save(w, used)
	for _, at := range used {
		w.Bool(f.slots[at].final)
	}
}

func (f *folded) load(r *wire.Reader) {
	columns := r.Vectors(f.schema.Types())
	ids, rowIDs := f.assign(columns)
	slots := make([]int32, len(ids))
	for row, id := range ids {
		slots[row] = f.put(none, id)
		if final := r.Bool(); final && rowIDs != nil {
			f.seal(slots[row])
		} else if rowIDs != nil {
			f.slotOf[rowIDs[row]] = slots[row]
		}
	}
	f.rows.Grow(len(f.slots))
	f.rows.Put(slots, columns, nil)
	f.tidy(ids, rowIDs)
}
