package model

import (
	"reflect"
	"slices"
	"time"
)

// Latest is the latest row of each key under a ttl: what status and dedup share.
type Latest struct {
	Key  []int
	Time int
	TTL  time.Duration // 0 for none

	Rows     []Row // the state, in order of first appearance
	Out      []Row
	Rejected []Row

	newest time.Time
	seen   map[string]time.Time // the newest time that each key has had
}

// see moves the clock to a row, forgets what has expired, and finds the row's key.
func (l *Latest) see(row Row) int {
	if t, ok := row[l.Time].(time.Time); ok && t.After(l.newest) {
		l.newest = t
	}
	l.forget()
	return slices.IndexFunc(l.Rows, func(held Row) bool { return Key(held, l.Key) == Key(row, l.Key) })
}

func (l *Latest) forget() {
	l.Rows = slices.DeleteFunc(l.Rows, func(held Row) bool { return l.tooOld(l.seen[Key(held, l.Key)]) })
}

func (l *Latest) tooOld(t time.Time) bool { return l.TTL > 0 && l.newest.Sub(t) >= l.TTL }

// admit reports whether the ttl lets a row in, and rejects it otherwise.
func (l *Latest) admit(row Row, at int) bool {
	t, timed := row[l.Time].(time.Time)
	if l.TTL > 0 && (!timed || at < 0 && l.tooOld(t)) {
		l.Rejected = append(l.Rejected, row)
		return false
	}
	if l.seen == nil {
		l.seen = map[string]time.Time{}
	}
	if at < 0 || t.After(l.seen[Key(row, l.Key)]) {
		l.seen[Key(row, l.Key)] = t
	}
	return true
}

func (l *Latest) keep(row Row, at int) {
	if at < 0 {
		l.Rows = append(l.Rows, row)
	} else {
		l.Rows[at] = row
	}
}

// Tag is status with output: all.
func (l *Latest) Tag(row Row, cancels bool) {
	defer l.forget()
	at, flag := l.see(row), "UPDATE"
	switch {
	case cancels && at < 0:
		l.Rejected = append(l.Rejected, row)
		return
	case cancels:
		l.Rows, flag = slices.Delete(l.Rows, at, at+1), "DELETE"
	case !l.admit(row, at):
		return
	default:
		l.keep(row, at)
		if at < 0 {
			flag = "NEW"
		}
	}
	l.Out = append(l.Out, append(slices.Clone(row), flag))
}

// KeyChange is status with output: keyChange, as if the input ended after each row.
func (l *Latest) KeyChange(row Row) {
	defer l.forget()
	at := l.see(row)
	if !l.admit(row, at) {
		return
	}
	l.keep(row, at)
	if last := len(l.Out) - 1; last >= 0 && Key(l.Out[last], l.Key) == Key(row, l.Key) {
		l.Out = l.Out[:last]
	}
	l.Out = append(l.Out, row)
}

// Dedup is dedup. It reports whether the row is a duplicate.
func (l *Latest) Dedup(row Row, compare []int) bool {
	defer l.forget()
	at := l.see(row)
	if !l.admit(row, at) {
		return false
	}
	if at >= 0 && !slices.ContainsFunc(compare, func(c int) bool { return !reflect.DeepEqual(l.Rows[at][c], row[c]) }) {
		return true
	}
	l.keep(row, at)
	l.Out = append(l.Out, row)
	return false
}
