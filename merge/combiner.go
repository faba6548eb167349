package merge

import (
	"fmt"
	"math"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/state/symbols"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// combiner is what a merge and a union have in common: it brings the rows, Finals and
// watermarks of several inputs to one schema. That has the first input's columns, and
// then the label.
type combiner struct {
	step.Link
	schema   *table.Schema
	revised  bool
	columnAt [][]int            // by input and output column: the input's column
	symbols  []*symbols.Unifier // by output column; nil where there is nothing to unify
	labels   *column.Dictionary // the inputs' names; nil without a label
	flags    []rowstate.FlagReader

	keySchema *table.Schema // nil without a row key, whose last column is the label
	keyOrder  [][]int       // by input and row key column: its place in the input's row key

	watermarks []*columnWatermark
	orderedBy  string // the column whose watermarks are also ranks, if there is one

	columns []*column.Vector
	label   *column.Builder
}

func newCombiner(inputs []operator.Input, label string, groupBy []string) (c *combiner, err error) {
	c = &combiner{label: column.NewBuilder(column.Symbol)}
	for _, input := range inputs {
		at, err := matchColumns(inputs[0], input)
		if err != nil {
			return nil, err
		}
		flags := rowstate.NewFlagReader(rowstate.Of(input.Schema))
		flags.Retraction = rowstate.Update
		c.columnAt, c.flags = append(c.columnAt, at), append(c.flags, flags)
	}
	if c.schema, err = combinedSchema(inputs, label, groupBy); err != nil {
		return nil, err
	}
	c.revised, c.symbols = c.schema.StatusIndex() >= 0, make([]*symbols.Unifier, c.schema.Len())
	for at, f := range inputs[0].Schema.Fields() {
		if f.Type == column.Symbol {
			c.symbols[at] = symbols.NewUnifier(len(inputs))
		}
	}
	rowstate.Of(c.schema).Horizon = combinedHorizon(inputs)
	if c.schema.Len() > inputs[0].Schema.Len() {
		if c.labels, err = labelsOf(inputs); err != nil {
			return nil, err
		}
	}
	return c, c.locateRowKey(inputs)
}

func (c *combiner) Schema() *table.Schema { return c.schema }

// arrange sets c.columns to an input's rows as the output has them.
func (c *combiner) arrange(input int, b table.Batch) {
	c.columns = rowstate.PickInto(c.columns, b.Columns(), c.columnAt[input])
	for at, v := range c.columns {
		if s := c.symbols[at]; s != nil {
			c.columns[at] = s.Unify(input, v)
		}
	}
	if c.labels != nil {
		c.columns = append(c.columns, c.labelOf(input, b.Len()))
	}
}

func (c *combiner) labelOf(input, rows int) *column.Vector {
	codes := c.label.FillCodes(rows, c.labels)
	for i := range codes {
		codes[i] = int32(input)
	}
	return c.label.Vector()
}

// labelled returns an input's row keys as the output's. They are borrowed.
func (c *combiner) labelled(input int, keys table.Batch) (table.Batch, error) {
	c.columns = append(rowstate.PickInto(c.columns, keys.Columns(), c.keyOrder[input]), c.labelOf(input, keys.Len()))
	return table.NewBatch(c.keySchema, c.columns...)
}

// columnWatermark follows the watermarks of one column.
type columnWatermark struct {
	column string
	orders bool    // it is the column that is merged on
	passed []int64 // by input: the newest watermark that no held row is before
	sent   int64
}

// positionOf returns where a column is in c.watermarks, to which it may add it.
func (c *combiner) positionOf(name string) int {
	if at := slices.IndexFunc(c.watermarks, func(w *columnWatermark) bool { return w.column == name }); at >= 0 {
		return at
	}
	c.watermarks = append(c.watermarks, &columnWatermark{
		column: name, orders: name != "" && name == c.orderedBy,
		passed: slices.Repeat([]int64{math.MinInt64}, len(c.columnAt)), sent: math.MinInt64,
	})
	return len(c.watermarks) - 1
}

func (c *combiner) watermarkOf(name string) *columnWatermark {
	at := c.positionOf(name)
	return c.watermarks[at]
}

// announce sends the furthest watermark that has passed, or limit if that is
// less, unless one as far has been sent.
func (w *columnWatermark) announce(limit int64, out operator.Output) error {
	at := min(limit, slices.Max(w.passed))
	if at <= w.sent {
		return nil
	}
	w.sent = at
	return out.Signal(operator.Watermark{Column: w.column, At: at})
}

// saveWatermarks writes or reads a table with a row for each column that has had one.
func (c *combiner) saveWatermarks(s *snapshot.Snapshot) {
	t := sharedTable(s, "watermarks", len(c.watermarks))
	all := grow.To(slices.Clone(c.watermarks), t.Len(), nil)
	if t.Reading() {
		for row, names := 0, t.Get("column", column.String); row < t.Len(); row++ {
			all[row] = c.watermarkOf(names.Text(row))
		}
	} else {
		snapshot.Fields(t, "column", func(row int) *string { return &all[row].column })
	}
	t.Longs("sent", func(row int) *int64 { return &all[row].sent })
	for input := range c.columnAt {
		t.Longs(fmt.Sprint("passed.", input), func(row int) *int64 { return &all[row].passed[input] })
	}
}
