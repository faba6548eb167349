package running

import (
	"math"

	"github.com/weir/weir/internal/compute/reduce"
)

// A FusedOutput is a statistic that a fused window can give.
type FusedOutput int

// The outputs.
const (
	notFused FusedOutput = iota
	FusedSum
	FusedAvg
	FusedMin
	FusedMax
	FusedVar
	FusedStd
	FusedVarP
	FusedStdP
)

// LostDegrees returns the degrees of freedom that a variance loses.
func (o FusedOutput) LostDegrees() int64 { return reduce.OneIf(o == FusedVar || o == FusedStd) }

// IsRoot reports whether the output is a standard deviation.
func (o FusedOutput) IsRoot() bool { return o == FusedStd || o == FusedStdP }

// isPlain reports whether the output comes from one number and a count.
func (o FusedOutput) isPlain() bool { return o >= FusedSum && o <= FusedMax }

// sign makes either extreme a minimum.
func (o FusedOutput) sign() float64 {
	if o == FusedMax {
		return -1
	}
	return 1
}

type fusion struct {
	window extent
	output FusedOutput
}

// The rest is for plain outputs.

func (o FusedOutput) isSum() bool { return o == FusedSum || o == FusedAvg }

// identity returns the tally of no values.
func (o FusedOutput) identity() float64 {
	if o.isSum() {
		return 0
	}
	return math.Inf(1)
}

// include adds a value to a tally.
func (o FusedOutput) include(tally, x float64) float64 {
	if o.isSum() {
		return tally + x
	}
	return min(tally, o.sign()*x)
}

// result returns the output over two tallies, of so many values in all.
func (o FusedOutput) result(a, b float64, count int64) float64 {
	switch o {
	case FusedSum:
		return a + b
	case FusedAvg:
		return (a + b) / float64(count)
	}
	return o.sign() * min(a, b)
}
