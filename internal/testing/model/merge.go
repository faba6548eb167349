package model

import (
	"cmp"
	"slices"
	"time"
)

// Sent is one thing that an input of a merge or a join sends: a row with its
// time and status ("" if append-only), or else a watermark.
type Sent struct {
	Row    Row
	Time   *time.Time // nil for null
	Key    string     // the merge's group, or the join's key
	Status string
}

// Merge returns all rows of the inputs, merged within each group, and those that
// are rejected. Each row has its input's number appended.
func Merge(inputs [][]Sent) (merged map[string][]Row, rejected []Row) {
	type placed struct {
		Sent
		place time.Time
	}
	var all []placed
	for i, input := range inputs {
		var watermark time.Time
		reached := map[string]time.Time{}
		for _, s := range input {
			if s.Row == nil {
				watermark = laterTime(watermark, *s.Time)
				continue
			}
			s.Row = append(slices.Clone(s.Row), i)
			place := laterTime(reached[s.Key], watermark)
			switch forward := s.Time != nil && !s.Time.Before(place); {
			case forward && (s.Status == "" || s.Status == "NEW"):
				place = *s.Time
			case s.Status == "":
				rejected = append(rejected, s.Row)
				continue
			}
			reached[s.Key], all = place, append(all, placed{s, place})
		}
	}
	slices.SortStableFunc(all, func(a, b placed) int { return a.place.Compare(b.place) })
	merged = map[string][]Row{}
	for _, p := range all {
		merged[p.Key] = append(merged[p.Key], p.Row)
	}
	return merged, rejected
}

func laterTime(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// AsOfMatch is what an as-of join does with one left row.
type AsOfMatch struct {
	Left     Sent
	Right    Row  // nil if there is no match
	Rejected bool // its time is null, or its match is no longer known
}

// AsOf matches each left row. The right rows are sorted and have times.
func AsOf(left, right []Sent, within, retain time.Duration) (matches []AsOfMatch) {
	inForce := func(key string, at time.Time) int {
		found := -1
		for i, r := range right {
			if r.Row != nil && r.Key == key && !r.Time.After(at) {
				found = i
			}
		}
		return found
	}
	var newest, watermark time.Time
	for _, l := range left {
		if l.Time == nil {
			matches = append(matches, AsOfMatch{Left: l, Rejected: true})
			continue
		}
		newest = laterTime(newest, *l.Time)
		if l.Row == nil {
			watermark = laterTime(watermark, *l.Time)
			continue
		}
		m, found, horizon := AsOfMatch{Left: l}, inForce(l.Key, *l.Time), newest.Add(-retain)
		if l.Time.Before(horizon) {
			m.Rejected = found >= 0 && found != inForce(l.Key, newest)
			if within > 0 && !watermark.IsZero() { // then whole keys are forgotten
				expiry := slices.MinFunc([]time.Time{horizon, watermark}, time.Time.Compare).Add(-within)
				m.Rejected = m.Rejected || found < 0 || right[found].Time.Before(expiry)
			}
		}
		if !m.Rejected && found >= 0 && l.Time.Sub(*right[found].Time) <= cmp.Or(within, 1<<63-1) {
			m.Right = right[found].Row
		}
		matches = append(matches, m)
	}
	return matches
}

// LookupTable is the rows that a lookup's second input has sent and not
// deleted, each in the place of its first version.
type LookupTable struct {
	ids  []string
	rows []Sent
}

// Apply adds, replaces or deletes the row that id names. It reports false for
// the deletion of a row that is not there.
func (t *LookupTable) Apply(id string, s Sent) bool {
	switch at := slices.Index(t.ids, id); {
	case at < 0 && s.Status == "DELETE":
		return false
	case at < 0:
		t.ids, t.rows = append(t.ids, id), append(t.rows, s)
	case s.Status == "DELETE":
		t.ids, t.rows = slices.Delete(t.ids, at, at+1), slices.Delete(t.rows, at, at+1)
	default:
		t.rows[at] = s
	}
	return true
}

// Finalize keeps a row for good: if its id comes again, that is another row.
func (t *LookupTable) Finalize(id string) {
	if at := slices.Index(t.ids, id); at >= 0 {
		t.ids[at] = ""
	}
}

// Find returns the last row with the given key, or nil.
func (t *LookupTable) Find(key string) Row {
	for _, s := range slices.Backward(t.rows) {
		if s.Key == key {
			return s.Row
		}
	}
	return nil
}
