package merge

import (
	"slices"

	"github.com/weir/weir/internal/grow"
)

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

// pairing is two spans that are being merged into dst.
type pairing struct {
	dst  []int32
	a, b span
}

func (p *pairing) shorter() int { return min(p.a.to-p.a.from, p.b.to-p.b.from) }

// mergeSpans is mergePair for rows that are ranked by values, and writes only
// their numbers. It cuts the work in two, to have four ends to work from.
func mergeSpans(dst []int32, values []int64, a, b span) {
	i := (a.from + a.to) / 2
	j, _ := slices.BinarySearch(values[b.from:b.to], values[i])
	cut := i - a.from + j
	low := pairing{dst[:cut], span{a.from, i}, span{b.from, b.from + j}}
	high := pairing{dst[cut:], span{i, a.to}, span{b.from + j, b.to}}
	mergeEnds(values, &low, &high, min(low.shorter(), high.shorter()))
	for _, p := range [...]*pairing{&low, &high} {
		for p.shorter() > 0 && values[p.a.to-1] > values[p.b.from] {
			twin := *p
			mergeEnds(values, p, &twin, p.shorter())
		}
		appendSpan(appendSpan(p.dst[:0], p.a.from, p.a.to), p.b.from, p.b.to)
	}
}

// mergeEnds takes that many rows from each end of both pairings. An end is known
// by its place in a alone: each step adds one to the sum of its two places.
func mergeEnds(values []int64, x, y *pairing, steps int) {
	xLow, xHigh, yLow, yHigh := x.a.from, x.a.to-1, y.a.from, y.a.to-1
	xLowSum, xHighSum, yLowSum, yHighSum := xLow+x.b.from, xHigh+x.b.to-1, yLow+y.b.from, yHigh+y.b.to-1
	xHead, xTail, yHead, yTail := x.dst[:steps], x.dst[len(x.dst)-steps:][:steps], y.dst[:steps], y.dst[len(y.dst)-steps:][:steps]
	for n := range steps {
		xHead[n], xLow = takeLow(values, xLow, xLowSum+n-xLow)
		yHead[n], yLow = takeLow(values, yLow, yLowSum+n-yLow)
		xTail[steps-1-n], xHigh = takeHigh(values, xHigh, xHighSum-n-xHigh)
		yTail[steps-1-n], yHigh = takeHigh(values, yHigh, yHighSum-n-yHigh)
	}
	*x = pairing{x.dst[steps : len(x.dst)-steps], span{xLow, xHigh + 1}, span{xLowSum + steps - xLow, xHighSum - steps - xHigh + 1}}
	*y = pairing{y.dst[steps : len(y.dst)-steps], span{yLow, yHigh + 1}, span{yLowSum + steps - yLow, yHighSum - steps - yHigh + 1}}
}

func takeLow(values []int64, i, j int) (row int32, next int) {
	row, fromA := int32(j), 0
	if values[i] <= values[j] {
		row, fromA = int32(i), 1
	}
	return row, i + fromA
}

func takeHigh(values []int64, i, j int) (row int32, next int) {
	row, fromA := int32(j), 0
	if values[i] > values[j] {
		row, fromA = int32(i), 1
	}
	return row, i - fromA
}
