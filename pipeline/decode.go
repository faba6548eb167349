package pipeline

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/cell"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

// setters maps each key that a map may have to what reads its value.
type setters map[string]func(value)

func (s setters) read(v value) {
	for _, entry := range v.entries("a map of settings") {
		if set := s[entry.key]; set != nil {
			set(entry)
		} else if !v.report.full() {
			entry.path = v.path
			entry.failf("unknown key %.80q%s", entry.key, suggest.FullHint(entry.key, slices.Sorted(maps.Keys(s))))
		}
	}
}

// setterOf returns what reads a value into *pointer.
func setterOf(pointer any) func(value) {
	return func(v value) { v.decode(reflect.ValueOf(pointer).Elem()) }
}

// fieldsOf returns a setter for each field of a struct that a file can spell. That
// leaves out what only Go code can give, such as functions and tables.
func fieldsOf(config reflect.Value) setters {
	s := setters{}
	for field, target := range config.Fields() {
		key, option, _ := strings.Cut(field.Tag.Get("pipeline"), ",")
		switch {
		case key == "-":
		case field.Anonymous && key == "" && target.Kind() == reflect.Struct:
			maps.Copy(s, fieldsOf(target))
		case field.IsExported() && hasSpelling(field.Type, nil):
			if key == "" {
				key = keyOf(field.Name)
			}
			s[key] = func(v value) {
				if option == "path" {
					v = v.asPaths()
				}
				before := len(v.report.mistakes)
				v.decode(target)
				if target.IsZero() && len(v.report.mistakes) == before {
					v.writtenZero(config.Type(), target)
				}
			}
		}
	}
	return s
}

func keyOf(field string) string {
	if field == strings.ToUpper(field) {
		return strings.ToLower(field)
	}
	return strings.ToLower(field[:1]) + field[1:]
}

// writtenZero keeps a zero in one of weir's own configs from passing for a setting
// that is left out, where that means something else, such as no limit.
func (v value) writtenZero(config reflect.Type, target reflect.Value) {
	module := strings.TrimSuffix(reflect.TypeFor[Pipeline]().PkgPath(), "pipeline")
	if !target.CanInt() || !strings.HasPrefix(config.PkgPath(), module) {
		return
	}
	switch v.key {
	case "within":
		target.SetInt(int64(merge.SameTime))
	case "size", "step", "gap", "every", "maxJump", "history", "ttl", "idleAfter":
		v.failf("it must be more than 0, or be left out")
	}
}

// asPaths returns a text, or a list of them, as paths from the working directory.
func (v value) asPaths() value {
	node := *v.Node
	switch {
	case node.Kind == yaml.SequenceNode:
		node.Content = nil
		for _, item := range v.items() {
			node.Content = append(node.Content, item.asPaths().Node)
		}
	case node.Value != "" && node.Value != standardInput && v.report.path != "" && !filepath.IsAbs(node.Value):
		node.Value = filepath.Join(filepath.Dir(v.report.path), node.Value)
	}
	v.Node = &node
	return v
}

// unmarshaler is a type that reads itself, by trying to read the value as other types.
type unmarshaler interface {
	UnmarshalYAML(unmarshal func(any) error) error
}

// hasSpelling reports whether decode can fill a type. A type inside itself cannot be.
func hasSpelling(t reflect.Type, outer []reflect.Type) bool {
	switch reflect.New(t).Interface().(type) {
	case unmarshaler, encoding.TextUnmarshaler, **table.Schema:
		return true
	}
	if slices.Contains(outer, t) {
		return false
	}
	outer = append(outer, t)
	switch zero := reflect.Zero(t); t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return hasSpelling(t.Elem(), outer)
	case reflect.Map:
		return hasSpelling(t.Key(), outer) && hasSpelling(t.Elem(), outer)
	case reflect.Struct:
		return slices.ContainsFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool {
			return f.IsExported() && hasSpelling(f.Type, outer)
		})
	default:
		return t.Kind() == reflect.String || t.Kind() == reflect.Bool || zero.CanInt() || zero.CanUint() || zero.CanFloat()
	}
}

// decode sets target. It replaces a slice, a map or a pointer and never writes
// through one, since a registered config shares those with its copies.
func (v value) decode(target reflect.Value) {
	switch p := target.Addr().Interface().(type) {
	case *time.Duration:
		*p = v.duration()
	case *[]string:
		*p = v.names()
	case *[]expr.Named:
		*p = v.expressions()
	case **table.Schema:
		*p, _ = v.columns()
	case *timeseries.Fill:
		*p = v.fill()
	case *timeseries.Exceptions:
		*p = v.exceptions()
	case unmarshaler:
		v.check(p.UnmarshalYAML(v.try))
	case encoding.TextUnmarshaler:
		if text, ok := v.text("a single value"); ok {
			v.check(p.UnmarshalText([]byte(text)))
		}
	default:
		v.decodeKind(target)
	}
}

func (v value) check(err error) {
	if err != nil {
		v.failf("%w", err)
	}
}

