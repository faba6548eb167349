package merge

import (
	"errors"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/operator"
)

// Snapshot has the left queue, the keys of the left rows that were rejected, and the matcher's tables.
func (j *timeJoin) Snapshot() *snapshot.Snapshot {
	s, rows := snapshot.New(), j.heldRows()
	j.saveClocks(s)
	t := s.AddShared("left", len(rows))
	j.waiting.save(t, rows)
	if places := j.waiting.tags.Places; places != nil && len(rows) > 0 && !j.dropsPlaces {
		t.Put("place", column.Longs(places[j.head():]))
	}
	var signals []operator.Signal
	for _, held := range j.signals.items() {
		signals = append(signals, held.signal)
	}
	saveSignals(s, signals, j.keySchema).PutLongs("rowsBefore", func(i int) int64 { return j.signals.items()[i].after - j.joined })
	if j.unsent != nil {
		j.unsent.snapshot(s)
	}
	j.right.snapshot(s)
	return s
}

func (j *timeJoin) saveClocks(s *snapshot.Snapshot) {
	t := s.Clocks()
	t.Long("left.newest", &j.newest)
	t.Long("left.watermark", &j.watermark)
	t.Long("right.reached", &j.reached)
	t.Long("right.answered", &j.answered)
	t.Bools("dropsPlaces", func(int) *bool { return &j.dropsPlaces })
	j.saveInputs(s)
}

func (j *timeJoin) Save() ([]byte, error) { return j.Snapshot().Bytes() }

func (j *timeJoin) Restore(state []byte) error {
	if err := snapshot.Restore(state, j.readFormat1, j.restore); err != nil {
		return err
	}
	held, last := j.waiting.batch.Len(), int64(0)
	for _, s := range j.signals.items() {
		if _, isEnd := s.signal.(operator.End); isEnd || s.after < last || s.after > int64(held) {
			return errors.New("saved state has signals that do not fit its rows")
		}
		last = s.after
	}
	if !j.flags.AllowsAll(j.flags.Read(j.waiting.batch.Columns())) {
		return errors.New("saved state holds a row with an unknown status")
	}
	j.inputs[left].held, j.relay.off = held, j.relay.off || held > 0
	return j.tidy()
}

func (j *timeJoin) restore(s *snapshot.Snapshot) {
	j.saveClocks(s)
	t := s.Table("left")
	j.waiting.fill(savedColumns(t, rowstate.Of(j.waiting.schema)), s.Failf)
	if t.Has("place") {
		j.waiting.tags.Places = t.GetLongs("place")
	}
	t, signals := restoreSignals(s, j.keySchema)
	for i, after := range t.GetLongs("rowsBefore") {
		j.signals.push(leftSignal{heldSignal{signal: signals[i]}, after})
	}
	if j.unsent != nil {
		j.unsent.restore(s)
	}
	j.right.restore(s)
}
