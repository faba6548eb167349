package stat

import (
	"cmp"
	"math"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/state/grow"
)

// twavg is the mean in which each value holds from its time until that of the next.
//
// A running frame has its rows in order, so a small state does. In a window a late row
// can come between any two, so the rows are kept.
func twavg(c *call) (column.Type, error) {
	if err := c.Want(c.at, column.Timestamp, column.Long); err != nil {
		return 0, err
	}
	x, err := c.AsDouble(c.at + 1)
	if err != nil {
		return 0, err
	}
	if c.frame != nil {
		return fold(c, column.Double, reduce.Fold[integral, sample, float64]{
			Family: "integral", Read: readSamples, Ordered: true,
			Add: func(a *integral, s sample, _ reduce.At) { a.add(s) }, Merge: (*integral).merge, Result: (*integral).mean,
		}, c.arg(0), x)
	}
	return bag(c, column.Double, reduce.Bag[sample, float64]{
		Family: "samples", Read: readSamples, Compare: compareSamples, Ordered: true,
		Of: func(all []sample) (float64, bool) {
			slices.SortFunc(all, compareSamples)
			var a integral
			for _, s := range all {
				a.add(s)
			}
			return a.mean()
		},
		Summary:   func() reduce.Summary[sample] { return new(series) },
		OfSummary: func(s reduce.Summary[sample]) (float64, bool) { return s.(*series).mean() },
	}, c.arg(0), x)
}

// A sample holds its value as bits, so that a NaN equals itself.
type sample struct {
	Time, Place int64
	Bits        uint64
}

func compareSamples(a, b sample) int {
	return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Place, b.Place))
}

func readSamples(rows *reduce.Rows, scratch *[]sample) []sample {
	*scratch = grow.Scratch(*scratch, rows.Len())
	samples, xs := *scratch, rows.Doubles(1)
	for i, t := range reduce.Column[int64](rows, 0) {
		samples[i] = sample{Time: t, Bits: math.Float64bits(xs[i])}
		if rows.Places != nil {
			samples[i].Place = rows.Places[rows.From+i]
		}
	}
	return samples
}

// An integral is the area under a step function, from its first sample to its last.
type integral struct {
	From, To           int64
	Last, Area, Length float64
	Seen               bool
}

func (a *integral) add(s sample) {
	a.merge(&integral{From: s.Time, To: s.Time, Last: math.Float64frombits(s.Bits), Seen: true})
}

func (a *integral) merge(b *integral) {
	switch {
	case !a.Seen:
		*a = *b
	case b.Seen:
		if b.From > a.To {
			held := float64(uint64(b.From - a.To))
			a.Area, a.Length = a.Area+float64(a.Last*held), a.Length+held
		}
		a.To, a.Last, a.Area, a.Length = b.To, b.Last, a.Area+b.Area, a.Length+b.Length
	}
}

func (a *integral) mean() (float64, bool) {
	if a.Length == 0 {
		return a.Last, a.Seen
	}
	return a.Area / a.Length, true
}

// A series is samples in order, for a window that is sent again and again. A change
// costs the samples after it.
type series struct {
	samples []sample
	upTo    []integral // each of the first samples
}

func (s *series) Insert(x sample, copies int) {
	at, _ := slices.BinarySearchFunc(s.samples, x, compareSamples)
	for range copies {
		s.samples = slices.Insert(s.samples, at, x)
	}
	s.upTo = s.upTo[:min(at, len(s.upTo))]
}

func (s *series) Remove(x sample) {
	from, _ := slices.BinarySearchFunc(s.samples, x, compareSamples)
	if i := slices.Index(s.samples[from:], x); i >= 0 {
		s.samples, s.upTo = slices.Delete(s.samples, from+i, from+i+1), s.upTo[:min(from, len(s.upTo))]
	}
}

func (s *series) Each(yield func(x sample, copies int) bool) {
	for _, x := range s.samples {
		if !yield(x, 1) {
			return
		}
	}
}

func (s *series) Len() int { return len(s.samples) }

func (s *series) mean() (float64, bool) {
	var a integral
	if n := len(s.upTo); n > 0 {
		a = s.upTo[n-1]
	}
	for _, x := range s.samples[len(s.upTo):] {
		a.add(x)
		s.upTo = append(s.upTo, a)
	}
	return a.mean()
}
