package term

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser/operator"

	"github.com/weir/weir/internal/suggest"
)

// A compiler turns the syntax tree of one expression into terms.
type compiler struct {
	*Graph
	source    string
	depth     int
	aggregate string             // the one whose arguments are being compiled
	done      map[ast.Node]*Term // the parser uses the middle of a < b < c twice

	view         view
	locals       map[string]*Term // parameters, and names from let
	inDefinition bool
}

func newCompiler(g *Graph, source string) *compiler {
	return &compiler{Graph: g, source: source, done: map[ast.Node]*Term{}, view: g.view, locals: map[string]*Term{}}
}

func (c *compiler) compile(node ast.Node) (*Term, error) {
	if t, ok := c.done[node]; ok {
		return t, nil
	}
	if c.depth == maxDepth {
		return nil, c.errorAt(node, fmt.Errorf("the expression is nested more than %d deep", maxDepth))
	}
	if c.inDefinition {
		c.expanded++
		if c.expanded > maxExpansion {
			return nil, c.errorAt(node, fmt.Errorf("written out, the definitions have more than %d parts", maxExpansion))
		}
	}
	c.depth++
	t, err := c.translate(node)
	c.depth--
	c.done[node] = t
	return t, err
}

func (c *compiler) translate(node ast.Node) (*Term, error) {
	switch n := node.(type) {
	case *ast.NilNode:
		return c.null(untyped), nil
	case *ast.IntegerNode:
		return c.long(int64(n.Value)), nil
	case *ast.FloatNode:
		return c.double(n.Value), nil
	case *ast.BoolNode:
		return c.bool(n.Value), nil
	case *ast.StringNode:
		return c.text(n.Value), nil
	case *ast.IdentifierNode:
		return c.identifier(n)
	case *ast.VariableDeclaratorNode:
		return c.let(n)
	case *ast.UnaryNode:
		return c.operator(n, n.Operator, n.Node)
	case *ast.BinaryNode:
		return c.binary(n)
	case *ast.ConditionalNode:
		return c.operator(n, "?:", n.Cond, n.Exp1, n.Exp2)
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok {
			return c.function(n, callee.Value)
		}
	case *ast.MemberNode:
		call, isCall := n.Node.(*ast.CallNode)
		if result, ok := n.Property.(*ast.StringNode); ok && isCall {
			if callee, ok := call.Callee.(*ast.IdentifierNode); ok {
				return c.function(call, callee.Value+"."+result.Value)
			}
		}
	case *ast.ArrayNode:
		return nil, c.errorAt(n, errors.New("a list can only follow in"))
	}
	return nil, c.errorAt(node, fmt.Errorf("this syntax is not supported%s", c.awkwardNameHint(c.source)))
}

func (c *compiler) identifier(n *ast.IdentifierNode) (*Term, error) {
	switch local := c.locals[n.Value]; {
	case local == nil:
		return c.resolve(n, n.Value)
	case local.perGroup && c.aggregate != "":
		return nil, c.errorAt(n, c.perGroupError(n.Value))
	default:
		return local, nil
	}
}

func (c *compiler) let(n *ast.VariableDeclaratorNode) (*Term, error) {
	value, err := c.compile(n.Value)
	if err != nil {
		return nil, err
	}
	outer := c.locals[n.Name]
	defer func() { c.locals[n.Name] = outer }()
	c.locals[n.Name] = value
	return c.compile(n.Expr)
}

func (c *compiler) binary(n *ast.BinaryNode) (*Term, error) {
	if n.Operator != "in" {
		return c.operator(n, n.Operator, n.Left, n.Right)
	}
	list, ok := n.Right.(*ast.ArrayNode)
	if !ok {
		return nil, c.errorAt(n, errors.New(`in needs a list in square brackets, such as ["a", "b"]`))
	}
	return c.operator(n, "in", append([]ast.Node{n.Left}, list.Nodes...)...)
}

func (c *compiler) operator(node ast.Node, name string, operands ...ast.Node) (*Term, error) {
	if c.builtins[name] == nil {
		return nil, c.errorAt(node, fmt.Errorf("the operator %s is not supported", name))
	}
	return c.apply(node, operands, func(args []*Term) (*Term, error) { return c.Apply(name, args...) })
}

func (c *compiler) function(n *ast.CallNode, name string) (*Term, error) {
	entries := c.visible(name, c.view)
	at := slices.IndexFunc(entries, func(e *entry) bool { return e.accepts(len(n.Arguments)) })
	switch {
	case at >= 0 && entries[at].function == nil:
		return c.apply(n, n.Arguments, func(args []*Term) (*Term, error) { return c.expand(entries[at], name, args) })
	case at >= 0:
		if c.aggregate != "" {
			return nil, c.errorAt(n, fmt.Errorf("the aggregate %s cannot be inside the aggregate %s: compute it in an earlier step", name, c.aggregate))
		}
		if c.scope.Grouped {
			c.aggregate = name
			defer func() { c.aggregate = "" }()
		}
		return c.apply(n, n.Arguments, func(args []*Term) (*Term, error) { return c.Call(entries[at].termName, entries[at].function, args...) })
	case name == "col":
		if len(n.Arguments) == 1 {
			if quoted, ok := n.Arguments[0].(*ast.StringNode); ok {
				return c.resolve(quoted, quoted.Value)
			}
		}
		return nil, c.errorAt(n, errors.New(`col needs one name in quotes, as in col("Last Price")`))
	case c.builtins[name] != nil:
		return c.operator(n, name, n.Arguments...)
	case entries != nil:
		return nil, c.errorAt(n, fmt.Errorf("wrong number of arguments (%d): write %s", len(n.Arguments), entries[0].head))
	}
	return nil, c.errorAt(n, c.unknownFunction(name))
}

