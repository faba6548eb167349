package dag

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/table"
)

// maxSettingDepth stops a config that points to itself.
const maxSettingDepth = 8

// A signature is what must agree for a node to take another's saved state. Checkpoints
// store it, so the same node must give the same one in every release.
type signature struct {
	kind string
	// settings leaves out those that are zero, which lets configs gain fields.
	settings map[string]string
	inputs   []inputSignature
}

type inputSignature struct {
	name     string
	revision string
	columns  []string // each a name and a type
}

func (n *Node) signature() signature {
	s := signature{kind: n.kind(), settings: settingsOf(reflect.ValueOf(n.config), 0)}
	maps.Copy(s.settings, n.link.Spellings)
	maps.DeleteFunc(s.settings, func(_, value string) bool { return value == "" })
	for _, input := range n.operatorInputs() {
		in := inputSignature{name: input.Name, revision: describeRevision(input.Schema.Revision())}
		for _, f := range input.Schema.Fields() {
			in.columns = append(in.columns, f.Name+" "+f.Type.String())
		}
		s.inputs = append(s.inputs, in)
	}
	return s
}

func (n *Node) kind() string {
	if n.source != nil {
		return "source"
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", n.config), "*")
}

func describeRevision(r table.Revision) string {
	if r.StatusColumn == "" {
		return ""
	}
	return fmt.Sprintf(" with status %q of row key %q", r.StatusColumn, r.RowKey)
}

// differences lists what keeps a node with signature s from taking the state that was
// saved under another. Its inputs may have gained or lost columns if its state is by name.
func (s signature) differences(saved signature, byName bool) (found []string) {
	if s.kind != saved.kind {
		return []string{fmt.Sprintf("from %s to %s", saved.kind, s.kind)}
	}
	names := slices.Concat(slices.Collect(maps.Keys(s.settings)), slices.Collect(maps.Keys(saved.settings)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		was, is := saved.settings[name], s.settings[name]
		added, unselected := was == "" && strings.Contains(name, "."), is == "" && strings.HasPrefix(name, "Columns.")
		if was != is && !added && !unselected {
			found = append(found, fmt.Sprintf("%s from %s to %s", name, cmp.Or(was, "none"), cmp.Or(is, "none")))
		}
	}
	if was, is := saved.inputNames(), s.inputNames(); was != is {
		return append(found, fmt.Sprintf("its input from %s to %s", was, is))
	}
	for i, in := range s.inputs {
		was, is := saved.inputs[i].columns, in.columns
		if byName {
			was, is = namedIn(was, is), namedIn(is, was)
		}
		lost, gained := without(was, is), without(is, was)
		switch {
		case lost != "" && gained != "":
			found = append(found, fmt.Sprintf("its input %s, which has %s in place of %s", in.name, gained, lost))
		case lost != "":
			found = append(found, fmt.Sprintf("its input %s, which has lost %s", in.name, lost))
		case byName:
		case gained != "":
			found = append(found, fmt.Sprintf("its input %s, which has gained %s", in.name, gained))
		case !slices.Equal(in.columns, saved.inputs[i].columns):
			found = append(found, fmt.Sprintf("the order of the columns of its input %s", in.name))
		}
	}
	return found
}

func (s signature) inputNames() string {
	var names []string
	for _, in := range s.inputs {
		names = append(names, in.name+in.revision)
	}
	return strings.Join(names, ", ")
}

// namedIn returns the columns whose names are among those of others.
func namedIn(columns, others []string) []string {
	name := func(column string) string { return column[:strings.LastIndexByte(column, ' ')+1] }
	return slices.DeleteFunc(slices.Clone(columns), func(column string) bool {
		return !slices.ContainsFunc(others, func(other string) bool { return name(other) == name(column) })
	})
}

func without(all, others []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(all), func(x string) bool { return slices.Contains(others, x) }), ", ")
}

func (s signature) write(w *wire.Writer) {
	w.Text(s.kind)
	wire.PutSlice(w, slices.Sorted(maps.Keys(s.settings)), func(name string) {
		w.Text(name)
		w.Text(s.settings[name])
	})
	wire.PutSlice(w, s.inputs, func(in inputSignature) {
		w.Text(in.name)
		w.Text(in.revision)
		wire.PutSlice(w, in.columns, w.Text)
	})
}

func readSignature(r *wire.Reader) signature {
	s := signature{kind: r.Text(), settings: map[string]string{}}
	for _, pair := range wire.GetSlice(r, func() [2]string { return [2]string{r.Text(), r.Text()} }) {
		s.settings[pair[0]] = pair[1]
	}
	s.inputs = wire.GetSlice(r, func() inputSignature { return inputSignature{r.Text(), r.Text(), wire.GetSlice(r, r.Text)} })
	return s
}

// settingsOf spells the exported fields of a struct that are not zero.
func settingsOf(v reflect.Value, depth int) map[string]string {
	if v = reflect.Indirect(v); v.Kind() != reflect.Struct {
		return map[string]string{"config": describe(v, depth)}
	}
	settings := map[string]string{}
	for field, value := range v.Fields() {
		empty := value.IsZero() || (value.Kind() == reflect.Slice || value.Kind() == reflect.Map) && value.Len() == 0
		if field.IsExported() && !empty && value.Kind() != reflect.Func && field.Tag.Get("checkpoint") != "-" {
			settings[field.Name] = describe(value, depth+1)
		}
	}
	return settings
}

func describe(v reflect.Value, depth int) string {
	if depth > maxSettingDepth {
		return ""
	}
	var parts []string
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return describe(v.Elem(), depth+1)
	case reflect.Struct:
		for name, value := range settingsOf(v, depth) {
			parts = append(parts, name+": "+value)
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
