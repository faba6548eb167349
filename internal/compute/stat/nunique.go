package stat

import (
	"cmp"
	"hash/maphash"
	"maps"
	"math/bits"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
)

func nunique(c *call) (column.Type, error) {
	c.counts = true
	switch x := c.arg(0); {
	case x.Type.IsText():
		seed := maphash.MakeSeed()
		return bag(c, column.Long, distinct(reduce.Values[string], func(s string) uint64 { return maphash.String(seed, s) }), x)
	case x.Type == column.Double:
		return bag(c, column.Long, distinct(readRanked, nil), x)
	default:
		return bag(c, column.Long, distinct(reduce.Values[int64], nil), x)
	}
}

// distinct counts values. Numbers are their own hashes.
func distinct[T int64 | string](read reduce.Reader[T], hash func(T) uint64) reduce.Bag[T, int64] {
	return reduce.Bag[T, int64]{
		Family: "distinct", Read: read, Compare: cmp.Compare[T], Compact: true,
		Of: func(values []T) (int64, bool) {
			if longs, ok := any(&values).(*[]int64); ok {
				return countDistinct(values, *longs), true
			}
			hashes := make([]int64, 0, 256)
			for _, x := range values {
				hashes = append(hashes, int64(hash(x)))
			}
			return countDistinct(values, hashes), true
		},
		Summary:   func() reduce.Summary[T] { return copies[T]{} },
		OfSummary: func(s reduce.Summary[T]) (int64, bool) { return int64(s.Len()), true },
	}
}

// countDistinct uses an open-addressed table of positions, on the stack if it is small.
func countDistinct[T comparable](values []T, hashes []int64) (n int64) {
	const odd = 0x9e3779b97f4a7c15
	if len(values) < 2 {
		return int64(len(values))
	}
	size := bits.Len(uint(len(values))) + 1
	var table []int32
	switch {
	case size <= 6:
		size, table = 6, make([]int32, 1<<6)
	case size <= 10:
		size, table = 10, make([]int32, 1<<10)
	default:
		table = make([]int32, 1<<size)
	}
	for i, x := range values {
		at := int(uint64(hashes[i]) * odd >> (64 - size))
		for table[at] != 0 && values[table[at]-1] != x {
			at = (at + 1) & (len(table) - 1)
		}
		n += reduce.OneIf(table[at] == 0)
		table[at] = int32(i + 1)
	}
	return n
}

// copies is how often each value has come.
type copies[T comparable] map[T]int

func (c copies[T]) Insert(x T, n int)                { c[x] += n }
func (c copies[T]) Len() int                         { return len(c) }
func (c copies[T]) Each(yield func(x T, n int) bool) { maps.All(c)(yield) }

func (c copies[T]) Remove(x T) {
	if c[x] > 1 {
		c[x]--
	} else {
		delete(c, x)
	}
}
