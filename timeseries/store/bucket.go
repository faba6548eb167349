package store

import (
	"slices"
	"sort"
)

// leafSize bounds what an entry that comes out of order has to move.
const leafSize = 256

// ref is an entry's key, and where its columns are. It holds no pointer, so the
// collector never reads a bucket.
type ref struct {
	time   int64
	source int32 // in the period's list
	address
}

// bucket lists the entries of some sources in one period, by time and then source.
type bucket struct {
	leaves [][]ref // none is empty
}

// place is a position in a bucket. Past the end, leaf is the number of leaves.
type place struct{ leaf, at int }

// seek returns the first place whose entry is not before, as the function says.
func (b *bucket) seek(before func(*ref) bool) place {
	ends := func(leaf int) bool { return !before(&b.leaves[leaf][len(b.leaves[leaf])-1]) }
	if n := len(b.leaves); n == 0 || !ends(n-1) {
		return place{leaf: n} // the usual write
	}
	leaf := sort.Search(len(b.leaves), ends)
	refs := b.leaves[leaf]
	return place{leaf, sort.Search(len(refs), func(i int) bool { return !before(&refs[i]) })}
}

// get returns the entry at p, or nil if p is off either end.
func (b *bucket) get(p place) *ref {
	if p.leaf < 0 || p.leaf >= len(b.leaves) {
		return nil
	}
	return &b.leaves[p.leaf][p.at]
}

func (b *bucket) next(p place) place {
	if p.at+1 < len(b.leaves[p.leaf]) {
		return place{p.leaf, p.at + 1}
	}
	return place{leaf: p.leaf + 1}
}

func (b *bucket) previous(p place) place {
	switch {
	case p.at > 0:
		return place{p.leaf, p.at - 1}
	case p.leaf > 0:
		return place{p.leaf - 1, len(b.leaves[p.leaf-1]) - 1}
	}
	return place{leaf: -1}
}

func (b *bucket) insert(p place, r ref) {
	if p.leaf == len(b.leaves) {
		if p.leaf == 0 || len(b.leaves[p.leaf-1]) == leafSize {
			b.leaves = append(b.leaves, nil)
		}
		last := &b.leaves[len(b.leaves)-1]
		*last = append(*last, r)
		return
	}
	if refs := b.leaves[p.leaf]; len(refs) == leafSize {
		const half = leafSize / 2
		b.leaves[p.leaf] = refs[:half]
		b.leaves = slices.Insert(b.leaves, p.leaf+1, slices.Clone(refs[half:]))
		if p.at > half {
			p = place{p.leaf + 1, p.at - half}
		}
	}
	b.leaves[p.leaf] = slices.Insert(b.leaves[p.leaf], p.at, r)
}

func (b *bucket) remove(p place) {
	b.leaves[p.leaf] = slices.Delete(b.leaves[p.leaf], p.at, p.at+1)
	if len(b.leaves[p.leaf]) == 0 {
		b.leaves = slices.Delete(b.leaves, p.leaf, p.leaf+1)
	}
}

// dropBefore removes the entries before p, and returns how many there were.
func (b *bucket) dropBefore(p place) int {
	dropped := p.at
	for _, refs := range b.leaves[:p.leaf] {
		dropped += len(refs)
	}
	b.leaves = slices.Delete(b.leaves, 0, p.leaf)
	if p.at > 0 {
		b.leaves[0] = slices.Delete(b.leaves[0], 0, p.at)
	}
	return dropped
}
