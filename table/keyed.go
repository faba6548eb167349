package table

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/rowstate"
)

// Keyed is a table with one current row per key, in the order in which the keys
// first came. A row replaces the one with its key, and a DELETE removes it. It
// is safe for concurrent use, and a reader sees only whole appends.
//
// If the rows have a status column and a row key other than the table's key, as fills
// by account do, a key's current row is its live row that came last. Deleting that one
// uncovers the one before, so earlier rows are kept until [Keyed.Finalize] names them.
type Keyed struct {
	input  *Schema // what is appended
	schema *Schema // what is held: the input without its status column
	key    *Schema
	keyAt  []int // in input

	mu          sync.Mutex
	binder      *Binder
	dataBinder  *Binder
	keyBinder   *Binder
	finalBinder *Binder // nil if the input has no row key
	row         *Builder
	keyRow      *Builder
	view        *rowstate.View
}

// NewKeyed returns an empty table for rows of schema. With no key columns given,
// the key is the schema's row key.
func NewKeyed(schema *Schema, key ...string) (*Keyed, error) {
	if schema == nil {
		return nil, errNoSchema
	}
	if len(key) == 0 {
		key = schema.revision.RowKey
	}
	if len(key) == 0 && !schema.revision.Single {
		return nil, errors.New("a keyed table needs a key: the schema has no row key, and none was given")
	}
	k := &Keyed{input: schema, binder: NewBinder(schema), row: NewBuilder(schema)}
	var err error
	if k.schema, err = withoutStatus(schema, key); err != nil {
		return nil, err
	}
	if len(key) == 0 {
		k.key = &Schema{status: -1}
	} else if k.key, err = k.schema.Select(key...); err != nil {
		return nil, err
	}
	if k.keyAt, _, err = schema.FindAll(key); err != nil {
		return nil, err
	}
	if rowKey, err := schema.Select(schema.revision.RowKey...); err == nil {
		k.finalBinder = NewBinder(rowKey)
	}
	k.dataBinder, k.keyBinder, k.keyRow, k.view = NewBinder(k.schema), NewBinder(k.key), NewBuilder(k.key), k.emptyView()
	return k, nil
}

func (k *Keyed) emptyView() *rowstate.View { return rowstate.NewView(rowstate.Of(k.input), k.keyAt) }

// Schema returns the schema of the current rows. It has no status column, and
// its row key is the table's key.
func (k *Keyed) Schema() *Schema { return k.schema }

// Len returns the number of rows.
func (k *Keyed) Len() int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.view.Len()
}

// Append applies b, fitted as by a [Binder] to the schema given to NewKeyed. If
// b does not fit or has an unknown flag, nothing is applied. Deleting a key
// that is not there does nothing. A batch without the status column, such as a
// node's state, is all NEW.
func (k *Keyed) Append(b Batch) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.input.status < 0 || b.schema == nil || b.schema.Index(k.input.revision.StatusColumn) >= 0 {
		return k.apply(k.binder.Bind(b))
	}
	b, err := k.dataBinder.Bind(b)
	if err != nil {
		return err
	}
	status := column.NewBuilder(column.Symbol)
	rowstate.FillStatus(status, make([]rowstate.Op, b.Len()))
	if k.input.revision.Changelog {
		rowstate.FillChanges(status, make([]int32, b.Len()))
	}
	return k.apply(NewBatch(k.input, slices.Insert(slices.Clone(b.columns), k.input.status, status.Vector())...))
}

// Finalize takes the row keys of rows that will never change again, as
// dag.Stream.EachFinal gives them. If such a key comes again it is another row: Get
// then finds the newer one, and Batches yields both.
func (k *Keyed) Finalize(rowKeys Batch) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.finalBinder == nil {
		return errors.New("the table's rows have no row key")
	}
	rowKeys, err := k.finalBinder.Bind(rowKeys)
	if err == nil {
		k.view.Finalize(rowKeys.columns, nil)
	}
	return err
}

// AppendArrow is Append for an Arrow record.
func (k *Keyed) AppendArrow(record arrow.Record) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.apply(k.binder.BindArrow(record))
}

// AppendRow is Append for one row, given as to [Builder.AppendRow].
func (k *Keyed) AppendRow(values ...any) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.apply(oneRow(k.row, values))
}

func oneRow(b *Builder, values []any) (Batch, error) {
	b.Reset()
	if err := b.AppendRow(values...); err != nil {
		return Batch{}, err
	}
	return b.Batch()
}

func (k *Keyed) apply(b Batch, err error) error {
	if err != nil {
		return err
	}
	if row, reason := k.view.Check(b.columns); row >= 0 {
		return fmt.Errorf("column %q, row %d: %s", k.input.revision.StatusColumn, row, reason)
	}
	k.view.Apply(b.columns, nil, nil)
	return nil
}

// Get returns a copy of the row with the given key values: a batch of one row,
// or of none.
func (k *Keyed) Get(key ...any) (Batch, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	slots, err := k.findOne(key)
	if err != nil {
		return Batch{}, err
	}
	if slots[0] == rowstate.None {
		slots = nil
	}
	return k.copyOf(slots), nil
}

// Delete removes the row with the given key values, and reports whether there was one.
func (k *Keyed) Delete(key ...any) (bool, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	slots, err := k.findOne(key)
	if err != nil || slots[0] == rowstate.None {
		return false, err
	}
	k.view.Remove(slots[0])
	return true, nil
}

// Lookup appends to dst, a builder of the table's Schema, the current row for
// each row of b, or nulls. It finds the key columns in b by name.
func (k *Keyed) Lookup(dst *Builder, b Batch) error {
	if dst == nil || !k.schema.Equal(dst.schema) {
		return fmt.Errorf("a lookup needs a builder of the table's schema (%v)", k.schema)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.keyAt) == 0 {
		k.view.Rows.Append(dst.builders, slices.Repeat(k.only(), b.Len()))
		return nil
	}
	slots, err := k.find(k.keyBinder.Bind(b))
	if err == nil {
		k.view.Rows.Append(dst.builders, slots)
	}
	return err
}

// only finds the key of no columns.
func (k *Keyed) only() []int32 { return append(k.view.Current(true), rowstate.None)[:1] }

func (k *Keyed) findOne(key []any) ([]int32, error) {
	if len(k.keyAt) == 0 && len(key) == 0 {
		return k.only(), nil
	}
	return k.find(oneRow(k.keyRow, key))
}

func (k *Keyed) find(key Batch, err error) ([]int32, error) {
	if err != nil {
		return nil, fmt.Errorf("key: %w", err)
	}
	return k.view.Find(key.columns, nil), nil
}

// Batches yields a copy of the current rows.
func (k *Keyed) Batches() iter.Seq[Batch] {
	return func(yield func(Batch) bool) {
		k.mu.Lock()
		var chunks []Batch
		for slots := range slices.Chunk(k.view.Current(true), 16*chunkRows) {
			chunks = append(chunks, k.copyOf(slots))
		}
		k.mu.Unlock()
		slices.Values(chunks)(yield)
	}
}

func (k *Keyed) copyOf(slots []int32) Batch {
	out := NewBuilder(k.schema)
	k.view.Rows.Append(out.builders, slots)
	for i, c := range out.builders {
		out.columns[i] = c.Vector()
	}
	return Batch{k.schema, out.columns}
}
