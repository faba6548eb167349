package merge

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// join is a symmetric hash join. Both inputs share one index of keys, and each keeps
// its rows in a list for each key.
//
// A batch changes only its own input's lists and reads only the other's, so it is
// applied in passes: look up the keys, store the rows, list their matches, test where on
// all of them, work out the output as pairs of row numbers, and gather its columns.
//
// Pairs are not stored. A correction finds those of the old version by matching it again.
// For the rows that can go out on their own, each knows how many matches it has.
type join struct {
	step.Link
	config   Join
	keyTypes []column.Type
	where    *joinCondition // or nil

	timed       bool  // between is set
	least, most int64 // to these
	revised     bool  // the output has a status column
	hasPairs    bool  // the output has right columns
	// byExistence says that all that matters is whether the right input has a key. A left
	// row then counts one match at most.
	byExistence bool
	uniqueRight bool // a left row has one match at most, so the right row is not in the row key
	keyInRowKey bool // the output's row key has the join key

	sides     [2]*joinSide
	index     *keys.Index
	pins      []int32 // by key: how many rows have it as their neighbour
	unused    []int32 // keys that may have no rows left
	watermark int64   // the last that was sent
	out       *joinOutput

	// horizons has, with between, the input's horizon before each row of the whole batch and after the last.
	horizons   []int64
	cells      *column.Builder
	keyColumns []*column.Vector
	neighbours []int32
	probes     probes
	found      matchList
	arrival
	revision
}

// intervalJoin is a join with between. Being [operator.Buffering] has its inputs replayed in step.
type intervalJoin struct{ *join }

func (intervalJoin) Full(int) bool { return false }

func (j *join) Schema() *table.Schema { return j.out.schema }

func (j *join) Push(input int, b table.Batch, out operator.Output) error {
	own, apply := j.sides[input], j.applyNew
	own.arrivals.Begin(b.Len(), j.Share)
	if j.timed {
		j.readClock(own, b.Columns())
	}
	if own.resolver != nil {
		apply = j.applyChanges
	}
	if err := apply(input, b, out); err != nil {
		return err
	}
	return j.finish(out)
}

// readClock moves an input's clock through a whole batch, and notes its horizons on the way.
func (j *join) readClock(s *joinSide, columns []*column.Vector) {
	whole, _ := j.Share.Of(columns)
	times, flags := whole[s.timeAt], s.flags.Read(whole)
	j.horizons = grow.Scratch(j.horizons, times.Len()+1)
	for row, t := range times.Longs() {
		j.horizons[row] = s.horizon
		if t >= s.horizon && flags[row] < rowstate.Delete && !times.IsNull(row) {
			s.advance(t)
		}
	}
	j.horizons[times.Len()] = s.horizon
}

// horizonBefore returns an input's horizon as a row of its batch comes.
func (j *join) horizonBefore(s *joinSide, row int) int64 {
	if !j.timed {
		return math.MinInt64
	}
	return j.horizons[s.arrivals.InWhole(row)]
}

// reasonOffTime says why a row cannot be applied with between, or is empty if it can.
func (s *joinSide) reasonOffTime(times *column.Vector, row int, horizon int64) string {
	switch {
	case times.IsNull(row):
		return s.stream.Names[s.timeAt] + " is null"
	case times.Longs()[row] < horizon:
		return fmt.Sprintf("it is late: its input's clock has reached %s, so raise delay (%v)", rowstate.FormatTime(horizon), s.delay)
	}
	return ""
}

// keep enters a row of a batch that has been stored in a slot.
func (j *join) keep(s *joinSide, slot int32, p *probes, row int) {
	switch {
	case s.placed && s.identified && j.In != nil && j.In.Places != nil:
		s.numbers[slot] = j.In.Places[row]
	case s.placed || s.numbered:
		s.numbers[slot] = s.arrivals.Of(row)
	}
	if s.removable {
		s.details[slot] = detail{sequence: s.arrivals.Of(row), neighbour: none, id: none}
	}
	if j.timed {
		d := &s.details[slot]
		d.time = p.times[row]
		s.schedule(slot, d.time)
		if j.revised && p.neighbours[row] != none {
			d.neighbour = p.neighbours[row]
			j.pins[d.neighbour]++
		}
	}
	s.link(slot, p.keys[row])
}

