package rank

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

// CrossSection describes a step that sends each row on with metrics over its group: the
// rows with the same Time and Key.
//
// The output has the input's columns, the metrics and, if a row can change after it is
// sent, a status column. It keeps the input's row key. If it needs one and the input has
// none, rows are numbered by arrival, in a column that has the input's name and "_row".
type CrossSection struct {
	// Time names the Timestamp column that the rows of a group share. Without it, a
	// group is all the live rows of a key.
	Time string
	// Key names further columns that they share.
	Key []string
	// Metrics are expressions over the row's columns, earlier metrics, aggregates of the
	// group, and rank(x), denseRank(x), pctRank(x), ntile(x, n) and zscore(x).
	Metrics []expr.Named
	// Filter hides the rows for which it is not true. They still count in their group.
	Filter string

	// Delay holds the clock back from the newest time, to wait for late rows. A group
	// closes once the clock has passed its time.
	Delay time.Duration
	// Retain is how long after closing a group can still change. If Time is a bound of
	// windows, this and Delay are raised to what those windows need.
	Retain time.Duration

	// Emit says when rows are sent. The default is EmitClose, or EmitBatch without Time.
	Emit Emit
	// Every is the period of EmitPeriodic, by the wall clock.
	Every time.Duration
}

// Emit says when the rows of a cross-section are sent. Only those that have changed are.
type Emit string

// The values of Emit.
const (
	EmitClose     Emit = "close"     // as the group closes, and after each change to it from then on
	EmitImmediate Emit = "immediate" // after each row
	EmitBatch     Emit = "batch"     // after each batch
	EmitPeriodic  Emit = "periodic"  // every CrossSection.Every, and on closing
)

const maxDuration = 36_500 * 24 * time.Hour

// Build implements [operator.Config].
func (c CrossSection) Build(inputs ...operator.Input) (operator.Operator, error) {
	in, err := newInput(inputs, c.Key)
	if err != nil {
		return nil, err
	}
	if c.Time == "" {
		c.Emit = cmp.Or(c.Emit, EmitBatch)
	}
	c.Emit = cmp.Or(c.Emit, EmitClose)
	if err := c.check(); err != nil {
		return nil, err
	}
	x := &crossSection{
		input: in, emit: c.Emit, every: int64(c.Every), nextTick: maxTime, pieceRows: tuning.Threshold(4096, 2),
		clock: newClock(c.Delay, c.Retain, in.stream),
	}
	overWindows, err := x.findTime(c, inputs[0].Name)
	if err != nil {
		return nil, err
	}
	if x.formulas, err = compile(c, in.data); err != nil {
		return nil, err
	}
	x.Spell("Metrics", nil) // they are computed from the rows, so any fit a checkpoint
	if c.Filter != "" {
		x.Spell("Filter", x.formulas.outputs[len(c.Metrics)])
	}
	if err := x.describe(inputs[0].Name, overWindows); err != nil {
		return nil, err
	}
	x.groups = newGroups(in, x.clock.timeAt)
	x.sender = newSender(x)
	x.ByBatch = x.emit == EmitBatch
	if in.revised() {
		x.live = rowstate.NewResolver(in.stream)
	}
	if x.inSequence() && tuning.FastPaths() {
		return newSequence(x), nil
	}
	// A copy's output waits in memory for the end of the batch, so not every row may send its whole group.
	if x.ByBatch || !x.revisable {
		x.Sharding = in.sharding(func(whole []*column.Vector, tags *rowstate.Tags, rows []int32) bool {
			return x.live.HoldsAny(whole, x.handles(tags), rows)
		})
	}
	return x, nil
}

// check reports the first setting that is wrong whatever the input.
func (c CrossSection) check() error {
	emits := []string{string(EmitClose), string(EmitImmediate), string(EmitBatch), string(EmitPeriodic)}
	for i, d := range []time.Duration{c.Delay, c.Retain, c.Every} {
		if d < 0 || d > maxDuration {
			return fmt.Errorf("%s is %v, but must be from 0 to 36500d", []string{"delay", "retain", "every"}[i], d)
		}
	}
	switch {
	case len(c.Metrics) == 0 && c.Filter == "":
		return errors.New(`it needs metrics, such as "r = rank(volume)", a filter or both`)
	case !slices.Contains(emits, string(c.Emit)):
		return fmt.Errorf("emit cannot be %q%s", c.Emit, suggest.Hint(string(c.Emit), emits))
	case c.Time == "" && (c.Delay > 0 || c.Retain > 0 || c.Emit == EmitClose):
		return errors.New("delay, retain and emit: close need time, since a group without one never closes")
	case c.Emit == EmitPeriodic && c.Every == 0:
		return errors.New("emit: periodic needs every")
	case c.Emit != EmitPeriodic && c.Every > 0:
		return errors.New("every needs emit: periodic")
	case c.Time != "" && slices.Contains(c.Key, c.Time):
		return fmt.Errorf("key includes the time column %q, which groups the rows already", c.Time)
	}
	return nil
}

