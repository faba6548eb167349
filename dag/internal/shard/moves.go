package shard

import (
	"math/bits"

	"github.com/weir/weir/internal/state/grow"
)

// A moveFinder finds a row that comes twice in a batch, under the keys of two copies.
type moveFinder struct {
	identities []uint64 // by row: a hash of its handle or its row key
	slots      []int32
	every      []int32
	left       []int32
}

// found compares each row with the last that has its slot. If that is another row,
// all versions of it are left for the next round.
func (m *moveFinder) found(owners []uint8) bool {
	width := bits.Len(uint(len(owners))) + 2
	m.slots, m.every, m.left = grow.Scratch(m.slots, 1<<width), grow.Count(m.every, len(owners)), grow.Scratch(m.left, len(owners))
	identities, slots, shift := m.identities, m.slots, (64-width)&63
	for rows := m.every; len(rows) > 0; {
		for _, row := range rows {
			slots[identities[row]>>shift] = row
		}
		left := m.left[:0]
		for _, row := range rows {
			last := slots[identities[row]>>shift]
			if identities[last] != identities[row] {
				left = append(left, row)
			} else if owners[last] != owners[row] {
				return true
			}
		}
		rows = left
	}
	return false
}
