package merge

import (
	"math"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/order"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// backwardMatcher finds the last right row at or before each left row, on one clock. It
// applies right rows only up to the newest left time, so most matches are the latest row
// of their key, and need no search.
type backwardMatcher struct {
	join *timeJoin
	*history
	within uint64
	probe  *keys.Input

	asOf    []int64 // by admitted row: the newest left time by then
	late    bool    // one of those rows is late or has no time
	matches []int32
	matched []*column.Builder
}

func newBackwardMatcher(j *timeJoin, schema *table.Schema, added []int, within uint64) (*backwardMatcher, error) {
	h, err := newHistory(schema, append([]int{j.timeAt[right]}, added...), j.keyTypes)
	if err != nil {
		return nil, err
	}
	m := &backwardMatcher{join: j, history: h, within: within, probe: h.index.NewInput()}
	for _, c := range added {
		m.matched = append(m.matched, column.NewBuilder(schema.Field(c).Type))
	}
	return m, nil
}

func (m *backwardMatcher) add(b table.Batch, from, to int) (next int, reason string, err error) {
	if m.join.needsRightRows() {
		err = m.history.add(b.Slice(from, to).Columns(), m.join.keyAt[right])
	}
	return to, "", err
}

func (m *backwardMatcher) admit(b table.Batch, from, to int) (n int) {
	j := m.join
	times, valid := b.Columns()[j.timeAt[left]].Longs()[from:to], b.Columns()[j.timeAt[left]].Validity()
	m.asOf, m.late = grow.Scratch(m.asOf, len(times)), false
	asOf, newest, answered := m.asOf[:len(times)], j.newest, j.answered
	reached, awaited, offset := j.reached, j.inputs[right].awaited(), j.offset
	if valid == nil && offset == 0 && len(times) > 1 && times[0] >= newest && tuning.FastPaths() {
		// Rows in order are each as of their own time.
		ready := len(times)
		if awaited {
			ready, _ = slices.BinarySearch(times, reached)
		}
		if ready > 0 && simd.IsSorted64(times[:ready]) {
			n, newest = copy(asOf, times[:ready]), times[ready-1]
			answered = max(answered, newest)
		}
	}
	for ; n < len(times); n++ {
		needs := times[n]
		if offset != 0 {
			needs = shifted(needs, offset)
		}
		switch {
		case valid != nil && !valid.Get(from+n):
			asOf[n], m.late = newest, true
			continue
		case needs >= newest:
			newest = needs
		case needs < m.horizon(newest):
			needs, m.late = newest, true // whether its match is still the latest
		default:
			m.late = true
		}
		if needs >= reached && awaited {
			break
		}
		asOf[n], answered = newest, max(answered, needs)
	}
	j.newest, j.answered = newest, answered
	return n
}

func (m *backwardMatcher) match(b table.Batch, columns []*column.Vector) ([]*column.Vector, error) {
	j := m.join
	ids, times := m.probe.Find(b.Columns(), j.keyAt[left]), b.Columns()[j.timeAt[left]]
	m.matches = grow.Scratch(m.matches, b.Len())
	m.latestAt(m.matches, m.asOf[:b.Len()], ids)
	for row := 0; m.late && row < len(ids); row++ {
		switch t := shifted(times.Longs()[row], j.offset); {
		case times.IsNull(row):
			m.matches[row] = none
			j.refuseNull(row)
		case t < m.asOf[row] && !m.matchLate(row, ids[row], t):
			j.refuseLate(row)
		}
	}
	for row, rightTimes := 0, m.times(); m.within != noLimit && row < len(ids); row++ {
		if match := m.matches[row]; match != none && distance(rightTimes[match], shifted(times.Longs()[row], j.offset)) > m.within {
			m.matches[row] = none
		}
	}
	for c, matched := range m.matched {
		matched.Reset()
		matched.AppendRows(m.column(c), m.matches)
		columns = append(columns, matched.Vector())
	}
	return columns, nil
}

// matchLate replaces the latest row of a late left row's key by its match at time t. It
// reports whether that is known, which does not depend on when the history was last trimmed.
func (m *backwardMatcher) matchLate(row int, id int32, t int64) bool {
	latest, newest := m.matches[row], m.asOf[row]
	expiry, stillLatest := m.expiry(newest), latest != none && m.times()[latest] <= t
	switch {
	case t >= m.horizon(newest):
		if !stillLatest && latest != none {
			m.matches[row] = m.search(id, t)
		}
		return true
	case stillLatest && m.times()[latest] >= expiry:
		return true
	}
	m.matches[row] = none
	return expiry == math.MinInt64 && (latest == none || t < m.first[id])
}

func (m *backwardMatcher) horizon(newest int64) int64 { return before(newest, m.join.retain) }

// expiry returns the time before which even a key's latest row is forgotten,
// because no left row that is expected could match it.
func (m *backwardMatcher) expiry(newest int64) int64 {
	if m.within == noLimit {
		return math.MinInt64
	}
	return before(min(m.horizon(newest), m.join.watermark), time.Duration(m.within))
}

func (m *backwardMatcher) tidy() (ahead int, err error) {
	newest := m.join.newest
	return m.advance(newest), m.trim(m.horizon(newest), m.expiry(newest))
}

func (m *backwardMatcher) stats() operator.Stats {
	return operator.Stats{Keys: m.index.Len(), Bytes: m.size()}
}

func (m *backwardMatcher) snapshot(s *snapshot.Snapshot) {
	rows := m.needed(m.horizon(m.join.newest), m.expiry(m.join.newest))
	keyOf := make([]int32, len(rows))
	simd.Gather32(keyOf, m.key, rows)
	ids := slices.Compact(slices.Sorted(slices.Values(keyOf)))
	t := m.index.Snapshot(s, "keys", m.join.key, ids)
	t.Longs("first", func(i int) *int64 { return &m.first[ids[i]] })
	m.rows.save(addChildren(t, "right", rows, keyOf, positions(ids, m.index.Cap())), rows)
}

func (m *backwardMatcher) restore(s *snapshot.Snapshot) {
	t := m.index.Restore(s, "keys", m.join.key)
	m.growKeys()
	t.Longs("first", func(id int) *int64 { return &m.first[id] })
	t, keyOf := t.Child("right")
	columns := savedColumns(t, rowstate.Of(m.rows.schema))
	if columns[0].Validity() != nil {
		s.Failf("has a right row without a time")
	}
	m.rows.fill(columns, s.Failf)
	byTime := order.Sort([]order.Key{{Column: 0}}, columns)
	m.key = make([]int32, len(byTime))
	simd.Gather32(m.key, keyOf, byTime)
	if err := m.rows.keep(byTime); err != nil {
		s.Failf("%w", err)
	}
}
