package merge

import (
	"slices"

	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/operator"
)

// queuedItem is an item as it is saved. The names of its fields are part of the format.
type queuedItem[K rank] struct {
	input int
	rank  K
	row   int32 // in the table of rows, or none for the next signal
}

// Snapshot has the held rows, the held signals, and the queues that put them in order.
func (s *sorted[K]) Snapshot() *snapshot.Snapshot {
	snap := snapshot.New()
	s.saveClocks(snap)
	rows, position := s.heldRows()
	s.buffer.save(snap.AddShared("rows", len(rows)), rows)
	var items []queuedItem[K]
	var marks []mark[K]
	var signals []operator.Signal
	for i := range s.queues {
		for _, it := range s.queues[i].items() {
			saved := queuedItem[K]{i, it.rank, none}
			if it.row >= 0 {
				saved.row = position[it.row]
			}
			items = append(items, saved)
		}
		for _, m := range s.queues[i].marks.items() {
			m.buffered, _ = slices.BinarySearch(rows, int32(m.buffered))
			marks, signals = append(marks, m), append(signals, m.signal)
		}
	}
	snapshot.Fields(snap.AddShared("queues", len(items)), "item", func(i int) *queuedItem[K] { return &items[i] })
	s.saveMarks(saveSignals(snap, signals, s.keySchema), marks)
	return snap
}

func (s *sorted[K]) saveClocks(snap *snapshot.Snapshot) {
	snapshot.Fields(snap.Clocks(), "sent", func(int) *K { return &s.sent })
	t := s.saveInputs(snap)
	snapshot.Fields(t, "reached", func(i int) *K { return &s.queues[i].reached })
	t.Bools("done", func(i int) *bool { return &s.queues[i].done })
	s.saveWatermarks(snap)
}

func (s *sorted[K]) saveMarks(t *snapshot.Table, marks []mark[K]) {
	snapshot.Fields(t, "after", func(i int) *K { return &marks[i].after })
	if s.arrival {
		snapshot.Fields(t, "rowsBefore", func(i int) *int { return &marks[i].buffered })
	}
}

func (s *sorted[K]) Save() ([]byte, error) { return s.Snapshot().Bytes() }

func (s *sorted[K]) Restore(state []byte) error {
	err := snapshot.Restore(state, s.readFormat1, s.restore)
	s.findBound()
	s.relay.off = s.relay.off || slices.ContainsFunc(s.queues, func(q queue[K]) bool { return q.len() > 0 })
	return err
}

func (s *sorted[K]) restore(snap *snapshot.Snapshot) {
	s.saveClocks(snap)
	s.buffer.fill(savedColumns(snap.Table("rows"), rowstate.Of(s.schema)), snap.Failf)
	t, signals := restoreSignals(snap, s.keySchema)
	marks := make([]mark[K], len(signals))
	s.saveMarks(t, marks)
	t = snap.Table("queues")
	items := make([]queuedItem[K], t.Len())
	snapshot.Fields(t, "item", func(i int) *queuedItem[K] { return &items[i] })
	for _, it := range items {
		if uint(it.input) >= uint(len(s.queues)) || int(it.row) >= s.buffer.batch.Len() || it.row < 0 && len(marks) == 0 {
			snap.Failf("has an item of a queue that does not fit")
			return
		}
		q := &s.queues[it.input]
		if it.rank > q.reached || q.len() > 0 && it.rank < q.items()[q.len()-1].rank {
			snap.Failf("has the queue of input %q out of order", s.inputs[it.input].name)
		}
		if it.row >= 0 {
			s.inputs[it.input].held++
		} else {
			marks[0].signal, it.row = signals[0], ^int32(it.input)
			q.marks.push(marks[0])
			marks, signals = marks[1:], signals[1:]
		}
		q.push(item[K]{it.rank, it.row})
	}
}
