package shard

import (
	"cmp"
	"hash/maphash"
	"math"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/codemap"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
)

const (
	buckets = 256
	odd     = 0x9e3779b97f4a7c15
)

// MaxWidth is the most copies that a step can have.
const MaxWidth = buckets

// A Layout says which copy has which keys: keys hash to buckets, and each bucket has an owner.
type Layout struct {
	Width  int
	seed   maphash.Seed
	owners [buckets]uint8
}

// Balance returns a layout of at most the given width that spreads a sample of rows
// evenly, and the fraction of them that its busiest copy gets.
func Balance(width int, sample []*column.Vector, key []int) (layout Layout, busiest float64) {
	layout = Layout{Width: min(width, MaxWidth), seed: maphash.MakeSeed()}
	var rows [buckets]int
	h := newHasher(layout.seed, len(key))
	for _, hash := range h.hash(sample, key, 0, sample[0].Len()) {
		rows[hash>>56]++
	}
	heaviestFirst := grow.Count(nil, buckets)
	slices.SortFunc(heaviestFirst, func(a, b int32) int { return cmp.Compare(rows[b], rows[a]) })
	loads := make([]int, layout.Width)
	for i, bucket := range heaviestFirst {
		owner := slices.Index(loads, slices.Min(loads))
		if rows[bucket] == 0 {
			owner = i % layout.Width
		}
		layout.owners[bucket], loads[owner] = uint8(owner), loads[owner]+rows[bucket]
	}
	return layout, float64(slices.Max(loads)) / float64(sample[0].Len())
}

// assign sets the owner of each hash.
func (l *Layout) assign(owners []uint8, hashes []uint64) {
	for i, hash := range hashes[:len(owners)] {
		owners[i] = l.owners[hash>>56]
	}
}

// A hasher hashes keys by their values, however those are encoded.
type hasher struct {
	seed    maphash.Seed
	byCode  []codemap.Cache[*column.Dictionary] // by column of the key
	words   []int64
	results []uint64
}

func newHasher(seed maphash.Seed, columns int) hasher {
	return hasher{seed: seed, byCode: make([]codemap.Cache[*column.Dictionary], columns)}
}

// hash returns the hashes of rows [from, to), valid until the next call.
func (h *hasher) hash(columns []*column.Vector, key []int, from, to int) []uint64 {
	h.results = grow.Scratch(h.results, to-from)
	results := h.results
	clear(results)
	for k, c := range key {
		words := h.wordsOf(k, columns[c], from, to)
		for i, word := range words[:len(results)] {
			results[i] = (results[i]>>32 ^ results[i] ^ uint64(word)) * odd
		}
	}
	return results
}

// wordsOf returns a number for each value, the same for those that are one key.
func (h *hasher) wordsOf(k int, v *column.Vector, from, to int) []int64 {
	if v.Longs() != nil && v.Validity() == nil {
		return v.Longs()[from:to]
	}
	h.words = grow.Scratch(h.words, to-from)
	words := h.words
	switch v.Type() {
	case column.Symbol:
		known := h.byCode[k].Bind(v.Dictionary())
		for i, code := range v.Codes()[from:to] {
			if known[code] == codemap.Unknown {
				h.byCode[k].Set(code, int32(maphash.String(h.seed, v.Dictionary().Value(code))>>33))
			}
			words[i] = int64(known[code])
		}
	case column.String:
		for i := range words {
			words[i] = int64(maphash.Bytes(h.seed, v.Bytes(from+i)) >> 33)
		}
	case column.Double:
		for i, x := range v.Doubles()[from:to] {
			bits := math.Float64bits(keys.Canonical(x))
			words[i] = int64(bits ^ bits>>32)
		}
	case column.Bool:
		for i := range words {
			words[i] = int64(v.Bools()[(from+i)>>3] >> ((from + i) & 7) & 1)
		}
	default:
		copy(words, v.Longs()[from:to])
	}
	for i := 0; v.Validity() != nil && i < len(words); i++ {
		if v.IsNull(from + i) {
			words[i] = -1
		}
	}
	return words
}
