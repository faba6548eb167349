package simd

import "unsafe"

//go:generate go -C gen run . -out ../scatter_amd64.s -stubs ../scatter_amd64.go -pkg simd scatter

// ScatterWidth is how many columns ScatterRows stores at once. It is fastest if
// there are at least so many.
const ScatterWidth = 4

// ScatterRows copies each row i of columns, in order, to the cells of a slot: as
// many as there are columns, side by side. The slot is slots[i] or, given a table,
// through[slots[i]]. It reports false, perhaps with some rows stored in part, if a
// slot is out of range. There must be a column.
func ScatterRows(cells []int64, slots, through []int32, columns [][]int64) bool {
	return best.scatterRows(cells, slots, through, columns)
}

func (l level) scatterRows(cells []int64, slots, through []int32, columns [][]int64) bool {
	stride, done := len(columns), 0
	for c := 0; stride >= ScatterWidth && c < stride; c += ScatterWidth {
		from := min(c, stride-ScatterWidth) // the last few overlap those before
		done = l.scatterBlocks(cells, from, slots, through, columns)
	}
	for c := 0; c < stride; c += 2 {
		next, limit := min(c+1, stride-1), uint(len(cells)/stride)
		a, b := columns[c][done:len(slots)], columns[next][done:len(slots)]
		if through == nil && stride == 2 {
			return scatterPairs(unsafe.Slice((*[2]int64)(unsafe.Pointer(unsafe.SliceData(cells))), len(cells)/2), slots, a, b)
		}
		for i, slot := range slots[done:] {
			if through != nil {
				slot = through[slot]
			}
			if uint(slot) >= limit {
				return false
			}
			cells[int(slot)*stride+c], cells[int(slot)*stride+next] = a[i], b[i]
		}
	}
	return true
}

//go:noinline
func scatterPairs(pairs [][2]int64, slots []int32, a, b []int64) bool {
	a, b = a[:len(slots)], b[:len(slots)]
	for i, slot := range slots {
		if uint(slot) >= uint(len(pairs)) {
			return false
		}
		pairs[slot][0], pairs[slot][1] = a[i], b[i]
	}
	return true
}
