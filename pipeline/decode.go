package pipeline

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/duration"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

// value is a part of the file, with the keys that lead to it. Its methods report
// what is wrong with it and carry on, so that one reading finds every mistake.
type value struct {
	*yaml.Node
	key    string // in its map, if it is in one
	line   int
	path   string // such as "bars: timeseries: size: "
	report *report
}

func (v value) failf(format string, args ...any) {
	v.report.addf(v.line, "%s%w", v.path, fmt.Errorf(format, args...))
}

func (v value) want(what string) {
	switch {
	case v.Kind == yaml.MappingNode:
		v.failf("want %s, not a map", what)
	case v.Kind == yaml.SequenceNode:
		v.failf("want %s, not a list", what)
	case isBlank(v.Node):
		v.failf("want %s, but nothing is given", what)
	default:
		v.failf("want %s, not %.80q", what, v.Value)
	}
}

// items returns the items of a list. Anything else is a list of one.
func (v value) items() []value {
	if isBlank(v.Node) {
		return nil
	}
	if v.Kind != yaml.SequenceNode {
		return []value{v}
	}
	items := make([]value, len(v.Content))
	for i, n := range v.Content {
		items[i] = value{Node: resolve(n), line: n.Line, path: v.path, report: v.report}
	}
	return items
}

// entries returns those of a map in order, with "<<" replaced by the ones that it brings.
func (v value) entries(what string) []value {
	if v.Kind != yaml.MappingNode {
		if !isNull(v.Node) {
			v.want(what)
		}
		return nil
	}
	var entries []value
	lines, at := map[string]int{}, -1
	for pair := range slices.Chunk(v.Content, 2) {
		key := resolve(pair[0])
		entry := value{resolve(pair[1]), key.Value, pair[0].Line, v.path + key.Value + ": ", v.report}
		switch first, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			value{key, "", entry.line, v.path, v.report}.want("a name")
		case repeated:
			entry.failf("it is given twice; the first is on line %d", first)
		default:
			if key.ShortTag() == "!!merge" {
				at = len(entries)
			}
			lines[key.Value], entries = entry.line, append(entries, entry)
		}
	}
	if at < 0 {
		return entries
	}
	var inherited []value
	for _, base := range entries[at].items() {
		base.path = v.path
		for _, entry := range base.entries("a map") {
			if _, overridden := lines[entry.key]; !overridden {
				lines[entry.key], inherited = entry.line, append(inherited, entry)
			}
		}
	}
	return slices.Replace(entries, at, at+1, inherited...)
}

func (v value) text(what string) (string, bool) {
	if v.Kind != yaml.ScalarNode || isBlank(v.Node) {
		v.want(what)
		return "", false
	}
	return v.Value, true
}

// setters maps each key that a map may have to what reads its value.
type setters map[string]func(value)

func (s setters) read(v value) {
	for _, entry := range v.entries("a map of settings") {
		if set := s[entry.key]; set != nil {
			set(entry)
		} else if !v.report.full() {
			entry.path = v.path
			entry.failf("unknown key %.80q%s", entry.key, suggest.Hint(entry.key, slices.Sorted(maps.Keys(s))))
		}
	}
}

// fieldsOf returns a setter for each field of a struct that a file can spell. That
// leaves out what only Go code can give, such as functions and tables.
func fieldsOf(config reflect.Value) setters {
	s := setters{}
	for field, target := range config.Fields() {
		if !field.IsExported() {
			continue
		}
		if set := setterOf(target.Addr().Interface()); set != nil {
			s[keyOf(field.Name)] = func(v value) {
				before := len(v.report.mistakes)
				if set(v); target.IsZero() && len(v.report.mistakes) == before {
					v.writtenZero(target)
				}
			}
		}
	}
	return s
}

// writtenZero keeps a zero in the file from passing for a setting that is left out,
// where that means something else, such as no limit.
func (v value) writtenZero(target reflect.Value) {
	switch v.key {
	case "within":
		target.SetInt(int64(merge.SameTime))
	case "size", "step", "gap", "every", "maxJump", "history", "ttl", "idleAfter":
		v.failf("it must be more than 0, or be left out")
	}
}

func keyOf(field string) string {
	if field == strings.ToUpper(field) {
		return strings.ToLower(field)
	}
	return strings.ToLower(field[:1]) + field[1:]
}

// setterOf returns what reads a value into *pointer, or nil for a type that has no spelling.
func setterOf(pointer any) func(value) {
	switch p := pointer.(type) {
	case *time.Duration:
		return func(v value) { *p = v.duration() }
	case *int:
		return func(v value) { *p = v.integer() }
	case *bool:
		return func(v value) { *p = v.boolean() }
	case *[]string:
		return func(v value) { *p = v.names() }
	case *[]expr.Named:
		return func(v value) { *p = v.expressions() }
	case **table.Schema:
		return func(v value) { *p = v.schema() }
	}
	switch target := reflect.ValueOf(pointer).Elem(); target.Kind() {
	case reflect.String:
		return func(v value) {
			text, _ := v.text("a single value")
			target.SetString(text)
		}
	case reflect.Struct:
		if fields := fieldsOf(target); len(fields) > 0 {
			return fields.read
		}
	}
	return nil
}

func (v value) duration() time.Duration {
	text, ok := v.text("a duration such as 90s or 7d")
	d, err := duration.Parse(text)
	if ok && err != nil {
		v.failf("%w", err)
	}
	return d
}

func (v value) integer() int {
	n, err := strconv.Atoi(strings.ReplaceAll(v.Value, "_", ""))
	if err != nil {
		v.want("a whole number")
	}
	return n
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

func (v value) schema() *table.Schema {
	var fields []table.Field
	before := len(v.report.mistakes)
	for _, entry := range v.entries("a map from names to types, such as {price: DOUBLE}") {
		name, ok := entry.text("a type such as DOUBLE")
		t, err := column.ParseType(name)
		if ok && err != nil {
			entry.failf("%w", err)
		}
		fields = append(fields, table.Field{Name: entry.key, Type: t})
	}
	schema, err := table.NewSchema(fields...)
	if err != nil && len(v.report.mistakes) == before {
		v.failf("%w", err)
	}
	return schema
}
