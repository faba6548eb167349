package table

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rows"
)

// Keyed is a table with one current row per key, in the order in which the keys
// first came. A row replaces the one with its key, and a DELETE removes it. It
// is safe for concurrent use, and a reader sees only whole appends.
type Keyed struct {
	input    *Schema // what is appended
	schema   *Schema // what is held: the input without its status column
	key      *Schema
	keyAt    []int // in schema
	keyTypes []column.Type

	mu        sync.Mutex
	binder    *Binder
	keyBinder *Binder
	row       *Builder
	keyRow    *Builder
	flags     flagReader
	held      []*column.Vector
	keyedRows
}

type keyedRows struct {
	index   *keys.Index
	rows    *rows.Store
	arrival []int64 // by id: when the key came; 0 if it was deleted
	arrived int64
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
	if k.keyAt, k.keyTypes, err = k.schema.FindAll(key); err != nil {
		return nil, err
	}
	k.keyBinder, k.keyRow, k.keyedRows = NewBinder(k.key), NewBuilder(k.key), k.empty()
	return k, nil
}

func (k *Keyed) empty() keyedRows {
	return keyedRows{index: keys.New(k.keyTypes), rows: rows.New(k.schema.Types())}
}

// Schema returns the schema of the current rows. It has no status column, and
// its row key is the table's key.
func (k *Keyed) Schema() *Schema { return k.schema }

// Len returns the number of keys.
func (k *Keyed) Len() int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.index.Len()
}

// Append applies b, fitted as by a [Binder] to the schema given to NewKeyed. If
// b does not fit or has an unknown flag, nothing is applied. Deleting a key
// that is not there does nothing.
func (k *Keyed) Append(b Batch) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.apply(k.binder.Bind(b))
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
	ops, err := k.flags.read(b)
	if err != nil {
		return err
	}
	k.held = dataColumns(k.held, b)
	ids := k.index.Assign(k.held, k.keyAt)
	k.arrival = grow.To(k.arrival, k.index.Cap(), 0)
	k.rows.Grow(k.index.Cap())
	k.rows.Put(ids, k.held, nil)
	for i, id := range ids {
		if ops != nil && ops[i] == flags.Delete {
			k.arrival[id] = 0
		} else if k.arrival[id] == 0 {
			k.arrived++
			k.arrival[id] = k.arrived
		}
	}
	for i := range ops {
		if k.arrival[ids[i]] == 0 {
			k.index.Remove(ids[i])
		}
	}
	return nil
}

// Get returns a copy of the row with the given key values: a batch of one row,
// or of none.
func (k *Keyed) Get(key ...any) (Batch, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	ids, err := k.findOne(key)
	if err != nil {
		return Batch{}, err
	}
	if ids[0] == keys.Absent {
		ids = nil
	}
	return k.copyOf(ids), nil
}

// Delete removes the row with the given key values, and reports whether there was one.
func (k *Keyed) Delete(key ...any) (bool, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	ids, err := k.findOne(key)
	if err != nil || ids[0] == keys.Absent {
		return false, err
	}
	k.arrival[ids[0]] = 0
	k.index.Remove(ids[0])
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
		k.rows.Append(dst.builders, slices.Repeat(k.only(), b.Len()))
		return nil
	}
	ids, err := k.find(k.keyBinder.Bind(b))
	if err == nil {
		k.rows.Append(dst.builders, ids)
	}
	return err
}

// only finds the key of no columns.
func (k *Keyed) only() []int32 { return append(k.index.IDs(), keys.Absent)[:1] }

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
	return k.index.Find(key.columns, nil), nil
}

// Batches yields a copy of the current rows.
func (k *Keyed) Batches() iter.Seq[Batch] {
	return func(yield func(Batch) bool) {
		k.mu.Lock()
		var chunks []Batch
		for ids := range slices.Chunk(k.inOrder(), 16*chunkRows) {
			chunks = append(chunks, k.copyOf(ids))
		}
		k.mu.Unlock()
		slices.Values(chunks)(yield)
	}
}

func (k *Keyed) inOrder() []int32 {
	ids := k.index.IDs()
	slices.SortFunc(ids, func(a, b int32) int { return cmp.Compare(k.arrival[a], k.arrival[b]) })
	return ids
}

func (k *Keyed) copyOf(ids []int32) Batch {
	out := NewBuilder(k.schema)
	k.rows.Append(out.builders, ids)
	for i, c := range out.builders {
		out.columns[i] = c.Vector()
	}
	return Batch{k.schema, out.columns}
}
