package reactive

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/running"
	"github.com/weir/weir/internal/term"
)

// Function is a state function of your own. See [NewFunction].
type Function struct {
	check term.Function
	err   error
}

// NewFunction returns a state function of arity numbers, with a DOUBLE result.
//
// Each key starts with the zero S. step folds a row's arguments into it, and
// returns the row's result, or false for null. A row with a null argument does
// not reach step, and its result is null.
//
// weir copies the state to undo a row, and saves it in checkpoints. So S is made
// of numbers, booleans and strings, and structs, arrays and slices of them,
// exported or not; its fields may not change while checkpoints are in use. On a
// revised stream a slice is copied for every row, which an array avoids. step
// must depend on nothing else, and must not keep args: it is called again for
// corrected rows, and for different keys at the same time.
//
// Anything wrong is reported when the config is built.
func NewFunction[S any](arity int, step func(state *S, args []float64) (float64, bool)) Function {
	check, err := running.Custom(arity, step)
	return Function{check, err}
}

// allFunctions returns the built-in functions and the user's, which hide them, so
// that a later release can add any name.
func allFunctions(own map[string]Function) (map[string]term.Function, error) {
	functions := running.Functions()
	for _, name := range slices.Sorted(maps.Keys(own)) {
		switch f := own[name]; {
		case !term.IsIdentifier(name):
			return nil, fmt.Errorf("function %q: a name is a letter, then letters, digits or _", name)
		case f.err != nil:
			return nil, fmt.Errorf("function %q: %w", name, f.err)
		case f.check == nil:
			return nil, fmt.Errorf("function %q was not made by NewFunction", name)
		default:
			functions[name] = f.check
		}
	}
	return functions, nil
}
