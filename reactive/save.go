package reactive

import (
	"errors"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/operator"
)

// Snapshot has each key's newest final row and the functions' state as of that row, and
// then the data of the held rows, which Restore computes again.
func (r *reviser) Snapshot() *snapshot.Snapshot {
	s := snapshot.New()
	t, keys := r.snapshotKeys(s)
	t.PutLongs("barrier", func(i int) int64 { return max(r.lines[keys[i]].barrier-r.lines[keys[i]].first, 0) })
	var bases, baseKeys, versions, held, baseParents, heldParents []int32
	for i, key := range keys {
		l := &r.lines[key]
		if l.base.row != none {
			bases, baseKeys, versions = append(bases, l.base.row), append(baseKeys, key), append(versions, l.base.version)
			baseParents = append(baseParents, int32(i))
		}
		for p := l.first; p < l.end; p++ {
			held, heldParents = append(held, l.at(p).row), append(heldParents, int32(i))
		}
	}
	final := r.snapshotRows(t.AddChild("final", baseParents), bases)
	r.metricStore.Snapshot(final, "", r.savedNames()[r.data.Len():], versions)
	r.machine.Snapshot(final, baseKeys, versions)
	r.snapshotRows(t.AddChild("rows", heldParents), held).Bools("sealed", func(i int) *bool { return &r.rows[held[i]].sealed })
	return s
}

func (r *reviser) snapshotRows(t *snapshot.Table, numbers []int32) *snapshot.Table {
	data := make([]int32, len(numbers))
	for i, number := range numbers {
		data[i] = r.rows[number].data
	}
	t.PutLongs("place", func(i int) int64 { return r.rows[numbers[i]].place })
	r.dataStore.Snapshot(t, rowstate.DataPrefix, r.data.Names(), data)
	return t
}

func (r *reviser) Save() ([]byte, error) { return r.Snapshot().Bytes() }

func (r *reviser) Restore(state []byte) error {
	if err := snapshot.Restore(state, r.readFormat1, r.restore); err != nil {
		return err
	}
	if slices.ContainsFunc(r.lines, func(l line) bool { return l.last().row == none }) {
		return errors.New("saved state has a key with no rows")
	}
	r.held.Count = r.arrivals.Count
	return r.flush(operator.Discard{})
}

func (r *reviser) restore(s *snapshot.Snapshot) {
	t, _ := r.restoreKeys(s)
	r.fitLines()
	columns := func(t *snapshot.Table, from, to int) (all []*column.Vector) {
		for c, name := range r.savedNames()[from:to] {
			all = append(all, t.GetOrNull(name, r.state.Field(from+c).Type))
		}
		return all
	}
	final, keys := t.Child("final")
	versions := r.restoreBases(keys)
	r.machine.Restore(final, keys, versions)
	r.fillBases(keys, final.GetLongs("place"), columns(final, 0, r.data.Len()), columns(final, r.data.Len(), r.state.Len()))
	for key, barrier := range t.GetLongs("barrier") {
		r.lines[key].barrier = barrier
	}
	held, keys := t.Child("rows")
	if !r.restoreHeld(keys, held.GetLongs("place"), held.Get("sealed", column.Bool).Bools().Get, columns(held, 0, r.data.Len())) {
		s.Failf("has a row twice")
	}
}

// restoreBases gives the bases of some keys their versions, and returns those.
func (r *reviser) restoreBases(keys []int32) (versions []int32) {
	for _, key := range keys {
		r.lines[key].base.version = r.versions.Take()
		versions = append(versions, r.lines[key].base.version)
	}
	r.makeRoom()
	return versions
}

// fillBases gives them their rows.
func (r *reviser) fillBases(keys []int32, places []int64, data, metrics []*column.Vector) {
	r.number(data)
	for i, key := range keys {
		l := &r.lines[key]
		l.base.row, l.newest = r.fresh[i], r.restoreRow(i, key, places[i], data).standing
		l.base.data, r.rows[l.base.row].position = l.base.row, -1
		r.metricStore.PutRow(l.base.version, metrics, i)
	}
}

func (r *reviser) restoreRow(i int, key int32, place int64, data []*column.Vector) *row {
	restored := &r.rows[r.fresh[i]]
	*restored = row{standing: standing{place: place}, key: key, id: none, data: r.fresh[i]}
	if r.timeAt >= 0 {
		restored.time = data[r.timeAt].Longs()[i]
	}
	return restored
}

// restoreHeld enters the held rows, and reports whether their row keys are distinct.
func (r *reviser) restoreHeld(keys []int32, places []int64, isSealed func(i int) bool, data []*column.Vector) bool {
	r.input = data
	r.number(data)
	var open []int32
	for i, key := range keys {
		restored := r.restoreRow(i, key, places[i], data)
		restored.sealed = isSealed(i)
		if restored.sealed {
			r.namesakes.unknown()
		} else {
			restored.id, open = int32(len(open)), append(open, r.fresh[i])
		}
		r.notices = append(r.notices, notice{row: r.fresh[i], step: int32(i)})
		r.enter(r.fresh[i])
	}
	builders, key := r.namesakes.gathered, []*column.Vector(nil)
	r.AppendKeys(builders, open)
	for _, b := range builders {
		key = append(key, b.Vector())
	}
	return r.held.Restore(key, len(open), func(i int) int32 { return open[i] })
}
