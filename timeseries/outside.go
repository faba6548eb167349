package timeseries

import (
	"errors"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/table"
)

// Outside names the side output for the rows that are outside Config.Hours, and their
// count in the stats.
const Outside = "outside"

const tradingDayColumn = "trading_day"

// A market is what the engine needs for trading hours, beside their grid.
type market struct {
	*tradingHours
	dates *column.Builder

	// schema is the input's as a plain log: a row may be corrected into the hours or out of
	// them, so the rows outside are not a well-formed stream by themselves.
	schema   *table.Schema
	outside  step.Subset
	diverted int64
}

// useHours sets up trading hours, and returns their grid.
func (e *engine) useHours(hours *tradingHours) (grid, error) {
	var fields []table.Field
	for c, name := range e.input.stream.Names {
		fields = append(fields, table.Field{Name: name, Type: e.input.stream.Types[c]})
	}
	schema, err := table.NewSchema(fields...)
	e.market = &market{tradingHours: hours, dates: column.NewBuilder(column.Timestamp), schema: schema}
	e.output.market, e.output.shift, e.output.inexact = e.market, 0, 1
	// A checkpoint still fits when dates have been added, as they must be every year.
	e.Spell("Except", nil)
	for date, spans := range e.config.Except {
		e.Spellings["Except."+date] = "[" + strings.Join(spans, ", ") + "]"
	}
	return hours, err
}

// Sides implements [operator.Diverter].
func (e *engine) Sides() map[string]*table.Schema {
	if e.market == nil {
		return nil
	}
	return map[string]*table.Schema{Outside: e.market.schema}
}

// setAside notes row i if it is outside the hours, given why it could not be applied, and
// returns the reason that remains. The DELETE of a row that went outside follows it there.
func (e *engine) setAside(i int, reason string) string {
	kept, t := e.panes.kept, e.clock.times[i]
	deletes := kept != nil && kept.Flags[i] == rowstate.Delete && e.input.stream.Keyed
	if deletes == (reason == "") || t < e.clock.earliest || t > e.clock.latest || e.market.trades(t) {
		return reason
	}
	e.market.outside.Rows = append(e.market.outside.Rows, int32(i))
	return ""
}

// passOutside is a fast path for a new row in the break that was last looked at. It sets the
// row aside, and reports true, if moving the clock by it closes nothing.
func (e *engine) passOutside(i int) bool {
	m, kept, key, t := e.market, e.panes.kept, e.input.keys[i], e.clock.times[i]
	if t < max(m.recentFrom, e.clock.earliest) || t >= m.recent.start || t > e.clock.latest || !tuning.FastPaths() {
		return false
	}
	if e.clock.shared && e.clock.own[i] >= e.nextEvent() || !e.clock.shared && minus(t, e.clock.delay) >= e.table.keys[key].due {
		return false
	}
	switch {
	case kept == nil:
		e.panes.set.Add(aggregate.None)
	case kept.Flags[i] == rowstate.New && kept.Current(kept.IDs[i]) == none:
		kept.skip(i)
	default:
		return false
	}
	c := &e.table.cursors[key]
	c.newest, m.outside.Rows = max(c.newest, t), append(m.outside.Rows, int32(i))
	return true
}

// divert sends the batch's rows that were set aside.
func (e *engine) divert() error {
	m := e.market
	if m == nil || len(m.outside.Rows) == 0 {
		return nil
	}
	m.diverted += int64(len(m.outside.Rows))
	e.CausedBy(m.outside.Rows)
	rows, _, err := m.outside.Take(e.input.batch, nil)
	if err == nil {
		rows, err = table.NewBatch(m.schema, rows.Columns()...)
	}
	if err != nil {
		return err
	}
	return e.output.out.Divert(Outside, rows)
}

// confine keeps a cursor out of the breaks within a window. Any period would be safe, and
// the recent one is that of the row at hand.
func (m *market) confine(times span) span {
	if m == nil {
		return times
	}
	return span{max(times.start, m.recent.start), min(times.end, m.recent.end)}
}

// label returns the trading day of each row.
func (m *market) label(rows []outputRow) *column.Vector {
	for i, dates := 0, m.dates.FillLongs(len(rows)); i < len(dates); i++ {
		dates[i] = int64(m.periodAfter(rows[i].start).date) * int64(day)
	}
	return m.dates.Vector()
}

// checkWindows refuses saved windows whose hours have changed since.
func (m *market) checkWindows(t *windowTable) error {
	for key := 0; m != nil && key < len(t.keys); key++ {
		for w := t.keys[key].windows.first; w != 0; w = t.all[w].next {
			if at := t.all[w].span; m.after(at.start) != at {
				return errors.New("saved state has a window at " + rowstate.FormatTime(at.start) + " that except has changed since")
			}
		}
	}
	return nil
}
