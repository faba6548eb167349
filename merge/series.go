package merge

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rows"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// series is a matcher that keeps the right rows of each key in order of time, so that a
// left row can read those on both sides of it. A seriesReader says what it makes of them.
type series struct {
	join   *timeJoin
	reader seriesReader
	lead   int64 // how far past its own time a left row always reads

	index   *keys.Index
	lookups [2]keyLookup
	byKey   []keySeries
	unknown keySeries // stands for a key that has no id

	store  *rows.Store
	names  []string // of its columns
	types  []column.Type
	slots  grow.Pool
	ahead  fifo[int64] // on one clock, the times of the rows that the left input has not reached
	trimAt int         // how many rows and keys make it worth trimming

	ids, fresh []int32
	ownRight   step.Subset
}

// foreign stands for the id of a key that another copy of the join has.
const foreign = -2

// keySeries is the right rows of one key.
type keySeries struct {
	rows     []seriesRow
	from, to int32 // the hints for seek
	// With a clock for each key:
	newest  int64 // left time
	reached int64 // by the right input
}

type seriesRow struct {
	time    int64
	slot    int32
	partial // only in a window join, which would otherwise miss the cache for it
}

// fewRows is the room that a key starts with.
const fewRows = 4

var emptySeries = keySeries{newest: math.MinInt64, reached: math.MinInt64}

// A seriesReader works out the columns that a left row gets.
type seriesReader interface {
	// values returns the columns to store for some right rows.
	values(b table.Batch) ([]*column.Vector, error)
	// added is told of rows that have been stored. Row i is at positions[i] in the key ids[i].
	added(values []*column.Vector, times []int64, byKey []keySeries, ids, positions []int32)
	// read takes a left row at time t, unless it must wait. The right input has reached the given time.
	read(k *keySeries, t, reached int64) bool
	// skip takes a left row that has no result.
	skip()
	// match appends the columns for the left rows that were taken.
	match(b table.Batch, columns []*column.Vector) ([]*column.Vector, error)
	// trim returns how many of a key's first rows no left row from the horizon on can need, and forgets them.
	trim(k *keySeries, horizon int64) int
	size() int
}

// isPast reports whether no right row can still come at or before t.
func isPast(t, reached int64) bool { return t < reached || reached == math.MaxInt64 }

func newSeries(j *timeJoin, reader seriesReader, names []string, types []column.Type) *series {
	s := &series{join: j, reader: reader, index: keys.New(j.keyTypes), store: rows.New(types), names: names, types: types}
	for side := range s.lookups {
		s.lookups[side] = keyLookup{input: s.index.NewInput(), at: j.keyAt[side]}
	}
	return s
}

// seek returns the position of the first row at or after t, at the cost of the logarithm
// of its distance from the hint. It moves the hint there, unless that is backwards.
func (k *keySeries) seek(hint *int32, t int64) int {
	rows, low, high := k.rows, int(*hint), int(*hint)
	if low > 0 && rows[low-1].time >= t {
		for step := 1; low > 0 && rows[low-1].time >= t; step *= 4 {
			low, high = max(low-step, 0), low-1
		}
		return low + countBefore(rows[low:high], t)
	}
	for step := 1; high < len(rows) && rows[high].time < t; step *= 2 {
		low, high = high+1, min(high+step, len(rows))
	}
	low += countBefore(rows[low:high], t)
	*hint = int32(low)
	return low
}

// countBefore is a binary search whose steps are not branches, which would be mispredicted.
func countBefore(rows []seriesRow, t int64) (at int) {
	for n := len(rows); n > 0; n >>= 1 {
		isBefore := 0
		if rows[at+n>>1].time < t {
			isBefore = 1
		}
		at += -isBefore & ((n + 1) >> 1)
	}
	return at
}

// prefetchKeys is how many rows have their keys' memory asked for at a time.
const prefetchKeys = 32

// prefetch asks for the rows that will be read for the first few of ids, or else for the
// ends of their lists, and for the keys themselves of the few after those.
func (s *series) prefetch(ids []int32, reads bool) {
	if len(ids) == 1 || simd.Cached(grow.Bytes(s.byKey)) {
		return
	}
	n := min(prefetchKeys, len(ids))
	simd.Prefetch(s.byKey, ids[n:min(2*n, len(ids))])
	for _, id := range ids[:n] {
		if id < 0 || len(s.byKey[id].rows) == 0 {
			continue
		}
		k := &s.byKey[id]
		last := len(k.rows) - 1
		if reads {
			simd.PrefetchAt(&k.rows[min(int(k.from), last)])
			last = min(int(k.to), last)
		}
		simd.PrefetchAt(&k.rows[last])
	}
}

