package running

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/wire"
)

// MaxRows is the most rows that a function can be asked to look back over.
const MaxRows = 10_000_000

// Functions returns the built-in state functions, by name.
func Functions() map[string]term.Function {
	functions := map[string]term.Function{
		"prev":          prev,
		"move":          move,
		"deltas":        deltas,
		"ratios":        ratios,
		"percentChange": percentChange,
		"ffill":         ffill,
		"changed":       changed,
		"rising":        rising,
		"ema":           ema,
		"wilder":        wilder,
		"ewmMean":       ewmMean,
		"rsi":           rsi,
	}
	for name, s := range statistics() {
		functions["m"+name], functions["tm"+name] = s.overRows, s.overTime
		if !s.keepsValues {
			functions["cum"+name] = s.cumulative
		}
	}
	return functions
}

func statistics() map[string]statistic {
	return map[string]statistic{
		"count":      {parameters: "x", check: count, zeroIfEmpty: true},
		"sum":        {parameters: "x", check: sum},
		"prod":       {parameters: "x", check: prod},
		"avg":        {parameters: "x", check: avg},
		"min":        {parameters: "x", check: least},
		"max":        {parameters: "x", check: greatest},
		"first":      {parameters: "x", check: first},
		"last":       {parameters: "x", check: last},
		"var":        {parameters: "x", check: spread(fusedVar)},
		"std":        {parameters: "x", check: spread(fusedStd)},
		"varp":       {parameters: "x", check: spread(fusedVarP)},
		"stdp":       {parameters: "x", check: spread(fusedStdP)},
		"wsum":       {parameters: "x, w", check: wsum},
		"wavg":       {parameters: "x, w", check: wavg},
		"corr":       {parameters: "x, y", check: corr},
		"covar":      {parameters: "x, y", check: covar},
		"beta":       {parameters: "y, x", check: beta},
		"med":        {parameters: "x", check: median, keepsValues: true},
		"percentile": {parameters: "x, p", check: percentile, keepsValues: true},
	}
}

// A function holds the state of one call for all keys. Calls of run for
// different keys may overlap; nothing else may.
type function interface {
	// grow makes room for more keys and slots, which start empty.
	grow(keys, slots int)
	// run takes the steps, in order, and sets the call's results.
	run(s *Steps, c *call)
	// forget empties a key's log and a slot.
	forget(key, slot int32)
	// save writes what the state in a slot of a key means; load reads it into empty ones.
	save(w *wire.Writer, key, slot int32)
	load(r *wire.Reader, key, slot int32)
	size() int
}

// A definition is what checking a call leaves in its term's Data.
type definition struct {
	build func() function
	// fusion, if its window is not zero, says how a fused window gives the same result.
	fusion fusion
}

// define completes a checked call: args are the terms that the function reads.
func define(c *term.Call, result column.Type, build func() function, args ...*term.Term) (column.Type, error) {
	c.Args, c.Data = args, definition{build: build}
	return result, nil
}

// byType picks the version of something that is for the Go type of t's values.
func byType[T any](t column.Type, doubles, longs, texts T) T {
	switch {
	case t == column.Double:
		return doubles
	case t.IsText():
		return texts
	}
	return longs
}
