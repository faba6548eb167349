package simd

import (
	"cmp"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func (l level) String() string { return [...]string{"portable", "avx2", "avx512"}[l] }

// .ci/avx512 reads this log, to be sure of what it has tested.
func TestCallersGetTheBestLevel(t *testing.T) {
	require.Equal(t, detect(), best)
	t.Logf("the best level is %s", best)
}

// A shape is one input's length and its offset from an aligned address.
type shape struct {
	*rand.Rand
	n, offset int
}

// eachShape runs check at every level, length and offset around the vector width.
func eachShape(t *testing.T, check func(t *testing.T, l level, s shape)) {
	for l := range best + 1 {
		t.Run(l.String(), func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			for n := range 9*block + 2 {
				for offset := range block + 1 {
					check(t, l, shape{random, n, offset})
				}
			}
		})
	}
}

func fill[T any](s shape, next func() T) []T {
	values := make([]T, s.offset+s.n+block)
	for i := range values {
		values[i] = next()
	}
	return values[s.offset : s.offset+s.n]
}

// output returns a slice to write to, and fails the test if what follows it changes.
func output[T comparable](t *testing.T, s shape, guard T) []T {
	values := fill(s, func() T { return guard })
	t.Cleanup(func() {
		if slices.ContainsFunc(values[s.n:cap(values)], func(v T) bool { return v != guard }) {
			t.Errorf("wrote past the end of %d values", s.n)
		}
	})
	return values
}

func (s shape) longs() []int64 {
	edges := []int64{0, 1, -1, math.MaxInt64, math.MinInt64, 1 << 32, s.Int64(), -s.Int64()}
	return fill(s, func() int64 { return edges[s.IntN(len(edges))] })
}

func (s shape) doubles() []float64 {
	edges := []float64{
		0, math.Copysign(0, -1), 1, math.Inf(1), math.Inf(-1), math.NaN(), math.Float64frombits(0xfff0000000000123),
		math.MaxFloat64, math.SmallestNonzeroFloat64, s.NormFloat64(), s.NormFloat64(), s.NormFloat64(),
	}
	return fill(s, func() float64 { return edges[s.IntN(len(edges))] })
}

func (s shape) mask() []byte {
	s.n = maskLen(s.n)
	return fill(s, func() byte { return [...]byte{0, 0xff, byte(s.Int()), byte(s.Int())}[s.IntN(4)] })
}

func isSet(mask []byte, i int) bool { return mask[i/8]>>(i%8)&1 == 1 }

func TestSqrt(t *testing.T) {
	eachShape(t, func(t *testing.T, l level, s shape) {
		a, got, want := s.doubles(), output(t, s, 7.0), make([]float64, s.n)
		for i := range want {
			want[i] = Canonical(math.Sqrt(a[i]))
		}
		l.sqrt(got, a)
		require.Equal(t, Words(want), Words(got))
	})
}

func TestDoubles(t *testing.T) {
	eachShape(t, func(t *testing.T, l level, s shape) {
		a, b := s.doubles(), s.doubles()
		for op := range Divide + 1 {
			got, want := output(t, s, 7.0), make([]float64, s.n)
			for i := range want {
				want[i] = [...]float64{a[i] + b[i], a[i] - b[i], a[i] * b[i], a[i] / b[i]}[op]
				if math.IsNaN(want[i]) {
					want[i] = math.NaN()
				}
			}
			l.doubles(op, got, a, b)
			require.Equal(t, Words(want), Words(got))
		}
	})
}

func TestLongsReportOverflowInAnyPlace(t *testing.T) {
	eachShape(t, func(t *testing.T, l level, s shape) {
		small := func() int64 { return s.Int64N(200) - 100 }
		a, b := fill(s, small), fill(s, small)
		if s.n > 0 {
			i := s.IntN(s.n)
			a[i], b[i] = s.longs()[i], s.longs()[i]
		}
		check := func(kernel func(dst, a, b []int64) bool, exact func(z, x, y *big.Int) *big.Int) {
			got, overflow := output(t, s, int64(7)), false
			reported := kernel(got, a, b)
			for i := range got {
				want := exact(new(big.Int), big.NewInt(a[i]), big.NewInt(b[i]))
				overflow = overflow || !want.IsInt64()
				if want.IsInt64() && want.Int64() != got[i] {
					t.Fatalf("%d and %d give %d, want %d", a[i], b[i], got[i], want)
				}
			}
			require.Equal(t, overflow, reported)
		}
		check(l.addLongs, (*big.Int).Add)
		check(l.subtractLongs, (*big.Int).Sub)
	})
}

