package table

import (
	"iter"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
)

// chunkRows is the size from which a batch is a chunk of its own. Smaller ones
// are gathered first, so that a row at a time costs no allocation.
const chunkRows = 1024

// Table is a list of rows that grows by chunks, so appending never moves old
// rows. It keeps every row as it came, flags included; see [Keyed] and [Fold].
// It is safe for concurrent use, and a reader sees only whole appends.
type Table struct {
	schema *Schema

	mu     sync.Mutex
	binder *Binder
	chunks []Batch
	tail   *Builder
	rows   int
}

// New returns an empty table.
func New(schema *Schema) *Table {
	return &Table{schema: schema, binder: NewBinder(schema), tail: NewBuilder(schema)}
}

// Schema returns the table's schema.
func (t *Table) Schema() *Schema { return t.schema }

// Len returns the number of rows.
func (t *Table) Len() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.rows
}

// Append appends a copy of b, fitted as by a [Binder], or nothing if it does not fit.
func (t *Table) Append(b Batch) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.add(t.binder.Bind(b))
}

// AppendArrow is Append for an Arrow record.
func (t *Table) AppendArrow(record arrow.Record) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.add(t.binder.BindArrow(record))
}

// AppendRow appends one row, as [Builder.AppendRow] does.
func (t *Table) AppendRow(values ...any) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.tail.AppendRow(values...); err != nil {
		return err
	}
	t.rows++
	return t.sealFrom(chunkRows)
}

func (t *Table) add(b Batch, err error) error {
	if err != nil {
		return err
	}
	if b.Len() < chunkRows {
		t.tail.AppendRange(b, 0, b.Len())
		t.rows += b.Len()
		return t.sealFrom(chunkRows)
	}
	if err := t.sealFrom(1); err != nil {
		return err
	}
	t.chunks = append(t.chunks, b.Clone())
	t.rows += b.Len()
	return nil
}

// sealFrom makes a chunk of the tail if it has at least that many rows.
func (t *Table) sealFrom(rows int) error {
	if t.tail.Len() < rows {
		return nil
	}
	b, err := t.tail.Batch()
	if err == nil {
		t.chunks = append(t.chunks, b.Clone())
		t.tail.Reset()
	}
	return err
}

// Batches yields the table's chunks. They never change and may be kept.
func (t *Table) Batches() iter.Seq[Batch] {
	return func(yield func(Batch) bool) {
		t.mu.Lock()
		chunks := slices.Clip(t.chunks)
		if tail, _ := t.tail.Batch(); tail.Len() > 0 {
			chunks = append(chunks, tail.Clone())
		}
		t.mu.Unlock()
		slices.Values(chunks)(yield)
	}
}
