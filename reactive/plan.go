package reactive

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/running"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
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
	revision table.Revision   // of the input
	stream   *rowstate.Stream // likewise
	data     *table.Schema
	dataAt   []int // in the input
	output   *table.Schema
	state    *table.Schema // the data, then the metrics
	statusAt int           // in the input, or -1

	key      []string
	keyAt    []int
	keyTypes []column.Type
	timeAt   int // or -1
	ttl      *rowstate.Expiry

	inputs  []*term.Term // the data columns
	metrics []*term.Term
	filter  *term.Term // or nil
	reset   *term.Term // true where a key's state starts afresh; or nil

	// sameKey says that the input's finals and tags are of the row key that is used here.
	sameKey  bool
	warnings []string

	revised bool  // a row that was sent may have to be sent again
	maxHeld int64 // rows of a key beyond which the oldest is final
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
	input, err := operator.OneInput(inputs)
	if err != nil {
		return nil, err
	}
	p := &plan{key: slices.Clone(c.Key)}
	if input, p.sameKey, err = step.Declare(input, c.StatusColumn, c.RowKey); err != nil {
		return nil, err
	}
	p.revision, p.stream, p.statusAt = input.Revision(), rowstate.Of(input), input.StatusIndex()
	if r := p.revision; len(r.RowKey) == 0 && len(r.Group) > 0 && !step.SameNames(r.Group, c.Key) {
		return nil, fmt.Errorf("an UPDATE in its input replaces the newest row with the same %v, but key is %v: "+
			"use the same key, or give the source a rowKey", r.Group, c.Key)
	}
	if err := p.findColumns(c, input); err != nil {
		return nil, err
	}
	if err := p.chooseHorizon(c); err != nil {
		return nil, err
	}
	if err := p.compile(c, input, compileFilter); err != nil {
		return nil, err
	}
	p.warn(c, inputs[0].Name)
	return p, p.shapeOutput(c, input)
}

func (p *plan) findColumns(c Config, input *table.Schema) (err error) {
	if slices.Contains(c.Key, p.revision.StatusColumn) && p.statusAt >= 0 {
		return fmt.Errorf("key includes the status column %q", p.revision.StatusColumn)
	}
	p.dataAt = p.stream.Data()
	if p.data, err = table.NewSchema(rowstate.Pick(input.Fields(), p.dataAt)...); err != nil {
		return fmt.Errorf("besides its status, %w", err)
	}
	if p.keyAt, p.keyTypes, err = p.data.FindAll(c.Key); err != nil {
		return fmt.Errorf("key: %w", err)
	}
	if !p.revision.Keyed() {
		p.stream.Key = rowstate.Pick(p.dataAt, p.keyAt)
	}
	name := cmp.Or(c.Time, p.revision.Time)
	p.timeAt = p.data.Index(name)
	if name == "" || c.TTL != 0 {
		p.ttl, err = rowstate.NewExpiry(p.stream, name, c.TTL)
		return err
	}
	if _, err = p.data.Find(name, column.Timestamp, column.Long); err != nil {
		return fmt.Errorf("time: %w", err)
	}
	return nil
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
	inOrder := keyed && p.timeName() == r.Time && step.Among(r.RowKey, append(slices.Clone(c.Key), cmp.Or(r.Time, p.stream.Horizon.Counter)))

	p.revised = p.statusAt >= 0 || len(c.RowKey) > 0 || keyed && timed && !inOrder
	p.maxHeld, p.slack = int64(max(c.History, 1)), -1
	if r.Windowed && inOrder {
		p.slack = 0
	}
	switch {
	case !keyed:
		p.maxHeld = 1
	case c.History > 0:
	case r.Windowed:
		p.maxHeld = math.MaxInt64
		if p.slack < 0 {
			p.slack = lateWindows
		}
	case p.statusAt < 0 && r.Time != "":
		p.maxHeld = lateWindows
	}
	return nil
}

func (p *plan) historyText() string {
	if p.maxHeld == math.MaxInt64 {
		return "the windows that can change"
	}
	return strconv.FormatInt(p.maxHeld, 10)
}

// warn notes corrections that the input accepts and this step will not. A history that
// is set cannot be compared with a time, so it is trusted unless the input has no limit or is windows.
func (p *plan) warn(c Config, input string) {
	from := p.stream.Horizon
	oneRowAKey := step.Among(p.revision.RowKey, c.Key)
	advice := "set history here, and a ttl there"
	switch {
	case p.statusAt < 0 || p.maxHeld == math.MaxInt64 || oneRowAKey || from.Reach == 0:
		return
	case from.Windows != nil && p.maxHeld < from.Windows.Unsealed:
		advice = "raise history, or leave it out to keep every window that can change"
	case c.History > 0 && from.Reach != rowstate.Forever:
		return
	}
	p.warnings = append(p.warnings, fmt.Sprintf("it will reject corrections of all but each key's newest %d rows, which %s accepts, since %s: %s",
		p.maxHeld, input, from.Source, advice))
}

func (p *plan) compile(c Config, input *table.Schema, compileFilter filterCompiler) error {
	g, err := newGraph(c, input)
	if err != nil {
		return err
	}
	p.inputs = rowstate.Pick(g.Columns(), p.dataAt)
	if err := p.compileReset(g, c.ResetOn); err != nil {
		return fmt.Errorf("resetOn: %w", err)
	}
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
	p.filter, err = compileFilter(g, p)
	if p.filter == nil {
		return err
	}
	if err := p.checkReads(p.filter); err != nil {
		return err
	}
	wholeKeys := step.Among(p.filter.Reads(), c.Key) && len(term.Calls(p.filter)) == 0
	if p.statusAt >= 0 && !p.revision.Keyed() && !wholeKeys {
		return errors.New("its input has a status column but no row key, so a row that is corrected and no longer " +
			"meets the condition could not be withdrawn: set rowKey")
	}
	return nil
}

// compileReset comes before the metrics, which it cannot name since they depend on it.
func (p *plan) compileReset(g *term.Graph, source string) error {
	if source == "" {
		return nil
	}
	period, err := g.Compile(source)
	if err != nil {
		return err
	}
	if p.reset, err = g.Call("a change", running.Functions()["changed"], period); err != nil {
		return err
	}
	return p.checkReads(period)
}

// reads reports whether anything that is computed depends on a column.
func (p *plan) reads(name string) bool {
	reads := func(t *term.Term) bool { return t != nil && slices.Contains(t.Reads(), name) }
	return reads(p.reset) || slices.ContainsFunc(p.outputs(), reads)
}

// savedNames returns what a checkpoint calls the state's columns. A metric goes by what it
// means, whatever it is called.
func (p *plan) savedNames() (names []string) {
	for _, name := range p.data.Names() {
		names = append(names, rowstate.DataPrefix+name)
	}
	for _, metric := range p.metrics {
		names = append(names, "metric."+metric.Spelling())
	}
	return names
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

func (p *plan) shapeOutput(c Config, input *table.Schema) (err error) {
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
	step.KeepHorizon(p.output, input, nil)
	horizon := &rowstate.Of(p.output).Horizon
	horizon.Resends = false
	if p.maxHeld < math.MaxInt64 {
		horizon.Reach = 0
	}
	if w := horizon.Windows; w != nil && w.OwnClocks && !step.Among(w.Key, c.Key) {
		mixed := *w // a window of one clock now changes the rows of others, however far behind them it is
		mixed.Lag, horizon.Windows = rowstate.Forever, &mixed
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
	step.Linked
	step.Snapshotter
}

func (p *plan) build() engine {
	if p.revised {
		return newReviser(p)
	}
	return newAppender(p)
}
