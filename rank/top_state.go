package rank

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/order"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// keysWithRows returns their ids, in no order.
func (t *top) keysWithRows() []int32 {
	return slices.DeleteFunc(t.index.IDs(), func(key int32) bool { return len(t.rankings.byKey[key].shown) == 0 })
}

// State returns the rows that are shown, by key and rank.
func (t *top) State() (table.Batch, error) {
	ids := t.keysWithRows()
	order.Permute(ids, t.index.Keys(ids))
	var shown changes
	for _, key := range ids {
		shown.addAll(t.rankings.byKey[key].shown)
	}
	state := table.NewBuilder(t.stateSchema)
	t.fill(state, &shown)
	return state.Batch()
}

func (t *top) Stats() operator.Stats {
	bytes := t.index.Size() + t.rankings.size() + t.bounds.Size() + cap(t.scheduled)
	if t.live != nil {
		bytes += t.live.Size() + grow.Bytes(t.keyOf) + grow.Bytes(t.idOf)
	}
	return operator.Stats{Keys: t.index.Len(), Bytes: bytes}
}

// exchangeClocks writes or reads what is the same for every key.
func (t *top) exchangeClocks(s *snapshot.Snapshot) {
	arrivals := &t.arrivals
	if t.live != nil {
		arrivals = &t.live.Arrivals
	}
	s.Clocks().Long("arrived", &arrivals.Count)
	s.Clocks().Long("sealedBefore", &t.sealedBefore)
}

// Snapshot has the table "keys", and its child "rows" in order of first arrival.
func (t *top) Snapshot() *snapshot.Snapshot {
	s, r, ids := snapshot.New(), &t.rankings, t.keysWithRows()
	t.exchangeClocks(s)
	saved := t.index.Snapshot(s, "keys", t.input.key, ids)
	var slots, parents []int32
	for parent, key := range ids {
		first := len(slots)
		for _, e := range slices.Concat(r.byKey[key].shown, r.hidden(key)) {
			slots, parents = append(slots, e.slot), append(parents, int32(parent))
		}
		slices.SortFunc(slots[first:], r.compareArrivals)
	}
	rows := saved.AddChild("rows", parents)
	r.rows.Snapshot(rows, rowstate.DataPrefix, t.input.data.Names(), slots)
	rows.PutLongs("place", func(i int) int64 { return r.places[slots[i]] })
	putBools(rows, "final", func(i int) bool { return t.live == nil || t.idOf[slots[i]] == none })
	return s
}

func (t *top) Save() ([]byte, error) { return t.Snapshot().Bytes() }

func (t *top) Restore(state []byte) error {
	s, r := snapshot.Parse(state), &t.rankings
	t.exchangeClocks(s)
	rows, keyOf := t.index.Restore(s, "keys", t.input.key).Child("rows")
	data := t.input.savedData(rows)
	places, final := rows.GetLongs("place"), rows.Get("final", column.Bool).Bools()
	if s.Err() != nil {
		return s.Err()
	}
	slots, prefixes := make([]int32, rows.Len()), make([]uint64, rows.Len())
	r.fitKeys(t.index.Cap())
	r.take(slots)
	r.rows.Fill(data, rows.Len())
	copy(r.places, places)
	order.Prefixes(prefixes, r.by[0], data, 0)
	t.schedule(data, keyOf)
	for slot, key := range keyOf {
		if e := (entry{prefixes[slot], int32(slot)}); r.wouldShow(key, e) {
			r.show(key, e)
		} else {
			r.hide(key, e)
		}
	}
	if t.live != nil {
		t.keyOf, t.idOf = keyOf, t.input.restoreLive(s, t.live, data, final)
		for slot, id := range t.idOf {
			if id == none {
				t.finalize(int32(slot))
			}
		}
	}
	r.freeRetired()
	return s.Err()
}
