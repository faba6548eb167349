package model

import (
	"slices"
	"time"
)

// Join is SQL's join of two tables. kind is inner, left, full, semi or anti. Each result
// is a left row and a right one, either of which is nil where there is none.
func Join(kind string, left, right []Row, matches func(l, r Row) bool) (pairs [][2]Row) {
	for _, l := range left {
		found := 0
		for _, r := range right {
			if !matches(l, r) {
				continue
			}
			found++
			if kind != "semi" && kind != "anti" {
				pairs = append(pairs, [2]Row{l, r})
			}
		}
		if found > 0 && kind == "semi" || found == 0 && kind != "semi" && kind != "inner" {
			pairs = append(pairs, [2]Row{l, nil})
		}
	}
	for _, r := range right {
		if kind == "full" && !slices.ContainsFunc(left, func(l Row) bool { return matches(l, r) }) {
			pairs = append(pairs, [2]Row{nil, r})
		}
	}
	return pairs
}

// InRange returns the right rows of a key whose times are from earliest to latest, in order.
func InRange(right []Sent, key string, earliest, latest time.Time) (found []Sent) {
	for _, r := range right {
		if r.Row != nil && r.Key == key && !r.Time.Before(earliest) && !r.Time.After(latest) {
			found = append(found, r)
		}
	}
	return found
}

// Closest returns the right row that an as-of join in a direction gives for a key and a time, or nil.
func Closest(right []Sent, key string, t time.Time, direction string, within time.Duration) Row {
	before, after := InRange(right, key, t.Add(-within), t), InRange(right, key, t, t.Add(within))
	switch direction {
	case "forward":
		before = nil
	case "backward":
		after = nil
	}
	switch {
	case before != nil && (after == nil || t.Sub(*before[len(before)-1].Time) <= after[0].Time.Sub(t)):
		return before[len(before)-1].Row
	case after != nil:
		return after[0].Row
	}
	return nil
}

// TooLate reports for each left row whether its time is null, or more than retain behind
// the newest time or watermark before it. With perKey, only the times of its key count.
func TooLate(left []Sent, retain time.Duration, perKey bool) (late []bool) {
	for i, l := range left {
		if l.Row != nil {
			late = append(late, l.Time == nil || slices.ContainsFunc(left[:i], func(earlier Sent) bool {
				counts := earlier.Time != nil && (earlier.Row == nil || !perKey || earlier.Key == l.Key)
				return counts && earlier.Time.Sub(*l.Time) > retain
			}))
		}
	}
	return late
}
