package table

import (
	"fmt"
	"reflect"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/arrowvec"
)

// typeOf returns the column type for a Go type or a pointer to one, or 0.
func typeOf(t reflect.Type) column.Type {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return column.Timestamp
	case kind == reflect.String:
		return column.String
	case kind == reflect.Bool:
		return column.Bool
	case kind == reflect.Float32 || kind == reflect.Float64:
		return column.Double
	case reflect.Int <= kind && kind <= reflect.Uint64:
		return column.Long
	}
	return 0
}

// holds reports whether a column of type t can take values of a Go type.
func holds(t column.Type, goType reflect.Type) bool { return arrowvec.Fits(typeOf(goType), t) }

// FromSlices returns a batch with a copy of one Go slice per column of schema.
// The elements may be of the types that [Builder.AppendRow] takes, or pointers
// to them, where nil is null.
func FromSlices(schema *Schema, slices ...any) (Batch, error) {
	if schema == nil {
		return Batch{}, errNoSchema
	}
	if len(slices) != schema.Len() {
		return Batch{}, fmt.Errorf("got %d slices, but the schema has %d columns (%v)", len(slices), schema.Len(), schema)
	}
	out := NewBuilder(schema)
	for i, slice := range slices {
		if err := appendSlice(out.builders[i], slice); err != nil {
			return Batch{}, fmt.Errorf("column %q: %w", schema.fields[i].Name, err)
		}
	}
	return out.Batch()
}

func appendSlice(b *column.Builder, slice any) error {
	if doubles, ok := slice.([]float64); ok && b.Type() == column.Double {
		copy(b.FillDoubles(len(doubles)), doubles)
		return nil
	}
	if longs, ok := slice.([]int64); ok && b.Type() == column.Long {
		copy(b.FillLongs(len(longs)), longs)
		return nil
	}
	v := reflect.ValueOf(slice)
	if v.Kind() != reflect.Slice || !holds(b.Type(), v.Type().Elem()) {
		return fmt.Errorf("a %v cannot hold a Go %T", b.Type(), slice)
	}
	return appendReflected(b, v.Len(), v.Index)
}

func appendReflected(b *column.Builder, n int, value func(row int) reflect.Value) error {
	var c cell
	for row := range n {
		if err := c.setReflected(b.Type(), value(row)); err != nil {
			return fmt.Errorf("row %d: %w", row, err)
		}
		c.appendTo(b)
	}
	return nil
}

// Values returns a copy of the named column as a []T. T is a string for Symbol
// and String, a time.Time for Timestamp, a bool for Bool, a float for Double,
// and any number for Long. A null gives T's zero value, so use a pointer, as in
// Values[*float64], to tell the two apart.
func Values[T any](rows Rows, name string) ([]T, error) {
	if missing(rows) {
		return nil, errNoSchema
	}
	c, err := rows.Schema().Find(name)
	if err != nil {
		return nil, err
	}
	if err := checkReadable(rows.Schema().fields[c], reflect.TypeFor[T]()); err != nil {
		return nil, err
	}
	var out []T
	for b := range rows.Batches() {
		at := len(out)
		out = append(out, make([]T, b.Len())...)
		if err := readReflected(b.columns[c], reflect.ValueOf(out[at:]).Index); err != nil {
			return nil, fmt.Errorf("column %q: %w", name, err)
		}
	}
	return out, nil
}

func checkReadable(f Field, goType reflect.Type) error {
	if !arrowvec.Fits(f.Type, typeOf(goType)) {
		return fmt.Errorf("column %q is %v, which a Go %v cannot hold", f.Name, f.Type, goType)
	}
	return nil
}

// readReflected sets each target, which is zero and addressable, to its row of v.
func readReflected(v *column.Vector, target func(row int) reflect.Value) error {
	for row := range v.Len() {
		if v.IsNull(row) {
			continue
		}
		dst := target(row)
		if dst.Kind() == reflect.Pointer {
			dst.Set(reflect.New(dst.Type().Elem()))
			dst = dst.Elem()
		}
		switch v.Type() {
		case column.Timestamp:
			t, _ := reflect.TypeAssert[*time.Time](dst.Addr())
			*t = v.Time(row)
		case column.Double:
			dst.SetFloat(v.Doubles()[row])
		case column.Bool:
			dst.SetBool(v.Bools().Get(row))
		case column.Long:
			if err := setInteger(dst, v.Longs()[row]); err != nil {
				return err
			}
		default:
			dst.SetString(v.Text(row))
		}
	}
	return nil
}

func setInteger(dst reflect.Value, x int64) error {
	switch {
	case dst.CanFloat():
		dst.SetFloat(float64(x))
	case dst.CanInt() && !dst.OverflowInt(x):
		dst.SetInt(x)
	case dst.CanUint() && x >= 0 && !dst.OverflowUint(uint64(x)):
		dst.SetUint(uint64(x))
	default:
		return fmt.Errorf("%d does not fit a Go %v", x, dst.Type())
	}
	return nil
}
