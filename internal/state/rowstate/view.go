package rowstate

import (
	"cmp"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rows"
)

// A View folds a stream, and finds the current row of each key.
//
// Mostly a key has one row, which the next replaces. But if the stream has a row key
// and that is not the view's key, as with bars by symbol, a key has a stack of rows in
// order of first arrival. The top one is current, and deleting or moving it uncovers
// the one below. Of its final rows only the highest can ever be uncovered, so the
// others go.
//
// If the two keys are the same, a row that comes after a final one lies on top of it,
// and both are part of the view.
type View struct {
	// Rows has the stream's columns other than its status, whose positions are DataAt.
	Rows   *rows.Store
	DataAt []int

	stream  *Stream
	keyAt   []int
	reader  FlagReader
	byRow   *Resolver // nil unless the row key is another than the view's
	arrived Arrivals

	index   *keys.Index
	probe   *keys.Input
	stacks  []stack // by key
	entries []entry // by slot
	slots   grow.Pool

	data     []*column.Vector
	from, to []int32 // rows of the batch, and their slots
	emptied  []int32 // keys that may have no rows left
}

type stack struct {
	top, final int32 // slots, or None
	born       int64 // the place of the row that brought the key
}

type entry struct {
	place             int64
	key, below, above int32
	id                int32 // in byRow
	final             bool
}

// NewView returns an empty view by the key in the given columns.
func NewView(s *Stream, keyAt []int) *View {
	v := &View{stream: s, keyAt: keyAt, DataAt: s.Data(), index: keys.New(Pick(s.Types, keyAt))}
	v.Rows, v.reader, v.probe = rows.New(Pick(s.Types, v.DataAt)), NewFlagReader(s), v.index.NewInput()
	v.reader.keyed = true // without a row key, the view's says which row is meant
	if s.Status >= 0 && s.Keyed && !s.HasKey(keyAt) {
		v.byRow = NewResolver(s)
	}
	return v
}

// Stacked reports whether the view's key is another than the stream's row key.
func (v *View) Stacked() bool { return v.byRow != nil }

// Check returns the first row of a batch whose flag is unknown, and why; or None.
func (v *View) Check(columns []*column.Vector) (row int, reason string) {
	if row = slices.Index(v.reader.Read(columns), Rejected); row != None {
		reason = v.reader.Reason(columns, row, Rejected)
	}
	return row, reason
}

// Apply applies a batch, and calls reject, unless that is nil, for each row that it cannot.
func (v *View) Apply(columns []*column.Vector, tags *Tags, reject func(row int, reason string)) {
	flags, ids := v.begin(columns, tags)
	v.from, v.to = v.from[:0], v.to[:0]
	for row, key := range ids {
		slot := v.stacks[key].top
		if v.byRow != nil {
			slot = v.byRow.Current(v.byRow.IDs[row])
		} else if slot != None && v.entries[slot].final {
			slot = None
		}
		switch resolve(flags[row], slot != None, true) {
		case Rejected:
			v.emptied = append(v.emptied, key)
			if reject != nil {
				reject(row, v.reader.Reason(columns, row, flags[row]))
			}
			continue
		case Delete:
			v.emptied = append(v.emptied, key)
			v.drop(slot)
			continue
		case New:
			slot = v.add(row, key, v.placeOf(row, tags))
		default:
			if v.entries[slot].key != key {
				v.unlink(slot)
				v.link(slot, key)
			}
		}
		v.from, v.to = append(v.from, int32(row)), append(v.to, slot)
	}
	v.Rows.Grow(v.slots.Cap())
	v.data = PickInto(v.data, columns, v.DataAt)
	v.Rows.Put(v.to, v.data, v.from)
	v.end()
}

func (v *View) begin(columns []*column.Vector, tags *Tags) (flags []Op, ids []int32) {
	flags, ids = v.reader.Read(columns), v.index.Assign(columns, v.keyAt)
	v.stacks = grow.To(v.stacks, v.index.Cap(), stack{top: None, final: None})
	v.arrived.Begin(len(ids), nil)
	if v.byRow != nil {
		v.byRow.Begin(columns, tags, nil)
	}
	return flags, ids
}

func (v *View) placeOf(row int, tags *Tags) int64 {
	if v.byRow != nil && tags != nil && tags.Places != nil {
		return tags.Places[row]
	}
	return v.arrived.Of(row)
}

// add gives a row of the batch a slot.
func (v *View) add(row int, key int32, place int64) int32 {
	slot := v.slots.Take()
	v.entries = grow.To(v.entries, v.slots.Cap(), entry{})
	v.entries[slot] = entry{place: place, id: None}
	if v.byRow != nil && row != None {
		v.entries[slot].id = v.byRow.IDs[row]
		v.byRow.Hold(v.byRow.IDs[row], slot)
	}
	v.link(slot, key)
	return slot
}

func (v *View) link(slot, key int32) {
	e, s := &v.entries[slot], &v.stacks[key]
	if s.top == None {
		s.born = e.place
	}
	e.key, e.above, e.below = key, None, s.top
	for e.below != None && v.entries[e.below].place > e.place {
		e.above, e.below = e.below, v.entries[e.below].below
	}
	v.join(key, e.below, slot)
	v.join(key, slot, e.above)
}

// join makes two slots of a key's stack neighbours.
func (v *View) join(key, below, above int32) {
	if below != None {
		v.entries[below].above = above
	}
	if above != None {
		v.entries[above].below = below
	} else {
		v.stacks[key].top = below
	}
}

func (v *View) unlink(slot int32) {
	e := &v.entries[slot]
	v.join(e.key, e.below, e.above)
	v.emptied = append(v.emptied, e.key)
}

