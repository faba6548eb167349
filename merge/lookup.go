package merge

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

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
	keyAt, _, err := findJoinKey(inputs, key, key)
	if err != nil {
		return nil, err
	}
	fields, added := joinedFields(inputs, key)
	schema, err := extendedSchema(inputs[left], fields)
	if err != nil {
		return nil, err
	}
	e := enricher{schema: schema, added: added, screen: step.NewScreen(inputs[left].Schema)}
	if c.Table != nil {
		if !step.SameNames(key, rowKey) {
			return nil, fmt.Errorf("key is %v, but the table is keyed by %v", key, rowKey)
		}
		e.found = table.NewBuilder(c.Table.Schema())
		return &tableLookup{e, c.Table}, nil
	}
	e.found = table.NewBuilder(inputs[right].Schema)
	view := rowstate.NewView(rowstate.Of(inputs[right].Schema), keyAt[right])
	return &streamLookup{enricher: e, key: key, leftKeyAt: keyAt[left], tableSchema: inputs[right].Schema, table: view}, nil
}

// enricher is the left side of a lookup.
type enricher struct {
	step.Link
	schema  *table.Schema
	added   []int // the table's columns that go out
	screen  *step.Screen
	found   *table.Builder
	columns []*column.Vector
}

func (e *enricher) Schema() *table.Schema { return e.schema }

// enrich sends the rows of b beside those that find appends to found.
func (e *enricher) enrich(b table.Batch, out operator.Output, find func(table.Batch) error) error {
	b, tags, err := e.screen.Admit(b, e.In, out)
	if err != nil || b.Len() == 0 {
		return err
	}
	e.found.Reset()
	if err := find(b); err != nil {
		return err
	}
	e.columns = append(e.columns[:0], b.Columns()...)
	for _, c := range e.added {
		e.columns = append(e.columns, e.found.Columns()[c].Vector())
	}
	return e.SendColumns(out, e.schema, e.columns, tags)
}

func (e *enricher) Signal(_ int, s operator.Signal, out operator.Output) error {
	switch s.(type) {
	case operator.Watermark, operator.Final:
		e.Out = e.In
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
	return l.enrich(b, out, func(b table.Batch) error { return l.table.Lookup(l.found, b) })
}

func (l *tableLookup) State() (table.Batch, error) { return table.Concat(l.table) }

func (l *tableLookup) Snapshot() *snapshot.Snapshot { return snapshot.New() }
func (l *tableLookup) Save() ([]byte, error)        { return l.Snapshot().Bytes() }

func (l *tableLookup) Restore(state []byte) error {
	return snapshot.Restore(state, func(*wire.Reader) {}, func(*snapshot.Snapshot) {})
}

func (l *tableLookup) Partition([]string) ([]string, error) {
	return nil, errors.New("its table can change outside the graph, so a replay could give other results; feed the table as a second input")
}

// streamLookup looks into its second input.
type streamLookup struct {
	enricher
	key         []string
	leftKeyAt   []int
	tableSchema *table.Schema
	table       *rowstate.View
}

func (l *streamLookup) Push(input int, b table.Batch, out operator.Output) error {
	if input == right {
		l.table.Apply(b.Columns(), l.In, func(row int, reason string) { out.Reject(right, b, row, reason) })
		return nil
	}
	return l.enrich(b, out, func(b table.Batch) error {
		slots := l.table.Find(b.Columns(), l.leftKeyAt)
		for _, c := range l.added {
			l.table.Rows.AppendColumn(l.found.Columns()[c], slices.Index(l.table.DataAt, c), slots)
		}
		return nil
	})
}

func (l *streamLookup) Signal(input int, s operator.Signal, out operator.Output) error {
	if input == left {
		return l.enricher.Signal(input, s, out)
	}
	if final, ok := s.(operator.Final); ok && l.table.Stacked() && final.Keys.Len() > 0 {
		l.table.Finalize(final.Keys.Columns(), l.In)
	}
	return nil
}

// State returns each key's row, without a status column.
func (l *streamLookup) State() (table.Batch, error) {
	schema, err := l.tableSchema.Select(rowstate.Pick(l.tableSchema.Names(), l.table.DataAt)...)
	if err != nil {
		return table.Batch{}, err
	}
	state := table.NewBuilder(schema)
	l.table.Rows.Append(state.Columns(), l.table.Current(false))
	return state.Batch()
}

func (l *streamLookup) Stats() operator.Stats {
	return operator.Stats{Keys: l.table.Len(), Bytes: l.table.Size()}
}

func (l *streamLookup) Snapshot() *snapshot.Snapshot {
	s := snapshot.New()
	l.table.Snapshot(s)
	return s
}

func (l *streamLookup) Save() ([]byte, error) { return l.Snapshot().Bytes() }

func (l *streamLookup) Restore(state []byte) error {
	return snapshot.Restore(state, l.readFormat1, l.table.Restore)
}

// LooksUpIn tells dag.Graph.CheckPartition that each partition may have the whole table instead.
func (l *streamLookup) LooksUpIn(input int) bool { return input == right }

func (l *streamLookup) Partition(by []string) ([]string, error) {
	return step.Within(by, "key", l.key)
}
