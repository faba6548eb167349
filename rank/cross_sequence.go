package rank

import (
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// A sequence is a fast path for groups that come one after another: an append-only input
// grouped by time alone, with no delay and no retain. Only the newest group is ever open,
// so its rows stay in columns, in which they are computed and sent.
//
// While it has rows, the groups have none. It hands them over to be saved or shown.
type sequence struct {
	*crossSection
	rows, spare *table.Builder
	places      []int64
	ends        []int // of the groups that have closed
	time        int64 // of the rows after those
	opened      int64
}

// inSequence reports whether a sequence can do the step's work.
func (x *crossSection) inSequence() bool {
	return !x.input.revised() && !x.revisable && len(x.input.key) == 0 && x.clock.delay == 0
}

func newSequence(x *crossSection) *sequence {
	return &sequence{crossSection: x, rows: table.NewBuilder(x.input.data), spare: table.NewBuilder(x.input.data)}
}

func (s *sequence) Push(input int, b table.Batch, out operator.Output) error {
	if s.Share != nil {
		return s.crossSection.Push(input, b, out)
	}
	s.takeOver()
	s.arrivals.Begin(b.Len(), nil)
	s.times = b.Columns()[s.clock.timeAt]
	times, hasNulls := s.times.Longs(), s.times.Validity() != nil
	taken := 0 // the rows before it have been appended or rejected
	for row, at := range times {
		isOpen := s.time == s.clock.newest && len(s.places)+row > taken
		if isOpen && at == s.time && (!hasNulls || !s.times.IsNull(row)) {
			continue
		}
		if !s.times.IsNull(row) && at > s.clock.newest {
			s.clock.newest = at
			s.close(len(s.places) + row - taken)
		}
		if reason := s.refuses(row); reason != "" {
			s.take(b, taken, row)
			taken = row + 1
			out.Reject(0, b, row, reason)
		} else {
			s.time, s.opened = at, s.arrivals.Of(row)
		}
	}
	s.take(b, taken, len(times))
	return s.sendClosed(out)
}

// take appends rows [from, to) of a batch.
func (s *sequence) take(b table.Batch, from, to int) {
	s.rows.AppendRange(b, from, to)
	if s.In != nil && s.In.Places != nil {
		s.places = append(s.places, s.In.Places[from:to]...)
		return
	}
	at, first := len(s.places), s.arrivals.Of(from)
	s.places = grow.Room(s.places, to-from)[:at+to-from]
	for i := range s.places[at:] {
		s.places[at+i] = first + int64(i)
	}
}

// close ends the open group, if there is one, after so many rows.
func (s *sequence) close(end int) {
	if n := len(s.ends); end > 0 && (n == 0 || s.ends[n-1] < end) {
		s.ends = append(s.ends, end)
	}
}

func (s *sequence) sendClosed(out operator.Output) error {
	if len(s.ends) == 0 {
		return nil
	}
	all, err := s.rows.Batch()
	if err != nil {
		return err
	}
	n := s.ends[len(s.ends)-1]
	s.spare.Reset()
	s.spare.AppendRange(all, n, all.Len())
	if n < all.Len() {
		all = all.Slice(0, n)
	}
	values, passing, err := s.sender.queue.evaluate(all.Columns(), s.ends)
	if err == nil {
		s.sender.out = out
		err = s.sender.sendOnce(values, passing, s.places[:n])
	}
	s.rows, s.spare, s.ends = s.spare, s.rows, s.ends[:0]
	s.places = s.places[:copy(s.places, s.places[n:])]
	return err
}

func (s *sequence) Signal(input int, signal operator.Signal, out operator.Output) error {
	w, isWatermark := signal.(operator.Watermark)
	if _, isEnd := signal.(operator.End); isEnd || isWatermark && w.Column == s.timeName() && w.At > s.time {
		s.close(len(s.places))
		if err := s.sendClosed(out); err != nil {
			return err
		}
	}
	return s.crossSection.Signal(input, signal, out)
}

// handOver moves the open group to the groups.
func (s *sequence) handOver() {
	if len(s.places) == 0 {
		return
	}
	b, _ := s.rows.Batch() // its columns are of one length between calls
	gs, slots := s.groups, make([]int32, b.Len())
	id := gs.index.Assign(b.Slice(0, 1).Columns(), gs.at)[0]
	gs.all = grow.To(gs.all, gs.index.Cap(), group{})
	g := &gs.all[id]
	g.open, g.dirty, g.time, g.opened = true, true, s.time, s.opened
	s.schedule(id)
	gs.take(slots)
	gs.rows.Put(slots, b.Columns(), nil)
	for i, slot := range slots {
		gs.members[slot], gs.places[slot] = member{slot: slot, id: none}, s.places[i]
		s.join(slot, id)
	}
	s.rows.Reset()
	s.places = s.places[:0]
}

// takeOver moves the open group back.
func (s *sequence) takeOver() {
	if s.waiting == 0 {
		return
	}
	gs := s.groups
	id := s.closing.Pop(nil)[0]
	rows := gs.all[id].members
	s.time, s.opened, s.waiting = gs.all[id].time, gs.all[id].opened, 0
	s.rows.Reset()
	gs.rows.Append(s.rows.Columns(), rows)
	for _, row := range rows {
		s.places = append(s.places, gs.places[row])
	}
	gs.slots.PutAll(rows)
	gs.discard(id)
	gs.removeUnused()
}

func (s *sequence) State() (table.Batch, error) {
	s.handOver()
	return s.crossSection.State()
}

func (s *sequence) Snapshot() *snapshot.Snapshot {
	s.handOver()
	return s.crossSection.Snapshot()
}

func (s *sequence) Save() ([]byte, error) { return s.Snapshot().Bytes() }

func (s *sequence) Stats() operator.Stats {
	stats := s.crossSection.Stats()
	if b, err := s.rows.Batch(); err == nil && b.Len() > 0 {
		stats.Keys, stats.Held, stats.Bytes = 1, b.Len(), stats.Bytes+b.Size()
	}
	stats.Bytes += grow.Bytes(s.places)
	return stats
}
