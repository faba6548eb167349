package reactive

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/running"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/expiry"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

const (
	maxHistory = running.MaxRows
	// lateWindows is how many rows back a late window can be placed, when the
	// windows of several keys share a key here. Their clocks are their own, so
	// that one window is sealed does not mean that no earlier one will come.
	lateWindows = 1 << 16
	// addedStatus names the output's status column if the input has none.
	addedStatus = "status"
)

// A plan is a config that has been checked against its input.
//
// The input's columns other than its status are called its data. Positions are
// among those, unless they are of a status column.
type plan struct {
	revision table.Revision // of the input
	data     *table.Schema
	output   *table.Schema
	state    *table.Schema // the data, then the metrics
	statusAt int           // in the input, or -1

	key      []string
	keyAt    []int
	keyTypes []column.Type
	timeAt   int // or -1
	ttl      *expiry.Tracker

	inputs  []*term.Term // the data columns
	metrics []*term.Term
	filter  *term.Term // or nil

	// hearsFinals says that the input's finals name rows by the row key used here.
	hearsFinals bool

	revised bool  // a row that was sent may have to be sent again
	history int64 // rows of a key beyond which the oldest is final
	// slack is how many rows must follow one that upstream calls final before it is
	// final here, or -1 if only history decides.
	slack int64
}

// A filterCompiler returns the condition that rows must meet, or nil.
type filterCompiler func(g *term.Graph, p *plan) (*term.Term, error)

func (c Config) compileFilter(g *term.Graph, _ *plan) (*term.Term, error) {
	if c.Filter == "" {
		if len(c.Metrics) == 0 {
			return nil, errors.New("it needs metrics, a filter or both")
		}
		return nil, nil
	}
	filter, err := g.Condition(c.Filter)
	if err != nil {
		return nil, fmt.Errorf("filter: %w", err)
	}
	return filter, nil
}

func newPlan(c Config, inputs []operator.Input, compileFilter filterCompiler) (*plan, error) {
	input, err := declare(c, inputs)
	if err != nil {
		return nil, err
	}
	p := &plan{revision: input.Revision(), statusAt: input.StatusIndex(), key: slices.Clone(c.Key)}
	p.hearsFinals = len(p.revision.RowKey) > 0 && slices.Equal(p.revision.RowKey, inputs[0].Schema.Revision().RowKey)
	if err := p.findColumns(c, input); err != nil {
		return nil, err
	}
	if err := p.chooseHorizon(c); err != nil {
		return nil, err
	}
	if err := p.compile(c, input, compileFilter); err != nil {
		return nil, err
	}
	return p, p.shapeOutput(c)
}

// declare returns the input's schema with the revision that the config gives it.
func declare(c Config, inputs []operator.Input) (*table.Schema, error) {
	input, err := operator.OneInput(inputs)
	if err != nil {
		return nil, err
	}
	r := input.Revision()
	switch {
	case r.Changelog:
		return nil, errors.New("its input is a changelog, but it needs NEW, UPDATE and DELETE: put it before the changelog step")
	case c.StatusColumn != "" && r.StatusColumn != "" && c.StatusColumn != r.StatusColumn:
		return nil, fmt.Errorf("statusColumn is %q, but the input's status is already in %q", c.StatusColumn, r.StatusColumn)
	case len(c.RowKey) > 0 && !sameNames(c.RowKey, r.RowKey):
		r.RowKey, r.Group, r.Windowed = c.RowKey, nil, false
	}
	if len(r.RowKey) == 0 && len(r.Group) > 0 && !sameNames(r.Group, c.Key) {
		return nil, fmt.Errorf("an UPDATE in its input replaces the newest row with the same %v, but key is %v: "+
			"use the same key, or give the source a rowKey", r.Group, c.Key)
	}
	r.StatusColumn = cmp.Or(c.StatusColumn, r.StatusColumn)
	return input.WithRevision(r)
}

func sameNames(a, b []string) bool { return within(a, b) && within(b, a) }

func within(some, all []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}

func (p *plan) findColumns(c Config, input *table.Schema) (err error) {
	if slices.Contains(c.Key, p.revision.StatusColumn) && p.statusAt >= 0 {
		return fmt.Errorf("key includes the status column %q", p.revision.StatusColumn)
	}
	if p.data, err = table.NewSchema(withoutStatus(p, nil, input.Fields())...); err != nil {
		return fmt.Errorf("besides its status, %w", err)
	}
	if p.keyAt, p.keyTypes, err = p.data.FindAll(c.Key); err != nil {
		return fmt.Errorf("key: %w", err)
	}
	name := cmp.Or(c.Time, p.revision.Time)
	if name == "" || c.TTL != 0 {
		p.ttl, p.timeAt, err = expiry.New(p.data, name, c.TTL)
		return err
	}
	if p.timeAt, err = p.data.Find(name, column.Timestamp, column.Long); err != nil {
		return fmt.Errorf("time: %w", err)
	}
	return nil
}

