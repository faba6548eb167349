package timeseries

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/step/finals"
	"github.com/weir/weir/internal/tuning"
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
	e := newEngine(c)
	if err := e.readInput(in); err != nil {
		return nil, err
	}
	m, err := e.compile(in)
	if err != nil {
		return nil, err
	}
	if err := e.chooseShape(); err != nil {
		return nil, err
	}
	if err := e.buildOutput(m); err != nil {
		return nil, err
	}
	e.followInput(inputs[0].Name)
	e.publishHorizon()
	e.Sharding, e.ByBatch = e.sharding(), e.config.Emit == EmitBatch
	return e, nil
}

func newEngine(c Config) *engine {
	c.Key, c.Step = slices.Clone(c.Key), cmp.Or(c.Step, c.Size)
	if c.endless() {
		c.Emit = cmp.Or(c.Emit, EmitImmediate)
	}
	c.Emit = cmp.Or(c.Emit, EmitClose)
	t := &windowTable{records: newRecords(), goneOf: map[int32]*list{}, retain: int64(c.Retain)}
	e := &engine{config: c, table: t, panes: new(panes), announceAt: maxTime, nextTick: maxTime, sweepAt: tuning.Threshold(1024, 0)}
	t.reserve = func(bytes int) error {
		if e.Reserve == nil {
			return nil
		}
		return e.Reserve(bytes)
	}
	e.input = input{timeAt: -1, byArrival: c.Time == "" && !c.endless(), recentTime: minTime, now: column.NewBuilder(column.Timestamp)}
	e.clock = clock{
		shared: c.Clock == ClockStream || e.input.byArrival, delay: int64(c.Delay), watermark: minTime, newest: minTime,
		jumps: jumpGuard{limit: int64(c.MaxJump), recoverAfter: int64(c.RecoverAfter)},
	}
	e.schedule = schedule{windowTable: t, active: e.clock.shared, shift: bits.Len64(uint64(c.Gap) / 128), entered: minTime}
	e.output = &output{windowTable: t, link: &e.Link, panes: e.panes, shift: reduce.OneIf(c.Closed == ClosedRight)}
	e.sender = &sender{
		windowTable: t, output: e.output, emit: c.Emit, immediate: c.Emit == EmitImmediate, onClose: c.Emit == EmitClose,
		sendsClosing: c.ClosedColumn != "", resend: c.Resend,
	}
	return e
}

// revisable reports whether a result can change after it is sent.
func (c Config) revisable() bool { return c.Emit != EmitClose || c.Retain > 0 }

// readInput finds the columns, and combines what the config and the schema say of corrections.
func (e *engine) readInput(schema *table.Schema) error {
	c, in := e.config, &e.input
	declared, sameKey, err := step.Declare(schema, c.StatusColumn, c.RowKey)
	if err != nil {
		return err
	}
	revision := declared.Revision()
	if len(c.RowKey) > 0 && revision.StatusColumn == "" {
		return errors.New("rowKey needs statusColumn, since the input has no status column")
	}
	keyAt, types, err := schema.FindAll(c.Key)
	if err != nil {
		return fmt.Errorf("key: %w", err)
	}
	if slices.Contains(c.Key, revision.StatusColumn) {
		return fmt.Errorf("key includes the status column %q", revision.StatusColumn)
	}
	in.stream, in.sameKey, in.keyAt, e.table.index = rowstate.Of(declared), sameKey, keyAt, keys.New(types)
	if !revision.Keyed() && len(revision.Group) == 0 {
		in.stream.Key = keyAt
	}
	in.wholeFlags = rowstate.NewFlagReader(in.stream)
	if c.Time != "" {
		if in.timeAt, err = schema.Find(c.Time, column.Timestamp); err != nil {
			return fmt.Errorf("time: %w", err)
		}
	}
	e.ttl, err = rowstate.NewExpiry(in.stream, c.Time, c.TTL)
	return err
}

// metrics is a config's metrics, compiled.
type metrics struct {
	graph        *term.Graph
	groupColumns []table.Field // those before the metrics in the output
	terms        []*term.Term
}

