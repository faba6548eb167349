package status

import (
	"errors"
	"fmt"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/internal/state/live"
	"github.com/weir/weir/internal/state/partition"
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
	c := &changelog{op: op, revised: input.StatusIndex() >= 0, out: table.NewBuilder(input), tags: column.NewBuilder(column.Symbol)}
	if c.schema, err = schema.WithRevision(revision); err != nil {
		return nil, err
	}
	keys := live.Single()
	if !revision.Single {
		if keys, err = live.New(input, revision.RowKey, "", 0); err != nil {
			return nil, err
		}
	}
	if c.latest, err = latestOf(input, revision.RowKey, keys, nil); err != nil { // it sends whole rows again
		return nil, err
	}
	return c, nil
}

type changelog struct {
	*latest
	schema  *table.Schema
	op      int
	revised bool

	flags   flags.Reader
	out     *table.Builder // of the input's schema; its status column is replaced by tags
	ops     []int32
	tags    *column.Builder
	columns []*column.Vector
}

func (c *changelog) Schema() *table.Schema { return c.schema }

func (c *changelog) Push(_ int, b table.Batch, out operator.Output) (err error) {
	c.ops = c.ops[:0]
	if c.revised {
		if b, err = c.retract(b, out); err != nil {
			return err
		}
	} else {
		c.ops = append(c.ops, make([]int32, b.Len())...) // flags.Insert
	}
	copy(c.tags.FillCodes(len(c.ops), flags.ChangelogDictionary()), c.ops)
	c.columns = append(append(c.columns[:0], b.Columns()...), nil)[:c.schema.Len()]
	c.columns[c.op] = c.tags.Vector()
	if b, err = table.NewBatch(c.schema, c.columns...); err != nil {
		return err
	}
	return out.Emit(b)
}

func (c *changelog) retract(b table.Batch, out operator.Output) (table.Batch, error) {
	ids, status := c.begin(b), b.Columns()[c.op]
	defer c.keys.End()
	c.out.Reset()
	for row, flag := range c.flags.Read(status) {
		id := ids[row]
		switch held := c.keys.Has(id); {
		case flag == flags.Unknown:
			if out.Reject(0, b, row, flags.Reason(status, row)); !held {
				c.keys.Drop(id)
			}
		case flag == flags.Delete && !held:
			out.Reject(0, b, row, reasonUnknownKey)
			c.keys.Drop(id)
		case flag == flags.Delete:
			c.sendOld(flags.Remove, id)
			c.keys.Drop(id)
		case held:
			c.sendOld(flags.UpdateBefore, id)
			c.sendNew(flags.UpdateAfter, id, b, row)
		default:
			c.keys.Add(id)
			c.sendNew(flags.Insert, id, b, row)
		}
	}
	return c.out.Batch()
}

func (c *changelog) sendOld(op, id int32) {
	c.rows.AppendRow(c.out.Columns(), id)
	c.ops = append(c.ops, op)
}

func (c *changelog) sendNew(op, id int32, b table.Batch, row int) {
	c.rows.PutRow(id, b.Columns(), row)
	c.sendOld(op, id) // from the store too, so that all symbols have one dictionary
}

func (c *changelog) Signal(_ int, s operator.Signal, out operator.Output) error {
	if final, ok := s.(operator.Final); ok {
		c.keys.Forget(final)
		c.keys.End()
	}
	return forward(s, out)
}

func (c *changelog) Partition(by []string) ([]string, error) {
	if !c.revised {
		return by, nil
	}
	return partition.Within(by, "the row key", c.key)
}
