package running

import "math"

// The two heaps.
const (
	low = iota
	high
)

// halves holds the values of a stretch of a log, the lower ones in one heap and
// the higher in another. Each row knows its place, so any can be taken out.
type halves struct {
	heaps    [2][]item
	from, to int64
	nans     int // which are in neither heap
}

// An item is a value as an integer in the same order, reversed in the low heap
// so that each has its least on top.
type item struct{ order, position int64 }

type place struct{ heap, index int32 }

type placedRows = ring[entry[float64, place]]

// flipNegative turns a float's bits into an integer in the same order, and back.
func flipNegative(bits int64) int64 { return bits ^ int64(uint64(bits>>63)>>1) }

func (h *halves) size() int { return bytesOf(h.heaps[low]) + bytesOf(h.heaps[high]) }

// dropFrom takes out the rows from end on, before they are overwritten.
func (h *halves) dropFrom(rows placedRows, end int64) {
	for ; h.to > max(end, h.from); h.to-- {
		h.remove(rows, h.to-1)
	}
	if h.from > end {
		h.from, h.to = end, end
	}
}

// cover makes the stretch the rows from head up to end, which is not before h.to.
func (h *halves) cover(rows placedRows, head, end int64) {
	for ; h.to < end; h.to++ {
		h.insert(rows, h.to)
	}
	for ; h.from > head; h.from-- {
		h.insert(rows, h.from-1)
	}
	for ; h.from < head; h.from++ {
		h.remove(rows, h.from)
	}
}

// split leaves n values in the low heap, and returns the tops.
func (h *halves) split(rows placedRows, n int) (below, above float64) {
	for len(h.heaps[low]) != n {
		from := int32(oneIf(len(h.heaps[low]) < n))
		top := h.heaps[from][0]
		h.take(rows, place{from, 0})
		h.put(rows, 1-from, item{^top.order, top.position})
	}
	below = math.Float64frombits(uint64(flipNegative(^h.heaps[low][0].order)))
	if len(h.heaps[high]) == 0 {
		return below, below
	}
	return below, math.Float64frombits(uint64(flipNegative(h.heaps[high][0].order)))
}

func (h *halves) insert(rows placedRows, position int64) {
	e := rows.at(position)
	switch order := flipNegative(int64(math.Float64bits(e.X))); {
	case !e.OK:
	case math.IsNaN(e.X):
		h.nans++
	case len(h.heaps[high]) > 0 && order >= h.heaps[high][0].order:
		h.put(rows, high, item{order, position})
	default:
		h.put(rows, low, item{^order, position})
	}
}

func (h *halves) remove(rows placedRows, position int64) {
	switch e := rows.at(position); {
	case !e.OK:
	case math.IsNaN(e.X):
		h.nans--
	default:
		h.take(rows, e.extra)
	}
}

func (h *halves) put(rows placedRows, heap int32, it item) {
	h.heaps[heap] = append(h.heaps[heap], it)
	h.settle(rows, place{heap, int32(len(h.heaps[heap]) - 1)}, it)
}

func (h *halves) take(rows placedRows, at place) {
	items := h.heaps[at.heap]
	last := len(items) - 1
	if h.heaps[at.heap] = items[:last]; int(at.index) < last {
		h.settle(rows, at, items[last])
	}
}

// settle fills the hole at a place with it, sifting up or down.
func (h *halves) settle(rows placedRows, at place, it item) {
	items, hole := h.heaps[at.heap], int(at.index)
	fill := func(with item) {
		items[hole], rows.at(with.position).extra = with, place{at.heap, int32(hole)}
	}
	for ; hole > 0 && items[(hole-1)/2].order > it.order; hole = (hole - 1) / 2 {
		fill(items[(hole-1)/2])
	}
	for child := 2*hole + 1; child < len(items); child = 2*hole + 1 {
		if child+1 < len(items) {
			child += int(oneIf(items[child+1].order < items[child].order))
		}
		if items[child].order >= it.order {
			break
		}
		fill(items[child])
		hole = child
	}
	fill(it)
}
