package snapshot

import (
	"reflect"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/plain"
	"github.com/weir/weir/internal/encoding/wire"
)

// Fields writes or reads a value of plain data for each row. Each number, bool or
// string in it is a column, called name and then the fields that lead to it, so the
// names of a T's fields are part of the format.
func Fields[T any](t *Table, name string, value func(row int) *T) {
	t.fields(name, reflect.TypeFor[T](), func(row int) reflect.Value { return reflect.ValueOf(value(row)).Elem() })
}

// Opaque is Fields for a type of the user's, whose names may change. It is one column
// of bytes, with the parts of each value in order.
func Opaque[T any](t *Table, name string, value func(row int) *T) {
	if t.reading {
		for row, v := 0, t.Get(name, column.String); row < t.rows && t.err == nil; row++ {
			r := wire.Continue(v.Bytes(row))
			plain.Read(r, value(row))
			if r.Close() != nil {
				t.Failf("of %s does not fit a %v", name, reflect.TypeFor[T]())
			}
		}
		return
	}
	b := column.NewBuilder(column.String)
	for row := range t.rows {
		w := new(wire.Writer)
		plain.Write(w, value(row))
		b.AppendBytes(w.Data())
	}
	t.Put(name, b.Vector())
}

func (t *Table) fields(name string, typ reflect.Type, value func(row int) reflect.Value) {
	switch {
	case typ.Kind() == reflect.Struct:
		for i := range typ.NumField() {
			field := typ.Field(i)
			inner := name + "." + strings.ToLower(field.Name[:1]) + field.Name[1:]
			t.fields(inner, field.Type, func(row int) reflect.Value { return plain.Field(value(row), i) })
		}
	case t.reading:
		t.getScalars(name, scalarType(typ), value)
	default:
		t.putScalars(name, scalarType(typ), value)
	}
}

func scalarType(typ reflect.Type) column.Type {
	switch typ.Kind() {
	case reflect.Float64:
		return column.Double
	case reflect.Bool:
		return column.Bool
	case reflect.String:
		return column.String
	}
	return column.Long
}

func (t *Table) putScalars(name string, typ column.Type, value func(row int) reflect.Value) {
	b := t.Builder(typ)
	if typ == column.Double {
		b.FillDoubles(t.rows) // so that it need not grow
		b.Reset()
	}
	for row := range t.rows {
		switch v := value(row); {
		case typ == column.Double:
			b.AppendDouble(v.Float())
		case typ == column.Bool:
			b.AppendBool(v.Bool())
		case typ == column.String:
			b.AppendText(v.String())
		case v.CanUint():
			b.AppendLong(int64(v.Uint()))
		default:
			b.AppendLong(v.Int())
		}
	}
	t.Put(name, b.Vector())
}

func (t *Table) getScalars(name string, typ column.Type, value func(row int) reflect.Value) {
	saved := t.Get(name, typ)
	for row := range t.rows {
		switch v := value(row); {
		case typ == column.Double:
			v.SetFloat(saved.Doubles()[row])
		case typ == column.Bool:
			v.SetBool(saved.Bools().Get(row))
		case typ == column.String:
			v.SetString(saved.Text(row))
		case v.CanUint():
			v.SetUint(uint64(saved.Longs()[row]))
		default:
			v.SetInt(saved.Longs()[row])
		}
	}
}
