package model

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// Store is a stream store: its rows by timestamp and source, the first two columns.
type Store map[string]Row

const storeTags = 6

// Put adds or overwrites an entry, and returns the change.
func (s Store) Put(row Row) Row {
	key, status := Key(row, []int{0, 1}), "NEW"
	if s[key] != nil {
		status = "UPDATE"
	}
	s[key] = row
	return append(slices.Clone(row), status)
}

// Get returns the entry with row's key, or nil.
func (s Store) Get(row Row) Row { return s[Key(row, []int{0, 1})] }

// Delete removes the entry with row's key, and returns the change, or nil.
func (s Store) Delete(row Row) Row {
	old := s.Get(row)
	if old == nil {
		return nil
	}
	delete(s, Key(row, []int{0, 1}))
	return append(slices.Clone(old), "DELETE")
}

// Purge removes the entries before a time.
func (s Store) Purge(before time.Time) {
	maps.DeleteFunc(s, func(_ string, row Row) bool { return row[0].(time.Time).Before(before) })
}

// Query returns the entries in [from, to) of a source ("" for any) that have
// all the tags, by timestamp and then source.
func (s Store) Query(from, to time.Time, source string, tags []string) (rows []Row) {
	for _, row := range s {
		var has []string
		if err := json.Unmarshal([]byte(row[storeTags].(string)), &has); err != nil {
			panic(err)
		}
		t, lacks := row[0].(time.Time), func(tag string) bool { return !slices.Contains(has, tag) }
		if !t.Before(from) && (to.IsZero() || t.Before(to)) && (source == "" || row[1] == source) && !slices.ContainsFunc(tags, lacks) {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(a[0].(time.Time).Compare(b[0].(time.Time)), cmp.Compare(a[1].(string), b[1].(string)))
	})
	return rows
}
