// Package stat is the one table of statistics. Each is an aggregate of windows, such as
// sum, and three state functions: cumsum, msum and tmsum.
//
// To add one, write a file with a function that checks the arguments and ends in
// [fold] or [bag], and give it a line in statistics.
//
// Products are rounded by float64() before they are added, so that the bits are the
// same on CPUs that would fuse the two.
package stat

import (
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/running"
	"github.com/weir/weir/internal/compute/term"
)

func statistics() map[string]statistic {
	return map[string]statistic{
		"count":      {"x", count},
		"nunique":    {"x", nunique},
		"sum":        {"x", sum},
		"avg":        {"x", avg},
		"prod":       {"x", prod},
		"min":        {"x", extreme(least)},
		"max":        {"x", extreme(greatest)},
		"first":      {"x", pick(earliest, true)},
		"last":       {"x", pick(latest, true)},
		"firstNot":   {"x", pick(earliest, false)},
		"lastNot":    {"x", pick(latest, false)},
		"var":        {"x", variance(running.FusedVar)},
		"std":        {"x", variance(running.FusedStd)},
		"varp":       {"x", variance(running.FusedVarP)},
		"stdp":       {"x", variance(running.FusedStdP)},
		"wsum":       {"x, w", weigh((*weighted).sum)},
		"wavg":       {"x, w", weigh((*weighted).avg)},
		"covar":      {"x, y", relate((*joint).covar)},
		"corr":       {"x, y", relate((*joint).corr)},
		"beta":       {"y, x", relate((*joint).beta)},
		"med":        {"x", median},
		"percentile": {"x, p", percentile},
		"argmin":     {"x, y", argExtreme(least)},
		"argmax":     {"x, y", argExtreme(greatest)},
		"skew":       {"x", skew},
		"kurt":       {"x", kurt},
		"twavg":      {"t, x", twavg},
	}
}

type statistic struct {
	parameters string
	check      func(*call) (column.Type, error)
}

// A call is a statistic's arguments, while they are being checked, and its frame.
type call struct {
	*term.Call
	at    int            // where the statistic's own arguments start
	frame *running.Frame // nil in a window
	// counts says that the result over no values is 0, and not null.
	counts bool
	// fused says how a fused frame gives the same result, if one can.
	fused running.FusedOutput
}

// arg returns one of the statistic's own arguments.
func (c *call) arg(i int) *term.Term { return c.Args[c.at+i] }

// Aggregates returns the statistics of a group of rows, by name.
func Aggregates() map[string]term.Function {
	functions := map[string]term.Function{}
	for name, s := range statistics() {
		functions[name] = func(c *term.Call) (column.Type, error) {
			n := strings.Count(s.parameters, ",") + 1
			if err := c.Arity(n, n, s.parameters); err != nil {
				return 0, err
			}
			return s.check(&call{Call: c})
		}
	}
	functions["count"] = func(c *term.Call) (column.Type, error) {
		if err := c.Arity(0, 1, "[x]"); err != nil {
			return 0, err
		}
		return count(&call{Call: c})
	}
	return functions
}

// Running returns every state function by name: the statistics under each frame, and the others.
func Running() map[string]term.Function {
	functions := running.Functions()
	functions["mrank"] = movingRank
	for name, s := range statistics() {
		for prefix, frameOf := range running.Frames() {
			functions[prefix+name] = func(c *term.Call) (column.Type, error) {
				frame, at, err := frameOf(c, s.parameters)
				if err != nil {
					return 0, err
				}
				return s.check(&call{Call: c, at: at, frame: &frame})
			}
		}
	}
	return functions
}

// fold completes a call whose statistic is f, of the given arguments.
func fold[S, X any, R reduce.Value](c *call, result column.Type, f reduce.Fold[S, X, R], args ...*term.Term) (column.Type, error) {
	if c.frame == nil {
		c.Args, c.Data = args, aggregate.OfFold(f)
	} else {
		running.DefineFold(c.Call, c.frame.For(c.counts), f, c.fused, readCumulative[S], args)
	}
	return result, nil
}

// bag is fold for a statistic that keeps its values.
func bag[T comparable, R reduce.Value](c *call, result column.Type, b reduce.Bag[T, R], args ...*term.Term) (column.Type, error) {
	if c.frame == nil {
		c.Args, c.Data = args, aggregate.OfBag(b)
	} else {
		running.DefineBag(c.Call, c.frame.For(c.counts).Full(), b, args)
	}
	return result, nil
}

// ofNumbers is fold for a DOUBLE result from n numbers.
func ofNumbers[S, X any](c *call, n int, f reduce.Fold[S, X, float64]) (column.Type, error) {
	args, err := reduce.Doubles(c.Call, c.at, n)
	if err != nil {
		return 0, err
	}
	return fold(c, column.Double, f, args...)
}
