package merge

import (
	"github.com/weir/weir/internal/state/grow"
)

// item is a place in an input's queue: a row of the buffer or, if row is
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

// span is the rows [from, to) of the buffer.
type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }
