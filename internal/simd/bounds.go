package simd

import "math"

// InRange32 reports whether 0 <= code < limit holds for every code.
func InRange32(codes []int32, limit int32) bool { return best.inRange32(codes, limit) }

// MinMax64 returns the least and the greatest value, or MaxInt64 and MinInt64
// if there is none.
func MinMax64(values []int64) (lo, hi int64) { return best.minMax64(values) }

func (l level) inRange32(codes []int32, limit int32) bool {
	// Read as unsigned, a negative code is above every limit.
	done, top := l.maxUint32Blocks(codes)
	for _, code := range codes[done:] {
		top = max(top, uint32(code))
	}
	return len(codes) == 0 || int64(top) < int64(limit)
}

func (l level) minMax64(values []int64) (lo, hi int64) {
	done, lo, hi := l.minMax64Blocks(values)
	if done == 0 {
		lo, hi = math.MaxInt64, math.MinInt64
	}
	for _, v := range values[done:] {
		lo, hi = min(lo, v), max(hi, v)
	}
	return lo, hi
}