func (s *series) lookUp(side int, b table.Batch, from, to int) []int32 {
	ids := s.lookups[side].ids(b, from, to, nil, side == right || s.join.perKey)
	s.byKey = grow.To(s.byKey, s.index.Cap(), emptySeries)
	return ids
}

// lookUpLeft is lookUp for left rows, some of which may be foreign.
func (s *series) lookUpLeft(b table.Batch, from, to int) []int32 {
	if s.join.Owned == nil {
		return s.lookUp(left, b, from, to)
	}
	own := s.join.Owned(left, b.Columns(), from, to)
	s.ids = grow.To(s.ids[:0], to-from, foreign)
	for i, id := range s.lookups[left].ids(b, from, to, own, false) {
		s.ids[int(own[i])-from] = id
	}
	return s.ids
}

func (s *series) add(b table.Batch, from, to int) (next int, reason string, err error) {
	j := s.join
	if j.perKey {
		to, reason = s.sortedByKey(b, from, to)
	}
	if to == from || !j.needsRightRows() {
		return to, reason, nil
	}
	b = b.Slice(from, to)
	if !j.perKey {
		copy(s.ahead.extend(b.Len()), b.Columns()[j.timeAt[right]].Longs())
		if j.Owned != nil {
			s.ownRight.Rows = append(s.ownRight.Rows, j.Owned(right, b.Columns(), 0, b.Len())...)
			if b, _, err = s.ownRight.Take(b, nil); err != nil {
				return to, reason, err
			}
		}
		s.ids = append(s.ids[:0], s.lookUp(right, b, 0, b.Len())...)
	}
	values, err := s.reader.values(b)
	if err == nil {
		s.append(s.ids, b.Columns()[j.timeAt[right]].Longs(), values)
	}
	return to, reason, err
}

// sortedByKey returns the first of some right rows that is behind its key's clock, and
// why. It moves the clocks on for those before it, and lists their keys in s.ids.
func (s *series) sortedByKey(b table.Batch, from, to int) (next int, reason string) {
	times := b.Columns()[s.join.timeAt[right]]
	s.ids = s.ids[:0]
	for strip := firstStrip; from < to; strip *= 8 {
		for _, id := range s.lookUp(right, b, from, min(from+strip, to)) {
			k, t := &s.byKey[id], times.Longs()[from]
			if t < k.reached {
				return from, fmt.Sprintf("%s goes backwards: its key had reached %s", s.join.time, longRanking(times.Type()).text(k.reached))
			}
			k.reached, s.ids = t, append(s.ids, id)
			from++
		}
	}
	return to, ""
}

// append stores rows that are in order within their keys.
func (s *series) append(ids []int32, times []int64, values []*column.Vector) {
	s.fresh = grow.Scratch(s.fresh, len(ids))
	s.slots.Fill(s.fresh)
	s.store.Grow(s.slots.Cap())
	s.store.Put(s.fresh, values, nil)
	for i, id := range ids {
		if i%prefetchKeys == 0 {
			s.prefetch(ids[i:], false)
		}
		k := &s.byKey[id]
		if k.rows == nil {
			k.rows = make([]seriesRow, 0, fewRows)
		}
		k.rows = append(k.rows, seriesRow{time: times[i], slot: s.fresh[i]})
		s.fresh[i] = int32(len(k.rows) - 1)
	}
	s.reader.added(values, times, s.byKey, ids, s.fresh)
}

func (s *series) admit(b table.Batch, from, to int) (n int) {
	j := s.join
	times := b.Columns()[j.timeAt[left]]
	for strip := firstStrip; from+n < to; strip *= 8 {
		ids := s.lookUpLeft(b, from+n, min(from+n+strip, to))
		for i, id := range ids {
			if i%prefetchKeys == 0 {
				s.prefetch(ids[i:], true)
			}
			if times.IsNull(from + n) {
				j.refuseNull(n)
				s.skip(id)
			} else if !s.admitRow(n, id, shifted(times.Longs()[from+n], j.offset)) {
				return n
			}
			if j.Owned != nil && id != foreign {
				j.own = append(j.own, int32(n))
			}
			n++
		}
	}
	return n
}

func (s *series) admitRow(row int, id int32, t int64) bool {
	j, k := s.join, &s.unknown
	if id >= 0 {
		k = &s.byKey[id]
	}
	newest, reached := &j.newest, j.reached
	if j.perKey {
		k.newest = max(k.newest, j.watermark)
		newest, reached = &k.newest, max(reached, k.reached)
	}
	if t < before(*newest, j.retain) {
		j.refuseLate(row)
		s.skip(id)
		return true
	}
	*newest = max(*newest, t)
	last := shifted(t, s.lead)
	if !j.inputs[right].awaited() {
		// The right input may wake up, and must then not change what has been sent.
		reached = math.MaxInt64
		if j.perKey {
			k.reached = max(k.reached, shifted(last, 1))
		} else {
			j.answered = max(j.answered, last)
		}
	}
	if id == foreign {
		return isPast(last, reached)
	}
	return s.reader.read(k, t, reached)
}