// apply compiles the operands and builds a term from them.
func (c *compiler) apply(node ast.Node, operands []ast.Node, build func([]*Term) (*Term, error)) (*Term, error) {
	args := make([]*Term, len(operands))
	for i, operand := range operands {
		var err error
		if args[i], err = c.compile(operand); err != nil {
			return nil, err
		}
	}
	t, err := build(args)
	if err == nil {
		return t, nil
	}
	if bad, ok := errors.AsType[argumentError](err); ok && bad.position >= 0 && bad.position < len(operands) {
		node = operands[bad.position]
	}
	return nil, c.errorAt(node, err)
}

func (c *compiler) resolve(node ast.Node, name string) (*Term, error) {
	t, err := c.lookUp(name)
	if err == nil {
		return t, nil
	}
	if _, bare := node.(*ast.IdentifierNode); bare && strings.EqualFold(name, "null") {
		return c.null(untyped), nil
	}
	return nil, c.errorAt(node, err)
}

func (c *compiler) lookUp(name string) (*Term, error) {
	input, group, earlier := find(c.columns, name), find(c.groupColumns, name), c.named[name]
	perRow := !c.scope.Grouped || c.aggregate != ""
	switch {
	case perRow && input != nil:
		return input, nil
	case perRow && (group != nil || earlier != nil && earlier.perGroup):
		return nil, c.perGroupError(name)
	case group != nil:
		return group, nil
	case earlier != nil:
		return earlier, nil
	case input != nil:
		return nil, fmt.Errorf("column %q must be inside an aggregate, such as last(%s), or be part of the key", name, reference(name))
	}
	var known []string
	for _, t := range slices.Concat(c.columns, c.groupColumns) {
		if t.kind == inputColumn || find(c.columns, t.Name) == nil {
			known = append(known, t.Name)
		}
	}
	known = append(known, slices.Sorted(maps.Keys(c.named))...)
	for _, local := range slices.Sorted(maps.Keys(c.locals)) {
		if c.locals[local] != nil {
			known = append(known, local)
		}
	}
	return nil, fmt.Errorf("%w%s", suggest.Missing("column", name, known), c.awkwardNameHint(c.source))
}

func (c *compiler) perGroupError(name string) error {
	return fmt.Errorf("%q has one value for the whole group, so it cannot be inside the aggregate %s", name, c.aggregate)
}

func (c *compiler) unknownFunction(name string) error {
	if err := c.resultError(name); err != nil {
		return err
	}
	name, _, _ = strings.Cut(name, ".")
	if instead, ok := map[string]string{"min": "least", "max": "greatest"}[name]; ok {
		return fmt.Errorf("no function %q here (to choose among values in one row, use %s)", name, instead)
	}
	// The nearest spelling of these common names is a different statistic.
	for _, instead := range map[string][]string{"mean": {"avg", "mavg"}, "median": {"med", "mmed"}, "sma": {"mavg"}}[name] {
		if _, ok := c.scope.Functions[instead]; ok {
			return fmt.Errorf("no function %q (did you mean %q?)", name, instead)
		}
	}
	known, _ := c.functionNames(c.view)
	for _, builtin := range slices.Sorted(maps.Keys(c.builtins)) {
		if _, isOperator := operator.Binary[builtin]; IsIdentifier(builtin) && !isOperator && builtin != "not" {
			known = append(known, builtin)
		}
	}
	err := suggest.Missing("function", name, known)
	if _, isSlip := suggest.Nearest(name, known); isSlip {
		return err
	}
	// The name may well be right, in another step.
	switch {
	case c.scope.Grouped:
		return fmt.Errorf("%w here (state functions need a reactive step, and ranks a crossSection)", err)
	case len(c.scope.Functions) == 0:
		return fmt.Errorf("%w here (aggregates need a timeseries step, state functions a reactive one, and ranks a crossSection)", err)
	}
	return err
}

func (c *compiler) errorAt(node ast.Node, err error) error {
	return placed(err, c.source, node.Location().From)
}

func find(columns []*Term, name string) *Term {
	for _, t := range columns {
		if t.Name == name {
			return t
		}
	}
	return nil
}

// reference returns how an expression names a column.
func reference(name string) string {
	if IsIdentifier(name) {
		return name
	}
	return fmt.Sprintf("col(%q)", name)
}
