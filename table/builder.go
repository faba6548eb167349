package table

import (
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/weir/weir/column"
)

// Builder builds batches of one schema, reusing its memory from one to the next.
type Builder struct {
	schema   *Schema
	builders []*column.Builder
	columns  []*column.Vector
	cells    []cell
}

// NewBuilder returns an empty builder.
func NewBuilder(schema *Schema) *Builder {
	b := &Builder{schema: schema}
	if schema != nil {
		for _, f := range schema.fields {
			b.builders = append(b.builders, column.NewBuilder(f.Type))
		}
		b.columns = make([]*column.Vector, len(b.builders))
	}
	return b
}

// Columns returns the columns' builders, for appending typed values.
func (b *Builder) Columns() []*column.Builder { return b.builders }

// Len returns the number of rows in the first column.
func (b *Builder) Len() int {
	if len(b.builders) == 0 {
		return 0
	}
	return b.builders[0].Len()
}

// Batch returns the rows so far, borrowed until b is next changed. It fails if
// the columns differ in length.
func (b *Builder) Batch() (Batch, error) {
	for i, c := range b.builders {
		b.columns[i] = c.Vector()
	}
	return NewBatch(b.schema, b.columns...)
}

// Reset empties b and keeps its memory.
func (b *Builder) Reset() {
	for _, c := range b.builders {
		c.Reset()
	}
}

// AppendRange appends rows [from, to) of src, whose columns must have the
// types of b's first columns.
func (b *Builder) AppendRange(src Batch, from, to int) {
	for i, v := range src.columns {
		b.builders[i].AppendRange(v, from, to)
	}
}

// AppendRows is like AppendRange for the listed rows. A negative one gives nulls.
func (b *Builder) AppendRows(src Batch, rows []int32) {
	for i, v := range src.columns {
		b.builders[i].AppendRows(v, rows)
	}
}

// AppendRow appends one value per column, or nothing if one does not fit. It
// takes nil (or the zero time) for null, a string for text, a time.Time for
// Timestamp, any integer for Long, any number for Double, and a bool for Bool.
func (b *Builder) AppendRow(values ...any) error {
	if b.schema == nil {
		return errNoSchema
	}
	if len(values) != len(b.builders) {
		return fmt.Errorf("got %d values, but the schema has %d columns (%v)", len(values), len(b.builders), b.schema)
	}
	if b.cells == nil {
		b.cells = make([]cell, len(values))
	}
	for i, value := range values {
		if err := b.cells[i].set(b.schema.fields[i].Type, value); err != nil {
			return fmt.Errorf("column %q: %w", b.schema.fields[i].Name, err)
		}
	}
	for i, c := range b.builders {
		b.cells[i].appendTo(c)
	}
	return nil
}

// cell is a value that has been checked against its column's type.
type cell struct {
	null   bool
	long   int64 // also a Timestamp, and a Bool as 0 or 1
	double float64
	text   string
}

// set takes the usual types without reflection, since one row at a time is a hot path.
func (c *cell) set(t column.Type, value any) (err error) {
	c.null = false
	switch x := value.(type) {
	case nil:
		c.null = true
		return nil
	case string:
		if t.IsText() {
			c.text = x
			return nil
		}
	case float64:
		if t == column.Double {
			c.double = x
			return nil
		}
	case int64:
		if t == column.Long {
			c.long = x
			return nil
		}
	case time.Time:
		if t == column.Timestamp {
			return c.setTime(x)
		}
	}
	return c.setReflected(t, reflect.ValueOf(value))
}

func (c *cell) setTime(t time.Time) (err error) {
	c.null = t.IsZero()
	if !c.null {
		c.long, err = column.Nanos(t)
	}
	return err
}

func (c *cell) setReflected(t column.Type, v reflect.Value) error {
	if !holds(t, v.Type()) {
		return fmt.Errorf("a %v cannot hold a Go %s", t, v.Type().String())
	}
	c.null = v.Kind() == reflect.Pointer && v.IsNil()
	if c.null {
		return nil
	}
	switch v = reflect.Indirect(v); {
	case t == column.Timestamp:
		// Any other way out of reflection makes every argument of AppendRow escape to the heap.
		return c.setTime(*(*time.Time)(v.Addr().UnsafePointer()))
	case t.IsText():
		c.text = v.String()
	case t == column.Bool:
		c.long = 0
		if v.Bool() {
			c.long = 1
		}
	case v.CanFloat():
		c.double = v.Float()
	case v.CanInt():
		c.long, c.double = v.Int(), float64(v.Int())
	case t == column.Long && v.Uint() > math.MaxInt64:
		return fmt.Errorf("%d is too large for a LONG", v.Uint())
	default:
		c.long, c.double = int64(v.Uint()), float64(v.Uint())
	}
	return nil
}

func (c *cell) appendTo(b *column.Builder) {
	switch t := b.Type(); {
	case c.null:
		b.AppendNull()
	case t == column.Double:
		b.AppendDouble(c.double)
	case t.IsText():
		b.AppendText(c.text)
	case t == column.Bool:
		b.AppendBool(c.long != 0)
	default:
		b.AppendLong(c.long)
	}
}
