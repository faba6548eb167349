package merge

import (
	"math"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
)

// rank is a place in the merged order.
type rank interface{ int64 | string }

// ranking turns the values of the column that is merged on into ranks.
type ranking[K rank] struct {
	bottom    K                        // the least rank: where an input starts
	read      func(*column.Vector) []K // valid until the next read
	isSorted  func([]K) bool
	watermark func(int64) K // nil if the type has no watermarks
	text      func(K) string
}

func longRanking(t column.Type) ranking[int64] {
	vector := column.Longs
	if t == column.Timestamp {
		vector = column.Timestamps
	}
	return ranking[int64]{
		bottom:    math.MinInt64,
		read:      (*column.Vector).Longs,
		isSorted:  simd.IsSorted64,
		watermark: func(at int64) int64 { return at },
		text:      func(x int64) string { return vector([]int64{x}).Text(0) },
	}
}

// doubleRanking ranks a number by its bits, as a sign and a magnitude, so that
// 0 and -0 tie. NaN gets the bottom.
func doubleRanking() ranking[int64] {
	s := longRanking(column.Long)
	var ranks []int64
	s.read = func(v *column.Vector) []int64 {
		ranks = grow.Scratch(ranks, v.Len())
		for i, x := range v.Doubles() {
			switch ranks[i] = int64(math.Float64bits(math.Abs(x))); {
			case math.IsNaN(x):
				ranks[i] = math.MinInt64
			case x < 0:
				ranks[i] = -ranks[i]
			}
		}
		return ranks
	}
	s.watermark = nil
	s.text = func(r int64) string {
		x := math.Copysign(math.Float64frombits(uint64(max(r, -r))), float64(r))
		return column.Doubles([]float64{x}).Text(0)
	}
	return s
}

// textRanking ranks texts by their bytes. The ranks of a batch share one copy.
func textRanking() ranking[string] {
	var ranks []string
	return ranking[string]{
		read: func(v *column.Vector) []string {
			offsets, bytes := v.Offsets()
			start := offsets[0]
			text := string(bytes[start:offsets[v.Len()]])
			ranks = grow.Scratch(ranks, v.Len())
			for i := range ranks {
				ranks[i] = text[offsets[i]-start : offsets[i+1]-start]
			}
			return ranks
		},
		isSorted: slices.IsSorted[[]string],
		text:     func(s string) string { return s },
	}
}
