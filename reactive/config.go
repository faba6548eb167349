package reactive

import (
	"time"

	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
)

// Config describes a step that sends each row on with metrics after its columns.
// The step's state is each key's newest row, whether or not Filter hides it.
type Config struct {
	// Key names the columns that state is kept by. With none, all rows share it.
	Key []string
	// Metrics are expressions over columns, state functions and earlier metrics.
	Metrics []expr.Named
	// Filter hides the rows for which it is not true. They still advance the state.
	Filter string
	// ResetOn is an expression, such as the day. At a row where its value differs from
	// that on the key's row before, all state functions of that key start afresh.
	ResetOn string

	// Time names the Timestamp or Long column that orders a key's rows; ties, and
	// all rows if there is none, go by first arrival. After a window step the
	// default is the window's start.
	Time string
	// History is how many of a key's newest rows can be revised. The default is 1
	// or, after a window step, every window that can still change.
	History int
	// TTL forgets a key once the stream's newest Time is this far past the key's.
	TTL time.Duration

	// StatusColumn and RowKey declare how the input's rows correct earlier ones,
	// where its schema does not say so. See table.Revision.
	StatusColumn string
	RowKey       []string

	// Define adds functions that are written as expressions. Each name is a call with
	// its parameters, as in expr.List("spread(h, l) = (h - l) / l"); one result of
	// several is named after the call, as in "channel(x, n).upper = mmax(x, n)".
	Define []expr.Named `checkpoint:"-"`
	// Functions are your own, by the names that expressions call them by.
	Functions map[string]Function `checkpoint:"-"`
}

// Build implements [operator.Config].
func (c Config) Build(inputs ...operator.Input) (operator.Operator, error) {
	p, err := newPlan(c, inputs, c.compileFilter)
	if err != nil {
		return nil, err
	}
	return p.build(), nil
}
