package term

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/weir/weir/internal/suggest"
)

// maxExpansion is the most operators, calls and operands that a graph takes from
// definitions. Without it, forty short ones could ask for 2^40.
const maxExpansion = 50_000

// A Library is functions that are added to a graph together. A name that starts with _
// is not seen by later libraries. One result of several is named as in "macd.line".
type Library struct {
	Functions map[string]Function
	// Definitions can call the Functions, earlier definitions and earlier libraries. Each
	// hides only the calls with its number of arguments, so it can supply a default.
	Definitions []Definition
	// Check, if it is set, checks a call of one of the Definitions, and may convert its Args.
	Check func(c *Call, parameters []string) error
}

// A Definition is a function that is written in the language.
type Definition struct {
	head, body string
	name       string
	parameters []string
	root       ast.Node
}

// ParseDefinition checks the syntax of a definition. A head is such as "typical(h, l, c)", or
// "channel(h, l, n).upper". The result can be added to any number of graphs.
func ParseDefinition(head, body string) (d Definition, err error) {
	d.head, d.body = strings.TrimSpace(head), body
	if d.name, d.parameters, err = parseHead(d.head); err == nil {
		d.root, err = new(Graph).parse(body)
	}
	if err != nil {
		return d, fmt.Errorf("%.80q: %w", d.head, err)
	}
	return d, nil
}

// An entry is an engine's function or a definition, as a graph knows it.
type entry struct {
	library, order int

	function Function
	termName string // differs from the name once another function has taken that

	*Definition
	check func(*Call, []string) error
}

// A view says which entries an expression can call: those before some place in the order.
type view struct{ library, before int }

var headSyntax = regexp.MustCompile(`^([^()]*)\(([^()]*)\)\s*(?:\.(.*))?$`)

// Add makes a library's functions callable, in place of earlier ones of the same names.
// It must come before any expression is compiled.
func (g *Graph) Add(l Library) error {
	g.view.library++
	for _, name := range slices.Sorted(maps.Keys(l.Functions)) {
		for _, hidden := range g.entries[name] {
			hidden.termName = "built-in " + hidden.termName
		}
		g.enter(name, &entry{function: l.Functions[name], termName: name})
	}
	for i := range l.Definitions {
		d := &l.Definitions[i]
		if slices.ContainsFunc(g.entries[d.name], func(e *entry) bool { return e.library == g.view.library && e.accepts(len(d.parameters)) }) {
			return fmt.Errorf("%.80q: there is already a function with that name and number of arguments", d.head)
		}
		g.enter(d.name, &entry{Definition: d, check: l.Check})
	}
	return nil
}

func (g *Graph) enter(name string, e *entry) {
	e.library, e.order = g.view.library, g.view.before
	g.entries[name] = append(g.entries[name], e)
	g.view.before++
}

func parseHead(text string) (name string, parameters []string, err error) {
	parts := headSyntax.FindStringSubmatch(text)
	if parts == nil {
		return "", nil, errors.New("write a name and its parameters, as in spread(high, low) or channel(x, n).upper")
	}
	if strings.TrimSpace(parts[2]) != "" {
		parameters = strings.Split(parts[2], ",")
	}
	seen := map[string]bool{}
	for i := range parameters {
		parameters[i] = strings.TrimSpace(parameters[i])
		if seen[parameters[i]] {
			return "", nil, fmt.Errorf("it has the parameter %s twice", parameters[i])
		}
		seen[parameters[i]] = true
	}
	names := []string{strings.TrimSpace(parts[1])}
	if !strings.HasSuffix(parts[0], ")") {
		names = append(names, parts[3])
	}
	for _, word := range slices.Concat(names, parameters) {
		if !IsIdentifier(word) || slices.Contains([]string{"true", "false", "nil"}, word) {
			return "", nil, fmt.Errorf("%.80q cannot be a name, which is a letter, then letters, digits or _", word)
		}
	}
	return strings.Join(names, "."), parameters, nil
}

func (e *entry) accepts(arguments int) bool {
	return e.function != nil || len(e.parameters) == arguments
}

// visible returns the entries of a name that a view has, the latest first.
func (g *Graph) visible(name string, from view) (found []*entry) {
	for _, e := range slices.Backward(g.entries[name]) {
		if e.order < from.before && (e.library == from.library || name[0] != '_') {
			found = append(found, e)
		}
	}
	return found
}

// functionNames returns the names in a view, in order, and the results of those that have several.
func (g *Graph) functionNames(from view) (names []string, results map[string][]string) {
	results = map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(g.entries)) {
		if g.visible(name, from) == nil {
			continue
		}
		function, result, several := strings.Cut(name, ".")
		if several {
			results[function] = append(results[function], result)
		}
		names = append(names, function)
	}
	return slices.Compact(names), results
}

// resultError explains a call of a known function that asks for the wrong result, or is nil.
func (c *compiler) resultError(name string) error {
	function, result, several := strings.Cut(name, ".")
	names, results := c.functionNames(c.view)
	switch known := results[function]; {
	case known != nil && several:
		return fmt.Errorf("%s has %w", function, suggest.Missing("result", result, known))
	case known != nil:
		return fmt.Errorf("%s has several results, so write one after the call: .%s", function, strings.Join(known, ", ."))
	case several && (slices.Contains(names, function) || c.builtins[function] != nil):
		return fmt.Errorf("%s has only one result: leave out .%s", function, result)
	}
	return nil
}

// A bodyError is a mistake inside a definition. It has its place in the innermost one.
type bodyError struct{ error }

func (e bodyError) Unwrap() error { return e.error }

// expand returns the term for a definition's body, with args for its parameters.
func (c *compiler) expand(e *entry, name string, args []*Term) (*Term, error) {
	return c.once(callKey(fmt.Sprint("definition ", e.order), name, args), func() (t *Term, err error) {
		call := &Call{Name: strings.Split(name, ".")[0], Args: slices.Clone(args), graph: c.Graph}
		if e.check != nil {
			if err := e.check(call, e.parameters); err != nil {
				return nil, err
			}
		}
		body := newCompiler(c.Graph, e.body)
		body.view, body.depth, body.inDefinition = view{e.library, e.order}, c.depth, true
		for i, parameter := range e.parameters {
			body.locals[parameter] = call.Args[i]
		}
		t, err = body.compile(e.root)
		if inner, ok := errors.AsType[bodyError](err); ok {
			return nil, inner
		} else if err != nil {
			return nil, bodyError{fmt.Errorf("in %s: %w", e.head, err)}
		}
		return t, nil
	})
}