func (s *series) skip(id int32) {
	if id != foreign {
		s.reader.skip()
	}
}

func (s *series) match(b table.Batch, columns []*column.Vector) ([]*column.Vector, error) {
	return s.reader.match(b, columns)
}

// tidy reports no rows as ahead while a left row waits, since that may need any number of them.
func (s *series) tidy() (ahead int, err error) {
	if s.slots.Len()+s.index.Len() >= s.trimAt {
		s.trim()
		s.trimAt = 2*(s.slots.Len()+s.index.Len()) + len(s.byKey)/2 + tuning.Threshold(chunkRows, 0)
	}
	times, reached := s.ahead.items(), shifted(s.join.newest, s.lead)
	s.ahead.drop(sort.Search(len(times), func(i int) bool { return times[i] > reached }))
	if s.join.inputs[left].held > 0 {
		return 0, nil
	}
	return s.ahead.len(), nil
}

// trim drops the rows that no left row can need, and the keys of which nothing is left to know.
func (s *series) trim() {
	j, unused := s.join, s.ids[:0]
	for id := range s.byKey {
		k, newest := &s.byKey[id], j.newest
		if j.perKey {
			newest = max(k.newest, j.watermark)
		}
		n := s.reader.trim(k, before(newest, j.retain))
		for _, row := range k.rows[:n] {
			s.slots.Put(row.slot)
		}
		k.rows, k.from, k.to = k.rows[:copy(k.rows, k.rows[n:])], max(k.from-int32(n), 0), max(k.to-int32(n), 0)
		if cap(k.rows) > 4*(len(k.rows)+n)+fewRows {
			k.rows = slices.Clone(k.rows)
		}
		if len(k.rows) == 0 && k.newest <= j.watermark && k.reached <= j.reached {
			k.newest, k.reached, unused = math.MinInt64, math.MinInt64, append(unused, int32(id))
		}
	}
	s.index.Remove(slices.DeleteFunc(unused, func(id int32) bool { return !s.index.Has(id) })...)
	s.ids = unused
}

func (s *series) stats() operator.Stats {
	const bytesPerRow = 36 // in the lists of the keys, which have room to grow
	return operator.Stats{
		Keys:  s.index.Len(),
		Bytes: s.index.Size() + grow.Bytes(s.byKey) + s.store.Size() + bytesPerRow*s.slots.Cap() + grow.Bytes(s.ahead.all) + s.reader.size(),
	}
}

func (s *series) snapshot(snap *snapshot.Snapshot) {
	s.trim() // so that what is saved does not depend on when that was last done
	ids := s.index.IDs()
	t := s.index.Snapshot(snap, "keys", s.join.key, ids)
	s.saveClocks(t, ids)
	var times []int64
	var slots, parents []int32
	for parent, id := range ids {
		for _, row := range s.byKey[id].rows {
			times, slots, parents = append(times, row.time), append(slots, row.slot), append(parents, int32(parent))
		}
	}
	t = t.AddChild("right", parents)
	t.Put("time", column.Longs(times))
	s.store.Snapshot(t, rowstate.DataPrefix, s.names, slots)
}

func (s *series) saveClocks(t *snapshot.Table, ids []int32) {
	if s.join.perKey {
		t.Longs("left.newest", func(row int) *int64 { return &s.byKey[ids[row]].newest })
		t.Longs("right.reached", func(row int) *int64 { return &s.byKey[ids[row]].reached })
	}
}

func (s *series) restore(snap *snapshot.Snapshot) {
	t := s.index.Restore(snap, "keys", s.join.key)
	s.byKey = grow.To(s.byKey, s.index.Cap(), emptySeries)
	s.saveClocks(t, grow.Count(nil, t.Len()))
	t, ids := t.Child("right")
	times, values := t.GetLongs("time"), savedColumns(t, &rowstate.Stream{Names: s.names, Types: s.types})
	for i := 1; i < len(ids); i++ {
		if ids[i] == ids[i-1] && times[i] < times[i-1] {
			snap.Failf("has right rows that are out of order")
		}
	}
	if snap.Err() == nil && len(ids) > 0 {
		s.append(ids, times, values)
	}
	if snap.Err() == nil && !s.join.perKey {
		copy(s.ahead.extend(len(times)), slices.Sorted(slices.Values(times)))
	}
}
