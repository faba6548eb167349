package status

import (
	"errors"
	"fmt"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

const opColumn = "op"

// Changelog describes a step that rewrites a stream with a row key as
// retractions. The status column becomes "op": +I for a new row; -U with the old
// values, then +U with the new; -D with the old values. An append-only stream
// gains an op column of +I.
type Changelog struct{}

// Build implements [operator.Config].
func (Changelog) Build(inputs ...operator.Input) (operator.Operator, error) {
	input, err := operator.OneInput(inputs)
	if err != nil {
		return nil, err
	}
	revision, fields, op := input.Revision(), input.Fields(), input.StatusIndex()
	switch {
	case revision.Changelog:
		return nil, errors.New("its input is a changelog already")
	case !revision.Keyed():
		return nil, errors.New("its input has no row key; tag it with a status step, or declare rowKey on its source")
	case input.Index(opColumn) >= 0 && input.Index(opColumn) != op:
		return nil, fmt.Errorf("the input already has a column %q; rename it with select", opColumn)
	case op < 0:
		op, fields = len(fields), append(fields, table.Field{})
	}
	fields[op] = table.Field{Name: opColumn, Type: column.Symbol}
	schema, err := table.NewSchema(fields...)
	if err != nil {
		return nil, err
	}
	revision.StatusColumn, revision.Changelog = opColumn, true
	c := &changelog{op: op, input: input, live: rowstate.NewTable(rowstate.Of(input)), status: column.NewBuilder(column.Symbol)}
	if c.schema, err = schema.WithRevision(revision); err != nil {
		return nil, err
	}
	c.out = table.NewBuilder(c.schema)
	return c, nil
}

type changelog struct {
	step.Link
	input, schema *table.Schema
	op            int             // the position of the op column
	live          *rowstate.Table // stays empty if the input is append-only

	out        *table.Builder
	slots, ops []int32
	status     *column.Builder
	columns    []*column.Vector
}

func (c *changelog) Schema() *table.Schema { return c.schema }

func (c *changelog) Push(_ int, b table.Batch, out operator.Output) error {
	if c.input.StatusIndex() < 0 {
		c.ops = grow.To(c.ops, b.Len(), rowstate.Insert)
		rowstate.FillChanges(c.status, c.ops[:b.Len()])
		c.columns = append(append(c.columns[:0], b.Columns()...), c.status.Vector())
		return c.SendColumns(out, c.schema, c.columns, nil)
	}
	c.live.Apply(b.Columns(), c.In, nil)
	defer c.live.End()
	c.slots, c.ops = c.slots[:0], c.ops[:0]
	for row, op := range c.live.Ops {
		switch old, slot := c.live.Old[row], c.live.New[row]; op {
		case rowstate.New:
			c.slots, c.ops = append(c.slots, slot), append(c.ops, rowstate.Insert)
		case rowstate.Update:
			c.slots, c.ops = append(c.slots, old, slot), append(c.ops, rowstate.UpdateBefore, rowstate.UpdateAfter)
		case rowstate.Delete:
			c.slots, c.ops = append(c.slots, old), append(c.ops, rowstate.Remove)
		default:
			out.Reject(0, b, row, c.live.Reason(row))
		}
	}
	c.out.Reset()
	for stored, at := range c.live.DataAt {
		c.live.Rows.AppendColumn(c.out.Columns()[at], stored, c.slots)
	}
	rowstate.FillChanges(c.out.Columns()[c.op], c.ops)
	return emit(c.out, out)
}

func (c *changelog) Signal(_ int, s operator.Signal, out operator.Output) error {
	if final, ok := s.(operator.Final); ok && final.Keys.Len() > 0 {
		c.live.Finalize(final.Keys.Columns(), c.In, nil)
	}
	return forward(s, out)
}

// State returns the live rows, each as NEW.
func (c *changelog) State() (table.Batch, error) {
	schema, err := c.input.WithRevision(table.Revision{RowKey: c.input.Revision().RowKey})
	if err != nil {
		return table.Batch{}, err
	}
	state, slots := table.NewBuilder(schema), c.live.InOrder()
	for i, id := range slots {
		slots[i] = c.live.SlotOf(id)
	}
	c.live.Rows.Append(rowstate.Pick(state.Columns(), c.live.DataAt), slots)
	if c.input.StatusIndex() >= 0 {
		rowstate.FillStatus(state.Columns()[c.op], make([]rowstate.Op, len(slots)))
	}
	return state.Batch()
}

func (c *changelog) Stats() operator.Stats {
	return operator.Stats{Keys: c.live.Len(), Bytes: c.live.Size()}
}

func (c *changelog) Partition(by []string) ([]string, error) {
	if c.input.StatusIndex() < 0 {
		return by, nil
	}
	return step.Within(by, "the row key", c.input.Revision().RowKey)
}

func (c *changelog) Snapshot() *snapshot.Snapshot {
	s := snapshot.New()
	c.live.Snapshot(s, "rows")
	return s
}

func (c *changelog) Save() ([]byte, error) { return c.Snapshot().Bytes() }

func (c *changelog) Restore(state []byte) error {
	return snapshot.Restore(state, c.readFormat1, func(s *snapshot.Snapshot) { c.live.Restore(s, "rows") })
}