// findTime finds the time column, and fits the clock to the input. It reports whether
// the time is a bound of windows.
func (x *crossSection) findTime(c CrossSection, from string) (overWindows bool, err error) {
	if c.Time == "" {
		return false, nil
	}
	if x.clock.timeAt, err = x.input.data.Find(c.Time, column.Timestamp); err != nil {
		return false, fmt.Errorf("time: %w", err)
	}
	h := x.input.stream.Horizon
	lag, overWindows := h.Windows.LagOf(c.Time, nil, true)
	switch {
	case !overWindows:
		if waits := c.Delay + c.Retain; x.input.revised() && h.Reach > waits {
			x.Warnf("it will reject corrections that %s accepts, since %s: raise retain (%v) here, or set a shorter ttl there", from, h.Source, c.Retain)
		}
		return false, nil
	case h.Windows.OwnClocks && len(h.Windows.Key) > 0:
		return false, fmt.Errorf("each key of the windows in %s has a clock of its own, so one that is quiet would miss its cross-section: "+
			"set clock: stream on the timeseries step", from)
	case lag == rowstate.Forever:
		x.Warnf("rows cannot tell it that the windows of %s have all come, so only a watermark or the end of the input closes its groups", from)
	}
	x.clock.follow(h.Windows)
	return true, nil
}

// describe makes the schemas.
func (x *crossSection) describe(from string, overWindows bool) (err error) {
	in := x.input
	fields, was := in.data.Fields(), in.schema.Revision()
	to := table.Revision{Time: x.timeName()}
	x.revisable = x.emit != EmitClose || x.clock.retain > 0
	// A window's row key has its bound, so it never comes again. That of a cross-section's row may.
	w := in.stream.Horizon.Windows
	byBound := overWindows && (slices.Contains(was.RowKey, w.Start) || slices.Contains(was.RowKey, w.End))
	switch {
	case was.Keyed() && (x.revisable || byBound || !in.revised()):
		to.RowKey, to.Single = was.RowKey, was.Single
	case x.revisable:
		x.numbered, to.RowKey = true, []string{from + "_row"}
		fields = append(fields, table.Field{Name: to.RowKey[0], Type: column.Long})
	}
	x.keysReturn = in.revised() && was.Keyed() && x.revisable && !byBound
	fields = append(fields, x.formulas.fields...)
	if x.revisable {
		to.StatusColumn, to.Windowed = cmp.Or(was.StatusColumn, statusColumn), to.Time != ""
		fields = append(fields, table.Field{Name: to.StatusColumn, Type: column.Symbol})
	}
	if x.schema, err = table.NewSchema(fields...); err != nil {
		return fmt.Errorf("in the output, %w: rename the metric, or the input's column with a select step", err)
	}
	if x.schema, err = x.schema.WithRevision(to); err != nil {
		return err
	}
	x.publishHorizon()
	x.values, err = x.schema.Select(rowstate.Pick(x.schema.Names(), rowstate.Of(x.schema).Data())...)
	return err
}

// publishHorizon tells the steps downstream how far back the output can change. To them,
// groups by time are windows on one clock.
func (x *crossSection) publishHorizon() {
	h, c := &rowstate.Of(x.schema).Horizon, &x.clock
	if c.timeAt < 0 {
		*h = rowstate.Horizon{Reach: rowstate.Forever, Source: "its groups have no time"}
		return
	}
	waits := time.Duration(plus(c.delay, c.retain))
	h.Windows = &rowstate.Windows{Start: x.timeName(), Lag: waits, Retained: time.Duration(c.retain), Ahead: time.Duration(c.retain)}
	if x.emit == EmitClose {
		h.Windows.Lag = h.Windows.Retained
	}
	if x.revisable {
		h.Reach, h.Source = waits, fmt.Sprintf("its groups can change for %v", waits)
	}
}

func (x *crossSection) timeName() string {
	if x.clock.timeAt < 0 {
		return ""
	}
	return x.input.data.Field(x.clock.timeAt).Name
}
