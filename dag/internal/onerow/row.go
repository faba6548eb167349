package onerow

import (
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

// A Row makes batches of one row from Go values.
type Row struct {
	cells   []*Cell
	batch   table.Batch // of those
	builder *table.Builder
}

// NewRow returns a Row for schema.
func NewRow(schema *table.Schema) *Row {
	r := &Row{builder: table.NewBuilder(schema)}
	var columns []*column.Vector
	for _, t := range schema.Types() {
		c := NewCell(t)
		r.cells, columns = append(r.cells, c), append(columns, c.Vector())
	}
	r.batch, _ = table.NewBatch(schema, columns...) // they were made to match
	return r
}

// Of returns values, as [table.Builder.AppendRow] takes them, as a batch that is
// borrowed until the next call.
func (r *Row) Of(values []any) (table.Batch, error) {
	if r.set(values) {
		return r.batch, nil
	}
	r.builder.Reset()
	if err := r.builder.AppendRow(values...); err != nil {
		return table.Batch{}, err
	}
	return r.builder.Batch()
}

// set takes only the usual Go types, and leaves the rest and all errors to the builder.
func (r *Row) set(values []any) bool {
	if len(values) != len(r.cells) {
		return false
	}
	for i, c := range r.cells {
		var fits bool
		t := c.vector.Type()
		switch x := values[i].(type) {
		case float64:
			fits = t == column.Double
			if fits {
				c.SetDouble(x)
			}
		case string:
			if fits = t.IsText(); fits {
				c.SetText(x)
			}
		case time.Time:
			fits = t == column.Timestamp && c.setTime(x)
		case int64:
			fits = c.setInteger(x)
		case int:
			fits = c.setInteger(int64(x))
		case bool:
			fits = t == column.Bool
			if fits {
				c.SetLong(0)
				column.Bitmap(c.bits[:]).Set(0, x)
			}
		case nil:
			c.SetNull()
			fits = true
		}
		if !fits {
			return false
		}
	}
	return true
}

func (c *Cell) setTime(t time.Time) bool {
	if t.IsZero() {
		c.SetNull()
		return true
	}
	nanos, err := column.Nanos(t)
	c.SetLong(nanos)
	return err == nil
}

func (c *Cell) setInteger(x int64) bool {
	c.double[0] = float64(x)
	c.SetLong(x)
	return c.vector.Type() == column.Long || c.vector.Type() == column.Double
}
