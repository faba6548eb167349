package simd

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func precise(x float64) *big.Float { return big.NewFloat(x).SetPrec(200) }

// preciseExp sums the series for x/2^20, and squares that twenty times.
func preciseExp(x float64) *big.Float {
	sum, term := precise(1), precise(1)
	for n := 1.0; n < 12; n++ {
		sum.Add(sum, term.Quo(term.Mul(term, precise(x)), precise(n*(1<<20))))
	}
	for range 20 {
		sum.Mul(sum, sum)
	}
	return sum
}

func TestExpAndLogAreWithinOneUnit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	brackets := func(f func(float64) *big.Float, near, value float64) bool {
		return f(math.Nextafter(near, math.Inf(-1))).Cmp(precise(value)) < 0 &&
			f(math.Nextafter(near, math.Inf(1))).Cmp(precise(value)) > 0
	}
	for range 2000 {
		x := (2*random.Float64() - 1) * [...]float64{1e-3, 1, 10, 700}[random.IntN(4)]
		nearest, _ := preciseExp(x).Float64()
		require.True(t, brackets(precise, exp(x), nearest) || exp(x) == math.Nextafter(nearest, exp(x)), "exp(%v)", x)
		require.True(t, brackets(preciseExp, log(nearest), nearest), "log(%v)", nearest)
	}
}

func TestPowIsExactWhereItCanBe(t *testing.T) {
	for base := -30.0; base <= 30; base++ {
		for n, want := 0.0, 1.0; math.Abs(want) < 1<<53 && n < 60; n, want = n+1, want*base {
			require.Equal(t, want, Pow(base, n), "%v ** %v", base, n)
		}
	}
	require.Equal(t, []float64{2, 8, 0.001, 0x1p-1074}, []float64{Pow(8, 1./3), Pow(4, 1.5), Pow(10, -3), Pow(2, -1074)})
}

func TestSpecialCasesMatchTheMathPackage(t *testing.T) {
	check := func(want, got float64, args ...float64) {
		if want == 0 || math.IsInf(want, 0) {
			require.Equal(t, math.Float64bits(want), math.Float64bits(got), "%v", args)
		} else {
			require.InEpsilon(t, want, got, 1e-12, "%v", args)
		}
	}
	values := []float64{0, math.Copysign(0, -1), 1, -1, 0.5, -0.5, 2, 3, -3, 2.5, 1e300, -1e300, 1e-300, math.Inf(1), math.Inf(-1), math.NaN()}
	for _, x := range values {
		check(math.Exp(x), exp(x), x)
		check(math.Log(x), log(x), x)
		for _, y := range values {
			check(math.Pow(x, y), Pow(x, y), x, y)
		}
	}
}

// The sum was taken on amd64, and must be the same on any CPU and with any GOAMD64.
func TestBitsAreTheSameEverywhere(t *testing.T) {
	random, sum := rand.New(rand.NewPCG(1, 2)), uint64(0)
	for range 20000 {
		x, y := float64(1+random.IntN(1e8))/1e6, float64(random.IntN(2e7)-1e7)/1e6
		for _, v := range []float64{exp(y), log(x), Pow(x, y)} {
			sum = 31*sum + math.Float64bits(v)
		}
	}
	require.Equal(t, uint64(0x8e2245392344e1ef), sum)
}

func TestLogsAndExpsHaveTheBitsOfTheirTwins(t *testing.T) {
	check := func(t *testing.T, l level, a []float64, dst []float64) {
		for name, f := range map[string]struct {
			all func(dst, a []float64)
			one func(float64) float64
		}{"log": {l.logs, log}, "exp": {l.exps, exp}} {
			f.all(dst, a)
			for i, x := range a {
				if want := Canonical(f.one(x)); math.Float64bits(want) != math.Float64bits(dst[i]) {
					t.Fatalf("%s(%v) is %v, not %v", name, x, dst[i], want)
				}
			}
		}
	}
	eachShape(t, func(t *testing.T, l level, s shape) { check(t, l, s.doubles(), output(t, s, 7.0)) })

	random, a := rand.New(rand.NewPCG(1, 2)), []float64(nil)
	for range 30_000 {
		a = append(a, math.Float64frombits(random.Uint64()), 1+random.NormFloat64()/100, 1500*random.Float64()-750, float64(random.IntN(20_000))/100)
	}
	check(t, best, a, make([]float64, len(a)))
}
