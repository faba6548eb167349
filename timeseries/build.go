package timeseries

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// The columns that the output adds.
const (
	startColumn  = "window_start"
	endColumn    = "window_end"
	statusColumn = "status"
)

// Build implements [operator.Config].
func (c Config) Build(inputs ...operator.Input) (operator.Operator, error) {
	in, err := operator.OneInput(inputs)
	if err != nil {
		return nil, err
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	revision, err := c.revision(in)
	if err != nil {
		return nil, err
	}
	e := newEngine(c)
	if err := e.findColumns(in, revision); err != nil {
		return nil, err
	}
	m, err := e.compile(in)
	if err != nil {
		return nil, err
	}
	e.set = aggregate.NewSet(m.calls)
	if err := e.readInput(in, revision, m.graph); err != nil {
		return nil, err
	}
	if err := e.chooseShape(aggregate.KeepsValues(m.calls)); err != nil {
		return nil, err
	}
	if e.output, err = newOutput(e, m); err != nil {
		return nil, err
	}
	e.solo = newSolo(e, m)
	return e, nil
}

func newEngine(c Config) *engine {
	c.Key, c.Step = slices.Clone(c.Key), cmp.Or(c.Step, c.Size)
	if c.endless() {
		c.Emit = cmp.Or(c.Emit, EmitImmediate)
	}
	c.Emit = cmp.Or(c.Emit, EmitClose)
	e := &engine{
		config: c, timeAt: -1, delay: int64(c.Delay), retain: int64(c.Retain),
		byArrival: c.Time == "" && !c.endless(),
		immediate: c.Emit == EmitImmediate, onClose: c.Emit == EmitClose,
		earliest: math.MinInt64, latest: math.MaxInt64,
		newest: dawn, watermark: dawn, announceAt: never, nextTick: never,
	}
	e.oneClock = c.Clock == ClockStream || e.byArrival
	e.scheduling = e.oneClock
	if c.Closed == ClosedRight {
		e.shift = 1
	}
	return e
}

// revision combines what the config and the schema say of the input's corrections.
func (c Config) revision(in *table.Schema) (table.Revision, error) {
	r := in.Revision()
	switch {
	case r.Changelog:
		return r, errors.New("its input is a changelog, whose retractions it cannot honour: put this step before the changelog")
	case c.StatusColumn != "" && r.StatusColumn != "" && c.StatusColumn != r.StatusColumn:
		return r, fmt.Errorf("statusColumn is %q, but the input's status column is %q", c.StatusColumn, r.StatusColumn)
	}
	r.StatusColumn = cmp.Or(r.StatusColumn, c.StatusColumn)
	if len(c.RowKey) > 0 {
		if r.StatusColumn == "" {
			return r, errors.New("rowKey needs statusColumn, since the input has no status column")
		}
		r.RowKey = slices.Clone(c.RowKey)
	}
	if len(r.Group) == 0 {
		r.Group = slices.DeleteFunc(slices.Clone(c.Key), func(name string) bool { return in.Index(name) < 0 })
	}
	_, err := in.WithRevision(r)
	return r, err
}

func (e *engine) findColumns(in *table.Schema, revision table.Revision) error {
	at, types, err := in.FindAll(e.config.Key)
	if err != nil {
		return fmt.Errorf("key: %w", err)
	}
	if slices.Contains(e.config.Key, revision.StatusColumn) {
		return fmt.Errorf("key includes the status column %q", revision.StatusColumn)
	}
	e.keyAt, e.index = at, keys.New(types)
	if e.config.Time != "" {
		if e.timeAt, err = in.Find(e.config.Time, column.Timestamp); err != nil {
			return fmt.Errorf("time: %w", err)
		}
	}
	return nil
}

// metrics is a config's metrics, compiled.
type metrics struct {
	graph        *term.Graph
	groupColumns []table.Field // those before the metrics in the output
	terms, calls []*term.Term
}

func (e *engine) compile(in *table.Schema) (m metrics, err error) {
	for _, at := range e.keyAt {
		m.groupColumns = append(m.groupColumns, in.Field(at))
	}
	if !e.config.endless() {
		m.groupColumns = append(m.groupColumns,
			table.Field{Name: startColumn, Type: column.Timestamp}, table.Field{Name: endColumn, Type: column.Timestamp})
	}
	functions, err := e.config.functions()
	if err != nil {
		return m, err
	}
	m.graph = term.NewGraph(term.Scope{Columns: in.Fields(), Functions: functions, Grouped: true, GroupColumns: m.groupColumns})
	for _, metric := range e.config.Metrics {
		t, err := m.graph.Define(metric.Name, metric.Expr)
		if err != nil {
			return m, fmt.Errorf("metric %q: %w", metric.Name, err)
		}
		m.terms = append(m.terms, t)
	}
	m.calls = term.Calls(m.terms...)
	return m, nil
}

// readInput sets up what is computed from each batch: the aggregates' arguments
// and, after them, the flags of a revised stream.
func (e *engine) readInput(in *table.Schema, revision table.Revision, graph *term.Graph) error {
	needed := slices.Clone(e.set.Arguments())
	if revision.StatusColumn != "" {
		flags, err := graph.Apply("symbol", graph.Columns()[in.Index(revision.StatusColumn)])
		if err != nil {
			return err
		}
		needed = append(needed, flags)
		if e.ledger, err = newLedger(e.set, in, revision); err != nil {
			return err
		}
		l := e.ledger
		l.marking = e.revisable()
		l.shedding = e.config.endless() || !l.byRowKey && e.config.Gap == 0 && slices.Equal(revision.Group, e.config.Key)
	}
	e.arguments = term.NewProgram(graph.Columns(), needed)
	return nil
}

func (e *engine) chooseShape(keepsValues bool) error {
	c := e.config
	var margin int64 // how far a row's windows can reach
	switch {
	case c.endless():
		e.shape = endless{engine: e, split: e.ledger != nil && !keepsValues}
		return nil
	case c.Gap > 0:
		e.shape, margin = sessions{e, int64(c.Gap)}, int64(c.Gap)
	case c.Calendar != "":
		grid, err := newCalendar(c, e.shift)
		if err != nil {
			return err
		}
		e.grid, e.shape, margin = grid, tumbling{e}, int64(100*day)
	default:
		grid := newRegular(c, e.shift)
		e.grid, e.shape, margin = grid, tumbling{e}, max(grid.size, grid.step)
		if grid.size > grid.step {
			e.shape = sliding{e, grid, (grid.size + grid.step - 1) / grid.step}
		}
	}
	_, ownPanes := e.shape.(tumbling)
	e.rolling = ownPanes && !e.revisable() && e.delay == 0 && c.Fill == ""
	e.earliest, e.latest = dawn+margin+2, never-margin-2
	if e.grid != nil {
		e.announceAt = dawn + 1
	}
	if e.ledger != nil {
		e.ledger.chaining = e.grid != nil && e.ledger.byRowKey && !e.immediate
	}
	return nil
}

// revisable reports whether a result can change after it is sent.
func (e *engine) revisable() bool { return !e.onClose || e.retain > 0 }