func (v *View) drop(slot int32) {
	v.release(slot)
	v.unlink(slot)
	v.slots.Put(slot)
}

func (v *View) release(slot int32) {
	if e := &v.entries[slot]; e.id != None {
		v.byRow.Release(e.id)
		e.id = None
	}
}

func (v *View) end() {
	v.emptied = slices.DeleteFunc(v.emptied, func(key int32) bool { return v.stacks[key].top != None })
	v.index.Remove(v.emptied...)
	v.emptied = v.emptied[:0]
	if v.byRow != nil {
		v.byRow.End()
	}
}

// Finalize applies a Final, whose columns are in the order of the stream's row key.
func (v *View) Finalize(final []*column.Vector, tags *Tags) {
	if v.byRow != nil {
		for _, id := range v.byRow.Find(final, tags) {
			if id != None && v.byRow.Current(id) != None {
				v.seal(v.byRow.Current(id))
			}
		}
		v.end()
		return
	}
	if !v.stream.HasKey(v.keyAt) {
		return
	}
	at := make([]int, len(v.keyAt))
	for k, c := range v.keyAt {
		at[k] = slices.Index(v.stream.Key, c)
	}
	for _, slot := range v.Find(final, at) {
		if slot != None {
			v.entries[slot].final = true
		}
	}
}

// seal makes a row of a stack final.
func (v *View) seal(slot int32) {
	v.release(slot)
	e := &v.entries[slot]
	e.final = true
	highest := &v.stacks[e.key].final
	if *highest == None || v.entries[*highest].place < e.place {
		*highest, slot = slot, *highest
	}
	if slot != None {
		v.drop(slot)
	}
}

// Find returns the slot of the current row for each key, or None. The key is as for
// keys.Index.Find, and the result is valid until the next call.
func (v *View) Find(columns []*column.Vector, at []int) []int32 {
	slots := v.probe.Find(columns, at)
	simd.Prefetch(v.stacks, slots)
	for row, key := range slots {
		if key != keys.Absent {
			slots[row] = v.stacks[key].top
		}
	}
	return slots
}

// Remove drops every row with the key of the row in a slot.
func (v *View) Remove(slot int32) {
	s := &v.stacks[v.entries[slot].key]
	for s.final = None; s.top != None; {
		v.drop(s.top)
	}
	v.end()
}

// Len returns the number of rows that Current would.
func (v *View) Len() int {
	if v.byRow != nil {
		return v.index.Len()
	}
	return v.slots.Len()
}

// Current returns the slots of the view's rows, in the order in which they first came
// or, if byKey, in which their keys did.
func (v *View) Current(byKey bool) []int32 {
	slots := v.byPlace()
	if v.byRow == nil {
		return slots
	}
	slots = slices.DeleteFunc(slots, func(slot int32) bool { return v.entries[slot].above != None })
	if byKey {
		born := func(slot int32) int64 { return v.stacks[v.entries[slot].key].born }
		slices.SortStableFunc(slots, func(a, b int32) int { return cmp.Compare(born(a), born(b)) })
	}
	return slots
}

func (v *View) byPlace() []int32 {
	slots := v.slots.InUse()
	slices.SortFunc(slots, func(a, b int32) int { return cmp.Compare(v.entries[a].place, v.entries[b].place) })
	return slots
}

// Size returns the bytes that the view holds.
func (v *View) Size() int {
	size := v.index.Size() + v.Rows.Size() + grow.Bytes(v.stacks) + grow.Bytes(v.entries)
	if v.byRow != nil {
		size += v.byRow.Size()
	}
	return size
}

// Snapshot adds the rows, in order.
func (v *View) Snapshot(s *snapshot.Snapshot) {
	slots := v.byPlace()
	t := s.AddShared("rows", len(slots))
	s.Clocks().Long("arrived", &v.arrived.Count)
	t.PutLongs("place", func(i int) int64 { return v.entries[slots[i]].place })
	t.PutLongs("keyPlace", func(i int) int64 { return v.stacks[v.entries[slots[i]].key].born })
	t.Bools("final", func(i int) *bool { return &v.entries[slots[i]].final })
	v.Rows.Snapshot(t, DataPrefix, Pick(v.stream.Names, v.DataAt), slots)
}

// Restore reads them into a new view.
func (v *View) Restore(s *snapshot.Snapshot) {
	t := s.Table("rows")
	columns := make([]*column.Vector, len(v.stream.Names))
	for c, name := range v.stream.Names {
		columns[c] = t.GetOrNull(DataPrefix+name, v.stream.Types[c])
	}
	final, born := t.Get("final", column.Bool).Bools(), t.GetLongs("keyPlace")
	for row, key := range v.fill(columns, t.GetLongs("place"), final.Get) {
		v.stacks[key].born = born[row]
	}
	s.Clocks().Long("arrived", &v.arrived.Count)
}

// fill gives a new view its rows, and returns the ids of their keys.
func (v *View) fill(columns []*column.Vector, places []int64, isFinal func(row int) bool) []int32 {
	_, ids := v.begin(columns, nil)
	v.to = grow.Scratch(v.to, len(ids))
	for row, key := range ids {
		held := row
		if isFinal(row) {
			held = None
		}
		v.to[row] = v.add(held, key, places[row])
		v.entries[v.to[row]].final = isFinal(row)
		if isFinal(row) && v.byRow != nil {
			v.seal(v.to[row])
		}
	}
	v.Rows.Grow(v.slots.Cap())
	v.Rows.Put(v.to, Pick(columns, v.DataAt), nil)
	v.end()
	return ids
}
