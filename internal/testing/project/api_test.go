package project

import (
	"flag"
	"fmt"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"
)

var record = flag.Bool("record", false, "add what is new in the exported API to api.txt")

// Every line of api.txt is promised: a later release may add lines, but not change
// or remove one.
func TestTheAPIIsTheOneOnRecord(t *testing.T) {
	var paths, current []string
	for _, p := range public(t) {
		paths = append(paths, p.PkgPath)
	}
	typed, err := packages.Load(&packages.Config{Dir: root, Mode: packages.NeedName | packages.NeedTypes}, paths...)
	require.NoError(t, err)
	for _, p := range typed {
		require.Empty(t, p.Errors)
		for _, name := range p.Types.Scope().Names() {
			if object := p.Types.Scope().Lookup(name); object.Exported() {
				for _, line := range describe(object) {
					current = append(current, strings.TrimPrefix(p.PkgPath, module)+": "+line)
				}
			}
		}
	}
	slices.Sort(current)

	path := filepath.Join(root, "api.txt")
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var recorded []string
	for line := range strings.Lines(string(text)) {
		recorded = append(recorded, strings.TrimSpace(line))
		if !slices.Contains(current, strings.TrimSpace(line)) {
			t.Errorf("this is promised, but was changed or removed:\n%s", line)
		}
	}
	if *record && !t.Failed() {
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(current, "\n")+"\n"), 0o644))
		return
	}
	for _, line := range current {
		if !slices.Contains(recorded, line) {
			t.Errorf("this is new; to promise it for good, run go test ./internal/testing/project -record:\n%s", line)
		}
		require.NotContains(t, line, "/internal/", "the API exposes an internal type")
	}
}

func spell(t types.Type) string {
	if signature, ok := t.(*types.Signature); ok { // parameters may be renamed
		bare := func(tuple *types.Tuple, variadic bool) string {
			var parts []string
			for v := range tuple.Variables() {
				parts = append(parts, spell(v.Type()))
			}
			if last := len(parts) - 1; variadic {
				parts[last] = "..." + strings.TrimPrefix(parts[last], "[]")
			}
			return "(" + strings.Join(parts, ", ") + ")"
		}
		return "func" + typeParameters(signature.TypeParams()) + bare(signature.Params(), signature.Variadic()) +
			strings.TrimSuffix(" "+bare(signature.Results(), false), " ()")
	}
	return types.TypeString(t, func(p *types.Package) string {
		if strings.Contains(p.Path(), "/internal/") {
			return p.Path()
		}
		return p.Name()
	})
}

func typeParameters(list *types.TypeParamList) (text string) {
	for p := range list.TypeParams() {
		text += fmt.Sprintf("[%v %s]", p, spell(p.Constraint()))
	}
	return text
}

func describe(object types.Object) []string {
	name := object.Name()
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("%s const %s = %s", name, spell(object.Type()), object.Val().ExactString())}
	case *types.Var:
		return []string{name + " var " + spell(object.Type())}
	case *types.Func:
		return []string{name + " " + spell(object.Type())}
	}
	var lines, methods []string
	kind, sealed := spell(object.Type().Underlying()), false
	if structure, ok := object.Type().Underlying().(*types.Struct); ok {
		kind = "struct"
		for field := range structure.Fields() {
			if field.Exported() {
				lines = append(lines, fmt.Sprintf("%s.%s field %s", name, field.Name(), spell(field.Type())))
			}
		}
	}
	receivers := []types.Type{object.Type(), types.NewPointer(object.Type())}
	for i, receiver := range receivers {
		for method := range types.NewMethodSet(receiver).Methods() {
			if m := method.Obj(); !m.Exported() {
				sealed = true
			} else if !slices.Contains(methods, m.Name()) {
				methods = append(methods, m.Name())
				lines = append(lines, fmt.Sprintf("%s.%s %s %s", name, m.Name(), []string{"method", "pointer method"}[i], spell(m.Type())))
			}
		}
	}
	if types.IsInterface(object.Type()) { // one that users implement cannot gain a method either
		kind = "interface of " + strings.Join(methods, ", ")
		if sealed {
			kind = "sealed interface"
		}
	}
	if named, ok := object.Type().(*types.Named); ok {
		kind = strings.TrimSpace(typeParameters(named.TypeParams()) + " " + kind)
	}
	return append(lines, name+" type "+kind)
}
