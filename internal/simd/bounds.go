package simd

import "math"

// InRange32 reports whether 0 <= code < limit holds for every code.
func InRange32(codes []int32, limit int32) bool {
	for _, code := range codes {
		if code < 0 || code >= limit {
			return false
		}
	}
	return true
}

// MinMax64 returns the least and the greatest value, or MaxInt64 and MinInt64
// if there is none.
func MinMax64(values []int64) (lo, hi int64) {
	lo, hi = math.MaxInt64, math.MinInt64
	for _, v := range values {
		lo, hi = min(lo, v), max(hi, v)
	}
	return lo, hi
}
