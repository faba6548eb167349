package query

import (
	"math/bits"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/state/grow"
)

// maxCellBits bounds the cells, so that they stay near the cache.
const maxCellBits = 20

// cells is a fast path to the groups of a key whose columns each have a small range: codes
// of one dictionary, or whole numbers that are close together. The bits of a row's values,
// side by side, are the number of a cell, which remembers its group without a hash.
type cells struct {
	ranges []valueRange     // by key column
	slots  []aggregate.Slot // by cell; None until it is known
	at     []int32          // the cell of each row of the batch
	// layouts counts the times that the ranges have changed, each of which empties the cells.
	layouts int
}

// A valueRange is the values from least on that fit in so many bits.
type valueRange struct {
	least      int64
	bits       int
	dictionary *column.Dictionary
}

// find sets at for a batch, and reports whether it could.
func (c *cells) find(key []*column.Vector) bool {
	const maxLayouts = 8
	for _, v := range key {
		if v.Validity() != nil {
			return false
		}
	}
	for c.layouts <= maxLayouts {
		if c.slots != nil && c.number(key) {
			return true
		}
		c.layouts++
		if !c.widen(key) {
			c.layouts, c.slots = maxLayouts+1, nil
		}
	}
	return false
}

// number sets at, and reports whether every value is in its range.
func (c *cells) number(key []*column.Vector) bool {
	c.at = grow.Scratch(c.at, key[0].Len())
	clear(c.at)
	for k, v := range key {
		r := c.ranges[k]
		var fits bool
		if v.Type() == column.Symbol {
			fits = v.Dictionary().SharesCodes(r.dictionary) && shiftIn(c.at, v.Codes(), r)
		} else {
			fits = shiftIn(c.at, v.Longs(), r)
		}
		if !fits {
			return false
		}
	}
	return true
}

func shiftIn[T int32 | int64](at []int32, values []T, r valueRange) (fits bool) {
	var all uint64
	least, width := r.least, r.bits&31
	for i, x := range values[:len(at)] {
		offset := uint64(int64(x) - least)
		all |= offset
		at[i] = at[i]<<width | int32(offset)
	}
	return all>>width == 0
}

// widen makes ranges for the values of a batch and of those before it, and reports whether they are small enough.
func (c *cells) widen(key []*column.Vector) bool {
	total, known := 0, c.ranges != nil
	c.ranges = grow.To(c.ranges, len(key), valueRange{})
	for k, v := range key {
		r := &c.ranges[k]
		switch v.Type() {
		case column.Symbol:
			*r = valueRange{bits: bits.Len(uint(v.Dictionary().Len())), dictionary: v.Dictionary()}
		case column.Long, column.Timestamp:
			least, most := slices.Min(v.Longs()), slices.Max(v.Longs())
			if known {
				least, most = min(least, r.least), max(most, r.least+1<<r.bits-1)
			}
			if least > 0 && least <= most/16 { // ids that count from 0 or 1 have yet to show their smallest
				least = 0
			}
			*r = valueRange{least: least, bits: bits.Len64(uint64(most - least))}
		default:
			return false
		}
		total += r.bits
	}
	if total > maxCellBits {
		return false
	}
	c.slots = make([]aggregate.Slot, 1<<total)
	return true
}
