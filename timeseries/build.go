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
	if c.Until != "" {
		return c.buildBars(inputs[0])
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
	e.chooseFastPaths()
	e.Sharding, e.ByBatch = e.sharding(), e.config.Emit == EmitBatch
	return e, nil
}

func (e *engine) chooseFastPaths() {
	if e.filler != nil || !tuning.FastPaths() {
		return
	}
	windows, isTumbling := e.shape.(*tumbling)
	e.sendsOnce, e.lastingCursors, e.single = !e.config.revisable(), isTumbling && e.config.Emit == EmitBatch, newSingle(e)
	if !e.sender.immediate && e.panes.kept == nil && e.market == nil && e.ttl == nil {
		e.rolling = windows
	}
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
	e.input, e.clock = newInput(c), newClock(c)
	e.schedule = schedule{windowTable: t, active: e.clock.shared, shift: bits.Len64(uint64(c.Gap) / 128), entered: minTime}
	e.output = &output{windowTable: t, link: &e.Link, panes: e.panes, shift: reduce.OneIf(c.Closed == ClosedRight)}
	e.sender = &sender{
		windowTable: t, output: e.output, emit: c.Emit, immediate: c.Emit == EmitImmediate, onClose: c.Emit == EmitClose,
		sendsClosing: c.ClosedColumn != "", resend: c.Resend,
	}
	return e
}

func newInput(c Config) input {
	return input{timeAt: -1, byArrival: c.byArrival(), recentTime: minTime, now: column.NewBuilder(column.Timestamp)}
}

func newClock(c Config) clock {
	return clock{
		shared: c.Clock == ClockStream || c.byArrival(), delay: int64(c.Delay), watermark: minTime, newest: minTime,
		jumps: jumpGuard{limit: int64(c.MaxJump), recoverAfter: int64(c.RecoverAfter)},
	}
}

func (c Config) byArrival() bool { return c.Time == "" && !c.endless() }

// revisable reports whether a result can change after it is sent.
func (c Config) revisable() bool { return c.Emit != EmitClose || c.Retain > 0 }

func (e *engine) readInput(schema *table.Schema) (err error) {
	if err := e.input.locate(e.config, schema); err != nil {
		return err
	}
	e.table.index = e.input.newIndex()
	e.ttl, err = rowstate.NewExpiry(e.input.stream, e.config.Time, e.config.TTL)
	return err
}

func (in *input) newIndex() *keys.Index { return keys.New(rowstate.Pick(in.stream.Types, in.keyAt)) }

// locate finds the columns, and combines what the config and the schema say of corrections.
func (in *input) locate(c Config, schema *table.Schema) error {
	declared, sameKey, err := step.Declare(schema, c.StatusColumn, c.RowKey)
	if err != nil {
		return err
	}
	revision := declared.Revision()
	if len(c.RowKey) > 0 && revision.StatusColumn == "" {
		return errors.New("rowKey needs statusColumn, since the input has no status column")
	}
	keyAt, _, err := schema.FindAll(c.Key)
	if err != nil {
		return fmt.Errorf("key: %w", err)
	}
	if slices.Contains(c.Key, revision.StatusColumn) {
		return fmt.Errorf("key includes the status column %q", revision.StatusColumn)
	}
	in.stream, in.sameKey, in.keyAt = rowstate.Of(declared), sameKey, keyAt
	if !revision.Keyed() && len(revision.Group) == 0 {
		in.stream.Key = keyAt
	}
	in.wholeFlags = rowstate.NewFlagReader(in.stream)
	if c.Time != "" {
		if in.timeAt, err = schema.Find(c.Time, column.Timestamp); err != nil {
			return fmt.Errorf("time: %w", err)
		}
	}
	return nil
}

// metrics is a config's metrics, compiled.
type metrics struct {
	graph        *term.Graph
	groupColumns []table.Field // those before the metrics in the output
	terms        []*term.Term
}

func (c Config) compileMetrics(columns, groupColumns []table.Field) (m metrics, err error) {
	functions, err := c.functions()
	if err != nil {
		return m, err
	}
	m.groupColumns, m.graph = groupColumns, term.NewGraph(term.Scope{Columns: columns, Functions: functions, Grouped: true, GroupColumns: groupColumns})
	for _, metric := range c.Metrics {
		t, err := m.graph.Define(metric.Name, metric.Expr)
		if err != nil {
			return m, fmt.Errorf("metric %q: %w", metric.Name, err)
		}
		m.terms = append(m.terms, t)
	}
	return m, nil
}

func (m metrics) fields(c Config) (fields []table.Field) {
	for i, t := range m.terms {
		fields = append(fields, table.Field{Name: c.Metrics[i].Name, Type: t.Type})
	}
	return fields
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
	if m, err = e.config.compileMetrics(in.Fields(), m.groupColumns); err != nil {
		return m, err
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
		kept.byEntry = c.endless()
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
	e.prefetch = &prefetcher{windowTable: e.table, shape: e.shape, kept: e.panes.kept}
	e.sender.prefetch, e.schedule.prefetch = e.prefetch, e.prefetch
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
	metrics := m.fields(c)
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
	if o.schema, o.stateSchema, err = outputSchemas(fields, shown, revision); err != nil {
		return err
	}
	if revision.Windowed && (!c.endless() || c.TTL > 0) {
		o.finalKeys = finals.NewSender(o.schema)
	}
	return nil
}

// outputSchemas returns the schema of the output, and that of the state, which has its first columns.
func outputSchemas(fields []table.Field, inState int, revision table.Revision) (output, state *table.Schema, err error) {
	if output, err = table.NewSchema(fields...); err != nil {
		return nil, nil, fmt.Errorf("in the output, %w: rename the metric, or the key column with a select step", err)
	}
	if output, err = output.WithRevision(revision); err != nil {
		return nil, nil, err
	}
	state, err = table.NewSchema(fields[:inState]...)
	return output, state, err
}
