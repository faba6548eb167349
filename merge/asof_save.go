package merge

import (
	"slices"

	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/operator"
)

const asOfVersion = 1

// Save writes the clocks, the left queue, the rejected row keys and the right rows.
func (a *asOf) Save() ([]byte, error) {
	w := wire.NewWriter(asOfVersion)
	a.saveFeeds(w)
	for _, t := range a.clocks() {
		w.Int64(*t)
	}
	if err := a.waiting.save(w, appendSpan(nil, a.head(), a.waiting.batch.Len())); err != nil {
		return nil, err
	}
	wire.PutSlice(w, a.marks.items(), func(m leftMark) {
		w.Int64(m.after - a.joined)
		switch s := m.signal.(type) {
		case operator.Watermark:
			w.Int(int(markWatermark))
			w.Text(s.Column)
			w.Int64(s.At)
		case operator.Final:
			w.Int(int(markFinal))
			w.Vectors(s.Keys.Columns())
		}
	})
	if a.unsent != nil {
		a.unsent.index.Save(w, a.unsent.index.IDs())
	}
	err := a.history.save(w, a.history.needed(a.horizon(a.newest), a.expiry(a.newest)))
	return w.Data(), err
}

func (a *asOf) clocks() []*int64 { return []*int64{&a.newest, &a.watermark, &a.reached, &a.answered} }

func (a *asOf) Restore(state []byte) error {
	r := wire.NewReader(state, asOfVersion)
	a.loadFeeds(r)
	for _, t := range a.clocks() {
		*t = r.Int64()
	}
	held, last := a.waiting.load(r), 0
	a.inputs[left].held = held
	if held > 0 && slices.ContainsFunc(a.status.read(a.waiting.batch), func(op int32) bool { return !a.status.allows(op) }) {
		r.Failf("saved state holds a row with an unknown status")
	}
	a.marks.all = wire.GetSlice(r, func() leftMark {
		after := r.Below(held + 1)
		if after < last {
			r.Failf("the saved signals are out of order")
		}
		if last = after; markKind(r.Below(int(markFinal)+1)) == markFinal {
			return leftMark{int64(after), operator.Final{Keys: loadKeys(r, a.keySchema)}}
		}
		return leftMark{int64(after), operator.Watermark{Column: r.Text(), At: r.Int64()}}
	})
	if a.unsent != nil {
		a.unsent.marked = slices.Repeat([]bool{true}, a.unsent.index.Load(r))
	}
	a.history.load(r)
	if err := r.Close(); err != nil {
		return err
	}
	a.inputs[right].held = a.history.advance(a.newest)
	return nil
}

func (h *history) save(w *wire.Writer, rows []int32) error {
	ids := make([]int32, len(rows))
	for i, row := range rows {
		ids[i] = h.key[row]
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	h.index.Save(w, ids)
	for _, id := range ids {
		w.Int64(h.first[id])
	}
	err := h.rows.save(w, rows)
	place := places(ids, h.index.Cap())
	for _, row := range rows {
		w.Int32(place[h.key[row]])
	}
	return err
}

func (h *history) load(r *wire.Reader) {
	keys := h.index.Load(r)
	h.growKeys()
	for id := range keys {
		h.first[id] = r.Int64()
	}
	for range h.rows.load(r) {
		h.key = append(h.key, int32(r.Below(keys)))
	}
	if !slices.IsSorted(h.times()) {
		r.Failf("the saved right rows are out of order")
	}
}
