package query

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/compute/stat"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

// Groups is a query whose rows are grouped, and wait for [Groups.Aggregate] or [Groups.Pivot].
type Groups struct {
	query Query
	key   []string
}

// GroupBy groups the rows that are equal in some columns. Null is a value like any other.
// With no columns there is one group, even if there are no rows.
func (q Query) GroupBy(key ...string) Groups { return Groups{q, slices.Clone(key)} }

// Aggregate gives a row for each group, in the order in which they first appear: its key,
// then metrics as in a window, such as "vwap = wavg(price, size)". first and last go by
// the order of the rows.
func (g Groups) Aggregate(metrics ...string) Query {
	named := expr.List(metrics...)
	return g.query.then("group by", func(in stream) (stream, error) { return planGroups(in, g.key, named) })
}

// A grouping computes the metrics of every group.
type grouping struct {
	schema             *table.Schema
	keyAt              []int
	index              *keys.Index
	set                *aggregate.Set
	arguments, metrics *term.Program

	slotOf []aggregate.Slot // by id; None until its first row
	ids    []int32          // in order of appearance
	cells  cells

	key            []*column.Vector
	keyColumns     []*column.Builder
	unknown, found []int32
	zeros          []int64
}

func planGroups(in stream, key []string, metrics []expr.Named) (stream, error) {
	if len(metrics) == 0 {
		return stream{}, errors.New(`there are no metrics: give at least one, such as "n = count()"`)
	}
	keyAt, types, err := in.schema.FindAll(key)
	if err != nil {
		return stream{}, err
	}
	fields := rowstate.Pick(in.schema.Fields(), keyAt)
	graph := term.NewGraph(term.Scope{Columns: in.schema.Fields(), Functions: stat.Aggregates(), Grouped: true, GroupColumns: fields})
	outputs := graph.GroupColumns()
	for _, m := range metrics {
		t, err := graph.Define(m.Name, m.Expr)
		if err != nil {
			return stream{}, fmt.Errorf("metric %q: %w", cmp.Or(m.Name, m.Expr), err)
		}
		outputs, fields = append(outputs, t), append(fields, table.Field{Name: m.Name, Type: t.Type})
	}
	calls := term.Calls(outputs...)
	g := &grouping{keyAt: keyAt, index: keys.New(types), set: aggregate.NewSet(calls)}
	for _, t := range types {
		g.keyColumns = append(g.keyColumns, column.NewBuilder(t))
	}
	g.arguments = term.NewProgram(graph.Columns(), g.set.Arguments())
	g.metrics = term.NewProgram(slices.Concat(graph.GroupColumns(), calls), outputs)
	g.schema, err = table.NewSchema(fields...)
	return stream{g.schema, func(to sink) error {
		if err := in.each(g.add); err != nil {
			return err
		}
		return g.send(to)
	}}, err
}

func (g *grouping) add(b table.Batch) error {
	arguments, err := g.arguments.Eval(b.Len(), b.Columns())
	if err != nil {
		return fmt.Errorf("group by: %w", err)
	}
	g.key, g.zeros = rowstate.PickInto(g.key, b.Columns(), g.keyAt), grow.To(g.zeros, b.Len(), 0)
	g.set.Begin()
	g.set.Bind(arguments, g.zeros, g.zeros) // so that the rows' own order is what counts
	if slots := g.set.Room(b.Len()); len(g.key) > 0 && tuning.FastPaths() && g.cells.find(g.key) {
		g.findByCells(slots)
	} else {
		g.find(slots, g.index.Assign(b.Columns(), g.keyAt))
	}
	g.set.Added(b.Len())
	g.set.Run()
	return nil
}

// findByCells sets the slot of each row, and asks the index only for cells that are not known.
func (g *grouping) findByCells(slots []aggregate.Slot) {
	simd.Gather32(slots, g.cells.slots, g.cells.at)
	g.unknown = g.unknown[:0]
	for row, slot := range slots {
		if slot == aggregate.None {
			g.unknown = append(g.unknown, int32(row))
		}
	}
	if len(g.unknown) == 0 {
		return
	}
	for k, b := range g.keyColumns {
		b.Reset()
		b.AppendRows(g.key[k], g.unknown)
		g.key[k] = b.Vector()
	}
	found := g.index.Assign(g.key, nil)
	g.found = grow.Scratch(g.found, len(found))
	g.find(g.found, found)
	for i, row := range g.unknown {
		slots[row], g.cells.slots[g.cells.at[row]] = g.found[i], g.found[i]
	}
}

// find sets the slot of each id, and opens the groups that are new.
func (g *grouping) find(slots []aggregate.Slot, ids []int32) {
	g.slotOf = grow.To(g.slotOf, g.index.Cap(), aggregate.None)
	if len(g.ids) == g.index.Len() {
		simd.Gather32(slots, g.slotOf, ids)
		return
	}
	g.ids = grow.Room(g.ids, g.index.Len()-len(g.ids))
	for row, id := range ids {
		if g.slotOf[id] == aggregate.None {
			g.slotOf[id], g.ids = g.set.New(), append(g.ids, id)
		}
		slots[row] = g.slotOf[id]
	}
}

func (g *grouping) send(to sink) error {
	if len(g.keyAt) == 0 && len(g.ids) == 0 {
		g.slotOf, g.ids = []aggregate.Slot{g.set.New()}, []int32{0}
	}
	g.set.Begin()
	var inputs []*column.Vector
	for ids := range slices.Chunk(g.ids, batchRows) {
		inputs = inputs[:0]
		for k, b := range g.keyColumns {
			b.Reset()
			g.index.AppendColumn(b, k, ids)
			inputs = append(inputs, b.Vector())
		}
		for _, id := range ids {
			g.set.EmitLast(g.slotOf[id])
		}
		for _, results := range g.set.Run() {
			inputs = append(inputs, results.Finish())
		}
		columns, err := g.metrics.Eval(len(ids), inputs)
		if err != nil {
			return fmt.Errorf("group by: %w", err)
		}
		b, err := table.NewBatch(g.schema, columns...)
		if err == nil {
			err = to(b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
