package simd

import (
	"slices"
	"sort"
)

// IsSorted64 reports whether no value is greater than the next.
func IsSorted64(values []int64) bool { return best.isSorted64(values) }

// MergeMask merges sorted a and b, ties to a. It sets bit i of mask if the i-th
// value is b's, and clears it otherwise.
func MergeMask(mask []byte, a, b []int64) { best.mergeMask(mask, a, b) }

// Weave64 fills each column of dst from those of a and b, taking the next value
// of b where mask has a set bit and of a elsewhere, which must use up both
// exactly. There must be a column, and those of each side are of one length.
func Weave64(dst, a, b [][]int64, mask []byte) { best.weave64(dst, a, b, mask) }

// Weave32 is Weave64 for one column of 32-bit values.
func Weave32(dst, a, b []int32, mask []byte) { best.weave32(dst, a, b, mask) }

func (l level) isSorted64(values []int64) bool {
	done, sorted := l.sortedBlocks(values)
	return sorted && slices.IsSorted(values[done:])
}

// chains is how many stretches of a merge are worked on in step. Each step has to
// wait for the load that the one before it chose, so one alone leaves the CPU idle.
const chains = 4

// head is how far a merge has got in each of its inputs.
type head struct{ a, b int }

func (l level) mergeMask(mask []byte, a, b []int64) {
	mask = mask[:maskLen(len(a)+len(b))]
	var h head
	if n := contested(a, b) / (chains * block) * block; n > 0 {
		var heads [chains]head
		for k := range heads {
			heads[k] = headAfter(a, b, k*n)
		}
		l.mergeChains(mask[:chains*n/block], a, b, &heads)
		h = headAfter(a, b, chains*n)
	}
	clear(mask[(h.a+h.b)/block:])
	for h.b < len(b) {
		if h.a < len(a) && a[h.a] <= b[h.b] {
			h.a++
			continue
		}
		mask[(h.a+h.b)/block] |= 1 << ((h.a + h.b) % block)
		h.b++
	}
}

// contested returns how many steps a merge takes until a or b runs out.
func contested(a, b []int64) int {
	if len(a) == 0 || len(b) == 0 {
		return 0
	}
	lastA, lastB := a[len(a)-1], b[len(b)-1]
	if lastA <= lastB {
		return len(a) + sort.Search(len(b), func(j int) bool { return b[j] >= lastA })
	}
	return len(b) + sort.Search(len(a), func(i int) bool { return a[i] > lastB })
}

// headAfter returns how far n steps take a merge.
func headAfter(a, b []int64, n int) head {
	least := max(n-len(b), 0)
	i := least + sort.Search(min(n, len(a))-least, func(i int) bool { return a[least+i] > b[n-least-i-1] })
	return head{i, n - i}
}

// mergeInStep fills a quarter of mask from each head.
func mergeInStep(mask []byte, a, b []int64, heads *[chains]head) {
	n := len(mask) / chains
	for at := range n {
		for k, h := range heads {
			var m byte
			for range block {
				fromB := bit(a[h.a] > b[h.b])
				m, h = m>>1|fromB<<7, head{h.a + 1 - int(fromB), h.b + int(fromB)}
			}
			mask[k*n+at], heads[k] = m, h
		}
	}
}

func (l level) weave64(dst, a, b [][]int64, mask []byte) {
	na, nb := len(a[0]), len(b[0])
	for c := range dst {
		_, _, _ = dst[c][:na+nb], a[c][:na], b[c][:nb]
	}
	done, fromB := l.weave64Blocks(dst, a, b, mask)
	for c := range dst {
		weave(dst[c][done:na+nb], a[c][done-fromB:na], b[c][fromB:nb], mask[done/block:])
	}
}

func (l level) weave32(dst, a, b []int32, mask []byte) {
	dst = dst[:len(a)+len(b)]
	done, fromB := l.weave32Blocks(dst, a, b, mask)
	weave(dst[done:], a[done-fromB:], b[fromB:], mask[done/block:])
}

func weave[T int32 | int64](dst, a, b []T, mask []byte) {
	i, j := 0, 0
	for i < len(a) && j < len(b) {
		fromB := int(mask[uint(i+j)/block] >> (uint(i+j) % block) & 1)
		dst[i+j] = a[i] ^ (a[i]^b[j])&T(-fromB)
		i, j = i+1-fromB, j+fromB
	}
	copy(dst[i+j:], a[i:])
	copy(dst[i+j:], b[j:])
}
