package table

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/suggest"
)

// member is a struct field that stands for a column.
type member struct {
	reflect.StructField
	column string // from the tag, or else made from the field's name
	tagged bool
	symbol bool
}

func membersOf(t reflect.Type) ([]member, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%v is not a struct", t)
	}
	var members []member
	for f := range t.Fields() {
		name, option, _ := strings.Cut(f.Tag.Get("weir"), ",")
		switch embedded := f.Anonymous && f.Type.Kind() == reflect.Struct && typeOf(f.Type) == 0; {
		case name == "-" || !f.IsExported() && !embedded:
		case embedded:
			inner, err := membersOf(f.Type)
			if err != nil {
				return nil, err
			}
			for _, m := range inner {
				m.Index = append(slices.Clone(f.Index), m.Index...)
				members = append(members, m)
			}
		case option != "" && (option != "symbol" || typeOf(f.Type) != column.String):
			return nil, fmt.Errorf("%v.%s: the only tag option is \"symbol\", on a string", t, f.Name)
		case name == "":
			members = append(members, member{f, lowerFirstWord(f.Name), false, option != ""})
		default:
			members = append(members, member{f, name, true, option != ""})
		}
	}
	return members, nil
}

// lowerFirstWord turns Price into price, ID into id and URLPath into urlPath.
func lowerFirstWord(name string) string {
	runes := []rune(name)
	for i, r := range runes {
		if !unicode.IsUpper(r) || i > 0 && i+1 < len(runes) && unicode.IsLower(runes[i+1]) {
			break
		}
		runes[i] = unicode.ToLower(r)
	}
	return string(runes)
}

// find returns the position of m's column, or -1.
func (m member) find(schema *Schema) int {
	if c := schema.Index(m.column); c >= 0 || m.tagged {
		return c
	}
	bare := func(name string) string { return strings.ReplaceAll(name, "_", "") }
	return slices.IndexFunc(schema.fields, func(f Field) bool { return strings.EqualFold(bare(f.Name), bare(m.Name)) })
}

// SchemaOf returns the schema for a struct type: a column for each exported
// field, called as the field is but starting in lower case. The tag
// `weir:"name"` gives another name, `weir:",symbol"` makes a string a Symbol,
// and `weir:"-"` leaves a field out. Embedded structs are flattened.
func SchemaOf[T any]() (*Schema, error) {
	members, err := membersOf(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	fields := make([]Field, len(members))
	for i, m := range members {
		fields[i] = (Field{m.column, typeOf(m.Type)})
		if m.symbol {
			fields[i].Type = column.Symbol
		} else if fields[i].Type == 0 {
			return nil, fmt.Errorf("field %s: no column type holds a Go %v (leave it out with `weir:\"-\"`)", m.Name, m.Type)
		}
	}
	return NewSchema(fields...)
}

// FromStructs returns a batch with a copy of rows. Every column needs a field:
// the one tagged with its name (see [SchemaOf]), or the one so called, ignoring
// letter case and underscores. Other fields are ignored. Types and nulls are as
// in [FromSlices].
func FromStructs[T any](schema *Schema, rows []T) (Batch, error) {
	if schema == nil {
		return Batch{}, errNoSchema
	}
	members, err := membersOf(reflect.TypeFor[T]())
	if err != nil {
		return Batch{}, err
	}
	byColumn := make([]*member, schema.Len())
	for i, m := range members {
		if c := m.find(schema); c >= 0 && byColumn[c] == nil {
			byColumn[c] = &members[i]
		}
	}
	out, slice := NewBuilder(schema), reflect.ValueOf(rows)
	for c, m := range byColumn {
		f := schema.fields[c]
		switch {
		case m == nil:
			return Batch{}, fmt.Errorf("column %q: %v has no field for it", f.Name, reflect.TypeFor[T]())
		case !holds(f.Type, m.Type):
			return Batch{}, fmt.Errorf("column %q: a %v cannot hold field %s, a Go %v", f.Name, f.Type, m.Name, m.Type)
		}
		value := func(row int) reflect.Value { return slice.Index(row).FieldByIndex(m.Index) }
		if err := appendReflected(out.builders[c], len(rows), value); err != nil {
			return Batch{}, fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	return out.Batch()
}

// Structs returns a copy of rows as a []T. Every field of T needs a column,
// matched as in [FromStructs]; other columns are ignored. Types and nulls are
// as in [Values].
func Structs[T any](rows Rows) ([]T, error) {
	if missing(rows) {
		return nil, errNoSchema
	}
	schema := rows.Schema()
	members, err := membersOf(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	if len(members) == 0 {
		return nil, fmt.Errorf("%v has no exported field to read a column into", reflect.TypeFor[T]())
	}
	columns := make([]int, len(members))
	for i, m := range members {
		columns[i] = m.find(schema)
		if columns[i] < 0 {
			return nil, fmt.Errorf("field %s: %w", m.Name, suggest.Missing("column", m.column, schema.Names()))
		}
		if err := checkReadable(schema.fields[columns[i]], m.Type); err != nil {
			return nil, fmt.Errorf("field %s: %w", m.Name, err)
		}
	}
	var out []T
	for b := range rows.Batches() {
		at := len(out)
		out = append(out, make([]T, b.Len())...)
		slice := reflect.ValueOf(out[at:])
		for i, m := range members {
			target := func(row int) reflect.Value { return slice.Index(row).FieldByIndex(m.Index) }
			if err := readReflected(b.columns[columns[i]], target); err != nil {
				return nil, fmt.Errorf("field %s: %w", m.Name, err)
			}
		}
	}
	return out, nil
}
