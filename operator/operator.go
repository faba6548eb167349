package operator

import (
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/table"
)

// Config describes a step. It is a plain value that can be built many times.
//
// A checkpoint knows a step by its config's type name and its exported fields
// that are not zero. Tag a field `checkpoint:"-"` if state saved under one value
// is right under another.
type Config interface {
	// Build checks the settings against the inputs and returns an operator with
	// empty state. It reports everything that can be known before the first row,
	// including an input whose revisions the operator could not honour.
	Build(inputs ...Input) (Operator, error)
}

// Input is one of the streams that an operator reads.
type Input struct {
	Name   string
	Schema *table.Schema
}

// OneInput returns the schema of the only input, for a Build that takes just one.
func OneInput(inputs []Input) (*table.Schema, error) {
	if len(inputs) != 1 {
		return nil, fmt.Errorf("it takes one input, but has %d", len(inputs))
	}
	if inputs[0].Schema == nil {
		return nil, errors.New("its input has no schema")
	}
	return inputs[0].Schema, nil
}

// Operator turns input streams into an output stream. It has no goroutine and
// no clock of its own.
//
// Calls come one at a time, always with the same Output, and never from inside
// another. A batch has its input's schema and at least one row. Nothing follows
// [End] on an input. After an error the operator is not called again.
//
// Batches are borrowed in both directions. The operator copies what it keeps,
// and may reuse or pass on what it emitted as soon as Emit returns.
//
// What an operator promises:
//   - Its rows, rejections and watermarks, and their order, do not depend on how
//     the input was cut into batches or how its symbols were coded.
//   - A row that it cannot apply is rejected, never dropped. An error is for what
//     must stop the run, and any from Output is returned as it is.
//   - Its output is well formed: NEW first, UPDATE and DELETE only for a live row.
//   - It forgets rows that are [Final], and says which of its own are.
//
// Everything else is optional: see [Stateful], [Reporter], [Saver], [Buffering],
// [Diverter] and [Partitioner].
type Operator interface {
	// Schema returns the schema of the output.
	Schema() *table.Schema
	// Push applies a batch from the given input.
	Push(input int, b table.Batch, out Output) error
	// Signal applies a signal. It ignores kinds that it does not know.
	Signal(input int, s Signal, out Output) error
}

// Stateful is an operator whose state can be read as a table.
type Stateful interface {
	// State returns a copy of the state, and changes nothing.
	State() (table.Batch, error)
}

// Reporter is an operator that says how much it holds.
type Reporter interface {
	// Stats is called often, so it does not walk the state.
	Stats() Stats
}

// Stats is what only the operator knows about itself.
type Stats struct {
	Keys       int              // keys that it has state for
	Bytes      int              // memory that it holds
	Held       int              // rows that it has taken in and not yet released
	WaitingFor string           // the input that keeps it from releasing them
	Counts     map[string]int64 // events of its own, such as "duplicates"
	Clock      time.Time        // the event time that it has reached; zero if it has no clock, or no row yet
}

// Saver is an operator that can be part of a checkpoint.
type Saver interface {
	// Save returns the whole state, and changes nothing.
	Save() ([]byte, error)
	// Restore is called on a newly built operator, with what one of the same
	// config and inputs saved, perhaps in an earlier release. If it fails, the
	// operator is discarded.
	Restore(state []byte) error
}

// ErrFull is wrapped by the error of an append that was refused, before it
// changed anything, because an operator already holds too many of that input's
// rows. It can be tried again once the other inputs have caught up.
var ErrFull = errors.New("buffer is full")

// Buffering is an operator that holds rows back, up to a limit.
type Buffering interface {
	// Full reports whether the input is over the limit. The operator still takes
	// whatever is pushed: it is the sources that refuse.
	Full(input int) bool
}

// Diverter is an operator with side outputs, such as the duplicates that it drops.
type Diverter interface {
	// Sides returns the schema of each side output, by name.
	Sides() map[string]*table.Schema
}

// Partitioner is an operator that can run as independent copies, each on a share
// of the keys, and give the same results when its input is replayed.
type Partitioner interface {
	// Partition is told that every input is split by the named columns, which are
	// none if an earlier step dropped them. It returns their names in the output,
	// none if it drops them, or the reason why it cannot run so: it keeps state
	// across partitions, or depends on the wall clock or on batch boundaries.
	Partition(by []string) ([]string, error)
}
