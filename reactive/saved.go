package reactive

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/operator"
)

// Save writes each key's newest final row and the functions' state as of that
// row, and then the data of the held rows, which Restore computes again.
func (r *reviser) Save() ([]byte, error) {
	w, ids := r.saveKeys()
	w.Int64(r.arrivals)
	var bases, held []int32
	for _, key := range ids {
		l := &r.lines[key]
		w.Int64(l.barrier)
		if w.Bool(l.base != none); l.base != none {
			base := &r.versions[l.base]
			w.Int64(base.time)
			w.Int64(base.arrival)
			w.Int64(base.rank)
			r.machine.Save(w, key, l.base)
			bases = append(bases, l.base)
		}
		for slot := l.oldest; l.holds(); slot = r.versions[slot].next {
			if held = append(held, slot); slot == l.newest {
				break
			}
		}
	}
	r.dataStore.Save(w, bases)
	r.metricStore.Save(w, bases)
	r.dataStore.Save(w, held)
	for _, slot := range held {
		w.Int64(r.versions[slot].arrival)
		w.Bool(r.versions[slot].sealed)
	}
	return w.Data(), nil
}

func (r *reviser) Restore(state []byte) error {
	in, n := r.loadKeys(state)
	r.lines, r.arrivals = grow.To(r.lines, n, line{}), in.Int64()
	r.makeRoom()
	var bases []int32
	for key := range int32(n) {
		l := &r.lines[key]
		if l.barrier = in.Int64(); in.Bool() {
			slot := r.push(&version{time: in.Int64(), arrival: in.Int64(), key: key, shown: true})
			r.versions[slot].rank = in.Int64()
			r.makeRoom()
			r.machine.Load(in, key, r.advance(l))
			bases = append(bases, slot)
		}
	}
	data, metrics := in.Vectors(r.data.Types()), in.Vectors(r.state.Types()[r.data.Len():])
	if data[0].Len() != len(bases) || len(metrics) > 0 && metrics[0].Len() != len(bases) {
		in.Failf("saved state does not have one final row for each of %d keys", len(bases))
	}
	if in.Err() != nil {
		return in.Err()
	}
	r.dataStore.Put(bases, data, nil)
	r.metricStore.Put(bases, metrics, nil)
	if held := in.Vectors(r.data.Types()); held[0].Len() > 0 {
		r.loadHeld(in, held)
	}
	if slices.ContainsFunc(r.lines, func(l line) bool { return l.newest == none }) {
		in.Failf("saved state has a key with no rows")
	}
	if err := in.Close(); err != nil {
		return err
	}
	return r.flush(operator.Discard{})
}

func (r *reviser) loadHeld(in *wire.Reader, data []*column.Vector) {
	r.input = data
	known := r.index.Len()
	keyIDs, rowIDs := r.identifyKeys(), r.identifyRows()
	for at, key := range keyIDs {
		v := version{arrival: in.Int64(), sealed: in.Bool(), key: key}
		if r.timeAt >= 0 {
			v.time = data[r.timeAt].Longs()[at]
		}
		if rowIDs != nil {
			v.row = rowIDs[at]
		}
		if r.index.Len() > known || rowIDs != nil && r.current[v.row] != none {
			in.Failf("saved state has a row twice, or one of an unknown key")
			return
		}
		r.notices = append(r.notices, notice{step: int32(at)})
		r.arrive(r.push(&v), int32(at))
	}
}
