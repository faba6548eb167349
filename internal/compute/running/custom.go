package running

import (
	"fmt"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/plain"
	"github.com/weir/weir/internal/state/grow"
)

const maxCustomArgs = 64

// Custom returns a user's function of numbers.
func Custom[S any](arity int, step func(state *S, args []float64) (float64, bool)) (term.Function, error) {
	if arity < 1 || arity > maxCustomArgs || step == nil {
		return nil, fmt.Errorf("it needs a Step, and Args from 1 to %d", maxCustomArgs)
	}
	hasSlice, err := plain.Check[S]()
	if err != nil {
		return nil, fmt.Errorf("its state holds %w, which cannot be copied and saved: "+
			"use numbers, booleans and strings, and structs, arrays and slices of them", err)
	}
	return func(c *term.Call) (column.Type, error) {
		if err := c.Arity(arity, arity, strings.Repeat(", number", arity)[2:]); err != nil {
			return 0, err
		}
		args, err := doubles(c, 0, arity)
		if err != nil {
			return 0, err
		}
		return define(c, column.Double, func() function { return &custom[S]{step: step, hasSlice: hasSlice} }, args...)
	}, nil
}

type custom[S any] struct {
	slots[S]
	step     func(*S, []float64) (float64, bool)
	hasSlice bool
}

func (f *custom[S]) run(s *Steps, c *call) {
	out, valid := begin[float64](c.results[0], len(s.Keys)), c.allValid(c.args)
	c.doubles = grow.Scratch(c.doubles, len(c.args))
	for i := range out {
		state, ok := f.next(s, i), isSet(valid, i)
		if ok {
			if f.hasSlice && s.From[i] != s.To[i] {
				plain.Unshare(state)
			}
			for a, arg := range c.args {
				c.doubles[a] = arg.Doubles()[i]
			}
			out[i], ok = f.step(state, c.doubles)
		}
		if !ok {
			c.results[0].setNull(i)
		}
	}
}

// doubles returns n arguments, from position at on, as DOUBLEs.
func doubles(c *term.Call, at, n int) ([]*term.Term, error) {
	args := make([]*term.Term, n)
	for i := range args {
		var err error
		if args[i], err = c.AsDouble(at + i); err != nil {
			return nil, err
		}
	}
	return args, nil
}
