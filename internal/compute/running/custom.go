package running

import (
	"fmt"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/plain"
	"github.com/weir/weir/internal/encoding/snapshot"
)

const maxCustomArgs = 64

// Custom returns a user's function of numbers by its name or, if its results are named, one for each.
func Custom[S any](name string, arity int, results []string, step func(state *S, args, results []float64) bool) (map[string]term.Function, error) {
	if arity < 1 || arity > maxCustomArgs {
		return nil, fmt.Errorf("it needs Args from 1 to %d", maxCustomArgs)
	}
	hasSlice, err := plain.Check[S]()
	if err != nil {
		return nil, fmt.Errorf("its state holds %w, which cannot be copied and saved: "+
			"use numbers, booleans and strings, and structs, arrays and slices of them", err)
	}
	build := func() function {
		return &custom[S]{step: step, hasSlice: hasSlice, args: make([]float64, arity), results: make([]float64, max(len(results), 1))}
	}
	giving := func(result int) term.Function {
		return func(c *term.Call) (_ column.Type, err error) {
			c.Name = name
			if err := c.Arity(arity, arity, strings.Repeat(", number", arity)[2:]); err != nil {
				return 0, err
			}
			c.Data = definition{build: build, state: term.Spell(name, c.Args...), result: result}
			c.Args, err = reduce.Doubles(c, 0, arity)
			return column.Double, err
		}
	}
	if results == nil {
		return map[string]term.Function{name: giving(0)}, nil
	}
	functions := map[string]term.Function{}
	for i, result := range results {
		functions[name+"."+result] = giving(i)
	}
	return functions, nil
}

type custom[S any] struct {
	slots[S]
	step          func(state *S, args, results []float64) bool
	hasSlice      bool
	args, results []float64
	outs          []output
}

// An output is a column that takes one of a function's results.
type output struct {
	values []float64
	result int
}

func (f *custom[S]) run(s *Steps, c *call) {
	valid := c.Valid(len(c.Args))
	f.outs = f.outs[:0]
	for k, r := range c.results {
		f.outs = append(f.outs, output{reduce.Begin[float64](r, len(s.Keys)), c.steps[k].Term.Data.(definition).result})
	}
	for i := range s.Keys {
		state, ok := f.next(s, i), reduce.IsSet(valid, i)
		if ok {
			if f.hasSlice && s.From[i] != s.To[i] {
				plain.Unshare(state)
			}
			for a, arg := range c.Args {
				f.args[a] = arg.Doubles()[i]
			}
			clear(f.results)
			ok = f.step(state, f.args, f.results)
		}
		for k, out := range f.outs {
			out.values[i] = f.results[out.result]
			if !ok {
				c.results[k].SetNull(i)
			}
		}
	}
}

func (f *custom[S]) save(t *snapshot.Table, name string, _, slots []int32) {
	if t.Wants(name) {
		snapshot.Opaque(t, name, func(row int) *S { return &f.states[slots[row]] })
	}
}
