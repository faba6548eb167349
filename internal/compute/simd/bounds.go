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

// Between32 sets bit i of mask to whether from <= codes[i] < to, and clears the rest
// of the last byte. from is not above to.
func Between32(mask []byte, codes []int32, from, to int32) { best.between32(mask, codes, from, to) }

func (l level) between32(mask []byte, codes []int32, from, to int32) {
	for at := l.between32Blocks(mask[:maskLen(len(codes))], codes, from, to); at < len(codes); at += block {
		var m byte
		for i, code := range codes[at:min(at+block, len(codes))] {
			m |= bit(uint32(code-from) < uint32(to-from)) << (i & 7)
		}
		mask[at/block] = m
	}
}