// unlink takes a row out of its list, and leaves its slot in use.
func (j *join) unlink(s *joinSide, slot int32) {
	key, neighbour := s.key[slot], s.details[slot].neighbour
	if key == none {
		return
	}
	s.unlink(slot)
	if !s.hasKey(key) {
		j.mayBeUnused(key)
	}
	if neighbour != none {
		j.pins[neighbour]--
		j.mayBeUnused(neighbour)
	}
}

func (j *join) mayBeUnused(key int32) {
	if key != none {
		j.unused = append(j.unused, key)
	}
}

// gain counts a match more for a row that is kept, and lose one less. Either may change
// whether the row goes out on its own.
func (j *join) gain(input int, slot int32) {
	s := j.sides[input]
	s.matches[slot]++
	switch {
	case s.matches[slot] > 1:
	case s.showsMatched:
		j.out.add(rowstate.New, input, slot, none)
	case j.revised:
		j.out.add(rowstate.Delete, input, slot, none)
	}
}

func (j *join) lose(input int, slot int32) {
	s := j.sides[input]
	s.matches[slot]--
	switch {
	case s.matches[slot] > 0:
	case s.showsMatched:
		j.out.add(rowstate.Delete, input, slot, none)
	default:
		j.out.add(rowstate.New, input, slot, none)
	}
}

// finish ends a call: it frees the rows that the clocks have passed, and the keys without rows.
func (j *join) finish(out operator.Output) error {
	for input := 0; j.timed && input < len(j.sides); input++ {
		s := j.sides[input]
		j.due = s.popBefore(j.limit(input, j.sides[1-input].horizon), j.due)
		if err := j.retire(input, j.due, out); err != nil {
			return err
		}
		s.reschedule()
	}
	j.unused = slices.DeleteFunc(j.unused, func(key int32) bool {
		return j.timed && j.pins[key] > 0 || j.sides[left].hasKey(key) || j.sides[right].hasKey(key)
	})
	j.index.Remove(j.unused...)
	j.unused = j.unused[:0]
	return nil
}

// retire frees rows that can neither match nor change any more. Their matches go on counting them.
func (j *join) retire(input int, slots []int32, out operator.Output) error {
	if len(slots) == 0 {
		return nil
	}
	if err := j.sendLast(input, slots, out); err != nil {
		return err
	}
	j.free(j.sides[input], slots)
	return nil
}

func (j *join) free(s *joinSide, slots []int32) {
	for _, slot := range slots {
		j.unlink(s, slot)
		if id := s.details[slot].id; id != none {
			s.resolver.Release(id)
		}
	}
	s.slots.PutAll(slots)
	if s.resolver != nil {
		s.resolver.End()
	}
}