func checkCompare[T cmp.Ordered](t *testing.T, s shape, kernel func(Relation, []byte, []T, []T), a, b []T) {
	for r := range GreaterOrEqual + 1 {
		for _, b := range [][]T{b, b[:1]} {
			got, want := output(t, shape{n: maskLen(s.n)}, byte(0x55)), make([]byte, maskLen(s.n))
			for i, x := range a {
				y := b[i%len(b)]
				want[i/8] |= bit([...]bool{x == y, x != y, x < y, x <= y, x > y, x >= y}[r]) << (i % 8)
			}
			kernel(r, got, a, b)
			require.Equal(t, want, got, "relation %d of %v to %v", r, a, b)
		}
	}
}

func TestCompare(t *testing.T) {
	eachShape(t, func(t *testing.T, l level, s shape) {
		checkCompare(t, s, l.compareDoubles, s.doubles(), s.doubles())
		checkCompare(t, s, l.compareLongs, s.longs(), s.longs())
	})
}

func TestCompareResults(t *testing.T) {
	eachShape(t, func(t *testing.T, l level, s shape) {
		op, x, y, results := Operation(s.IntN(int(Divide))), s.doubles(), s.doubles(), make([]float64, s.n)
		portable.doubles(op, results, x, y)
		checkCompare(t, s, func(r Relation, mask []byte, _, b []float64) { l.compareResults(op, r, mask, x, y, b) }, results, s.doubles())
	})
}

func checkCompact[T int32 | int64](t *testing.T, s shape, kernel func(dst, src []T, mask []byte) int) {
	src, mask, want := fill(s, func() T { return T(s.Uint64()) }), s.mask(), []T{}
	for i, v := range src {
		if isSet(mask, i) {
			want = append(want, v)
		}
	}
	got := output(t, s, T(7))
	require.Equal(t, want, got[:kernel(got, src, mask)])
	require.Equal(t, want, src[:kernel(src, src, mask)], "in place")
}

// compactEach compacts columns, so many rows at a time.
func compactEach(l level, dst, src [][]int64, mask []byte, rows int) int {
	c := Compactor{columns: make([]transfer, 0, 5)}
	for i := range src {
		c.Add(dst[i], src[i])
	}
	for c.done < len(src[0]) {
		l.compact64(&c, mask, min(c.done+rows, len(src[0])))
	}
	return c.kept
}

func TestCompact(t *testing.T) {
	eachShape(t, func(t *testing.T, l level, s shape) {
		// The column that is checked stands among up to four others.
		columns := 1 + s.IntN(5)
		checked := s.IntN(columns)
		checkCompact(t, s, func(dst, src []int64, mask []byte) int {
			var to, from [][]int64
			for range columns {
				to, from = append(to, output(t, s, int64(7))), append(from, s.longs())
			}
			to[checked], from[checked] = dst, src
			return compactEach(l, to, from, mask, block*(1+s.IntN(10)))
		})
		checkCompact(t, s, l.compact32)
	})
}

func checkGather[T int32 | int64](t *testing.T, s shape, kernel func(dst, src []T, index []int32)) {
	const size = 50
	src := fill(shape{n: size, offset: s.offset}, func() T { return T(s.Uint64()) })
	index, want := fill(s, func() int32 { return s.Int32N(size) }), []T{}
	for _, at := range index {
		want = append(want, src[at])
	}
	got := output(t, s, T(7))
	kernel(got, src, index)
	require.Equal(t, want, got)
	if s.n > 0 {
		index[s.IntN(s.n)] = [...]int32{-1, size, math.MinInt32}[s.IntN(3)]
		require.Panics(t, func() { kernel(got, src, index) })
	}
}

func TestGather(t *testing.T) {
	eachShape(t, func(t *testing.T, l level, s shape) {
		checkGather(t, s, l.gather64)
		checkGather(t, s, l.gather32)
	})
}

