package order

import (
	"slices"

	"github.com/weir/weir/column"
)

// Permute sorts items by all of columns, which have a row for each.
func Permute(items []int32, columns []*column.Vector) {
	if len(columns) == 0 {
		return
	}
	by := make([]Key, len(columns))
	for c := range by {
		by[c].Column = c
	}
	unsorted := slices.Clone(items)
	for i, row := range Sort(by, columns) {
		items[i] = unsorted[row]
	}
}
