package reactive

import (
	"math"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rowstate"
)

// namesakes finds the held row that upstream has called final, when its row key comes
// again as another row. Handles cannot, since they go with the Final.
//
// Such rows are indexed only once that may have happened. While some column of the row
// key is a number that is higher in every new row than in any sealed one, as a serial
// number is, it has not.
type namesakes struct {
	keyAt   []int   // in the input
	highest []int64 // by column of the key: of the sealed rows, or the most there is if it is not a number

	index    *keys.Index // nil until it is needed
	rowOf    []int32     // by id
	idOf     []int32     // by row, or none
	sealed   []int32     // rows that are yet to be indexed
	found    []int32     // ids, for the rows of the batch
	removed  []int32
	gathered []*column.Builder
}

func newNamesakes(p *plan) namesakes {
	n := namesakes{keyAt: p.stream.Key}
	for _, t := range rowstate.Pick(p.stream.Types, n.keyAt) {
		n.gathered, n.highest = append(n.gathered, column.NewBuilder(t)), append(n.highest, math.MinInt64)
	}
	return n
}

// add notes a row that has been sealed. Call note when all have been.
func (n *namesakes) add(number int32) { n.sealed = append(n.sealed, number) }

// note takes the keys of the rows that have just been added, and perhaps others.
func (n *namesakes) note(r *reviser, key []*column.Vector) {
	for k, v := range key {
		if v.Longs() == nil || v.Validity() != nil {
			n.highest[k] = math.MaxInt64
		} else if v.Len() > 0 {
			n.highest[k] = max(n.highest[k], slices.Max(v.Longs()))
		}
	}
	if n.index != nil {
		n.enter(r, slices.DeleteFunc(n.sealed, r.final))
	}
	n.sealed = n.sealed[:0]
}

// unknown notes that there are sealed rows, whose keys may be any.
func (n *namesakes) unknown() { n.highest = grow.To(n.highest[:0], len(n.keyAt), math.MaxInt64) }

func (n *namesakes) enter(r *reviser, numbers []int32) {
	if len(numbers) == 0 {
		return
	}
	key := make([]*column.Vector, len(n.gathered))
	for _, b := range n.gathered {
		b.Reset()
	}
	r.AppendKeys(n.gathered, numbers)
	for k, b := range n.gathered {
		key[k] = b.Vector()
	}
	ids := n.index.Assign(key, nil)
	n.rowOf, n.idOf = grow.To(n.rowOf, n.index.Cap(), none), grow.To(n.idOf, len(r.rows), none)
	for i, id := range ids {
		n.rowOf[id], n.idOf[numbers[i]] = numbers[i], id
	}
}

// begin looks up the rows of a batch.
func (n *namesakes) begin(r *reviser, columns []*column.Vector) {
	n.found = nil
	if n.index == nil {
		if n.allNew(columns) {
			return
		}
		n.index = keys.New(rowstate.Pick(r.stream.Types, n.keyAt))
		var sealed []int32
		for key := range r.lines {
			for l, p := &r.lines[key], r.lines[key].first; p < l.end; p++ {
				if number := l.at(p).row; r.rows[number].sealed {
					sealed = append(sealed, number)
				}
			}
		}
		n.enter(r, sealed)
	}
	if n.index.Len() > 0 {
		n.found = n.index.Find(columns, n.keyAt)
	}
}

// allNew reports whether no row of a batch can have the key of a sealed one.
func (n *namesakes) allNew(columns []*column.Vector) bool {
	for k, c := range n.keyAt {
		v := columns[c]
		if n.highest[k] == math.MinInt64 || v.Longs() != nil && v.Validity() == nil && v.Len() > 0 && slices.Min(v.Longs()) > n.highest[k] {
			return true
		}
	}
	return len(n.keyAt) == 0
}

// of returns the sealed row that has the key of a row of the batch, or none.
func (n *namesakes) of(i int) int32 {
	if n.found == nil || n.found[i] == keys.Absent {
		return none
	}
	return n.rowOf[n.found[i]]
}

// forget drops a sealed row that is final here too.
func (n *namesakes) forget(number int32) {
	if int(number) < len(n.idOf) && n.idOf[number] != none {
		id := n.idOf[number]
		n.rowOf[id], n.idOf[number], n.removed = none, none, append(n.removed, id)
	}
}

func (n *namesakes) end() {
	if len(n.removed) > 0 {
		n.index.Remove(n.removed...)
		n.removed = n.removed[:0]
	}
}

func (n *namesakes) size() int {
	if n.index == nil {
		return 0
	}
	return n.index.Size() + grow.Bytes(n.rowOf) + grow.Bytes(n.idOf)
}
