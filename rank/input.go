package rank

import (
	"fmt"
	"math"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

const (
	none         = rowstate.None
	minTime      = math.MinInt64
	statusColumn = "status"
)

// input is a step's input, and the key that it groups the rows by.
type input struct {
	schema *table.Schema
	stream *rowstate.Stream
	// data is the columns other than the status, whose positions are dataAt.
	data   *table.Schema
	dataAt []int

	key      []string
	keyAt    []int // in data
	keyTypes []column.Type

	columns []*column.Vector
}

func newInput(inputs []operator.Input, key []string) (*input, error) {
	schema, err := operator.OneInput(inputs)
	if err != nil {
		return nil, err
	}
	if schema, _, err = step.Declare(schema, "", nil); err != nil {
		return nil, err
	}
	in := &input{schema: schema, stream: rowstate.Of(schema), dataAt: rowstate.Of(schema).Data(), key: slices.Clone(key)}
	if in.data, err = schema.Select(rowstate.Pick(schema.Names(), in.dataAt)...); err != nil {
		return nil, err
	}
	if status := schema.Revision().StatusColumn; in.revised() && slices.Contains(key, status) {
		return nil, fmt.Errorf("key includes the status column %q", status)
	}
	if in.keyAt, in.keyTypes, err = in.data.FindAll(key); err != nil {
		return nil, fmt.Errorf("key: %w", err)
	}
	if !in.stream.Keyed && len(in.stream.Key) == 0 { // an UPDATE then replaces the newest row of its key
		in.stream.Key = rowstate.Pick(in.dataAt, in.keyAt)
	}
	return in, nil
}

// revised reports whether rows can correct earlier ones.
func (in *input) revised() bool { return in.stream.Status >= 0 }

// dataOf returns the columns of data, borrowed until the next call.
func (in *input) dataOf(b table.Batch) []*column.Vector {
	in.columns = rowstate.PickInto(in.columns, b.Columns(), in.dataAt)
	return in.columns
}

// rowKeyAt returns the positions in data of the columns that say which row is corrected.
func (in *input) rowKeyAt() []int {
	at, _, _ := in.data.FindAll(in.stream.KeyNames()) // the status column is never among them
	return at
}

// checkFinal fails if a Final is not of the input's row key.
func (in *input) checkFinal(final operator.Final) error {
	if want := in.stream.KeyNames(); len(final.Keys.Columns()) != len(want) {
		return fmt.Errorf("a Final has the columns (%v), but the row key is %v", final.Keys.Schema(), want)
	}
	return nil
}

// partition implements operator.Partitioner for a step that keeps its rows by key.
func (in *input) partition(by []string) ([]string, error) {
	by, err := step.Within(by, "key", in.key)
	if err != nil || !in.revised() {
		return by, err
	}
	return step.Within(by, "rowKey", in.stream.KeyNames())
}

// sharding returns how the step is split by its key, or nil if it has none.
func (in *input) sharding(claims func([]*column.Vector, *rowstate.Tags, []int32) bool) *step.Sharding {
	return step.ShardBy(rowstate.Pick(in.dataAt, in.keyAt), in.stream, claims)
}

// savedData returns the columns of data from a snapshot. One that was not saved is null.
func (in *input) savedData(t *snapshot.Table) []*column.Vector {
	data := make([]*column.Vector, in.data.Len())
	for c, f := range in.data.Fields() {
		data[c] = t.GetOrNull(rowstate.DataPrefix+f.Name, f.Type)
	}
	return data
}

// restoreLive makes a new resolver hold the saved rows that are not final, each under its
// number among all. It returns the id of each row, or none.
func (in *input) restoreLive(s *snapshot.Snapshot, live *rowstate.Resolver, data []*column.Vector, final column.Bitmap) []int32 {
	ids := grow.To(nil, data[0].Len(), int32(none))
	var held []int32
	for row := range ids {
		if !final.Get(row) {
			ids[row], held = int32(len(held)), append(held, int32(row))
		}
	}
	var rowKey []*column.Vector
	for _, c := range in.rowKeyAt() {
		b := column.NewBuilder(data[c].Type())
		b.AppendRows(data[c], held)
		rowKey = append(rowKey, b.Vector())
	}
	if !live.Restore(rowKey, len(held), func(id int) int32 { return held[id] }) {
		s.Failf("has a row key twice")
	}
	return ids
}

// putBools adds a BOOL column to a snapshot.
func putBools(t *snapshot.Table, name string, value func(row int) bool) {
	var b bool
	t.Bools(name, func(row int) *bool {
		b = value(row)
		return &b
	})
}

// A piece lists some of the rows of a batch, for rows.Store.Put.
type piece struct{ count []int32 }

// list returns n rows from one on, or nil if they are all that the batch has.
func (p *piece) list(from, n, all int) []int32 {
	if n == all {
		return nil
	}
	p.count = grow.Count(p.count, all)
	return p.count[from:][:n]
}
