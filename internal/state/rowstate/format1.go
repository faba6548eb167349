package rowstate

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/grow"
)

// This file reads checkpoint format 1, which had no places. Its rows get negative ones,
// so that they come before every later row, whichever step numbers that.

func oldPlaces(n int) []int64 {
	places := make([]int64, n)
	for i := range places {
		places[i] = int64(i - n)
	}
	return places
}

// ReadKeys reads a list of keys of the given types, and returns how many there are.
func ReadKeys(r *wire.Reader, types []column.Type) (key []*column.Vector, n int) {
	n, key = r.Int(), r.Vectors(types)
	if len(key) > 0 && key[0].Len() != n || len(key) == 0 && uint(n) > 1 {
		r.Failf("saved state does not have the %d keys that it says", n)
	}
	if r.Err() != nil {
		return r.Vectors(types), 0
	}
	return key, n
}

// ReadFormat1 reads the clock and the times of the ids below n. A nil e reads nothing.
func (e *Expiry) ReadFormat1(r *wire.Reader, n int) {
	if e == nil {
		return
	}
	e.newest = r.Int64()
	times := make([]int64, n)
	for id := range times {
		times[id] = r.Int64()
	}
	e.fill(times)
}

// ReadFormat1 reads the keys in order of arrival and their times, and returns how many there are.
func (t *Tracker) ReadFormat1(r *wire.Reader) int {
	key, n := ReadKeys(r, t.index.Types())
	if !t.Resolver.Restore(key, n, func(row int) int32 { return int32(row) }) {
		r.Failf("saved state has a key twice")
		return 0
	}
	t.placeOf = oldPlaces(n)
	t.ttl.ReadFormat1(r, n)
	return n
}

// FillFormat1 gives values to the rows that the tracker has read. The columns may be
// short of the last rows, which are then null.
func (t *Table) FillFormat1(data []*column.Vector) {
	rows := grow.To(grow.Count(nil, min(data[0].Len(), t.Len())), t.Len(), None)
	for c, v := range data {
		b := column.NewBuilder(v.Type())
		b.AppendRows(v, rows)
		data[c] = b.Vector()
	}
	t.Rows.Fill(data, t.Len())
	t.fillSlots(t.Len())
}

// FillFormat1 gives a new view its rows, in order of arrival and with all of the stream's columns.
func (v *View) FillFormat1(columns []*column.Vector, isFinal func(row int) bool) {
	v.fill(columns, oldPlaces(columns[0].Len()), isFinal)
	v.arrived.Count = 0
}
