package running

import (
	"fmt"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/plain"
	"github.com/weir/weir/internal/encoding/snapshot"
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
		args, err := reduce.Doubles(c, 0, arity)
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
	args     []float64
}

func (f *custom[S]) run(s *Steps, c *call) {
	out, valid := reduce.Begin[float64](c.results[0], len(s.Keys)), c.Valid(len(c.Args))
	f.args = grow.Scratch(f.args, len(c.Args))
	for i := range out {
		state, ok := f.next(s, i), reduce.IsSet(valid, i)
		if ok {
			if f.hasSlice && s.From[i] != s.To[i] {
				plain.Unshare(state)
			}
			for a, arg := range c.Args {
				f.args[a] = arg.Doubles()[i]
			}
			out[i], ok = f.step(state, f.args)
		}
		if !ok {
			c.results[0].SetNull(i)
		}
	}
}

func (f *custom[S]) save(t *snapshot.Table, name string, _, slots []int32) {
	if t.Wants(name) {
		snapshot.Opaque(t, name, func(row int) *S { return &f.states[slots[row]] })
	}
}
