package merge

import (
	"slices"

	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/table"
)

// Save writes the held rows, then each input's queue.
func (s *sorted[K]) Save() ([]byte, error) {
	w := s.startSave()
	s.scale.put(w, s.sent)
	rows, place := s.heldRows()
	if err := s.pool.save(w, rows); err != nil {
		return nil, err
	}
	for i := range s.queues {
		q := &s.queues[i]
		marks := q.marks.items()
		wire.PutSlice(w, q.items(), func(it item[K]) {
			s.scale.put(w, it.rank)
			if w.Bool(it.row >= 0); it.row >= 0 {
				w.Int32(place[it.row])
				return
			}
			s.saveMark(w, marks[0], rows)
			marks = marks[1:]
		})
		s.scale.put(w, q.reached)
		w.Bool(q.done)
	}
	return w.Data(), nil
}

func (s *sorted[K]) saveMark(w *wire.Writer, m mark[K], rows []int32) {
	w.Int(int(m.kind))
	if s.scale.put(w, m.after); s.arrival {
		pooled, _ := slices.BinarySearch(rows, int32(m.pooled))
		w.Int(pooled)
	}
	switch m.kind {
	case markWatermark:
		w.Int(m.promise)
		w.Int64(m.at)
	case markFinal:
		w.Vectors(m.keys.Columns())
	}
}

func (s *sorted[K]) Restore(state []byte) error {
	r := s.startRestore(state)
	s.sent = s.scale.get(r)
	rows := s.pool.load(r)
	for i := range s.queues {
		q := &s.queues[i]
		reach := func() {
			next := s.scale.get(r)
			if next < q.reached {
				r.Failf("the saved queue of input %q is out of order", s.inputs[i].name)
			}
			q.reached = next
		}
		for n := r.Len(); n > 0 && r.Err() == nil; n-- {
			if reach(); r.Bool() {
				q.push(item[K]{q.reached, int32(r.Below(rows))})
				s.inputs[i].held++
			} else {
				q.pushMark(i, s.loadMark(r))
			}
		}
		reach()
		q.done = r.Bool()
	}
	s.findBound()
	return r.Close()
}

func (s *sorted[K]) loadMark(r *wire.Reader) mark[K] {
	m := mark[K]{kind: markKind(r.Below(int(markEnd) + 1)), after: s.scale.get(r)}
	if s.arrival {
		m.pooled = r.Int()
	}
	switch m.kind {
	case markWatermark:
		m.promise, m.at = r.Below(len(s.promises)), r.Int64()
	case markFinal:
		m.keys = loadKeys(r, s.keySchema)
	}
	return m
}

// loadKeys reads the keys of a Final.
func loadKeys(r *wire.Reader, schema *table.Schema) table.Batch {
	if schema == nil {
		r.Failf("saved state names final rows, but there is no row key")
		return table.Batch{}
	}
	keys, err := table.NewBatch(schema, r.Vectors(schema.Types())...)
	if err != nil {
		r.Failf("%w", err)
	}
	return keys
}
