package operator

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/table"
)

// Runner drives one operator without a graph: each call returns the rows that
// it caused, borrowed until the next call. It is not safe for concurrent use.
type Runner struct {
	op      Operator
	binders []*table.Binder
	ended   []bool
	out     collector
	err     error
}

// NewRunner builds config over inputs of the given schemas, which are called
// in0, in1 and so on.
func NewRunner(config Config, schemas ...*table.Schema) (r *Runner, err error) {
	defer recoverTo(&err)
	if config == nil || slices.Contains(schemas, nil) {
		return nil, errors.New("a runner needs a config, and a schema for each input")
	}
	r = &Runner{ended: make([]bool, len(schemas))}
	inputs, names := make([]Input, len(schemas)), make([]string, len(schemas))
	for i, schema := range schemas {
		names[i] = fmt.Sprintf("in%d", i)
		inputs[i], r.binders = Input{names[i], schema}, append(r.binders, table.NewBinder(schema))
	}
	if r.op, err = config.Build(inputs...); err != nil {
		return nil, err
	}
	r.out.rows = table.NewBuilder(r.op.Schema())
	if r.out.rejected, err = step.NewRejections(names, schemas); err != nil {
		return nil, err
	}
	return r, nil
}

// Operator returns the operator, for its schema and optional interfaces.
func (r *Runner) Operator() Operator { return r.op }

// Push applies a batch, fitted to the input's schema as by a [table.Binder].
func (r *Runner) Push(input int, b table.Batch) (table.Batch, error) {
	if err := r.checkOpen(input); err != nil {
		return table.Batch{}, err
	}
	if buffering, ok := r.op.(Buffering); ok && buffering.Full(input) {
		return table.Batch{}, fmt.Errorf("input %d: %w", input, ErrFull)
	}
	b, err := r.binders[input].Bind(b)
	if err != nil {
		return table.Batch{}, err
	}
	return r.collect(func() error {
		if b.Len() == 0 {
			return nil
		}
		return r.op.Push(input, b, &r.out)
	})
}

// Signal applies a signal, such as a [Watermark]. Send a [Tick] from time to
// time to an operator that reads the wall clock.
func (r *Runner) Signal(input int, s Signal) (table.Batch, error) {
	if s != (Tick{}) {
		if err := r.checkOpen(input); err != nil {
			return table.Batch{}, err
		}
		r.ended[input] = s == End{}
	}
	return r.collect(func() error { return r.op.Signal(input, s, &r.out) })
}

// Finish ends every input that is still open.
func (r *Runner) Finish() (table.Batch, error) {
	return r.collect(func() error {
		for input, ended := range r.ended {
			r.ended[input] = true
			if ended {
				continue
			}
			if err := r.op.Signal(input, End{}, &r.out); err != nil {
				return err
			}
		}
		return nil
	})
}

// Rejected returns the rows rejected since it was last called, with a reason
// column. The caller owns them.
func (r *Runner) Rejected() (table.Batch, error) {
	defer r.out.rejected.Reset()
	b, err := r.out.rejected.Batch()
	return b.Clone(), err
}

func (r *Runner) checkOpen(input int) error {
	if input < 0 || input >= len(r.ended) {
		return fmt.Errorf("there is no input %d: the operator has %d", input, len(r.ended))
	}
	if r.ended[input] {
		return fmt.Errorf("input %d has ended", input)
	}
	return nil
}

func (r *Runner) collect(call func() error) (table.Batch, error) {
	if r.err == nil {
		r.out.rows.Reset()
		func() {
			defer recoverTo(&r.err)
			r.err = call()
		}()
	}
	if r.err != nil {
		return table.Batch{}, r.err
	}
	return r.out.rows.Batch()
}

func recoverTo(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v", cause)
	}
}

type collector struct {
	Discard
	rows     *table.Builder
	rejected *step.Rejections
}

func (c *collector) Emit(b table.Batch) error {
	c.rows.AppendRange(b, 0, b.Len())
	return nil
}

func (c *collector) Reject(input int, b table.Batch, row int, reason string) {
	c.rejected.Add(input, b, row, reason)
}
