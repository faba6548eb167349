package merge

import "github.com/weir/weir/internal/grow"

// item is a place in an input's queue: a row of the pool or, if row is
// negative, the next mark of input ^row.
type item[K rank] struct {
	rank K
	row  int32
}

// runMerger merges sorted runs in rounds of neighbouring pairs. A row costs one
// comparison a round, as many as in a heap, but none of them is a branch.
type runMerger[K rank] struct{ buffers [2][]item[K] }

// merge returns the items of runs in order, ties to the earlier run. It
// overwrites the list, but no run; the result is valid until the next call.
func (m *runMerger[K]) merge(runs [][]item[K]) []item[K] {
	total := 0
	for _, run := range runs {
		total += len(run)
	}
	if total == 0 {
		return nil
	}
	for round := 0; len(runs) > 1; round++ {
		buffer := &m.buffers[round%2]
		if cap(*buffer) > 64*(total+chunkRows) {
			*buffer = nil // a backlog has cleared
		}
		*buffer = grow.Scratch(*buffer, total)
		free := *buffer
		for i := 0; i < len(runs); i += 2 {
			a, b := runs[i], []item[K](nil)
			if i+1 < len(runs) {
				b = runs[i+1]
			}
			runs[i/2], free = free[:len(a)+len(b)], free[len(a)+len(b):]
			mergePair(runs[i/2], a, b)
		}
		runs = runs[:(len(runs)+1)/2]
	}
	return runs[0]
}

// mergePair works from both ends at once: each step has to wait for the load
// that the one before it chose, so two chains of them run twice as fast as one.
func mergePair[K rank](dst, a, b []item[K]) {
	for len(a) > 0 && len(b) > 0 && a[len(a)-1].rank > b[0].rank {
		steps := min(len(a), len(b))
		i, j, p, q := 0, 0, len(a)-1, len(b)-1
		for range steps {
			x, y := a[i], b[j]
			fromB := 0
			if y.rank < x.rank {
				x, fromB = y, 1
			}
			dst[i+j] = x
			i, j = i+1-fromB, j+fromB

			x, y = a[p], b[q]
			fromA := 0
			if y.rank < x.rank {
				y, fromA = x, 1
			}
			dst[p+q+1] = y
			p, q = p-fromA, q-1+fromA
		}
		a, b, dst = a[i:p+1], b[j:q+1], dst[steps:len(dst)-steps]
	}
	copy(dst[copy(dst, a):], b)
}

// span is the rows [from, to) of the pool.
type span struct{ from, to int }

// spanOf returns the rows of a run without marks, if they lie side by side.
func spanOf[K rank](run []item[K]) (span, bool) {
	s := span{int(run[0].row), int(run[len(run)-1].row) + 1}
	return s, s.to-s.from == len(run)
}

// mergeSpans is mergePair for rows that are ranked by values. It writes only
// their numbers, and its loop is small enough to stay in registers.
func mergeSpans(dst []int32, values []int64, a, b span) {
	for a.from < a.to && b.from < b.to && values[a.to-1] > values[b.from] {
		steps := min(a.to-a.from, b.to-b.from)
		a.from, b.from, a.to, b.to = mergeEnds(dst, values, steps, a.from, b.from, a.to-1, b.to-1)
		dst = dst[steps : len(dst)-steps]
	}
	appendSpan(appendSpan(dst[:0], a.from, a.to), b.from, b.to)
}

func mergeEnds(dst []int32, values []int64, steps, i, j, p, q int) (aFrom, bFrom, aTo, bTo int) {
	for low, high := 0, len(dst)-1; low < steps; low, high = low+1, high-1 {
		row, fromB := i, 0
		if values[j] < values[i] {
			row, fromB = j, 1
		}
		dst[low], i, j = int32(row), i+1-fromB, j+fromB

		row, fromA := q, 0
		if values[q] < values[p] {
			row, fromA = p, 1
		}
		dst[high], p, q = int32(row), p-fromA, q-1+fromA
	}
	return i, j, p + 1, q + 1
}
