// Package plain saves and copies plain data: booleans, numbers and strings, and
// structs, arrays and slices of them, exported or not. It serves the states of
// aggregates and state functions, users' own included.
package plain

import (
	"fmt"
	"reflect"

	"github.com/weir/weir/internal/encoding/wire"
)

// Check says what keeps a T from being plain, and otherwise whether it has a
// slice, so that assigning one does not copy all of it.
func Check[T any]() (hasSlice bool, err error) {
	return check(reflect.TypeFor[T](), map[reflect.Type]bool{})
}

// Write saves x's parts in order. Stored checkpoints depend on that order.
func Write[T any](w *wire.Writer, x *T) { writeValue(w, reflect.ValueOf(x).Elem()) }

// Read loads what Write saved.
func Read[T any](r *wire.Reader, x *T) { readValue(r, reflect.ValueOf(x).Elem()) }

// Unshare gives each slice in x memory of its own.
func Unshare[T any](x *T) { unshare(reflect.ValueOf(x).Elem()) }

func check(t reflect.Type, within map[reflect.Type]bool) (hasSlice bool, err error) {
	if within[t] {
		return false, fmt.Errorf("a %v inside another", t)
	}
	within[t] = true
	defer delete(within, t)
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			inField, err := check(field.Type, within)
			hasSlice = hasSlice || inField
			if err != nil {
				return false, err
			}
		}
		return hasSlice, nil
	case t.Kind() == reflect.Array:
		return check(t.Elem(), within)
	case t.Kind() == reflect.Slice && t.Elem().Size() > 0:
		_, err := check(t.Elem(), within)
		return true, err
	case t.Kind() == reflect.Bool, t.Kind() == reflect.String, zero.CanInt(), zero.CanUint(), zero.CanFloat():
		return false, nil
	}
	return false, fmt.Errorf("a %v", t)
}

// Field returns field i of an addressable struct, settable even if it is not exported.
func Field(v reflect.Value, i int) reflect.Value {
	field := v.Field(i)
	if field.CanSet() {
		return field
	}
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}

// eachPart calls visit for the fields of a struct or the elements of an array or slice.
func eachPart(v reflect.Value, visit func(reflect.Value)) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			visit(Field(v, i))
		}
	case reflect.Array, reflect.Slice:
		for i := range v.Len() {
			visit(v.Index(i))
		}
	}
}

func writeValue(w *wire.Writer, v reflect.Value) {
	switch {
	case v.CanFloat():
		w.Float(v.Float())
	case v.CanInt():
		w.Int64(v.Int())
	case v.CanUint():
		w.Int64(int64(v.Uint()))
	case v.Kind() == reflect.Bool:
		w.Bool(v.Bool())
	case v.Kind() == reflect.String:
		w.Text(v.String())
	case v.Kind() == reflect.Slice:
		w.Int(v.Len())
		fallthrough
	default:
		eachPart(v, func(part reflect.Value) { writeValue(w, part) })
	}
}

func readValue(r *wire.Reader, v reflect.Value) {
	switch {
	case v.CanFloat():
		v.SetFloat(r.Float())
	case v.CanInt():
		v.SetInt(r.Int64())
	case v.CanUint():
		v.SetUint(uint64(r.Int64()))
	case v.Kind() == reflect.Bool:
		v.SetBool(r.Bool())
	case v.Kind() == reflect.String:
		v.SetString(r.Text())
	case v.Kind() == reflect.Slice:
		if n := r.Len(); n > 0 {
			v.Set(reflect.MakeSlice(v.Type(), n, n))
		}
		fallthrough
	default:
		eachPart(v, func(part reflect.Value) { readValue(r, part) })
	}
}

func unshare(v reflect.Value) {
	if v.Kind() == reflect.Slice && !v.IsNil() {
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()+1), v))
	}
	eachPart(v, unshare)
}
