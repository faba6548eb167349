package aggregate

import (
	"math"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/moments"
	"github.com/weir/weir/internal/compute/term"
)

// Functions returns the built-in aggregates by name.
func Functions() map[string]term.Function {
	return map[string]term.Function{
		"count":      count,
		"sum":        sum,
		"prod":       prod,
		"avg":        avg,
		"min":        orCandle(lowest, extreme(least)),
		"max":        orCandle(highest, extreme(greatest)),
		"first":      orCandle(opening, pick(earliest, true)),
		"last":       orCandle(closing, pick(latest, true)),
		"firstNot":   pick(earliest, false),
		"lastNot":    pick(latest, false),
		"var":        spread(moments.Spread.Var),
		"varp":       spread(moments.Spread.VarP),
		"std":        spread(root(moments.Spread.Var)),
		"stdp":       spread(root(moments.Spread.VarP)),
		"wsum":       weigh((*weighted).sum),
		"wavg":       weigh((*weighted).avg),
		"corr":       joint("x, y", moments.Joint.Corr),
		"covar":      joint("x, y", moments.Joint.Covar),
		"beta":       joint("y, x", moments.Joint.Beta),
		"med":        median,
		"percentile": percentile,
		"nunique":    nunique,
	}
}

func root(variance func(moments.Spread) (float64, bool)) func(moments.Spread) (float64, bool) {
	return func(s moments.Spread) (float64, bool) {
		v, ok := variance(s)
		return math.Sqrt(v), ok
	}
}

// Numbers checks that a call has a number for each of the parameters, such as
// "x, w", and converts them to DOUBLE.
func Numbers(call *term.Call, parameters string) error {
	n := strings.Count(parameters, ",") + 1
	err := call.Arity(n, n, parameters)
	for i := 0; i < n && err == nil; i++ {
		call.Args[i], err = call.AsDouble(i)
	}
	return err
}

// ofNumbers is the aggregate that f computes from DOUBLE arguments.
func ofNumbers[S any](parameters string, f Fold[S, float64]) term.Function {
	return func(call *term.Call) (column.Type, error) {
		if err := Numbers(call, parameters); err != nil {
			return 0, err
		}
		return f.Define(call, column.Double)
	}
}
