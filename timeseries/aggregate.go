package timeseries

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/compute/stat"
	"github.com/weir/weir/internal/compute/term"
)

// Aggregate is an aggregate of your own: a [Fold] or a [Collect]. Neither needs
// an inverse to be exact under corrections.
//
// It takes from one to four numbers and gives a DOUBLE. Rows with a null
// argument are skipped, and over no rows it is null.
type Aggregate interface {
	function() (term.Function, error)
}

// Fold is an aggregate with a small state, which starts as the zero S. The
// result must not depend on the order of the rows, apart from rounding.
//
// S may hold only numbers, bools and strings, in structs and arrays. A checkpoint
// holds them in order, so it does not fit an S whose fields have changed.
type Fold[S any] struct {
	// Args is the number of arguments. The default is 1.
	Args int
	// Add returns the state with one more row. It must not keep args.
	Add func(state S, args []float64) S
	// Merge returns the state of the rows of both, neither of which is empty.
	Merge func(a, b S) S
	// Result returns the value of a state that is not empty, or false for null.
	Result func(state S) (float64, bool)
}

func (f Fold[S]) function() (term.Function, error) {
	if f.Add == nil || f.Merge == nil || f.Result == nil {
		return nil, errors.New("a Fold needs Add, Merge and Result")
	}
	return stat.CustomFold(cmp.Or(f.Args, 1), f.Add, f.Merge, f.Result)
}

// Collect is an aggregate that sees all of a window's values at once. They are
// kept until the window is sealed.
type Collect struct {
	// Args is the number of arguments. The default is 1.
	Args int
	// Result gets the values of each argument, by time and then by arrival, and
	// returns false for null. It may change the slices, but not keep them.
	Result func(args [][]float64) (float64, bool)
}

func (c Collect) function() (term.Function, error) {
	if c.Result == nil {
		return nil, errors.New("a Collect needs Result")
	}
	return stat.CustomCollect(cmp.Or(c.Args, 1), c.Result)
}

// functions returns the aggregates that metrics can call. A user's hides a
// built-in one, so that adding those breaks nobody.
func (c Config) functions() (map[string]term.Function, error) {
	functions := stat.Aggregates()
	for _, name := range slices.Sorted(maps.Keys(c.Aggregates)) {
		if !term.IsIdentifier(name) || c.Aggregates[name] == nil {
			return nil, fmt.Errorf("aggregate %q needs a name that an expression can call, and a Fold or a Collect", name)
		}
		var err error
		if functions[name], err = c.Aggregates[name].function(); err != nil {
			return nil, fmt.Errorf("aggregate %q: %w", name, err)
		}
	}
	return functions, nil
}
