package running

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/encoding/wire"
)

// MaxRows is the most rows that a function can be asked to look back over.
const MaxRows = 10_000_000

// Functions returns the built-in state functions that are not statistics, by name.
func Functions() map[string]term.Function {
	return map[string]term.Function{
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
		"ewm":           ewm,
		"ewmStd":        ewmStd,
		"tewm":          tewm,
		"latch":         latch,
		"since":         since,
	}
}

// A function holds the state of one call for all keys.
type function interface {
	// grow makes room for more keys and slots, which start empty.
	grow(keys, slots int)
	// run takes the steps, in order, and sets the call's results.
	run(s *Steps, c *call)
	// forget empties a key's log and a slot.
	forget(key, slot int32)
	// save writes what the state in a slot of a key means, for each row of t; or reads
	// that into empty ones, if it is there.
	save(t *snapshot.Table, name string, keys, slots []int32)
	readFormat1(r *wire.Reader, key, slot int32)
	size() int
}

// A definition is what checking a call leaves in its term's Data.
type definition struct {
	build func() function
	// buildAppended, if it is set, is a fast path for an append-only stream.
	buildAppended func() function
	// fusion, if its output is set, says how a fused window gives the same result.
	fusion fusion
	// state, if it is set, names a state that several calls share. Each gives one of its results.
	state  string
	result int
}

// define completes a checked call: args are the terms that the function reads.
func define(c *term.Call, result column.Type, build func() function, args ...*term.Term) (column.Type, error) {
	c.Args, c.Data = args, definition{build: build}
	return result, nil
}

// A call is a function with its arguments and its results. A fused window has several,
// and so may a user's function.
type call struct {
	function function
	reduce.Rows
	steps   []*term.Step
	results []*reduce.Results
}
