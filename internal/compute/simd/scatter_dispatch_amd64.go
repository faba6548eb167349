//go:build !purego

package simd

// scatterBlocks stores ScatterWidth columns, starting at from.
func (l level) scatterBlocks(cells []int64, from int, slots, through []int32, columns [][]int64) int {
	n, stride := l.blocks(len(slots)), len(columns)
	if n == 0 || len(cells) < stride {
		return 0
	}
	var firsts [ScatterWidth]*int64
	for c := range firsts {
		firsts[c] = &columns[from+c][:n][0]
	}
	if through == nil {
		return scatterAVX2(&cells[from], 8*uintptr(stride), len(cells)/stride, &slots[0], &firsts, n)
	}
	return scatterThroughAVX2(&cells[from], 8*uintptr(stride), len(cells)/stride, &slots[0], &firsts, n, &through[0], len(through))
}