func TestInRange(t *testing.T) {
	eachShape(t, func(t *testing.T, l level, s shape) {
		codes := fill(s, func() int32 { return s.Int32N(10) })
		require.True(t, l.inRange32(codes, 10))
		require.Equal(t, s.n == 0, l.inRange32(codes, -1))
		for i, good := range codes {
			codes[i] = [...]int32{-1, 10, math.MinInt32, math.MaxInt32}[s.IntN(4)]
			if l.inRange32(codes, 10) {
				t.Fatalf("%v passed as below 10", codes)
			}
			codes[i] = good
		}
	})
}

func TestBetween(t *testing.T) {
	eachShape(t, func(t *testing.T, l level, s shape) {
		codes, from := fill(s, func() int32 { return s.Int32N(10) - 2 }), s.Int32N(5)
		for _, to := range []int32{from, from + 3, math.MaxInt32} {
			got, want := s.mask(), make([]byte, maskLen(s.n))
			for i, code := range codes {
				want[i/8] |= bit(from <= code && code < to) << (i % 8)
			}
			l.between32(got, codes, from, to)
			require.Equal(t, want, got[:len(want)])
		}
	})
}

func BenchmarkKernel(b *testing.B) {
	s := shape{Rand: rand.New(rand.NewPCG(1, 2)), n: 4096}
	x, y, z := fill(s, s.Float64), fill(s, s.Float64), fill(s, s.Float64)
	p, q, r := fill(s, s.Int64), fill(s, s.Int64), fill(s, s.Int64)
	index, codes := fill(s, func() int32 { return s.Int32N(int32(s.n)) }), fill(s, s.Int32)
	kept, mask, verdicts := make([]int32, s.n), fill(s, func() byte { return byte(s.Int()) }), s.mask()
	left, right := unweave(slices.Sorted(slices.Values(p)), mask)
	leftCodes, rightCodes := unweave(codes, mask)
	three := func(values []int64) [][]int64 {
		return [][]int64{slices.Clone(values), slices.Clone(values), slices.Clone(values)}
	}
	dst, src, lefts, rights, rising := three(r), three(p), three(left), three(right), slices.Sorted(slices.Values(p))
	for _, kernel := range []struct {
		name string
		run  func(level)
	}{
		{"multiply", func(l level) { l.doubles(Multiply, z, x, y) }},
		{"divide", func(l level) { l.doubles(Divide, z, x, y) }},
		{"sqrt", func(l level) { l.sqrt(z, x) }},
		{"addLongs", func(l level) { l.addLongs(r, p, q) }},
		{"compareDoubles", func(l level) { l.compareDoubles(Less, verdicts, x, y[:1]) }},
		{"compareResults", func(l level) { l.compareResults(Multiply, Less, verdicts, x, y, y[:1]) }},
		{"compareLongs", func(l level) { l.compareLongs(Less, verdicts, p, q) }},
		{"compact64", func(l level) { compactEach(l, dst, src[:1], mask, s.n) }},
		{"compact64x2", func(l level) { compactEach(l, dst, src[:2], mask, s.n) }},
		{"compact64x3", func(l level) { compactEach(l, dst, src, mask, s.n) }},
		{"compact32", func(l level) { l.compact32(kept, codes, mask) }},
		{"gather64", func(l level) { l.gather64(r, p, index) }},
		{"gather32", func(l level) { l.gather32(kept, codes, index) }},
		{"between32", func(l level) { l.between32(verdicts, index, 0, 2000) }},
		{"inRange32", func(l level) { l.inRange32(index, int32(s.n)) }},
		{"isSorted64", func(l level) { l.isSorted64(rising) }},
		{"mergeMask", func(l level) { l.mergeMask(verdicts, left, right) }},
		{"weave64", func(l level) { l.weave64(dst[:1], lefts, rights, mask) }},
		{"weave64x2", func(l level) { l.weave64(dst[:2], lefts, rights, mask) }},
		{"weave64x3", func(l level) { l.weave64(dst, lefts, rights, mask) }},
		{"weave32", func(l level) { l.weave32(kept, leftCodes, rightCodes, mask) }},
	} {
		for l := range best + 1 {
			b.Run(kernel.name+"/"+l.String(), func(b *testing.B) {
				for b.Loop() {
					kernel.run(l)
				}
				b.ReportMetric(float64(b.N*s.n)/b.Elapsed().Seconds(), "rows/s")
			})
		}
	}
}
