package query

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/rank"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

// Filter keeps the rows for which a condition is true.
func (q Query) Filter(where string) Query { return q.step("filter", operator.Filter{Where: where}) }

// Select keeps, renames and computes columns, as in Select("sym", "value = price * size").
// "*" stands for every column.
func (q Query) Select(columns ...string) Query {
	return q.step("select", operator.Select{Columns: expr.List(columns...)})
}

// Distinct keeps the first row with each value of some columns, or of all if none is named.
func (q Query) Distinct(columns ...string) Query {
	key := slices.Clone(columns)
	return q.then("distinct", func(in stream) (stream, error) {
		config := status.Dedup{Key: key}
		if len(key) == 0 {
			config.Key = in.schema.Names()
		}
		return planStep("distinct", config, in)
	})
}

// Join is SQL's join of q, on the left, with another query. A right column whose name is
// taken gets "right_" in front. The rows are in the left's order, but under [merge.Full].
func (q Query) Join(right Query, on merge.Join) Query { return q.step("join", on, right) }

// Then runs any step, and applies the corrections in its output. A row that the step
// rejects fails the query, and its side outputs are dropped.
//
// The step's first input is q, called "left". The others, called "right", "right2" and so
// on, are given to it whole before that. A step that goes by time needs its rows in that
// order, so sort them first or give it a delay.
func (q Query) Then(config operator.Config, others ...Query) Query {
	return q.step(fmt.Sprintf("%T", config), config, others...)
}

func (q Query) step(name string, config operator.Config, others ...Query) Query {
	others = slices.Clone(others)
	return q.then(name, func(in stream) (stream, error) {
		inputs := []stream{in}
		for i, other := range others {
			s, err := other.open()
			if err != nil {
				return stream{}, fmt.Errorf("%s input: %w", inputName(i+1), err)
			}
			inputs = append(inputs, s)
		}
		return planStep(name, config, inputs...)
	})
}

func inputName(i int) string {
	if i < 2 {
		return [...]string{"left", "right"}[i]
	}
	return fmt.Sprint("right", i)
}

func planStep(name string, config operator.Config, from ...stream) (stream, error) {
	if isNil(config) {
		return stream{}, errors.New("the config is nil")
	}
	inputs := make([]operator.Input, len(from))
	for i, s := range from {
		inputs[i] = operator.Input{Name: inputName(i), Schema: s.schema}
	}
	op, err := sendingOnce(config).Build(inputs...)
	if err != nil {
		return stream{}, err
	}
	h, schema := &host{name: name, op: op, inputs: from}, op.Schema()
	if _, isTop := config.(rank.Top); isTop { // its state is its folded output, and in order
		return stream{schema, h.runToState}.keep(ownColumns(schema, inputs))
	}
	if schema.StatusIndex() < 0 || onlyAdds(config) {
		return stream{schema, h.run}.keep(ownColumns(schema, inputs))
	}
	if h.folder, err = newFolder(schema); err != nil {
		return stream{}, err
	}
	return stream{h.folder.schema, func(to sink) error {
		if err := h.run(h.folder.append); err != nil {
			return err
		}
		return h.folder.each(to)
	}}.keep(ownColumns(schema, inputs))
}

// sendingOnce has a step that would send its results again after each row or batch wait
// for the end instead. No time passes in a query, so no period does.
func sendingOnce(config operator.Config) operator.Config {
	switch c := config.(type) {
	case timeseries.Config:
		if c.Emit == "" && c.Size == 0 && c.Gap == 0 && c.Calendar == "" {
			c.Emit, c.Every = timeseries.EmitPeriodic, time.Hour
		}
		return c
	case rank.CrossSection:
		if c.Emit == "" && c.Time == "" {
			c.Emit, c.Every = rank.EmitPeriodic, time.Hour
		}
		return c
	}
	return config
}

// onlyAdds reports whether every row that a step sends is NEW, once its other inputs have ended.
func onlyAdds(config operator.Config) bool {
	join, ok := config.(merge.Join)
	return ok && join.Kind != merge.Full
}

// ownColumns returns the columns of a step's output, but for its status and those that
// only number an input's rows so that they can be corrected.
func ownColumns(output *table.Schema, inputs []operator.Input) []string {
	s := rowstate.Of(output)
	return slices.DeleteFunc(rowstate.Pick(s.Names, s.Data()), func(name string) bool {
		numbers := func(in operator.Input) bool { return strings.TrimRight(name, "_") == in.Name+"_row" }
		has := func(in operator.Input) bool { return in.Schema.Index(name) >= 0 }
		return slices.Contains(s.KeyNames(), name) && slices.ContainsFunc(inputs, numbers) && !slices.ContainsFunc(inputs, has)
	})
}

// A host runs one operator over whole inputs.
type host struct {
	operator.Discard
	name   string
	op     operator.Operator
	inputs []stream
	folder *folder // or nil

	to sink
	// err is the first rejection, or the first error from downstream, which is not the step's own.
	err error
}

func (h *host) run(to sink) error {
	h.to = to
	for i := range h.inputs {
		input := (i + 1) % len(h.inputs)
		err := h.inputs[input].each(func(b table.Batch) error { return h.check(h.op.Push(input, b, h)) })
		if err == nil {
			err = h.check(h.op.Signal(input, operator.End{}, h))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h *host) runToState(to sink) error {
	if err := h.run(func(table.Batch) error { return nil }); err != nil {
		return err
	}
	state, err := h.op.(operator.Stateful).State()
	if err != nil {
		return h.check(err)
	}
	return inPieces(state, to)
}

func (h *host) check(err error) error {
	if h.err == nil && err != nil {
		h.err = fmt.Errorf("%s: %w", h.name, err)
	}
	return h.err
}

func (h *host) Emit(b table.Batch) error {
	if h.err == nil {
		h.err = inPieces(b, h.to)
	}
	return h.err
}

func (h *host) Signal(s operator.Signal) error {
	if final, ok := s.(operator.Final); ok && h.folder != nil && final.Keys.Len() > 0 {
		return h.folder.finalize(final.Keys)
	}
	return nil
}

func (h *host) Reject(_ int, b table.Batch, row int, reason string) {
	if h.err != nil {
		return
	}
	var cells []string
	for c, v := range b.Columns() {
		cells = append(cells, fmt.Sprintf("%s=%.40s", b.Schema().Field(c).Name, cmp.Or(v.Text(row), "null")))
	}
	h.err = fmt.Errorf("%s rejected the row (%.300s): %s", h.name, strings.Join(cells, ", "), reason)
}