func (e *engine) compile(in *table.Schema) (m metrics, err error) {
	m.groupColumns = rowstate.Pick(in.Fields(), e.input.keyAt)
	if !e.config.endless() {
		m.groupColumns = append(m.groupColumns,
			table.Field{Name: startColumn, Type: column.Timestamp}, table.Field{Name: endColumn, Type: column.Timestamp})
	}
	if len(e.config.Hours) > 0 {
		m.groupColumns = append(m.groupColumns, table.Field{Name: tradingDayColumn, Type: column.Timestamp})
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
	e.calls = term.Calls(m.terms...)
	e.panes.set = aggregate.NewSet(e.calls)
	e.input.arguments = e.Watch(term.NewProgram(m.graph.Columns(), e.panes.set.Arguments()))
	e.Spell("Metrics", nil)
	return m, nil
}

func (e *engine) chooseShape() error {
	c, stream := e.config, e.input.stream
	if stream.Status >= 0 {
		kept := newKeptRows(e.panes.set, stream)
		kept.marking, kept.byEntry = c.revisable(), c.endless()
		kept.shedding = c.endless() || !stream.Keyed && c.Gap == 0 && slices.Equal(stream.Key, e.input.keyAt)
		e.panes.kept = kept
	}
	base := tumbling{windowTable: e.table, panes: e.panes, revisable: c.revisable()}
	e.shape = &base
	margin := int64(c.Gap) // how far a row's windows can reach
	switch {
	case c.endless():
		base.grid = allTime{}
		if e.panes.kept != nil {
			e.shape = &endless{tumbling: base}
		}
	case c.Gap > 0:
		e.shape = &sessions{tumbling: base, gap: int64(c.Gap), flush: e.output.flush}
		if c.revisable() {
			e.sender.sentEnds = []int64{}
		}
	case c.zoned():
		zoned, err := e.zonedGrid()
		if err != nil {
			return err
		}
		base.grid, margin, e.announceAt = zoned, c.zonedMargin(), minTime+1
	default:
		steps := newRegular(c, e.output.shift)
		base.grid, margin, e.announceAt = steps, max(steps.size, steps.step), minTime+1
		if steps.size > steps.step {
			e.shape = &sliding{tumbling: base, steps: steps, blockSteps: (steps.size + steps.step - 1) / steps.step, onClose: e.sender.onClose}
		}
	}
	e.input.grid, e.sender.shape = base.grid, e.shape
	e.clock.earliest, e.clock.latest = minTime+margin+2, maxTime-margin-2
	if c.endless() {
		e.clock.earliest, e.clock.latest = minTime, maxTime
	}
	if c.Fill != "" {
		e.filler = &filler{windowTable: e.table, grid: base.grid, market: e.market, step: int64(c.Step)}
		e.output.filler = e.filler
	}
	return nil
}

func (e *engine) buildOutput(m metrics) error {
	c, o := e.config, e.output
	o.metrics = e.Watch(term.NewProgram(slices.Concat(m.graph.GroupColumns(), e.calls), m.terms))
	for _, f := range m.groupColumns[:len(c.Key)] {
		o.keyColumns = append(o.keyColumns, column.NewBuilder(f.Type))
	}
	var metrics []table.Field
	for i, t := range m.terms {
		metrics = append(metrics, table.Field{Name: c.Metrics[i].Name, Type: t.Type})
	}
	rules, err := newFillRules(c.Fill, metrics)
	if err != nil {
		return err
	}
	if rules.overrides() || c.revisable() && (c.Gap > 0 || e.panes.kept != nil) {
		o.memos = newMemos(m.terms, rules.constants)
	}
	if rules.overrides() {
		o.memos.rules, e.filler.previous = rules, rules.repeats()
	}
	return o.describe(c, slices.Concat(m.groupColumns, metrics))
}

// describe makes the schemas, given the columns up to the last metric.
func (o *output) describe(c Config, fields []table.Field) (err error) {
	shown := len(fields)
	revision := table.Revision{RowKey: c.Key, Single: len(c.Key) == 0, Windowed: true}
	if !c.endless() {
		o.start, o.end = column.NewBuilder(column.Timestamp), column.NewBuilder(column.Timestamp)
		revision = table.Revision{RowKey: append(slices.Clone(c.Key), startColumn), Time: startColumn, Windowed: c.revisable()}
	}
	if c.ClosedColumn != "" {
		o.closed, fields = column.NewBuilder(column.Bool), append(fields, table.Field{Name: c.ClosedColumn, Type: column.Bool})
	}
	if c.revisable() {
		o.status, fields = column.NewBuilder(column.Symbol), append(fields, table.Field{Name: statusColumn, Type: column.Symbol})
		revision.StatusColumn = statusColumn
	}
	if o.schema, err = table.NewSchema(fields...); err != nil {
		return fmt.Errorf("in the output, %w: rename the metric, or the key column with a select step", err)
	}
	if o.schema, err = o.schema.WithRevision(revision); err != nil {
		return err
	}
	if revision.Windowed && (!c.endless() || c.TTL > 0) {
		o.finalKeys = finals.NewSender(o.schema)
	}
	o.stateSchema, err = table.NewSchema(fields[:shown]...)
	return err
}
