package model

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Reactive is the reactive step on a stream with a row key. After every change it
// computes the keys that it touched from their first rows, and sends what differs.
type Reactive struct {
	Key, RowKey []int
	Time        int // or -1
	History     int
	TTL         time.Duration
	// Compute returns the metrics of one key's rows, and whether each passes the filter.
	Compute func(rows []Row) (metrics []Row, passes []bool)

	Sent     []Row // the columns, the metrics and the status
	Rejected []Row

	keys     map[string]*reactiveKey
	lives    []*reactiveKey // also those that were forgotten
	newest   time.Time
	arrivals int
}

type reactiveKey struct {
	rows   []*reactiveRow
	final  int // how many of rows are
	latest time.Time
}

type reactiveRow struct {
	data    Row
	time    time.Time
	arrival int
	sent    Row // nil if it is not shown
}

func compareRows(a, b *reactiveRow) int {
	return cmp.Or(a.time.Compare(b.time), a.arrival-b.arrival)
}

// Apply takes a row without its status column.
func (m *Reactive) Apply(data Row, status string) {
	if m.keys == nil {
		m.keys = map[string]*reactiveKey{}
	}
	if !m.apply(data, status) {
		m.Rejected = append(m.Rejected, data)
	}
}

func (m *Reactive) apply(data Row, status string) bool {
	row := &reactiveRow{data: data, arrival: m.arrivals}
	m.arrivals++
	if m.Time >= 0 && status != "DELETE" {
		if data[m.Time] == nil {
			return false
		}
		row.time = data[m.Time].(time.Time)
		if row.time.After(m.newest) {
			m.newest = row.time
		}
	}
	for name, k := range m.keys {
		if len(k.rows) == 0 || m.tooOld(k.latest) {
			delete(m.keys, name)
		}
	}
	from, old := m.held(data)
	to := m.keys[Key(data, m.Key)]
	switch {
	case old != nil:
		row.arrival, row.sent = old.arrival, old.sent
	case status == "DELETE", status == "UPDATE" && to != nil && to.final > 0, (to == nil || status == "UPDATE") && m.tooOld(row.time):
		return false
	}
	if status != "DELETE" && to != nil && to.final > 0 && compareRows(row, to.rows[to.final-1]) < 0 {
		return false
	}
	if old != nil {
		from.rows = slices.DeleteFunc(from.rows, func(r *reactiveRow) bool { return r == old })
	}
	if status == "DELETE" {
		m.send(old, nil, true)
		m.resend(from, nil)
		return true
	}
	if to == nil {
		to = &reactiveKey{}
		m.keys[Key(data, m.Key)], m.lives = to, append(m.lives, to)
	}
	to.rows = append(to.rows, row)
	if row.time.After(to.latest) {
		to.latest = row.time
	}
	slices.SortFunc(to.rows, compareRows)
	m.resend(to, row)
	if from != nil {
		m.resend(from, nil)
	}
	m.resend(to, nil)
	to.final = max(to.final, len(to.rows)-m.History)
	return true
}

func (m *Reactive) tooOld(t time.Time) bool { return m.TTL > 0 && m.newest.Sub(t) >= m.TTL }

func (m *Reactive) held(data Row) (*reactiveKey, *reactiveRow) {
	for _, k := range m.keys {
		for _, r := range k.rows[k.final:] {
			if Key(r.data, m.RowKey) == Key(data, m.RowKey) {
				return k, r
			}
		}
	}
	return nil, nil
}

// resend sends the given row of a key, or else all that have changed.
func (m *Reactive) resend(k *reactiveKey, only *reactiveRow) {
	metrics, passes := m.Compute(k.data())
	for i, r := range k.rows {
		var now Row
		if passes[i] {
			now = slices.Concat(r.data, metrics[i])
		}
		if only == nil || r == only {
			m.send(r, now, r == only)
		}
	}
}

func (m *Reactive) send(r *reactiveRow, now Row, evenIfSame bool) {
	switch {
	case r.sent == nil && now != nil:
		m.Sent = append(m.Sent, slices.Concat(now, Row{"NEW"}))
	case r.sent != nil && now == nil:
		m.Sent = append(m.Sent, slices.Concat(r.sent, Row{"DELETE"}))
	case now != nil && (evenIfSame || fmt.Sprint(now) != fmt.Sprint(r.sent)):
		m.Sent = append(m.Sent, slices.Concat(now, Row{"UPDATE"}))
	}
	r.sent = now
}

func (k *reactiveKey) data() (rows []Row) {
	for _, r := range k.rows {
		rows = append(rows, r.data)
	}
	return rows
}

// Lives returns the rows that each key has ended up with, in order. A key that
// was forgotten and returned is there twice.
func (m *Reactive) Lives() (lives [][]Row) {
	for _, k := range m.lives {
		lives = append(lives, k.data())
	}
	return lives
}
