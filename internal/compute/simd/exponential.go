package simd

import "math"

//go:generate go -C gen run . -out ../exponential_amd64.s -stubs ../exponential_amd64.go -pkg simd exponential

// The math package's Exp, Log and Pow round differently from one CPU to the
// next. These use only operations that IEEE 754 defines to the bit, and carry
// their middle results as a sum hi + lo, which keeps exp and log within one unit
// in the last place.

// Ln2 in two parts. The first is short, so its product with an exponent is exact.
const (
	ln2Hi = 0x1.62e42feep-1
	ln2Lo = math.Ln2 - ln2Hi
)

// Logs sets dst[i] to the natural logarithm of a[i], with NaN as in Doubles. The two must not overlap.
func Logs(dst, a []float64) { best.logs(dst, a) }

// Exps is Logs for e to the power of a[i].
func Exps(dst, a []float64) { best.exps(dst, a) }

func (l level) logs(dst, a []float64) {
	const leastNormal = 0x1p-1022
	done := l.logsBlocks(dst, a[:len(dst)])
	for i, x := range a[:len(dst)] {
		if i >= done || !(x >= leastNormal && x <= math.MaxFloat64) {
			dst[i] = Canonical(log(x))
		}
	}
}

func (l level) exps(dst, a []float64) {
	const staysNormal = 700
	done := l.expsBlocks(dst, a[:len(dst)])
	for i, x := range a[:len(dst)] {
		if i >= done || !(x >= -staysNormal && x <= staysNormal) {
			dst[i] = Canonical(exp(x))
		}
	}
}

func exp(x float64) float64 { return expOfSum(x, 0) }

// Halved returns 0.5 to the power of times, exactly so for a whole number.
func Halved(times float64) float64 {
	const beyondRange = 1100
	whole := math.Floor(min(times, beyondRange))
	return math.Ldexp(exp(float64((whole-times)*math.Ln2)), -int(whole))
}

func log(x float64) float64 {
	if !isPositiveFinite(x) {
		return math.Log(x)
	}
	hi, _ := logAsSum(x)
	return hi
}

// Pow returns x to the power of y.
func Pow(x, y float64) float64 {
	switch {
	case y == 2:
		return x * x
	case x == 0 || y == 0.5 || math.IsInf(x, 0) || math.IsNaN(x) || !isPositiveFinite(math.Abs(y)):
		return math.Pow(x, y) // which is exact in these cases
	case x > 0:
		hi, lo := logAsSum(x)
		product := float64(y * hi)
		return expOfSum(product, math.FMA(y, lo, math.FMA(y, hi, -product)))
	case y != math.Trunc(y):
		return math.NaN()
	case math.Mod(y, 2) != 0:
		return -Pow(-x, y)
	}
	return Pow(-x, y)
}

func isPositiveFinite(x float64) bool { return x > 0 && x <= math.MaxFloat64 }

// expOfSum writes hi + lo as k ln 2 + r, and sums the Taylor series for r.
func expOfSum(hi, lo float64) float64 {
	const beyondRange = 800
	switch {
	case math.IsNaN(hi):
		return hi
	case hi > beyondRange:
		return math.Inf(1)
	case hi < -beyondRange:
		return 0
	}
	k := math.RoundToEven(hi / math.Ln2)
	r, rLo := exactSum(math.FMA(-k, ln2Hi, hi), math.FMA(-k, ln2Lo, lo))
	square := float64(r * r)
	fourth := float64(square * square)
	series := cubic(fourth,
		cubic(r, 1./2, 1./6, 1./24, 1./120),
		cubic(r, 1./720, 1./5040, 1./40320, 1./362880),
		cubic(r, 1./3628800, 1./39916800, 1./479001600, 1./6227020800),
		1./87178291200)
	head, headLo := exactSum(1, r)
	tail := math.FMA(square, series, math.FMA(rLo, head, headLo))
	return math.Ldexp(head+tail, int(k))
}

// logAsSum writes x as m 2^k with m near 1, and sums log m = 2(s + s³/3 + s⁵/5 + ...)
// for s = (m-1)/(m+1).
func logAsSum(x float64) (hi, lo float64) {
	m, k := math.Frexp(x)
	if m < 1/math.Sqrt2 {
		m, k = m+m, k-1
	}
	divisor, divisorLo := exactSum(m, 1)
	s := (m - 1) / divisor
	sLo := math.FMA(-s, divisorLo, math.FMA(-s, divisor, m-1)) / divisor
	square := float64(s * s)
	fourth := float64(square * square)
	series := cubic(float64(fourth*fourth),
		cubic(square, 2./3, 2./5, 2./7, 2./9),
		cubic(square, 2./11, 2./13, 2./15, 2./17),
		cubic(square, 2./19, 2./21, 2./23, 2./25),
		0)
	tail := math.FMA(float64(s*square), series, float64(2*sLo*(1+square)))
	hi, lo = exactSum(float64(float64(k)*ln2Hi), s+s)
	return exactSum(hi, lo+math.FMA(float64(k), ln2Lo, tail))
}

// exactSum returns a + b, and what rounding took from it.
func exactSum(a, b float64) (hi, lo float64) {
	hi = a + b
	ofB := hi - a
	return hi, (a - (hi - ofB)) + (b - ofB)
}

// cubic returns a + bx + cx² + dx³.
func cubic(x, a, b, c, d float64) float64 {
	return a + float64(b*x) + float64(float64(x*x)*(c+float64(d*x)))
}
