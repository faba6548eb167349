package aggregate

import (
	"math"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/moments"
	"github.com/weir/weir/internal/compute/term"
)

func median(call *term.Call) (column.Type, error) { return definePercentile(call, 50) }

func percentile(call *term.Call) (column.Type, error) {
	if err := call.Arity(2, 2, "x, percent"); err != nil {
		return 0, err
	}
	percent, err := call.Number(1)
	if err != nil {
		return 0, err
	}
	if !(percent >= 0 && percent <= 100) {
		return 0, call.Errorf(1, "percentile needs a number from 0 to 100 here, not %v", percent)
	}
	call.Args = call.Args[:1]
	return definePercentile(call, percent)
}

func definePercentile(call *term.Call, percent float64) (column.Type, error) {
	if err := Numbers(call, "x"); err != nil {
		return 0, err
	}
	return Bag[float64, float64]{
		Read: func(rows *Rows, scratch []float64) []float64 { return append(scratch[:0], rows.Doubles(0)...) },
		New:  func() Collection[float64, float64] { return &sample{percent: percent} },
	}.Define(call, column.Double)
}

// A sample sorts its values when it is asked for a result, and keeps them so
// for the next: up to fewChanges are then made in place.
type sample struct {
	percent float64
	values  []float64
	sorted  []float64 // the first so many of values, NaNs first
}

const fewChanges = 64

func (s *sample) Add(x float64) {
	if x == 0 {
		x = 0 // sorting would leave it to chance whether 0 or -0 comes out
	}
	s.values = append(s.values, x)
}

func (s *sample) Values() []float64 { return s.values }

func (s *sample) Truncate(n int) {
	if len(s.sorted)-n > min(n, fewChanges) {
		s.sorted = s.sorted[:0]
	}
	for len(s.sorted) > n {
		i, _ := slices.BinarySearch(s.sorted, s.values[len(s.sorted)-1])
		s.sorted = slices.Delete(s.sorted, i, i+1)
	}
	s.values = s.values[:n]
}

func (s *sample) Result() (float64, bool) {
	if added := s.values[len(s.sorted):]; len(added) > min(len(s.sorted), fewChanges) {
		s.sorted = append(s.sorted, added...)
		slices.Sort(s.sorted)
	} else {
		for _, x := range added {
			i, _ := slices.BinarySearch(s.sorted, x)
			s.sorted = slices.Insert(s.sorted, i, x)
		}
	}
	if len(s.sorted) == 0 || math.IsNaN(s.sorted[0]) {
		return math.NaN(), len(s.sorted) > 0
	}
	i, fraction := moments.Rank(len(s.sorted), s.percent)
	return moments.Interpolate(s.sorted[i], s.sorted[min(i+1, len(s.sorted)-1)], fraction), true
}
