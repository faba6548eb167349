package stat

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/sorted"
)

func median(c *call) (column.Type, error) { return quantile(c, 50) }

func percentile(c *call) (column.Type, error) {
	p, err := c.Number(c.at + 1)
	if err != nil {
		return 0, err
	}
	if !(p >= 0 && p <= 100) {
		return 0, c.Errorf(c.at+1, "%s needs a number from 0 to 100 here, not %v", c.Name, p)
	}
	return quantile(c, p)
}

func quantile(c *call, p float64) (column.Type, error) {
	x, err := c.AsDouble(c.at)
	if err != nil {
		return 0, err
	}
	return bag(c, column.Double, reduce.Bag[int64, float64]{
		Family: "ranked", Read: readRanked, Compare: cmp.Compare[int64],
		Of: func(values []int64) (float64, bool) {
			if len(values) == 0 || slices.Max(values) == rankedNaN {
				return math.NaN(), len(values) > 0
			}
			i, fraction := locate(len(values), p)
			selectNth(values, i)
			if fraction == 0 {
				return unranked(values[i]), true
			}
			return interpolate(unranked(values[i]), unranked(slices.Min(values[i+1:])), fraction), true
		},
		Summary: func() reduce.Summary[int64] { return new(ranking) },
		OfSummary: func(s reduce.Summary[int64]) (float64, bool) {
			r := s.(*ranking)
			n := r.Len()
			if n == 0 || r.nans > 0 {
				return math.NaN(), n > 0
			}
			i, fraction := locate(n, p)
			return interpolate(unranked(r.At(i)), unranked(r.At(min(i+1, n-1))), fraction), true
		},
	}, x)
}

// ranked returns a DOUBLE as an integer in the same order. All NaNs are one value, above
// the others, and 0 and -0 are one too.
func ranked(x float64) int64 { return flipNegative(int64(math.Float64bits(keys.Canonical(x)))) }

func unranked(x int64) float64 { return math.Float64frombits(uint64(flipNegative(x))) }

func flipNegative(bits int64) int64 { return bits ^ int64(uint64(bits>>63)>>1) }

const rankedNaN = 0x7ff8_0000_0000_0001

func readRanked(rows *reduce.Rows, scratch *[]int64) []int64 {
	*scratch = grow.Scratch(*scratch, rows.Len())
	values := *scratch
	for i, x := range rows.Doubles(0) {
		values[i] = ranked(x)
	}
	return values
}

// A ranking is ranked values in order.
type ranking struct {
	sorted.Multiset[int64]
	nans int
}

func (r *ranking) Insert(x int64, copies int) {
	for range copies {
		r.Multiset.Insert(x)
		r.nans += int(reduce.OneIf(x == rankedNaN))
	}
}

func (r *ranking) Remove(x int64) {
	r.Multiset.Remove(x)
	r.nans -= int(reduce.OneIf(x == rankedNaN))
}

func (r *ranking) Each(yield func(int64, int) bool) {
	for _, x := range r.AppendTo(nil) {
		if !yield(x, 1) {
			return
		}
	}
}

// locate places percentile p among n > 0 sorted values: it lies the given fraction of
// the way from value i to value i+1, which exists unless the fraction is 0.
func locate(n int, p float64) (i int, fraction float64) {
	position := float64(n-1) * p / 100
	whole := math.Floor(position)
	return int(whole), position - whole
}

// interpolate returns the value the given fraction of the way from low to high.
func interpolate(low, high, fraction float64) float64 {
	switch {
	case fraction == 0 || low == high:
		return low
	case math.IsInf(high-low, 0):
		return float64(low*(1-fraction)) + float64(high*fraction)
	}
	return low + float64((high-low)*fraction)
}

// selectNth is quickselect: it puts the value of rank n in its place, with none greater
// before it and none less after it. If its pivots keep failing, it sorts.
func selectNth(values []int64, n int) {
	for tries := 2 * bits.Len(uint(len(values))); len(values) > 3 && tries > 0; tries-- {
		a, b, c := values[len(values)/4], values[len(values)/2], values[len(values)*3/4]
		pivot := max(min(a, b), min(max(a, b), c))
		less := partition(values, pivot)
		if n < less {
			values = values[:less]
			continue
		}
		if less == 0 { // so that many equal values end it
			less = partition(values, pivot+1)
			if n < less {
				return
			}
		}
		values, n = values[less:], n-less
	}
	slices.Sort(values)
}

// partition moves the values below pivot to the front, without a branch, and returns how many they are.
func partition(values []int64, pivot int64) (less int) {
	for i, x := range values {
		values[i], values[less] = values[less], x
		less += int(reduce.OneIf(x < pivot))
	}
	return less
}
