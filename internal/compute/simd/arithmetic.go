package simd

import "math"

// An Operation is a kind of arithmetic.
type Operation uint8

// The operations.
const (
	Add Operation = iota
	Subtract
	Multiply
	Divide
)

// Doubles sets dst[i] to a[i] op b[i]. Every NaN comes out as math.NaN(), since
// CPUs disagree on the sign and payload of the NaNs that they make.
func Doubles(op Operation, dst, a, b []float64) { best.doubles(op, dst, a, b) }

// Sqrt sets dst[i] to the square root of a[i], with NaN as in Doubles.
func Sqrt(dst, a []float64) { best.sqrt(dst, a) }

// AddLongs sets dst[i] to a[i] + b[i], wrapping, and reports whether any sum overflowed.
func AddLongs(dst, a, b []int64) bool { return best.addLongs(dst, a, b) }

// SubtractLongs sets dst[i] to a[i] - b[i], wrapping, and reports whether any difference overflowed.
func SubtractLongs(dst, a, b []int64) bool { return best.subtractLongs(dst, a, b) }

// Canonical returns v, or math.NaN() in place of any other NaN.
func Canonical(v float64) float64 {
	if math.IsNaN(v) {
		return math.NaN()
	}
	return v
}

func (l level) doubles(op Operation, dst, a, b []float64) {
	a, b = a[:len(dst)], b[:len(dst)]
	done := l.doublesBlocks(op, dst, a, b)
	dst = dst[done:]
	a, b = a[done:][:len(dst)], b[done:][:len(dst)]
	switch op {
	case Add:
		for i := range dst {
			dst[i] = Canonical(a[i] + b[i])
		}
	case Subtract:
		for i := range dst {
			dst[i] = Canonical(a[i] - b[i])
		}
	case Multiply:
		for i := range dst {
			dst[i] = Canonical(a[i] * b[i])
		}
	case Divide:
		for i := range dst {
			dst[i] = Canonical(a[i] / b[i])
		}
	}
}

func (l level) sqrt(dst, a []float64) {
	a = a[:len(dst)]
	for i := l.sqrtBlocks(dst, a); i < len(dst); i++ {
		dst[i] = Canonical(math.Sqrt(a[i]))
	}
}

func (l level) addLongs(dst, a, b []int64) bool {
	a, b = a[:len(dst)], b[:len(dst)]
	done, overflow := l.longsBlocks(Add, dst, a, b)
	var signs int64
	for i := done; i < len(dst); i++ {
		sum := a[i] + b[i]
		signs |= (sum ^ a[i]) & (sum ^ b[i])
		dst[i] = sum
	}
	return overflow || signs < 0
}

func (l level) subtractLongs(dst, a, b []int64) bool {
	a, b = a[:len(dst)], b[:len(dst)]
	done, overflow := l.longsBlocks(Subtract, dst, a, b)
	var signs int64
	for i := done; i < len(dst); i++ {
		difference := a[i] - b[i]
		signs |= (a[i] ^ b[i]) & (a[i] ^ difference)
		dst[i] = difference
	}
	return overflow || signs < 0
}
