package keys

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
)

// LastRows finds the last row of each key in a batch. Where keys repeat, those
// are all that the state needs.
type LastRows struct {
	byKey, everyRow, rows, keys []int32
	mask                        column.Bitmap
}

// Find takes a number below limit for each row, and returns the last row that has
// each number, with that number. Row 0 may be among them though it is not a last
// one. The rows rise, so reading their values is one pass through memory.
func (l *LastRows) Find(numbers []int32, limit int) (rows, keys []int32) {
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
	for len(l.everyRow) < n {
		l.everyRow = append(l.everyRow, int32(len(l.everyRow)))
	}
	l.rows = grow.Scratch(l.rows, n)
	rows = l.rows[:simd.Compact32(l.rows, l.everyRow[:n], mask)]
	l.keys = grow.Scratch(l.keys, len(rows))
	simd.Gather32(l.keys, numbers, rows)
	return rows, l.keys
}
