package model

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Bars is a window step whose bars end on a condition. It keeps every row, and cuts them
// afresh whenever it is asked.
type Bars struct {
	Until       func(rows []*Reading) bool
	Retain      time.Duration
	StreamClock bool
	RowKey      bool // otherwise an UPDATE replaces its key's newest row
	Unmatched   int

	rows      []*Reading // in order of first arrival; nil once deleted
	revisable map[string]int
	sealed    map[string]int // how many bars of each key
	newest    map[string]time.Duration
	common    time.Duration
	started   bool
}

func (m *Bars) start() {
	if !m.started {
		m.revisable, m.sealed, m.newest, m.common, m.started = map[string]int{}, map[string]int{}, map[string]time.Duration{}, longAgo, true
	}
}

// Of returns a key's bars in order. Only the last can be open.
func (m *Bars) Of(key string) (bars []Bar) {
	for _, r := range m.rows {
		if r == nil || r.Key != key {
			continue
		}
		if len(bars) == 0 || bars[len(bars)-1].Closed {
			bars = append(bars, Bar{Key: key, Start: r.Time})
		}
		b := &bars[len(bars)-1]
		b.Rows, b.End = append(b.Rows, r), r.Time
		b.Closed = m.Until(b.Rows)
	}
	return bars
}

// Keys returns the keys that have had rows, in order.
func (m *Bars) Keys() []string { return slices.Sorted(maps.Keys(m.newest)) }

// seal seals what the clocks have left behind, and returns the sealed rows of one key.
func (m *Bars) seal(of string) (rows []*Reading) {
	for key, newest := range m.newest {
		bars := m.Of(key)
		for n := m.sealed[key]; n < len(bars) && bars[n].Closed && bars[n].End+m.Retain <= max(newest, m.common); n++ {
			m.sealed[key]++
		}
		for _, b := range bars[:m.sealed[key]] {
			maps.DeleteFunc(m.revisable, func(_ string, at int) bool { return slices.Contains(b.Rows, m.rows[at]) })
			if key == of {
				rows = append(rows, b.Rows...)
			}
		}
	}
	return rows
}

// Push applies a row, and reports whether it was accepted.
func (m *Bars) Push(r *Reading) bool {
	m.start()
	defer m.seal("")
	identity, carries := r.Key, (r.Flag == "NEW" || r.Flag == "UPDATE") && !r.NoTime
	if m.RowKey {
		identity = r.ID
	} else if r.Flag == "NEW" {
		delete(m.revisable, identity)
	}
	if carries {
		if before, known := m.newest[r.Key]; !known || before < r.Time {
			m.newest[r.Key] = r.Time
		}
		if m.StreamClock {
			m.common = max(m.common, r.Time)
		}
	}
	sealed := m.seal(r.Key)
	at, held := m.revisable[identity]
	switch {
	case r.Flag == "DELETE" && m.RowKey && held:
		m.rows[at] = nil
		delete(m.revisable, identity)
		return true
	case !carries:
		return false
	case held:
		if len(sealed) > 0 && at < slices.Index(m.rows, sealed[len(sealed)-1]) {
			return false
		}
		m.rows[at] = r
		return true
	case r.Flag == "UPDATE":
		if len(sealed) > 0 && r.Time <= slices.MaxFunc(sealed, func(a, b *Reading) int { return cmp.Compare(a.Time, b.Time) }).Time {
			return false
		}
		m.Unmatched++
	}
	m.revisable[identity], m.rows = len(m.rows), append(m.rows, r)
	return true
}

// Watermark applies a watermark.
func (m *Bars) Watermark(at time.Duration) {
	m.start()
	m.common = max(m.common, at)
	m.seal("")
}

// Finalize applies a Final.
func (m *Bars) Finalize(id string) { delete(m.revisable, id) }

// Flush ends a batch or a period, which changes no bar.
func (*Bars) Flush() {}

// ByArrival returns the bar with metrics for which the order of its rows is that of their arrival.
func (b Bar) ByArrival() Bar {
	b.byArrival = true
	return b
}
