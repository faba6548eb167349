package rows

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/tuning"
)

// PutLast is Put of every row, for slots that may repeat a lot. It then reads only the last row of each.
func (s *Store) PutLast(slots []int32, columns []*column.Vector) {
	var picked []int32
	if 2*s.slots <= len(slots) && tuning.FastPaths() {
		picked, slots = s.last.find(slots, s.slots)
	}
	s.Put(slots, columns, picked)
}

// lastRows finds the last row of each key in a batch.
type lastRows struct {
	byKey, everyRow, rows, keys []int32
	mask                        column.Bitmap
}

// find takes a number below limit for each row, and returns the last row that has
// each number, with that number. Row 0 may be among them though it is not a last
// one. The rows rise, so reading their values is one pass through memory.
func (l *lastRows) find(numbers []int32, limit int) (rows, keys []int32) {
	n := len(numbers)
	l.byKey = grow.Scratch(l.byKey, limit)
	clear(l.byKey) // a number that does not occur picks row 0, which does no harm
	simd.LastPositions(l.byKey, numbers)
	l.mask = grow.Scratch(l.mask, (n+7)/8)
	mask := l.mask
	clear(mask)
	for _, row := range l.byKey {
		mask[row>>3] |= 1 << (row & 7)
	}
	l.everyRow = grow.Count(l.everyRow, n)
	l.rows = grow.Scratch(l.rows, n)
	rows = l.rows[:simd.Compact32(l.rows, l.everyRow[:n], mask)]
	l.keys = grow.Scratch(l.keys, len(rows))
	simd.Gather32(l.keys, numbers, rows)
	return rows, l.keys
}
