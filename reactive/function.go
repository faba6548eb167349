package reactive

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/compute/running"
	"github.com/weir/weir/internal/compute/stat"
	"github.com/weir/weir/internal/compute/term"
)

// Function is a state function of your own: a [Scan].
type Function interface {
	function() (term.Function, error)
}

// Scan is a state function of numbers, with a DOUBLE result. Each key starts with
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
}

func (s Scan[S]) function() (term.Function, error) { return running.Custom(cmp.Or(s.Args, 1), s.Step) }

// allFunctions returns the built-in functions and the user's, which hide them, so
// that a later release can add any name.
func allFunctions(own map[string]Function) (functions map[string]term.Function, err error) {
	functions = stat.Running()
	for _, name := range slices.Sorted(maps.Keys(own)) {
		switch {
		case !term.IsIdentifier(name):
			return nil, fmt.Errorf("function %q: a name is a letter, then letters, digits or _", name)
		case own[name] == nil:
			return nil, fmt.Errorf("function %q is nil", name)
		}
		if functions[name], err = own[name].function(); err != nil {
			return nil, fmt.Errorf("function %q: %w", name, err)
		}
	}
	return functions, nil
}
