package timeseries

import (
	"cmp"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
)

// The saved state of bars is the clocks; the keys; and each key's bars that are closed or have
// been sent, and are not sealed. With those go the statistics of the open bars if the input is
// append-only, and otherwise the rows.

func (e *bars) Save() ([]byte, error) { return e.Snapshot().Bytes() }

func (e *bars) Restore(state []byte) error {
	s := snapshot.Parse(state)
	if s.Err() == nil {
		e.restore(s)
	}
	return cmp.Or(s.Err(), e.output.err)
}

func (e *bars) Snapshot() *snapshot.Snapshot {
	s, keys := snapshot.New(), e.index.IDs()
	saved := e.index.Snapshot(s, "keys", e.config.Key, keys)
	e.saveKeys(s, saved, keys)
	var bars []closedBar
	var parents []int32
	for row, key := range keys {
		if e.history != nil {
			bars = append(bars, e.history.byKey[key].closed...)
		}
		if handle := e.open[key].handle; handle != none {
			bars = append(bars, closedBar{handle: handle})
		}
		parents = grow.To(parents, len(bars), int32(row))
	}
	e.saveBars(saved.AddChild("bars", parents), bars)
	if e.history != nil {
		e.history.snapshot(saved, keys, e.input.stream)
		return s
	}
	slots := e.slotsOf(keys, func(key int32) aggregate.Slot { return e.open[key].slot })
	e.set.Save(saved, slots, slots)
	return s
}

// slotsOf returns a slot for each key, which is the empty one if its open bar has no rows.
func (e *bars) slotsOf(keys []int32, slot func(key int32) aggregate.Slot) []aggregate.Slot {
	slots := make([]aggregate.Slot, len(keys))
	for i, key := range keys {
		slots[i] = aggregate.Empty
		if e.open[key].rows > 0 {
			slots[i] = slot(key)
		}
	}
	return slots
}

func (e *bars) restore(s *snapshot.Snapshot) {
	saved := e.index.Restore(s, "keys", e.config.Key)
	if s.Err() != nil {
		return
	}
	e.fitKeys()
	keys := grow.Count(nil, saved.Len())
	e.saveKeys(s, saved, keys)
	e.restoreBars(saved.Child("bars"))
	for _, key := range keys {
		if b := &e.open[key]; b.pending {
			e.pending = append(e.pending, key)
		} else if b.rows < 0 {
			s.Failf("has a bar with a wrong count of rows")
		}
	}
	if e.history != nil {
		e.history.restore(saved, e.input.stream)
		e.history.Count = e.input.Count
		e.resumeHistory(s, keys)
		return
	}
	slots := e.slotsOf(keys, func(key int32) aggregate.Slot {
		e.open[key].slot = e.set.New()
		return e.open[key].slot
	})
	e.set.Save(saved, slots, slots)
	slots = e.slotsOf(keys, func(key int32) aggregate.Slot {
		e.cutter.byKey[key].slot = e.cutter.set.New()
		return e.cutter.byKey[key].slot
	})
	e.cutter.set.Save(saved, slots, slots)
}

func (e *bars) saveKeys(s *snapshot.Snapshot, t *snapshot.Table, keys []int32) {
	clocks := s.Clocks()
	clocks.Long("arrived", &e.input.Count)
	clocks.Long("newest", &e.clock.newest)
	clocks.Long("watermark", &e.clock.watermark)
	clocks.Long("jump.run", &e.clock.jumps.run)
	clocks.Long("jump.last", &e.clock.jumps.last)
	t.Longs("bar", func(i int) *int64 { return &e.open[keys[i]].number })
	t.Bools("pending", func(i int) *bool { return &e.open[keys[i]].pending })
	h := e.history
	if h == nil {
		t.Longs("start", func(i int) *int64 { return &e.open[keys[i]].start })
		t.Longs("end", func(i int) *int64 { return &e.open[keys[i]].end })
		t.Longs("opened", func(i int) *int64 { return &e.open[keys[i]].opened })
		t.Longs("rows", func(i int) *int64 { return &e.open[keys[i]].rows })
		return
	}
	s.Counts().Long("unmatchedUpdates", &h.unmatched)
	t.Longs("newest", func(i int) *int64 { return &h.byKey[keys[i]].newest })
	t.Longs("sealed.place", func(i int) *int64 { return &h.byKey[keys[i]].sealed.place })
	t.Longs("sealed.arrival", func(i int) *int64 { return &h.byKey[keys[i]].sealed.arrival })
	t.Longs("sealed.time", func(i int) *int64 { return &h.byKey[keys[i]].sealedTime })
}