// sendLast sends what there is to say about rows that are retired: in an append-only
// output those that have no match, and otherwise a Final for what they are part of.
func (j *join) sendLast(input int, slots []int32, out operator.Output) error {
	if !j.revised {
		j.addUnmatched(input, slots)
		return j.out.flush(sendRows, out)
	}
	if j.sides[left].ended && j.sides[right].ended {
		return nil
	}
	j.probes.reset()
	for _, slot := range slots {
		j.probes.add(j.sides[input], slot, j.hasPairs)
	}
	for from := 0; from < len(slots); {
		to, err := j.match(input, &j.probes, from, 1)
		for ; from < to && err == nil; from++ {
			j.addCurrent(input, slots[from], j.found.take(from))
		}
		if err == nil {
			err = j.out.flush(sendFinal, out)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (j *join) addUnmatched(input int, slots []int32) {
	for i, s := 0, j.sides[input]; i < len(slots) && s.showsUnmatched; i++ {
		if s.matches[slots[i]] == 0 {
			j.out.add(rowstate.New, input, slots[i], none)
			j.noteExpiry(input, slots[i])
		}
	}
}

// addCurrent adds the rows of the output that a row is part of.
func (j *join) addCurrent(input int, slot int32, matches []int32) {
	for i := 0; i < len(matches) && j.hasPairs; i++ {
		j.out.add(rowstate.New, input, slot, matches[i])
	}
	if j.sides[input].showsSlot(slot) {
		j.out.add(rowstate.New, input, slot, none)
	}
}

// freesFinalRows reports whether an input's rows are of no more use once they are final.
func (j *join) freesFinalRows(input int) bool {
	return j.sides[1-input].ended && !j.timed && (!j.byExistence || input == left)
}

func (j *join) Signal(input int, signal operator.Signal, out operator.Output) (err error) {
	own := j.sides[input]
	j.horizons = j.horizons[:0]
	switch signal := signal.(type) {
	case operator.Watermark:
		return j.passWatermark(input, signal, out)
	case operator.Final:
		err = j.finalize(input, signal.Keys, out)
	case operator.End:
		own.ended = true
		if !j.sides[1-input].ended && j.freesFinalRows(1-input) {
			err = j.retireFinalRows(1-input, out)
		}
	}
	if err != nil {
		return err
	}
	return j.finish(out)
}

func (j *join) retireFinalRows(input int, out operator.Output) error {
	s := j.sides[input]
	if s.removable {
		return j.retire(input, slices.DeleteFunc(s.slots.InUse(), func(slot int32) bool { return !s.details[slot].final }), out)
	}
	if j.revised {
		if err := j.sendLast(input, s.slots.InUse(), out); err != nil {
			return err
		}
	}
	s.clear()
	return nil
}

// passWatermark sends a watermark on a left column once no right row can bring an older left row back.
func (j *join) passWatermark(input int, w operator.Watermark, out operator.Output) error {
	l, r, own := j.sides[left], j.sides[right], j.sides[input]
	if !j.timed && input == left && r.ended {
		return out.Signal(w)
	}
	if !j.timed || w.Column != own.stream.Names[own.timeAt] {
		return nil
	}
	if own.stream.Status >= 0 {
		w.At = before(w.At, own.delay) // corrections still come behind a watermark
	}
	own.horizon = max(own.horizon, w.At)
	if err := j.finish(out); err != nil {
		return err
	}
	at := j.limit(left, r.horizon)
	if !l.ended {
		at = min(at, l.horizon)
	}
	if at <= j.watermark || r.horizon == math.MinInt64 && !r.ended {
		return nil
	}
	j.watermark = at
	return out.Signal(operator.Watermark{Column: j.config.Time, At: at})
}

func (j *join) Stats() operator.Stats {
	l, r := j.sides[left], j.sides[right]
	stats := operator.Stats{
		Keys: j.index.Len(), Held: l.slots.Len() + r.slots.Len(),
		Bytes: j.index.Size() + l.size() + r.size() + grow.Bytes(j.pins) + grow.Bytes(j.marks) + 2*grow.Bytes(j.found.slot) + 3*grow.Bytes(j.out.flags),
	}
	if !j.timed {
		return stats
	}
	behind := l
	if l.ended || !r.ended && r.newest < shifted(l.newest, j.least/2+j.most/2) {
		behind = r
	}
	if stats.Held > 0 {
		stats.WaitingFor = behind.name
	}
	if behind.horizon > math.MinInt64 {
		stats.Clock = time.Unix(0, behind.horizon).UTC()
	}
	return stats
}

func (j *join) Partition(by []string) ([]string, error) {
	for k, name := range j.config.Key {
		if other := j.config.RightKey[k]; other != name && slices.Contains(by, name) {
			return nil, fmt.Errorf("the partition column %q is matched with %q, so rows that belong together may be in different partitions", name, other)
		}
	}
	return step.Within(by, "key", j.config.Key)
}
