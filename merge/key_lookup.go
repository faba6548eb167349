package merge

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/table"
)

// keyLookup looks up the keys of a stretch of a batch.
type keyLookup struct {
	input  *keys.Input
	at     []int
	copies []*column.Builder
	key    []*column.Vector
}

// firstStrip is how many keys are looked up before a row can stop the rest. Each further
// strip is longer, so that a row that waits at the head of a long queue costs little.
const firstStrip = 8

// ids looks up rows [from, to), or else the listed ones.
func (l *keyLookup) ids(b table.Batch, from, to int, rows []int32, add bool) []int32 {
	at := l.at
	if len(at) == 0 {
		at = []int{0} // an index without columns still counts the rows of one
	}
	l.key = l.key[:0]
	for k, c := range at {
		if k == len(l.copies) {
			l.copies = append(l.copies, column.NewBuilder(b.Columns()[c].Type()))
		}
		l.copies[k].Reset()
		if rows == nil {
			l.copies[k].AppendRange(b.Columns()[c], from, to)
		} else {
			l.copies[k].AppendRows(b.Columns()[c], rows)
		}
		l.key = append(l.key, l.copies[k].Vector())
	}
	if add {
		return l.input.Assign(l.key, nil)
	}
	return l.input.Find(l.key, nil)
}
