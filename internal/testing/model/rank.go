package model

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

// SortKey is one column of an order.
type SortKey struct {
	Column     int
	Descending bool
}

// CompareRows orders rows with nulls last and NaN above every number.
func CompareRows(by []SortKey, a, b Row) int {
	for _, key := range by {
		x, y := a[key.Column], b[key.Column]
		order := compareRanked(x, y)
		if key.Descending && x != nil && y != nil {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

func compareRanked(a, b any) int {
	last := func(x any) int {
		if x == nil {
			return 2
		}
		if number, ok := x.(float64); ok && math.IsNaN(number) || x == true {
			return 1
		}
		return 0
	}
	if order := cmp.Compare(last(a), last(b)); order != 0 || last(a) > 0 {
		return order
	}
	switch a := a.(type) {
	case float64:
		return cmp.Compare(a, b.(float64))
	case int64:
		return cmp.Compare(a, b.(int64))
	case string:
		return cmp.Compare(a, b.(string))
	case time.Time:
		return a.Compare(b.(time.Time))
	}
	return 0
}

// LiveRows is a folded stream.
type LiveRows struct {
	// RowKey has the columns of the row key. It is nil for an append-only stream.
	RowKey []int
	rows   []Row // in order of first arrival; nil once deleted
	at     map[string]int
}

// Apply applies a row, whose last value is its status if there is a row key. It returns
// the versions before and after, without the status; both are nil if it is rejected.
func (l *LiveRows) Apply(row Row) (before, after Row) {
	if l.RowKey == nil {
		l.rows = append(l.rows, row)
		return nil, row
	}
	if l.at == nil {
		l.at = map[string]int{}
	}
	key, status := Key(row, l.RowKey), row[len(row)-1]
	at, held := l.at[key]
	switch {
	case status == "DELETE" && held:
		delete(l.at, key)
	case status != "NEW" && status != "UPDATE":
		return nil, nil
	case !held:
		at, l.at[key], l.rows = len(l.rows), len(l.rows), append(l.rows, nil)
		fallthrough
	default:
		after = row[:len(row)-1]
	}
	before, l.rows[at] = l.rows[at], after
	return before, after
}

// Finalize leaves a row as it is for good, given its row key.
func (l *LiveRows) Finalize(row Row) { delete(l.at, Key(row, l.RowKey)) }

// Rows returns the live rows in order of first arrival.
func (l *LiveRows) Rows() []Row {
	return slices.DeleteFunc(slices.Clone(l.rows), func(row Row) bool { return row == nil })
}

// Top is the first N rows of each key.
type Top struct {
	LiveRows
	Key []int
	By  []SortKey
	N   int

	Sent, Rejected []Row
	shown          map[string][]Row
}

// Push applies a row, and sorts its old key and its new one afresh.
func (t *Top) Push(row Row) {
	before, after := t.Apply(row)
	if before == nil && after == nil {
		t.Rejected = append(t.Rejected, row)
	}
	for _, version := range []Row{before, after} {
		if version != nil {
			t.show(Key(version, t.Key))
		}
	}
}

func (t *Top) show(key string) {
	if t.shown == nil {
		t.shown = map[string][]Row{}
	}
	rows := slices.DeleteFunc(t.Rows(), func(row Row) bool { return Key(row, t.Key) != key })
	slices.SortStableFunc(rows, func(a, b Row) int { return CompareRows(t.By, a, b) })
	was, is := t.shown[key], rows[:min(t.N, len(rows))]
	send := func(row Row, at int, status string) {
		t.Sent = append(t.Sent, append(slices.Clone(row), int64(at+1), status))
	}
	for at := range max(len(was), len(is)) {
		switch {
		case at >= len(was):
			send(is[at], at, "NEW")
		case at >= len(is):
			send(was[at], at, "DELETE")
		case fmt.Sprintf("%#v", was[at]) != fmt.Sprintf("%#v", is[at]):
			send(is[at], at, "UPDATE")
		}
	}
	t.shown[key] = is
}
