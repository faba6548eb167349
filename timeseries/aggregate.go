package timeseries

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/plain"
)

// Aggregate is an aggregate of your own: a [Fold] or a [Collect]. Neither needs
// an inverse to be exact under corrections.
//
// It takes from one to four numbers and gives a DOUBLE. Rows with a null
// argument are skipped, and over no rows it is null.
type Aggregate interface {
	function() (term.Function, error)
}

const maxArgs = 4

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

// counted keeps empty states from a user's functions.
type counted[S any] struct {
	state S
	seen  bool
}

func (f Fold[S]) function() (term.Function, error) {
	if f.Add == nil || f.Merge == nil || f.Result == nil {
		return nil, errors.New("a Fold needs Add, Merge and Result")
	}
	if hasSlice, err := plain.Check[S](); hasSlice || err != nil {
		return nil, fmt.Errorf("the state %T may hold only numbers, bools and strings, in structs and arrays; use a Collect to see all values", *new(S))
	}
	args := new([maxArgs]float64)
	n := cmp.Or(f.Args, 1)
	return ofArgs(n, aggregate.Fold[counted[S], float64]{
		Add: func(states []counted[S], rows *aggregate.Rows) {
			for i, slot := range rows.Slots {
				if slot != aggregate.None {
					readArgs(args[:n], rows, i)
					states[slot] = counted[S]{f.Add(states[slot].state, args[:n]), true}
				}
			}
		},
		Merge: func(a, b *counted[S]) {
			if a.seen && b.seen {
				a.state = f.Merge(a.state, b.state)
			} else if b.seen {
				*a = *b
			}
		},
		Result: func(c *counted[S]) (float64, bool) {
			if !c.seen {
				return 0, false
			}
			return f.Result(c.state)
		},
	}.Define)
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

type observation struct {
	time, arrival int64
	args          [maxArgs]float64
}

func (c Collect) function() (term.Function, error) {
	if c.Result == nil {
		return nil, errors.New("a Collect needs Result")
	}
	n := cmp.Or(c.Args, 1)
	shared := &collector{result: c.Result, args: make([][]float64, min(max(n, 0), maxArgs))}
	return ofArgs(n, aggregate.Bag[observation, float64]{
		Read: func(rows *aggregate.Rows, all []observation) []observation {
			times, arrivals := rows.Order()
			for i := range all {
				all[i] = observation{time: times[i], arrival: arrivals[i]}
				readArgs(all[i].args[:n], rows, i)
			}
			return all
		},
		New: func() aggregate.Collection[observation, float64] { return &observations{collector: shared} },
	}.Define)
}

// A collector is what the windows of one Collect share.
type collector struct {
	result func([][]float64) (float64, bool)
	sorted []observation
	args   [][]float64
}

type observations struct {
	*collector
	all []observation
}

func (o *observations) Add(x observation)     { o.all = append(o.all, x) }
func (o *observations) Values() []observation { return o.all }
func (o *observations) Truncate(n int)        { o.all = o.all[:n] }

func (o *observations) Result() (float64, bool) {
	if len(o.all) == 0 {
		return 0, false
	}
	o.sorted = append(o.sorted[:0], o.all...)
	slices.SortStableFunc(o.sorted, func(a, b observation) int {
		return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.arrival, b.arrival))
	})
	for k := range o.args {
		o.args[k] = o.args[k][:0]
		for i := range o.sorted {
			o.args[k] = append(o.args[k], o.sorted[i].args[k])
		}
	}
	return o.result(o.args)
}

func readArgs(args []float64, rows *aggregate.Rows, i int) {
	for k := range args {
		args[k] = rows.Doubles(k)[i]
	}
}

// ofArgs returns the function that takes n numbers and means what define says.
func ofArgs(n int, define func(*term.Call, column.Type) (column.Type, error)) (term.Function, error) {
	if n < 1 || n > maxArgs {
		return nil, fmt.Errorf("its Args is %d, but must be from 1 to %d", n, maxArgs)
	}
	return func(call *term.Call) (column.Type, error) {
		if err := aggregate.Numbers(call, strings.Join([]string{"x", "y", "z", "w"}[:n], ", ")); err != nil {
			return 0, err
		}
		return define(call, column.Double)
	}, nil
}

// functions returns the aggregates that metrics can call. A user's hides a
// built-in one, so that adding those breaks nobody.
func (c Config) functions() (map[string]term.Function, error) {
	functions := aggregate.Functions()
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
