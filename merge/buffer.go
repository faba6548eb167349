package merge

import (
	"fmt"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/state/symbols"
	"github.com/weir/weir/table"
)

const (
	// chunkRows is the most rows that are emitted at once, so that they stay in cache.
	chunkRows = 4096
	// longRun is the fewest rows that are cheaper to slice than to copy.
	longRun = 256
	// stripRows is how many rows of one column are copied before the next has its turn.
	stripRows = 128
	// bufferSlack is the bytes that a buffer may take before it is worth compacting.
	bufferSlack = 256 << 10
)

// rowBuffer holds rows by number, in the order in which they came. Rows of all
// inputs lie in the same vectors, so any order of them is one gather a column.
// It does not know which are still needed: its owner calls keep when that is worth it.
type rowBuffer struct {
	schema      *table.Schema
	rows, spare *table.Builder
	symbols     []*symbols.Unifier // by column; nil where there is nothing to unify
	batch       table.Batch
	tags        rowstate.Tags // by row, if every row came with them
}

func newRowBuffer(schema *table.Schema) *rowBuffer {
	r := &rowBuffer{schema: schema, rows: table.NewBuilder(schema), symbols: make([]*symbols.Unifier, schema.Len())}
	r.batch, _ = r.rows.Batch() // cannot fail: it is empty
	return r
}

// add appends rows [from, to) of columns.
func (r *rowBuffer) add(columns []*column.Vector, from, to int) error {
	r.append(columns, from, to)
	return r.refresh()
}

// addTags appends the tags of rows [from, to) of the batch that was last added.
func (r *rowBuffer) addTags(tags *rowstate.Tags, from, to int) {
	if tags != nil && tags.Handles != nil {
		r.tags.Handles = append(r.tags.Handles, tags.Handles[from:to]...)
	}
	if tags != nil && tags.Places != nil {
		r.tags.Places = append(r.tags.Places, tags.Places[from:to]...)
	}
}

// append takes the columns in step, so that their waits for memory overlap.
func (r *rowBuffer) append(columns []*column.Vector, from, to int) {
	for ; from < to; from += stripRows {
		end := min(from+stripRows, to)
		for c, b := range r.rows.Columns() {
			if end < to {
				prefetch(columns[c], end, min(end+stripRows, to))
			}
			b.AppendRange(columns[c], from, end)
		}
	}
}

func prefetch(v *column.Vector, from, to int) {
	if longs := v.Longs(); longs != nil {
		simd.Prefetch64(longs[from:to])
	} else if doubles := v.Doubles(); doubles != nil {
		simd.Prefetch64(doubles[from:to])
	}
}

func (r *rowBuffer) refresh() (err error) {
	if r.batch, err = r.rows.Batch(); err != nil {
		return fmt.Errorf("too many rows are held, so set maxBuffered: %w", err)
	}
	return nil
}

// worthCompacting reports whether keep would pay, if that many rows are needed.
func (r *rowBuffer) worthCompacting(needed int) bool {
	return r.batch.Len() > 2*needed && r.batch.Size() > bufferSlack
}

// keep drops all but the given rows, which are numbered afresh in that order.
func (r *rowBuffer) keep(rows []int32) error {
	r.tags = *new(rowstate.Tags).Pick(&r.tags, rows)
	r.swap().AppendRows(r.batch, rows)
	return r.finishKeeping()
}

// keepFrom is keep for all rows from first on.
func (r *rowBuffer) keepFrom(first int) error {
	r.tags.Handles = slices.Delete(r.tags.Handles, 0, min(first, len(r.tags.Handles)))
	r.tags.Places = slices.Delete(r.tags.Places, 0, min(first, len(r.tags.Places)))
	r.swap().AppendRange(r.batch, first, r.batch.Len())
	return r.finishKeeping()
}

// replace drops all rows for rows [from, to) of columns.
func (r *rowBuffer) replace(columns []*column.Vector, from, to int) error {
	r.swap()
	r.append(columns, from, to)
	return r.finishKeeping()
}

