package simd

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestIsSortedFindsAFallInAnyPlace(t *testing.T) {
	eachShape(t, func(t *testing.T, l level, s shape) {
		values := s.longs()
		slices.Sort(values)
		require.True(t, l.isSorted64(values))
		for i := 1; i < s.n; i++ {
			values[i-1], values[i] = values[i], values[i-1]
			if want := values[i-1] == values[i]; l.isSorted64(values) != want {
				t.Fatalf("%v: sorted should be %t", values, want)
			}
			values[i-1], values[i] = values[i], values[i-1]
		}
	})
}

func TestMergeMaskEqualsAStableSort(t *testing.T) {
	eachShape(t, func(t *testing.T, l level, s shape) {
		s.n *= 1 + s.offset
		values, cut := s.longs(), s.IntN(s.n+1)
		if spread := s.Int64N(3) * 50; spread > 0 {
			values = fill(s, func() int64 { return s.Int64N(spread) - 20 })
		}
		slices.Sort(values[:cut])
		slices.Sort(values[cut:])
		order := make([]int, s.n)
		for i := range order {
			order[i] = i
		}
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
		got, want := output(t, shape{n: maskLen(s.n)}, byte(0x55)), make([]byte, maskLen(s.n))
		for i, at := range order {
			want[i/8] |= bit(at >= cut) << (i % 8)
		}
		l.mergeMask(got, values[:cut], values[cut:])
		require.Equal(t, want, got)
	})
}

// unweave parts values by mask.
func unweave[T any](values []T, mask []byte) (a, b []T) {
	for i, v := range values {
		if isSet(mask, i) {
			b = append(b, v)
		} else {
			a = append(a, v)
		}
	}
	return a, b
}

func TestWeave(t *testing.T) {
	eachShape(t, func(t *testing.T, l level, s shape) {
		s.n *= 2
		mask, codes, gotCodes := s.mask(), fill(s, s.Int32), output(t, s, int32(7))
		x, y := unweave(codes, mask)
		l.weave32(gotCodes, x, y, mask)
		require.Equal(t, codes, gotCodes)

		var want, got, a, b [][]int64
		for range 1 + s.IntN(5) {
			values := fill(s, s.Int64)
			x, y := unweave(values, mask)
			want, got, a, b = append(want, values), append(got, output(t, s, int64(7))), append(a, x), append(b, y)
		}
		l.weave64(got, a, b, mask)
		require.Equal(t, want, got)
	})
}