// try decodes into *pointer, and returns the first mistake in place of reporting it.
func (v value) try(pointer any) error {
	target := reflect.ValueOf(pointer)
	if target.Kind() != reflect.Pointer || target.IsNil() || !hasSpelling(target.Type(), nil) {
		return fmt.Errorf("a pipeline file cannot fill a %T", pointer)
	}
	v.path, v.report = "", &report{path: v.report.path}
	v.decode(target.Elem())
	if len(v.report.mistakes) > 0 {
		return v.report.mistakes[0].Err
	}
	return nil
}

func (v value) decodeKind(target reflect.Value) {
	switch t := target.Type(); t.Kind() {
	case reflect.String:
		text, _ := v.text("a single value")
		target.SetString(text)
	case reflect.Bool:
		target.SetBool(v.boolean())
	case reflect.Struct:
		fieldsOf(target).read(v)
	case reflect.Pointer:
		fresh := reflect.New(t.Elem())
		if !target.IsNil() {
			fresh.Elem().Set(target.Elem())
		}
		v.decode(fresh.Elem())
		target.Set(fresh)
	case reflect.Slice, reflect.Array:
		items := v.items()
		if t.Kind() == reflect.Slice {
			target.Set(reflect.MakeSlice(t, len(items), len(items)))
		} else if len(items) != t.Len() {
			v.failf("want a list of %d, not of %d", t.Len(), len(items))
			return
		}
		for i, item := range items {
			item.decode(target.Index(i))
		}
	case reflect.Map:
		target.Set(reflect.MakeMap(t))
		for _, entry := range v.entries("a map") {
			name, key, element := entry, reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
			name.Node = &yaml.Node{Kind: yaml.ScalarNode, Value: entry.key}
			name.decode(key)
			entry.decode(element)
			target.SetMapIndex(key, element)
		}
	default:
		v.decodeNumber(target)
	}
}

func (v value) decodeNumber(target reflect.Value) {
	text, bits, what := strings.ReplaceAll(v.Value, "_", ""), target.Type().Bits(), "a whole number"
	var err error
	switch {
	case target.CanInt():
		var n int64
		n, err = strconv.ParseInt(text, 10, bits)
		target.SetInt(n)
	case target.CanUint():
		var n uint64
		n, err = strconv.ParseUint(text, 10, bits)
		target.SetUint(n)
	default:
		var x float64
		x, err = strconv.ParseFloat(text, bits)
		target.SetFloat(x)
		what = "a number"
	}
	if errors.Is(err, strconv.ErrRange) {
		v.failf("%.80s is out of range", v.Value)
	} else if err != nil {
		v.want(what)
	}
}

func (v value) duration() time.Duration {
	text, ok := v.text("a duration such as 90s or 7d")
	d, err := cell.ParseDuration(text)
	if ok && err != nil {
		v.failf("%w", err)
	}
	return d
}

func (v value) boolean() (b bool) {
	if isNull(v.Node) || v.Decode(&b) != nil {
		v.want("true or false")
	}
	return b
}

func (v value) names() (names []string) {
	for _, item := range v.items() {
		if name, ok := item.text("a name or a list of names"); ok {
			names = append(names, name)
		}
	}
	return names
}

// expressions reads a map from names to expressions, or a list as [expr.List] takes.
func (v value) expressions() (list []expr.Named) {
	for _, item := range v.items() {
		if item.Kind != yaml.MappingNode {
			if text, ok := item.text(`a map from names to expressions`); ok {
				list = append(list, expr.List(text)...)
			}
			continue
		}
		for _, entry := range item.entries("") {
			if isBlank(entry.Node) {
				list = append(list, expr.Named{Name: entry.key, Expr: entry.key})
			} else if text, ok := entry.text("an expression"); ok {
				list = append(list, expr.Named{Name: entry.key, Expr: text})
			}
		}
	}
	return list
}

// columns reads a map from names to types, each of which may come with where its cells are.
func (v value) columns() (_ *table.Schema, from map[string][]string) {
	var fields []table.Field
	before := len(v.report.mistakes)
	for _, entry := range v.entries("a map from names to types, such as {price: DOUBLE}") {
		field, typed := table.Field{Name: entry.key}, false
		readType := func(v value) {
			name, ok := v.text("a type such as DOUBLE")
			if t, err := column.ParseType(name); ok {
				field.Type = t
				v.check(err)
			}
			typed = true
		}
		if entry.Kind != yaml.MappingNode {
			readType(entry)
		} else {
			setters{"type": readType, "from": func(v value) {
				if from == nil {
					from = map[string][]string{}
				}
				from[field.Name] = v.names()
			}}.read(entry)
		}
		if !typed {
			entry.failf("it needs a type, as in {type: DOUBLE, from: data.price}")
		}
		fields = append(fields, field)
	}
	schema, err := table.NewSchema(fields...)
	if err == nil {
		return schema, from
	}
	if len(v.report.mistakes) == before {
		v.failf("%w", err)
	}
	return nil, nil
}
