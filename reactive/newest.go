package reactive

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rows"
)

// newestRows has each key's newest row of an append-only stream, and its metrics.
type newestRows struct {
	// There is a store per column, so that workers can fill them side by side. A key
	// column has none, as the index has its values.
	stores []*rows.Store

	rows, keys []int32 // rising rows of the run that include each key's last, and their keys
	lastAt     []int32 // by key
	last       keys.LastRows
}

func newNewestRows(p *plan) *newestRows {
	n := &newestRows{stores: make([]*rows.Store, p.state.Len())}
	for c, t := range p.state.Types() {
		if !slices.Contains(p.keyAt, c) {
			n.stores[c] = rows.New([]column.Type{t})
		}
	}
	return n
}

// each yields the stores, with the numbers of their columns.
func (n *newestRows) each(yield func(int, *rows.Store) bool) {
	for c, store := range n.stores {
		if store != nil && !yield(c, store) {
			return
		}
	}
}

func (n *newestRows) grow(keys int) {
	n.lastAt = grow.To(n.lastAt, keys, 0)
	for _, store := range n.each {
		store.Grow(keys)
	}
}

// keepData begins on a run: it finds each key's last row, and stores its data.
func (n *newestRows) keepData(ids []int32, data []*column.Vector) {
	n.find(ids)
	for c := range data {
		n.keep(c, data[c:])
	}
}

// keep stores column c of the run, which is from[0].
func (n *newestRows) keep(c int, from []*column.Vector) {
	if n.stores[c] != nil {
		n.stores[c].Put(n.keys, from, n.rows)
	}
}

func (n *newestRows) find(ids []int32) {
	lastAt := n.lastAt
	if 2*len(lastAt) <= len(ids) { // going over the keys is then less work than going over the rows again
		n.rows, n.keys = n.last.Find(ids, len(lastAt))
		return
	}
	for row, key := range ids {
		lastAt[key] = int32(row)
	}
	lastKeys, lastRows, found := grow.Scratch(n.keys, len(ids)), grow.Scratch(n.rows, len(ids)), 0
	for row, key := range ids {
		lastKeys[found], lastRows[found] = key, int32(row)
		found += oneIf(lastAt[key] == int32(row))
	}
	n.keys, n.rows = lastKeys[:found], lastRows[:found]
}

// oneIf lets a loop count without a branch that would often be mispredicted.
func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (n *newestRows) size() int {
	size := 4 * cap(n.lastAt)
	for _, store := range n.each {
		size += store.Size()
	}
	return size
}
