package merge

import (
	"fmt"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/table"
)

const (
	// chunkRows is the most rows that are emitted at once, so that they stay in cache.
	chunkRows = 4096
	// longRun is the fewest rows that are cheaper to slice than to copy.
	longRun = 256
	// stripRows is how many rows of one column are copied before the next has its turn.
	stripRows = 128
	// poolSlack is the bytes that a pool may take before it is worth compacting.
	poolSlack = 256 << 10
)

// pool holds rows by number, in the order in which they came. Rows of all
// inputs lie in the same vectors, so any order of them is one gather a column.
// It does not know which are still needed: its owner calls keep when crowded.
type pool struct {
	schema      *table.Schema
	rows, spare *table.Builder
	symbols     []*symbols // by column; nil where there is nothing to unify
	batch       table.Batch
}

func newPool(schema *table.Schema) *pool {
	p := &pool{schema: schema, rows: table.NewBuilder(schema), symbols: make([]*symbols, schema.Len())}
	p.batch, _ = p.rows.Batch() // cannot fail: it is empty
	return p
}

// add appends rows [from, to) of columns.
func (p *pool) add(columns []*column.Vector, from, to int) error {
	p.append(columns, from, to)
	return p.refresh()
}

// append takes the columns in step, so that their waits for memory overlap.
func (p *pool) append(columns []*column.Vector, from, to int) {
	for ; from < to; from += stripRows {
		end := min(from+stripRows, to)
		for c, b := range p.rows.Columns() {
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

func (p *pool) refresh() (err error) {
	if p.batch, err = p.rows.Batch(); err != nil {
		return fmt.Errorf("too many rows are held, so set maxBuffered: %w", err)
	}
	return nil
}

// crowded reports whether keep would pay, if that many rows are needed.
func (p *pool) crowded(needed int) bool {
	return p.batch.Len() > 2*needed && p.batch.Size() > poolSlack
}

// keep drops all but the given rows, which are numbered afresh in that order.
func (p *pool) keep(rows []int32) error {
	p.swap().AppendRows(p.batch, rows)
	return p.finishKeeping()
}

// keepFrom is keep for all rows from first on.
func (p *pool) keepFrom(first int) error {
	p.swap().AppendRange(p.batch, first, p.batch.Len())
	return p.finishKeeping()
}

// replace drops all rows for rows [from, to) of columns.
func (p *pool) replace(columns []*column.Vector, from, to int) error {
	p.swap()
	p.append(columns, from, to)
	return p.finishKeeping()
}

func (p *pool) swap() *table.Builder {
	if p.spare == nil {
		p.spare = table.NewBuilder(p.schema)
	}
	p.rows, p.spare = p.spare, p.rows
	p.rows.Reset()
	return p.rows
}

func (p *pool) finishKeeping() error {
	if p.batch.Size() > 128*poolSlack && p.batch.Len() > 8*p.rows.Len() {
		p.spare = nil // a backlog has cleared
	}
	for c, s := range p.symbols {
		if s != nil {
			s.trim(p.rows.Columns()[c])
		}
	}
	return p.refresh()
}

// copyOf returns the given rows in a batch of their own.
func (p *pool) copyOf(rows []int32) (table.Batch, error) {
	out := table.NewBuilder(p.schema)
	out.AppendRows(p.batch, rows)
	return out.Batch()
}

func (p *pool) size() int {
	size := p.batch.Size()
	for _, s := range p.symbols {
		if s != nil {
			size += s.size()
		}
	}
	return size
}

func (p *pool) save(w *wire.Writer, rows []int32) error {
	b, err := p.copyOf(rows)
	w.Vectors(b.Columns())
	return err
}

// load reads what save wrote into an empty pool, and returns the number of rows.
func (p *pool) load(r *wire.Reader) int {
	columns := r.Vectors(p.schema.Types())
	for c, s := range p.symbols {
		if s != nil {
			columns[c] = s.unify(0, columns[c])
		}
	}
	if err := p.add(columns, 0, columns[0].Len()); err != nil {
		r.Failf("%w", err)
	}
	return p.batch.Len()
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

// cutter takes stretches of batches of one schema. Slicing allocates, which
// would be an allocation a row on a feed of single rows, so it copies short ones.
type cutter struct{ short *table.Builder }

// cut returns rows [from, to) of b, valid until the next call.
func (c *cutter) cut(b table.Batch, from, to int) table.Batch {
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