// saveBars writes or reads bars that have handles. Without a status column there are none.
func (e *bars) saveBars(t *snapshot.Table, bars []closedBar) {
	sent := func(i int) *barRow { return &e.output.sent[bars[i].handle] }
	t.Longs("bar", func(i int) *int64 { return &sent(i).number })
	t.Longs("start", func(i int) *int64 { return &sent(i).start })
	t.Longs("end", func(i int) *int64 { return &sent(i).end })
	t.Bools("sentClosed", func(i int) *bool { return &sent(i).closed })
	t.Longs("last.place", func(i int) *int64 { return &bars[i].last.place })
	t.Longs("last.arrival", func(i int) *int64 { return &bars[i].last.arrival })
	e.output.memos.save(t, func(i int) *int32 { return &sent(i).memo })
}

func (e *bars) restoreBars(t *snapshot.Table, keys []int32) {
	bars := make([]closedBar, len(keys))
	for i := range bars {
		bars[i].handle = e.output.newHandle()
	}
	e.saveBars(t, bars)
	for i, b := range bars {
		sent, open := &e.output.sent[b.handle], &e.open[keys[i]]
		sent.key, sent.handle, b.end = keys[i], b.handle, sent.end
		switch {
		case e.output.status != nil && sent.number == open.number:
			open.handle = b.handle
		case e.output.status != nil && e.history != nil:
			k := &e.history.byKey[keys[i]]
			k.closed = append(k.closed, b)
		default:
			t.Failf("has a bar that is sealed")
		}
	}
}

// resumeHistory works out the open bars from the rows.
func (e *bars) resumeHistory(s *snapshot.Snapshot, keys []int32) {
	h := e.history
	for _, key := range keys {
		k, from := &h.byKey[key], 0
		for bar := range k.closed {
			to := h.endOf(k, bar)
			if to <= from {
				s.Failf("has a bar with no rows")
			}
			from = to
		}
		if s.Err() != nil {
			return
		}
		if e.addCuts(key, from, len(k.rows)); len(h.cuts) > 0 {
			s.Failf("has an open bar that until would have closed")
		}
		e.setOpen(key, k.rows[from:], 0)
		h.lastPlace = max(h.lastPlace, k.sealed.place)
		if len(k.closed) > 0 {
			k.due = plus(k.closed[0].end, int64(e.config.Retain))
			k.queued = k.due
			h.sealing.Add(k.due, key)
		}
	}
}

func (h *barHistory) snapshot(t *snapshot.Table, keys []int32, stream *rowstate.Stream) {
	var rows, parents, ids []int32
	for i, key := range keys {
		rows = append(rows, h.byKey[key].rows...)
		parents = grow.To(parents, len(rows), int32(i))
	}
	for _, row := range rows {
		ids = append(ids, h.rows[row].id)
	}
	saved := t.AddChild("rows", parents)
	h.saveRows(saved, rows)
	saved.Bools("final", func(i int) *bool { return new(ids[i] == none) })
	saved.PutAll(rowstate.DataPrefix, stream.KeyNames(), h.Keys(ids))
	h.arguments.Snapshot(saved, argumentPrefix, argumentNames(h.set), rows)
}

func (h *barHistory) saveRows(t *snapshot.Table, rows []int32) {
	t.Longs("time", func(i int) *int64 { return &h.rows[rows[i]].time })
	t.Longs("place", func(i int) *int64 { return &h.rows[rows[i]].place })
	t.Longs("arrival", func(i int) *int64 { return &h.rows[rows[i]].arrival })
}

func (h *barHistory) restore(t *snapshot.Table, stream *rowstate.Stream) {
	saved, keys := t.Child("rows")
	rows := make([]int32, len(keys))
	h.numbers.Fill(rows)
	h.rows = make([]barMember, h.numbers.Cap())
	h.saveRows(saved, rows)
	h.arguments.Restore(saved, argumentPrefix, argumentNames(h.set))
	h.arguments.Grow(len(h.rows))

	var held []int32
	final := saved.Get("final", column.Bool).Bools()
	for _, row := range rows {
		r, k := &h.rows[row], &h.byKey[keys[row]]
		if len(k.rows) > 0 && r.compare(h.rows[row-1].rank) <= 0 {
			t.Failf("has rows out of order")
		}
		r.key, r.id, k.rows, h.lastPlace = keys[row], none, append(k.rows, row), max(h.lastPlace, r.place)
		if !final.Get(int(row)) {
			r.id, held = int32(len(held)), append(held, row)
		}
	}
	rowKeys := saved.GetAll(rowstate.DataPrefix, stream.KeyNames(), rowstate.Pick(stream.Types, stream.Key))
	for c, v := range rowKeys {
		b := column.NewBuilder(v.Type())
		b.AppendRows(v, held)
		rowKeys[c] = b.Vector()
	}
	if !h.Restore(rowKeys, len(held), func(i int) int32 { return held[i] }) {
		t.Failf("has a row key twice")
	}
}
