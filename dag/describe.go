package dag

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// maxSettingDepth stops a config that points to itself.
const maxSettingDepth = 8

// signature is what must be the same for a node to take another's saved state.
// Checkpoints store it, so the same node must give the same text in every release.
// Settings left at zero are left out, which lets configs gain fields.
func (n *Node) signature() (settings, inputs string) {
	settings = "source"
	if n.source == nil {
		settings = kindOf(n.config)
	}
	settings += describe(reflect.ValueOf(n.config), 0)
	var parts []string
	for _, input := range n.operatorInputs() {
		part := fmt.Sprintf("%s(%v)", input.Name, input.Schema)
		if revision := input.Schema.Revision(); revision.StatusColumn != "" {
			part += fmt.Sprintf(" with status %q of row key %q", revision.StatusColumn, revision.RowKey)
		}
		parts = append(parts, part)
	}
	return settings, strings.Join(parts, "; ")
}

func kindOf(config any) string { return strings.TrimPrefix(fmt.Sprintf("%T", config), "*") }

func describe(v reflect.Value, depth int) string {
	if depth > maxSettingDepth {
		return ""
	}
	var parts []string
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return describe(v.Elem(), depth+1)
	case reflect.Struct:
		for field, value := range v.Fields() {
			empty := value.IsZero() || (value.Kind() == reflect.Slice || value.Kind() == reflect.Map) && value.Len() == 0
			if field.IsExported() && !empty && value.Kind() != reflect.Func && field.Tag.Get("checkpoint") != "-" {
				parts = append(parts, field.Name+": "+describe(value, depth+1))
			}
		}
		slices.Sort(parts)
	case reflect.Map:
		for key, value := range v.Seq2() {
			parts = append(parts, describe(key, depth+1)+": "+describe(value, depth+1))
		}
		slices.Sort(parts)
	case reflect.Slice, reflect.Array:
		for _, value := range v.Seq2() {
			parts = append(parts, describe(value, depth+1))
		}
	case reflect.String:
		return fmt.Sprintf("%q", v.String())
	case reflect.Invalid, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return ""
	default:
		return fmt.Sprint(v)
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
