package merge

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// This file has what the steps share for saving their state.

// sharedTable adds a table of so many rows to a snapshot that is being written, or finds it in one that is being read.
func sharedTable(s *snapshot.Snapshot, name string, rows int) *snapshot.Table {
	if s.Clocks().Reading() {
		return s.Table(name)
	}
	return s.AddShared(name, rows)
}

// savedColumns returns the rows of a table. A column that was not saved is null.
func savedColumns(t *snapshot.Table, s *rowstate.Stream) (columns []*column.Vector) {
	for c, name := range s.Names {
		columns = append(columns, t.GetOrNull(rowstate.DataPrefix+name, s.Types[c]))
	}
	return columns
}

// addChildren adds a child table with a row for each of items, which it puts in that
// table's order. Item i belongs to row rowOf[keyOf[i]] of the parent.
func addChildren(parent *snapshot.Table, name string, items, keyOf, rowOf []int32) *snapshot.Table {
	next := make([]int32, parent.Len()+1)
	for _, key := range keyOf {
		next[rowOf[key]+1]++
	}
	for row := range parent.Len() {
		next[row+1] += next[row]
	}
	parents := make([]int32, len(items))
	for i, item := range slices.Clone(items) {
		row := rowOf[keyOf[i]]
		items[next[row]], parents[next[row]] = item, row
		next[row]++
	}
	return parent.AddChild(name, parents)
}

// positions returns where each of ids, which are below limit, stands in the list.
func positions(ids []int32, limit int) []int32 {
	position := make([]int32, limit)
	for i, id := range ids {
		position[id] = int32(i)
	}
	return position
}

// getBelow reads a column of numbers that must be from 0 up to limit. After an error it is empty.
func getBelow(t *snapshot.Table, name string, limit int) (numbers []int32) {
	for _, n := range t.GetLongs(name) {
		if n < 0 || n >= int64(limit) {
			t.Failf("has a %s that is out of range", name)
		}
		numbers = append(numbers, int32(n))
	}
	if t.Err() != nil {
		return nil
	}
	return numbers
}

// saveSignals adds a table with a row for each signal, and a child of it with the keys of the Finals.
func saveSignals(s *snapshot.Snapshot, signals []operator.Signal, keySchema *table.Schema) *snapshot.Table {
	t, kinds, marks := s.AddShared("signals", len(signals)), make([]string, len(signals)), make([]operator.Watermark, len(signals))
	var parents []int32
	var keys *rowBuffer
	for i, signal := range signals {
		switch signal := signal.(type) {
		case operator.Watermark:
			kinds[i], marks[i] = "watermark", signal
		case operator.Final:
			if keys == nil {
				keys = newRowBuffer(keySchema)
			}
			kinds[i], parents = "final", grow.To(parents, len(parents)+signal.Keys.Len(), int32(i))
			if err := keys.add(signal.Keys.Columns(), 0, signal.Keys.Len()); err != nil {
				s.Failf("%w", err)
			}
		default:
			kinds[i] = "end"
		}
	}
	t.Put("kind", column.Strings(kinds))
	snapshot.Fields(t, "watermark", func(i int) *operator.Watermark { return &marks[i] })
	if keys != nil {
		keys.save(t.AddChild("finals", parents), grow.Count(nil, len(parents)))
	}
	return t
}

func restoreSignals(s *snapshot.Snapshot, keySchema *table.Schema) (t *snapshot.Table, signals []operator.Signal) {
	t = s.Table("signals")
	kinds, marks := t.Get("kind", column.String), make([]operator.Watermark, t.Len())
	snapshot.Fields(t, "watermark", func(i int) *operator.Watermark { return &marks[i] })
	var parents []int32
	var keys table.Batch
	if keySchema != nil && s.HasTable("finals") {
		var finals *snapshot.Table
		finals, parents = t.Child("finals")
		keys, _ = table.NewBatch(keySchema, savedColumns(finals, rowstate.Of(keySchema))...) // they have its types
	}
	for i, mark := range marks {
		from, _ := slices.BinarySearch(parents, int32(i))
		to, _ := slices.BinarySearch(parents, int32(i+1))
		switch kind := kinds.Text(i); {
		case kind == "watermark":
			signals = append(signals, mark)
		case kind == "final" && to > from:
			signals = append(signals, operator.Final{Keys: keys.Slice(from, to)})
		case kind == "end":
			signals = append(signals, operator.End{})
		default:
			s.Failf("has a signal of kind %q that does not fit", kind)
			return s.Table("signals"), nil // which is now empty
		}
	}
	return t, signals
}
