package aggregate

import (
	"reflect"

	"github.com/weir/weir/internal/wire"
)

// Plain reports whether a T consists only of numbers, bools and strings, in
// structs and arrays. Assignment copies such a value whole, and it can be saved.
func Plain[T any]() bool {
	plain := true
	leaves(reflect.ValueOf(new(T)).Elem(), func(v reflect.Value) {
		plain = plain && (v.CanFloat() || v.CanInt() || v.CanUint() || v.Kind() == reflect.Bool || v.Kind() == reflect.String)
	})
	return plain
}

func savePlain[T any](w *wire.Writer, value *T) {
	leaves(reflect.ValueOf(value).Elem(), func(v reflect.Value) {
		switch {
		case v.CanFloat():
			w.Float(v.Float())
		case v.CanInt():
			w.Int64(v.Int())
		case v.CanUint():
			w.Int64(int64(v.Uint()))
		case v.Kind() == reflect.Bool:
			w.Bool(v.Bool())
		default:
			w.Text(v.String())
		}
	})
}

func loadPlain[T any](r *wire.Reader, value *T) {
	leaves(reflect.ValueOf(value).Elem(), func(v reflect.Value) {
		switch {
		case v.CanFloat():
			v.SetFloat(r.Float())
		case v.CanInt():
			v.SetInt(r.Int64())
		case v.CanUint():
			v.SetUint(uint64(r.Int64()))
		case v.Kind() == reflect.Bool:
			v.SetBool(r.Bool())
		default:
			v.SetString(r.Text())
		}
	})
}

// leaves visits what is inside v's structs and arrays, unexported fields included.
func leaves(v reflect.Value, visit func(reflect.Value)) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			field := v.Field(i)
			leaves(reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem(), visit)
		}
	case reflect.Array:
		for i := range v.Len() {
			leaves(v.Index(i), visit)
		}
	default:
		visit(v)
	}
}
