package running

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
)

func edgeValues() []float64 {
	return []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN(), math.Float64frombits(missing), 1e17, 1e200}
}

func TestTallyKernelsAgree(t *testing.T) {
	random, edges := rand.New(rand.NewPCG(3, 4)), edgeValues()
	for range 2000 {
		values, odd := make([]float64, 1+random.IntN(chunk)), 1<<random.IntN(6)
		for i := range values {
			values[i] = random.NormFloat64()
			if random.IntN(odd) == 0 {
				values[i] = edges[random.IntN(len(edges))]
			}
		}
		sign := float64(1 - 2*random.IntN(2))
		bits := func(kernel func([]summary, []float64, *summary, float64, float64)) (all []uint64) {
			tallies, total := make([]summary, len(values)), emptySummary()
			for range 2 { // the second time from a total that is not empty
				kernel(tallies, values, &total, values[0], sign)
				for _, s := range append(tallies, total) {
					for _, x := range []float64{s.n, s.sum, s.offsets, s.squares, s.extreme} {
						all = append(all, math.Float64bits(stored(x)))
					}
				}
			}
			return all
		}
		require.Equal(t, bits(tallyBack), bits(tallyBackFast), "%v", values)
	}
}

func TestSlideKernelsAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	edges := edgeValues()
	for _, rows := range []int64{1, 2, 3, 20, chunk, chunk + 1, 3 * chunk} {
		for _, output := range []FusedOutput{FusedMin, FusedMax} {
			window := fusion{extent{rows: rows, minRows: rows * random.Int64N(2), minValues: 1}, output}
			portable, fast := newFused(window), newFused(window)
			portable.grow(3, 3)
			fast.grow(3, 3)
			for range 200 {
				want := stretch{valid: make(column.Bitmap, stretchRows/8)}
				odd, nulls := 1<<random.IntN(12), 1<<random.IntN(6)
				for row := range 1 + random.IntN(stretchRows) {
					want.keys, want.xs = append(want.keys, random.Int32N(3)), append(want.xs, random.NormFloat64())
					want.valid.Set(row, random.IntN(nulls) > 0)
					if random.IntN(odd) == 0 {
						want.xs[row] = edges[random.IntN(len(edges))]
					}
				}
				got := want
				portable.computeRun(&want, (*fused).slide)
				fast.computeRun(&got, (*fused).slideFast)
				require.Equal(t, want.fewest, got.fewest)
				require.Equal(t, want.counts, got.counts)
				for row := range want.keys {
					if want.counts[row] > 0 {
						require.Equal(t, want.bits(row), got.bits(row), "%d rows", rows)
					}
				}
			}
		}
	}
}

func (p *stretch) bits(row int) (bits [4]uint64) {
	for i, x := range [4]float64{p.sums[row], p.extremes[row], p.scatters[row], p.divisors[row]} {
		bits[i] = math.Float64bits(stored(x))
	}
	return bits
}

func TestDistanceKernelsAgree(t *testing.T) {
	random, edges := rand.New(rand.NewPCG(5, 6)), edgeValues()
	bits := func(a, b float64) [2]uint64 {
		return [2]uint64{math.Float64bits(stored(a)), math.Float64bits(stored(b))}
	}
	for range 2000 {
		values := make([]float64, 1+random.IntN(23))
		for i := range values {
			if values[i] = random.NormFloat64(); random.IntN(50) == 0 {
				values[i] = edges[random.IntN(len(edges))]
			}
		}
		share := 1 / float64(len(values))
		require.Equal(t, bits(sumDistances(values[1:], values[0], share)), bits(sumDistancesFast(values[1:], values[0], share)), "%v", values)
	}
}
