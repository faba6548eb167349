package merge

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/partition"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

const lookupVersion = 1

// Lookup gives each left row the other columns of the current row of a keyed
// table, or nulls. It never waits, and a change to the table does not change
// rows that were sent. The left input keeps its status column and row key.
//
// The table is either a second input, which is folded by Key and is the
// operator's state, or Table. A column of it whose name is taken gets that
// input's name, or "table", and "_" in front.
type Lookup struct {
	// Key names the columns that must be equal. The default is the table's row key.
	Key []string
	// Table, if there is only one input, is looked into as each batch comes. It
	// may change while rows flow, and is not part of the operator's checkpoint.
	Table *table.Keyed `checkpoint:"-"`
}

// Build implements [operator.Config].
func (c Lookup) Build(inputs ...operator.Input) (operator.Operator, error) {
	if c.Table != nil {
		if len(inputs) != 1 {
			return nil, fmt.Errorf("a lookup with a Table takes one input, but has %d", len(inputs))
		}
		inputs = []operator.Input{inputs[left], {Name: "table", Schema: c.Table.Schema()}}
	} else if len(inputs) != 2 {
		return nil, fmt.Errorf("lookup takes two inputs, from: [left, table], but has %d", len(inputs))
	}
	if err := checkSchemas(inputs); err != nil {
		return nil, err
	}
	key, rowKey := slices.Clone(c.Key), inputs[right].Schema.Revision().RowKey
	if len(key) == 0 {
		key = rowKey
	}
	if len(key) == 0 {
		return nil, errors.New("key is missing: name the columns to look rows up by")
	}
	joinKey, err := newJoinKey(key, inputs)
	if err != nil {
		return nil, err
	}
	schema, added, err := joinedSchema(inputs, key)
	if err != nil {
		return nil, err
	}
	e := enricher{schema: schema, added: added, status: newStatusReader(inputs[left].Schema)}
	if c.Table != nil {
		if !sameSet(key, rowKey) {
			return nil, fmt.Errorf("key is %v, but the table is keyed by %v", key, rowKey)
		}
		e.found = table.NewBuilder(c.Table.Schema())
		return &tableLookup{e, c.Table}, nil
	}
	folded, err := newFolded(inputs[right].Schema, key, joinKey)
	if err != nil {
		return nil, err
	}
	e.found = table.NewBuilder(inputs[right].Schema)
	return &streamLookup{e, key, folded}, nil
}

// enricher is the left side of a lookup.
type enricher struct {
	schema  *table.Schema
	added   []int // the table's columns that go out
	status  statusReader
	found   *table.Builder
	columns []*column.Vector
}

func (e *enricher) Schema() *table.Schema { return e.schema }

// emit sends b beside the rows that were found for it.
func (e *enricher) emit(b table.Batch, out operator.Output) error {
	e.columns = append(e.columns[:0], b.Columns()...)
	for _, c := range e.added {
		e.columns = append(e.columns, e.found.Columns()[c].Vector())
	}
	joined, err := table.NewBatch(e.schema, e.columns...)
	if err != nil {
		return err
	}
	return out.Emit(joined)
}

func (e *enricher) Signal(_ int, s operator.Signal, out operator.Output) error {
	switch s.(type) {
	case operator.Watermark, operator.Final:
		return out.Signal(s)
	}
	return nil
}

// tableLookup looks into a table that belongs to the caller.
type tableLookup struct {
	enricher
	table *table.Keyed
}

func (l *tableLookup) Push(_ int, b table.Batch, out operator.Output) error {
	return l.status.sift(b, out, l.enrich)
}

func (l *tableLookup) enrich(b table.Batch, out operator.Output) error {
	l.found.Reset()
	if err := l.table.Lookup(l.found, b); err != nil {
		return err
	}
	return l.emit(b, out)
}

func (l *tableLookup) State() (table.Batch, error) { return table.Concat(l.table) }
func (l *tableLookup) Save() ([]byte, error)       { return wire.NewWriter(lookupVersion).Data(), nil }
func (l *tableLookup) Restore(state []byte) error {
	return wire.NewReader(state, lookupVersion).Close()
}

func (l *tableLookup) Partition([]string) ([]string, error) {
	return nil, errors.New("its table can change outside the graph, so a replay could give other results; feed the table as a second input")
}

// streamLookup looks into its second input.
type streamLookup struct {
	enricher
	key   []string
	table *folded
}

func (l *streamLookup) Push(input int, b table.Batch, out operator.Output) error {
	if input == left {
		return l.status.sift(b, out, l.enrich)
	}
	l.table.apply(b, out)
	return nil
}

func (l *streamLookup) enrich(b table.Batch, out operator.Output) error {
	l.found.Reset()
	slots := l.table.find(b)
	for _, c := range l.added {
		l.table.rows.AppendColumn(l.found.Columns()[c], c, slots)
	}
	return l.emit(b, out)
}

func (l *streamLookup) Signal(input int, s operator.Signal, out operator.Output) error {
	if input == left {
		return l.enricher.Signal(input, s, out)
	}
	if final, ok := s.(operator.Final); ok {
		l.table.finalize(final.Keys)
	}
	return nil
}

func (l *streamLookup) State() (table.Batch, error) { return l.table.current() }

func (l *streamLookup) Stats() operator.Stats {
	return operator.Stats{Keys: l.table.index.Len(), Bytes: l.table.size()}
}

func (l *streamLookup) Save() ([]byte, error) {
	w := wire.NewWriter(lookupVersion)
	l.table.save(w)
	return w.Data(), nil
}

func (l *streamLookup) Restore(state []byte) error {
	r := wire.NewReader(state, lookupVersion)
	l.table.load(r)
	return r.Close()
}

// LooksUpIn tells dag.Graph.CheckPartition that each partition may have the whole table instead.
func (l *streamLookup) LooksUpIn(input int) bool { return input == right }

func (l *streamLookup) Partition(by []string) ([]string, error) {
	return partition.Within(by, "key", l.key)
}