func (r *rowBuffer) swap() *table.Builder {
	if r.spare == nil {
		r.spare = table.NewBuilder(r.schema)
	}
	r.rows, r.spare = r.spare, r.rows
	r.rows.Reset()
	return r.rows
}

func (r *rowBuffer) finishKeeping() error {
	if r.batch.Size() > 128*bufferSlack && r.batch.Len() > 8*r.rows.Len() {
		r.spare = nil // a backlog has cleared
	}
	for c, s := range r.symbols {
		if s != nil {
			s.Trim(r.rows.Columns()[c])
		}
	}
	return r.refresh()
}

// copyOf returns the given rows in a batch of their own.
func (r *rowBuffer) copyOf(rows []int32) (table.Batch, error) {
	out := table.NewBuilder(r.schema)
	out.AppendRows(r.batch, rows)
	return out.Batch()
}

func (r *rowBuffer) size() int {
	size := r.batch.Size() + grow.Bytes(r.tags.Handles) + grow.Bytes(r.tags.Places)
	for _, s := range r.symbols {
		if s != nil {
			size += s.Size()
		}
	}
	return size
}

// save adds the given rows to a table.
func (r *rowBuffer) save(t *snapshot.Table, rows []int32) {
	for c, v := range r.batch.Columns() {
		b := column.NewBuilder(v.Type())
		b.AppendRows(v, rows)
		t.Put(rowstate.DataPrefix+r.schema.Field(c).Name, b.Vector())
	}
}

// fill puts saved rows in an empty buffer, and returns how many there are.
func (r *rowBuffer) fill(columns []*column.Vector, failf func(string, ...any)) int {
	for c, s := range r.symbols {
		if s != nil {
			columns[c] = s.Unify(0, columns[c])
		}
	}
	if err := r.add(columns, 0, columns[0].Len()); err != nil {
		failf("%w", err)
	}
	return r.batch.Len()
}

// appendSpan appends the numbers in [from, to).
func appendSpan(rows []int32, from, to int) []int32 {
	for row := from; row < to; row++ {
		rows = append(rows, int32(row))
	}
	return rows
}

// fifo is a queue that reuses its memory.
type fifo[T any] struct {
	all  []T
	head int
}

// items returns what is queued, valid until the next push or extend.
func (q *fifo[T]) items() []T { return q.all[q.head:] }
func (q *fifo[T]) len() int   { return len(q.all) - q.head }
func (q *fifo[T]) drop(n int) { q.head += n }
func (q *fifo[T]) push(x T)   { q.extend(1)[0] = x }

func (q *fifo[T]) pop() T {
	var zero T
	x := q.all[q.head]
	q.all[q.head] = zero
	q.head++
	return x
}

// extend adds n items, for the caller to set.
func (q *fifo[T]) extend(n int) []T {
	if live := q.items(); len(q.all)+n > cap(q.all) {
		if need := len(live) + n; 2*need > cap(q.all) || cap(q.all) > 16*(need+chunkRows) {
			q.all = make([]T, 0, 3*need)
		}
		q.all, q.head = append(q.all[:0], live...), 0
	}
	q.all = q.all[:len(q.all)+n]
	return q.all[len(q.all)-n:]
}

// slicer takes stretches of batches of one schema. Slicing allocates, which
// would be an allocation a row on a feed of single rows, so it copies short ones.
type slicer struct{ short *table.Builder }

// slice returns rows [from, to) of b, valid until the next call.
func (c *slicer) slice(b table.Batch, from, to int) table.Batch {
	if to-from >= longRun || to-from == b.Len() {
		return b.Slice(from, to)
	}
	if c.short == nil {
		c.short = table.NewBuilder(b.Schema())
	}
	c.short.Reset()
	c.short.AppendRange(b, from, to)
	short, _ := c.short.Batch() // cannot fail: it is part of a batch
	return short
}
