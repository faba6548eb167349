package term

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

// Scope is what expressions can refer to.
type Scope struct {
	Columns []table.Field
	// Functions are the engine's own. They hide built-in functions of the same name.
	Functions map[string]Function
	// Grouped makes the Functions aggregates: they cannot nest, Columns are
	// visible only inside them, and GroupColumns only outside.
	Grouped      bool
	GroupColumns []table.Field
}

// A Graph compiles expressions to terms.
type Graph struct {
	scope        Scope
	builtins     map[string]builtin
	columns      []*Term
	groupColumns []*Term
	named        map[string]*Term
	known        map[string]*Term // by function name and arguments, or by constant value
	size         int

	entries  map[string][]*entry // by name, the latest last
	view     view                // of all of them
	expanded int                 // nodes that have been compiled in definitions
}

// NewGraph returns a graph that holds only the scope's columns.
func NewGraph(scope Scope) *Graph {
	g := &Graph{scope: scope, builtins: builtins(), named: map[string]*Term{}, known: map[string]*Term{}, entries: make(map[string][]*entry, 2*len(scope.Functions))}
	for name, function := range scope.Functions {
		g.enter(name, &entry{function: function, termName: name})
	}
	for i, f := range scope.Columns {
		g.columns = append(g.columns, g.add(&Term{Type: f.Type, Name: f.Name, kind: inputColumn, position: i}))
	}
	for _, f := range scope.GroupColumns {
		g.groupColumns = append(g.groupColumns, g.add(&Term{Type: f.Type, Name: f.Name, kind: groupColumn, perGroup: true}))
	}
	return g
}

// Columns returns a term for each of Scope.Columns.
func (g *Graph) Columns() []*Term { return slices.Clone(g.columns) }

// GroupColumns returns a term for each of Scope.GroupColumns.
func (g *Graph) GroupColumns() []*Term { return slices.Clone(g.groupColumns) }

// Compile returns the term for an expression. An error gives the place in the
// source; the caller adds which metric or setting that is.
func (g *Graph) Compile(source string) (*Term, error) {
	t, err := g.compile(source)
	if err := cmp.Or(g.checkComments(source), err); err != nil {
		return nil, err
	}
	if t.Type == untyped {
		return nil, errors.New("nil alone has no type: give it one, as in double(nil)")
	}
	return t, nil
}

func (g *Graph) compile(source string) (*Term, error) {
	root, err := g.parse(source)
	if err != nil {
		return nil, err
	}
	return newCompiler(g, source).compile(root)
}

// Condition compiles a BOOL expression to a term that is never null: its Bools
// are set just where the expression is true.
func (g *Graph) Condition(source string) (*Term, error) {
	t, err := g.Compile(source)
	if err != nil {
		return nil, err
	}
	if t.Type != column.Bool {
		return nil, fmt.Errorf("%s is %s, but a condition must be BOOL: compare it with something", excerpt(source, 0), t.Type)
	}
	return g.Apply("is true", t)
}

// Define is Compile, and lets later expressions refer to the result by name.
// Where a column has the same name and is visible, the name means the column.
func (g *Graph) Define(name, source string) (*Term, error) {
	if name == "" {
		return nil, fmt.Errorf(`%s has no name: write "name = expression"`, excerpt(source, 0))
	}
	if g.named[name] != nil {
		return nil, fmt.Errorf("the name %q is used twice", name)
	}
	t, err := g.Compile(source)
	if err != nil {
		return nil, err
	}
	g.named[name] = t
	return t, nil
}

// Apply returns the term for a built-in function or operator, such as "double"
// or "*", of other terms.
func (g *Graph) Apply(name string, args ...*Term) (*Term, error) {
	build, ok := g.builtins[name]
	if !ok {
		return nil, fmt.Errorf("no function %q", name)
	}
	return g.once(callKey("builtin", name, args), func() (*Term, error) {
		t, err := build(&Call{Name: name, Args: slices.Clone(args), graph: g})
		t.spellAs(name, args)
		return t, err
	})
}

// Call returns the term for an engine's function of other terms. The function
// need not be in the scope, but no other may have its name.
func (g *Graph) Call(name string, function Function, args ...*Term) (*Term, error) {
	return g.once(callKey("engine", name, args), func() (*Term, error) {
		if i := slices.IndexFunc(args, func(t *Term) bool { return t.Type == untyped }); i >= 0 {
			return nil, argumentError{i, errors.New("nil has no type here: give it one, as in double(nil)")}
		}
		call := &Call{Name: name, Args: slices.Clone(args), graph: g}
		result, err := function(call)
		if err != nil {
			return nil, err
		}
		if result < column.Symbol || result > column.Bool {
			return nil, fmt.Errorf("function %s gives no valid result type", name)
		}
		t := g.add(&Term{Type: result, Name: name, Args: call.Args, Data: call.Data, kind: engineCall, perGroup: g.scope.Grouped})
		t.spellAs(name, args)
		return t, nil
	})
}

// operate adds an operation, or its value if all its arguments are constant.
func (g *Graph) operate(t *Term) (*Term, error) {
	t.kind = operation
	t.perGroup = slices.ContainsFunc(t.Args, func(arg *Term) bool { return arg.perGroup })
	if slices.ContainsFunc(t.Args, func(arg *Term) bool { return arg.kind != constant }) {
		return g.add(t), nil
	}
	f := newFrame(t)
	for i, arg := range t.Args {
		f.args[i] = arg.value
	}
	value := f.run(1)
	if f.err != nil {
		return nil, f.err
	}
	if len(value.Bytes(0)) > maxLength {
		return nil, fmt.Errorf("constant text is longer than the limit of %d bytes", maxLength)
	}
	return g.constant(value), nil
}

func (g *Graph) constant(value *column.Vector) *Term {
	key := fmt.Sprint("constant ", value.Type(), value.IsNull(0), " ", value.Text(0))
	if g.known[key] == nil {
		g.known[key] = g.add(&Term{Type: value.Type(), kind: constant, value: value, kernel: repeat(value), seesNull: true})
	}
	return g.known[key]
}

func (g *Graph) long(v int64) *Term     { return g.constant(column.Longs([]int64{v})) }
func (g *Graph) double(v float64) *Term { return g.constant(column.Doubles([]float64{v})) }
func (g *Graph) bool(v bool) *Term      { return g.constant(column.Bools([]bool{v})) }
func (g *Graph) text(v string) *Term    { return g.constant(column.Strings([]string{v})) }

func (g *Graph) null(t column.Type) *Term {
	if t == untyped {
		return &Term{kind: constant}
	}
	b := column.NewBuilder(t)
	b.AppendNull()
	return g.constant(b.Vector())
}

// add numbers a term from 1; an untyped nil is 0.
func (g *Graph) add(t *Term) *Term {
	g.size++
	t.id = g.size
	return t
}

func (g *Graph) once(key string, build func() (*Term, error)) (*Term, error) {
	if t, ok := g.known[key]; ok {
		return t, nil
	}
	t, err := build()
	if err != nil {
		return nil, err
	}
	g.known[key] = t
	return t, nil
}

func callKey(owner, name string, args []*Term) string {
	parts := []string{owner, name}
	for _, arg := range args {
		parts = append(parts, strconv.Itoa(arg.id))
	}
	return strings.Join(parts, " ")
}
