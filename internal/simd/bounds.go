package simd

// InRange32 reports whether 0 <= code < limit holds for every code.
func InRange32(codes []int32, limit int32) bool { return best.inRange32(codes, limit) }

func (l level) inRange32(codes []int32, limit int32) bool {
	// Read as unsigned, a negative code is above every limit.
	done, top := l.maxUint32Blocks(codes)
	for _, code := range codes[done:] {
		top = max(top, uint32(code))
	}
	return len(codes) == 0 || int64(top) < int64(limit)
}
