package timeseries

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/stat"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

const barColumn = "bar"

// buildBars is Build for a config with Until.
func (c Config) buildBars(from operator.Input) (operator.Operator, error) {
	c.Key, c.Emit = slices.Clone(c.Key), cmp.Or(c.Emit, EmitClose)
	e := &bars{config: c, input: newInput(c), clock: newClock(c), nextTick: maxTime}
	e.clock.earliest, e.clock.latest = minTime+1, maxTime-1
	if err := e.input.locate(c, from.Schema); err != nil {
		return nil, err
	}
	e.index, e.ByBatch = e.input.newIndex(), c.Emit == EmitBatch

	columns, timeAt := from.Schema.Fields(), e.input.timeAt
	if e.input.byArrival {
		columns, timeAt = append(columns, table.Field{Name: "time of arrival", Type: column.Timestamp}), len(columns)
	}
	m, err := c.compileMetrics(columns, append(rowstate.Pick(columns, e.input.keyAt), table.Field{Name: barColumn, Type: column.Long},
		table.Field{Name: startColumn, Type: column.Timestamp}, table.Field{Name: endColumn, Type: column.Timestamp}))
	if err != nil {
		return nil, err
	}
	if e.cutter, err = newCutter(c, m.graph, m.graph.Columns()[timeAt], e.index); err != nil {
		return nil, fmt.Errorf("until: %w", err)
	}

	// The set has the condition's statistics too, so that its arguments and its saved state serve both.
	calls := term.Calls(slices.Concat(m.terms, e.cutter.calls)...)
	e.set = aggregate.NewSet(calls)
	e.cutter.findArguments(e.set.Arguments())
	e.input.arguments = e.Watch(term.NewProgram(m.graph.Columns(), e.set.Arguments()))
	if e.input.stream.Status >= 0 {
		e.history = newBarHistory(e.set, e.input.stream)
	}
	e.output = &barOutput{link: &e.Link, index: e.index, set: e.set, history: e.history}
	e.output.metrics = e.Watch(term.NewProgram(slices.Concat(m.graph.GroupColumns(), calls), m.terms))
	if err := e.output.describe(c, m); err != nil {
		return nil, err
	}
	e.setHorizon(from.Name)
	if e.input.canSplit(c) {
		e.Sharding = step.ShardBy(e.input.keyAt, e.input.stream, func(whole []*column.Vector, tags *rowstate.Tags, rows []int32) bool {
			return e.history.HoldsAny(whole, e.input.ownTags(tags), rows)
		})
	}
	return e, nil
}

// setHorizon warns of corrections that the input accepts and this step will not, and tells
// the steps downstream how far back the output can change.
func (e *bars) setHorizon(input string) {
	c, from, own := e.config, e.input.stream.Horizon, &rowstate.Of(e.output.schema).Horizon
	own.Counter = barColumn
	if e.history != nil && from.Reach > c.Retain {
		e.Warnf("it will reject corrections that %s accepts, since %s: raise retain (%v) here, or set a ttl no longer than it there",
			input, from.Source, c.Retain)
	}
	switch {
	case c.Emit != EmitClose:
		own.Reach, own.Source = rowstate.Forever, "its open bars can change for any length of time"
	case e.history != nil && c.Retain > 0:
		own.Reach, own.Source = c.Retain, fmt.Sprintf("its bars can change for %v", c.Retain)
	}
}

// newCutter compiles the condition, in a graph whose group columns are the key, the bar's
// number and its bounds.
func newCutter(c Config, graph *term.Graph, time *term.Term, index *keys.Index) (*cutter, error) {
	condition, err := graph.Condition(c.Until)
	if err != nil {
		return nil, err
	}
	group := graph.GroupColumns()
	k := &cutter{index: index, calls: term.Calls(condition), keyColumns: make([]*column.Builder, len(c.Key))}
	for at, t := range group {
		switch bound := at - len(c.Key) - 1; {
		case !dependsOn(condition, t, map[*term.Term]bool{}):
		case at < len(c.Key):
			k.keyColumns[at] = column.NewBuilder(t.Type)
		case bound < 0:
			return nil, errors.New("it cannot depend on bar")
		default:
			name := [...]string{"first", "last"}[bound]
			call, err := graph.Call("bar's "+name, stat.Aggregates()[name], time)
			if err != nil {
				return nil, err
			}
			k.bounds, k.calls = append(k.bounds, [2]int{at, len(group) + len(k.calls)}), append(k.calls, call)
		}
	}
	if len(k.calls) == 0 {
		return nil, errors.New("it needs an aggregate, as in count() >= 100")
	}
	k.set, k.inputs = aggregate.NewSet(k.calls), make([]*column.Vector, len(group)+len(k.calls))
	k.condition = term.NewProgram(slices.Concat(group, k.calls), []*term.Term{condition})
	k.limit = k.limitOf(condition)
	return k, nil
}

func dependsOn(t, on *term.Term, seen map[*term.Term]bool) bool {
	if t == on || seen[t] {
		return t == on
	}
	seen[t] = true
	return slices.ContainsFunc(t.Args, func(arg *term.Term) bool { return dependsOn(arg, on, seen) })
}
