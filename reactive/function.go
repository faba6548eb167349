package reactive

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/weir/weir/internal/compute/running"
	"github.com/weir/weir/internal/compute/stat"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/table"
)

// Function is a state function of your own: a [Scan].
type Function interface {
	functions(name string) (map[string]term.Function, error)
}

// Scan is a state function of numbers, with DOUBLE results. Each key starts with
// the zero S. It needs no inverse to be exact under corrections, because weir
// keeps a copy of the state from before each row that can change.
//
// S may hold only numbers, bools and strings, in structs, arrays and slices. On a
// revised stream a slice is allocated anew for each row, which an array avoids. A
// checkpoint holds the fields in order, so it does not fit an S that has changed.
type Scan[S any] struct {
	// Args is the number of arguments. The default is 1.
	Args int
	// Step adds a row to the state and returns the row's result, or false for null.
	// A row with a null argument is skipped, and its result is null.
	//
	// Step is called again for corrected rows, and for different keys at the same
	// time. So it must depend on nothing else, and must not keep args.
	Step func(state *S, args []float64) (float64, bool)

	// Results names the results of a function that has several. An expression picks
	// one, as in bands(price).upper, and all share one state.
	Results []string
	// StepResults stands in place of Step for such a function. It sets results, which
	// come as zeros in the order of Results, or returns false to make them all null.
	StepResults func(state *S, args, results []float64) bool
}

func (s Scan[S]) functions(name string) (map[string]term.Function, error) {
	if s.Results == nil && s.StepResults == nil {
		if s.Step == nil {
			return nil, errors.New("it needs a Step")
		}
		return running.Custom(name, cmp.Or(s.Args, 1), nil, func(state *S, args, results []float64) (ok bool) {
			results[0], ok = s.Step(state, args)
			return ok
		})
	}
	if s.Step != nil || s.StepResults == nil || len(s.Results) == 0 {
		return nil, errors.New("it needs either a Step, or Results and a StepResults")
	}
	for i, result := range s.Results {
		if !term.IsIdentifier(result) || slices.Contains(s.Results[:i], result) {
			return nil, fmt.Errorf("result %q: names must differ, and each is a letter, then letters, digits or _", result)
		}
	}
	return running.Custom(name, cmp.Or(s.Args, 1), s.Results, s.StepResults)
}

// The built-in functions are made once, and never changed.
var (
	stateFunctions = sync.OnceValue(stat.Running)
	indicators     = sync.OnceValues(running.Indicators)
)

// newGraph returns a graph with the built-in functions and the user's, which hide them,
// so that a later release can add any name.
func newGraph(c Config, input *table.Schema) (*term.Graph, error) {
	own := term.Library{Functions: map[string]term.Function{}}
	for _, name := range slices.Sorted(maps.Keys(c.Functions)) {
		switch {
		case !term.IsIdentifier(name):
			return nil, fmt.Errorf("function %q: a name is a letter, then letters, digits or _", name)
		case c.Functions[name] == nil:
			return nil, fmt.Errorf("function %q is nil", name)
		}
		functions, err := c.Functions[name].functions(name)
		if err != nil {
			return nil, fmt.Errorf("function %q: %w", name, err)
		}
		maps.Copy(own.Functions, functions)
	}
	for _, named := range c.Define {
		d, err := term.ParseDefinition(cmp.Or(named.Name, named.Expr), named.Expr)
		if err != nil {
			return nil, fmt.Errorf("define: %w", err)
		}
		own.Definitions = append(own.Definitions, d)
	}
	g := term.NewGraph(term.Scope{Columns: input.Fields(), Functions: stateFunctions()})
	builtIn, err := indicators()
	if err := errors.Join(err, g.Add(builtIn), g.Add(own)); err != nil {
		return nil, fmt.Errorf("define: %w", err)
	}
	return g, nil
}