// withoutStatus returns what is for the data in a list by input column, in its own
// memory or else in scratch's.
func withoutStatus[T any](p *plan, scratch, all []T) []T {
	switch p.statusAt {
	case -1:
		return all
	case len(all) - 1:
		return all[:p.statusAt]
	}
	return append(append(scratch[:0], all[:p.statusAt]...), all[p.statusAt+1:]...)
}

// timeName returns the name of the column that orders the rows, if any.
func (p *plan) timeName() string {
	if p.timeAt < 0 {
		return ""
	}
	return p.data.Field(p.timeAt).Name
}

// chooseHorizon decides whether rows can be revised, and for how long.
func (p *plan) chooseHorizon(c Config) error {
	if c.History < 0 || c.History > maxHistory {
		return fmt.Errorf("history is %d, but must be from 1 to %d", c.History, maxHistory)
	}
	r, timed := p.revision, p.timeAt >= 0
	keyed := r.Keyed()
	// Each key here gets the windows of one key upstream, which start and are sealed in order.
	inOrder := keyed && p.timeName() == r.Time && within(r.RowKey, append(slices.Clone(c.Key), r.Time))
	// Rows are in order of arrival, and none can move in from another key.
	settled := keyed && !timed && within(c.Key, r.RowKey)

	p.revised = p.statusAt >= 0 || len(c.RowKey) > 0 || keyed && timed && !inOrder
	p.history, p.slack = int64(max(c.History, 1)), -1
	if r.Windowed && inOrder || settled {
		p.slack = 0
	}
	switch {
	case !keyed:
		p.history = 1
	case c.History > 0:
	case r.Windowed:
		if p.history = math.MaxInt64; p.slack < 0 {
			p.slack = lateWindows
		}
	case p.statusAt < 0 && r.Time != "":
		p.history = lateWindows
	}
	return nil
}

func (p *plan) compile(c Config, input *table.Schema, compileFilter filterCompiler) error {
	functions, err := allFunctions(c.Functions)
	if err != nil {
		return err
	}
	g := term.NewGraph(term.Scope{Columns: input.Fields(), Functions: functions})
	p.inputs = withoutStatus(p, nil, g.Columns())
	for _, m := range c.Metrics {
		metric, err := g.Define(m.Name, m.Expr)
		if err == nil && input.Index(m.Name) >= 0 {
			err = errors.New("the input has a column of that name, which is passed on: give the metric another")
		}
		if err == nil {
			err = p.checkReads(metric)
		}
		if err != nil {
			return fmt.Errorf("metric %q: %w", cmp.Or(m.Name, m.Expr), err)
		}
		p.metrics = append(p.metrics, metric)
	}
	if p.filter, err = compileFilter(g, p); p.filter == nil {
		return err
	}
	if err := p.checkReads(p.filter); err != nil {
		return err
	}
	wholeKeys := within(p.filter.Reads(), c.Key) && len(term.Calls(p.filter)) == 0
	if p.statusAt >= 0 && !p.revision.Keyed() && !wholeKeys {
		return errors.New("its input has a status column but no row key, so a row that is corrected and no longer " +
			"meets the condition could not be withdrawn: set rowKey")
	}
	return nil
}

// outputs returns the metrics, then the filter if there is one.
func (p *plan) outputs() []*term.Term {
	if p.filter == nil {
		return p.metrics
	}
	return append(slices.Clone(p.metrics), p.filter)
}

func (p *plan) checkReads(t *term.Term) error {
	if p.statusAt >= 0 && slices.Contains(t.Reads(), p.revision.StatusColumn) {
		return fmt.Errorf("the status column %q says what happens to a row and is not part of it, so it cannot be read here", p.revision.StatusColumn)
	}
	return nil
}

func (p *plan) shapeOutput(c Config) (err error) {
	fields, r := p.data.Fields(), p.revision
	for i, m := range c.Metrics {
		fields = append(fields, table.Field{Name: m.Name, Type: p.metrics[i].Type})
	}
	if p.state, err = table.NewSchema(fields...); err != nil {
		return err
	}
	switch {
	case p.statusAt >= 0:
		fields = slices.Insert(fields, p.statusAt, table.Field{Name: r.StatusColumn, Type: column.Symbol})
	case p.revised && p.state.Index(addedStatus) >= 0:
		return fmt.Errorf("a late or repeated row changes rows that were sent, so the output needs a status column, "+
			"but the name %q is taken: rename that column", addedStatus)
	case p.revised:
		fields, r.StatusColumn = append(fields, table.Field{Name: addedStatus, Type: column.Symbol}), addedStatus
	}
	if p.revised && !r.Keyed() {
		r.Group = c.Key
	}
	if p.output, err = table.NewSchema(fields...); err != nil {
		return err
	}
	if p.output, err = p.output.WithRevision(r); err != nil {
		return err
	}
	p.state, err = p.state.WithRevision(table.Revision{RowKey: c.Key})
	return err
}

// engine is every interface that the step implements.
type engine interface {
	operator.Operator
	operator.Stateful
	operator.Reporter
	operator.Saver
	operator.Partitioner
}

func (p *plan) build() engine {
	if p.revised {
		return newReviser(p)
	}
	return newAppender(p)
}
