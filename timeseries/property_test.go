package timeseries_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

var seeds = flag.Int("seeds", 4, "random histories for each combination of settings")

// A tick is the unit of time in random histories: a tenth of a day.
const tick = 144 * time.Minute

type named[T any] struct {
	name  string
	value T
}

var shapes = []named[timeseries.Config]{
	{"tumbling", timeseries.Config{Size: 10 * tick}},
	{"tumbling right", timeseries.Config{Size: 6 * tick, Offset: -8 * tick, Closed: timeseries.ClosedRight}},
	{"sliding", timeseries.Config{Size: 12 * tick, Step: 3 * tick}},
	{"sliding uneven", timeseries.Config{Size: 11 * tick, Step: 4 * tick, Offset: tick, Closed: timeseries.ClosedRight}},
	{"sliding fine", timeseries.Config{Size: 7 * tick, Step: tick}},
	{"hopping", timeseries.Config{Size: 3 * tick, Step: 5 * tick}},
	{"calendar", timeseries.Config{Calendar: timeseries.Day, Zone: "+02:24", Offset: 3 * tick}},
	{"sessions", timeseries.Config{Gap: 4 * tick}},
	{"endless", timeseries.Config{}},
	{"local", timeseries.Config{Size: 5 * tick, Zone: "+02:24", Offset: 3 * tick}},
	{"hours", inHours(timeseries.Config{Size: 2 * tick})},
	{"hours right", inHours(timeseries.Config{Size: 2 * tick, Closed: timeseries.ClosedRight})},
	{"trading days", inHours(timeseries.Config{Calendar: timeseries.Day})},
}

var emits = []timeseries.Emit{timeseries.EmitClose, timeseries.EmitImmediate, timeseries.EmitBatch, timeseries.EmitPeriodic}

// The ways in which a feed corrects itself.
const appendOnly, byRowKey, byNewest = "append-only", "row key", "newest row"

func isEndless(c timeseries.Config) bool {
	return c.Size == 0 && c.Calendar == "" && c.Gap == 0 && c.Until == ""
}

func feedSchema(t testing.TB, rule string) *table.Schema {
	const columns = "id STRING, k SYMBOL, time TIMESTAMP, x DOUBLE, y DOUBLE, flag SYMBOL"
	switch rule {
	case byRowKey:
		return optest.Revised(t, columns, "id")
	case byNewest:
		return optest.Revised(t, columns)
	}
	return table.MustSchema(columns)
}

func at(d time.Duration) time.Time { return time.Unix(0, int64(d)).UTC() }

func feedRow(r *model.Reading) []any {
	row := []any{r.ID, r.Key, at(r.Time), r.X, r.Y, r.Flag}
	if r.NoTime {
		row[2] = nil
	}
	return row
}

// A history makes up a feed with late rows, nulls, corrections and deletes.
type history struct {
	*rand.Rand
	rule   string
	keys   int
	dense  int  // about how many rows share a tick
	reach  int  // how many rows back a correction can go
	tidy   bool // every row is acceptable, and every UPDATE has a row to replace
	steady bool // no correction changes a time
	now    time.Duration
	nextID int
	live   []*model.Reading
}

func newHistory(seed int, rule string) *history {
	return &history{Rand: rand.New(rand.NewPCG(uint64(seed), 3)), rule: rule, keys: 3, dense: 1, reach: 8, now: -25 * tick}
}

func (h *history) oneIn(n int) bool { return h.IntN(n) == 0 }

func (h *history) ticks(below int) time.Duration { return time.Duration(h.IntN(below)) * tick }

func (h *history) value() any {
	if h.oneIn(8) {
		return nil
	}
	return float64(1+h.IntN(12)) / 10
}

func (h *history) next() *model.Reading {
	if h.oneIn(h.dense) {
		h.now += h.ticks(3)
		if h.oneIn(15) {
			h.now += h.ticks(25)
		}
	}
	h.nextID++
	r := &model.Reading{ID: strconv.Itoa(h.nextID), Key: string(rune('A' + h.IntN(h.keys))), Flag: "NEW", Time: h.now, X: h.value(), Y: h.value()}
	if h.oneIn(4) {
		r.Time -= h.ticks(14)
	}
	if h.rule != appendOnly && len(h.live) > 0 && h.IntN(5) < 2 {
		h.correct(r)
	} else {
		h.live = append(h.live, r)
	}
	if !h.tidy {
		r.NoTime = r.NoTime || h.oneIn(30)
		if h.rule != appendOnly && h.oneIn(12) {
			r.Flag = []string{"NEW", "UPDATE", "AMEND"}[h.IntN(3)]
		}
	}
	return r
}

func (h *history) correct(r *model.Reading) {
	i := len(h.live) - 1 - h.IntN(min(len(h.live), h.reach))
	old := h.live[i]
	if h.oneIn(4) && (h.rule == byRowKey || !h.tidy) {
		*r = model.Reading{ID: old.ID, Flag: "DELETE", NoTime: true}
		h.live = slices.Delete(h.live, i, i+1)
		return
	}
	r.ID, r.Flag, h.live[i] = old.ID, "UPDATE", r
	if !h.oneIn(4) || h.rule == byNewest {
		r.Key = old.Key
	}
	if !h.oneIn(3) || h.steady {
		r.Time = old.Time
	}
}

// settings adds to a shape whichever other settings it allows.
func (h *history) settings(c timeseries.Config, emit timeseries.Emit) timeseries.Config {
	c.Time, c.Key, c.Metrics, c.Emit = "time", []string{"k"}, expr.List(model.BarMetrics...), emit
	if emit == timeseries.EmitPeriodic {
		c.Every, c.Resend = time.Second, h.oneIn(3)
	}
	if isEndless(c) {
		return c
	}
	if h.oneIn(2) {
		c.Delay = h.ticks(12)
	}
	if h.oneIn(2) {
		c.Retain = h.ticks(20)
	}
	if h.oneIn(2) {
		c.Clock = timeseries.ClockStream
	}
	if emit != timeseries.EmitClose && h.oneIn(2) {
		c.ClosedColumn = "closed"
	}
	if emit == timeseries.EmitClose && c.Gap == 0 && c.Retain == 0 && !h.oneIn(3) {
		c.Fill = []timeseries.Fill{timeseries.FillEmpty, timeseries.FillPrevious, timeseries.FillWith(-1), mixedFill}[h.IntN(4)]
	}
	return c
}

func modelOf(c timeseries.Config, rule string) *model.Windows {
	var hours *model.Hours
	switch {
	case c.Hours != nil:
		hours = modelHours
	case c.Zone != "":
		c.Size, c.Offset = cmp.Or(c.Size, 10*tick), c.Offset-tick // the zone is a tick ahead
	}
	return &model.Windows{
		Size: c.Size, Step: cmp.Or(c.Step, c.Size), Offset: c.Offset, Gap: c.Gap, Delay: c.Delay, Retain: c.Retain,
		ClosedRight: c.Closed == timeseries.ClosedRight, StreamClock: c.Clock == timeseries.ClockStream,
		Emit: string(c.Emit), Resend: c.Resend, ClosedColumn: c.ClosedColumn != "", Fill: c.Fill != "", RowKey: rule == byRowKey, Hours: hours,
	}
}

// A follower is a model that is given what the engine will be.
type follower interface {
	Push(r *model.Reading) (accepted bool)
	Flush()
	Watermark(at time.Duration)
	Finalize(id string)
}

// play makes up some batches and signals, and gives them to the model as it goes.
func (h *history) play(t *testing.T, c timeseries.Config, m follower, batches, most int) (events []optest.Event, rejected [][]any) {
	schema, watermarks := feedSchema(t, h.rule), h.oneIn(2)
	for range batches {
		var rows [][]any
		for range 1 + h.IntN(most) {
			r := h.next()
			rows = append(rows, feedRow(r))
			if !m.Push(r) {
				rejected = append(rejected, feedRow(r))
			}
		}
		events = append(events, optest.Event{Rows: optest.Batch(t, schema, rows)})
		if c.Emit == timeseries.EmitBatch {
			m.Flush()
		}
		if c.Emit == timeseries.EmitPeriodic && h.oneIn(2) {
			events = append(events, optest.Event{Wait: c.Every})
			m.Flush()
		}
		if mark := h.now + 4*tick - h.ticks(14); watermarks && h.oneIn(2) {
			events = append(events, optest.Event{Signal: operator.Watermark{Column: "time", At: int64(mark)}})
			m.Watermark(mark)
		}
		if h.rule == byRowKey && len(h.live) > 0 && h.oneIn(3) {
			var ids [][]any
			for _, r := range h.live[:h.IntN(len(h.live))] {
				ids = append(ids, []any{r.ID})
				m.Finalize(r.ID)
			}
			events = append(events, optest.Event{Signal: operator.Final{Keys: optest.Batch(t, table.MustSchema("id STRING"), ids)}})
		}
	}
	return events, rejected
}

// rowsOf spells the model's windows in the given schema.
func rowsOf(t *testing.T, c timeseries.Config, schema *table.Schema, bars []model.Bar) table.Batch {
	var rows [][]any
	previous := map[string][]any{}
	for _, b := range bars {
		row, metrics := []any{b.Key}, b.Metrics()
		if !isEndless(c) {
			row = append(row, at(b.Start), at(b.End))
		}
		if c.Hours != nil {
			row = append(row, at(b.Day))
		}
		switch {
		case len(b.Rows) > 0:
			previous[b.Key] = metrics
		case c.Fill == mixedFill:
			before := slices.Concat(previous[b.Key], make([]any, len(metrics)))
			metrics[1], metrics[2], metrics[3], metrics[4], metrics[5] = nil, 0.0, before[5], before[2], before[5]
		case c.Fill == timeseries.FillPrevious:
			clear(metrics)
			copy(metrics, previous[b.Key])
		case c.Fill != timeseries.FillEmpty:
			metrics = slices.Repeat([]any{-1}, len(metrics))
		}
		row = append(row, metrics[:len(c.Metrics)]...)
		if schema.Index("closed") >= 0 {
			row = append(row, b.Closed)
		}
		if schema.StatusIndex() >= 0 {
			row = append(row, b.Flag)
		}
		rows = append(rows, row)
	}
	return optest.Batch(t, schema, rows)
}

type runner func(testing.TB, optest.Case) optest.Result

func checkAgainstModel(t *testing.T, h *history, c timeseries.Config, batches, most int, run runner) {
	t.Logf("%+v", c)
	m := modelOf(c, h.rule)
	events, rejected := h.play(t, c, m, batches, most)
	open := m.Open()
	m.End()
	got := run(t, optest.Case{Config: c, Events: events, WholeBatches: c.Emit == timeseries.EmitBatch})

	optest.Near(t, rowsOf(t, c, got.Rows.Schema(), m.Sent), got.Rows)
	optest.Near(t, rowsOf(t, c, got.State.Schema(), open), got.State)
	gotRejected, err := table.NewBinder(feedSchema(t, appendOnly)).Bind(got.Rejected)
	require.NoError(t, err)
	optest.Near(t, optest.Batch(t, gotRejected.Schema(), rejected), gotRejected)
	require.EqualValues(t, m.Unmatched, got.Stats.Counts["unmatchedUpdates"])
	if outside, ok := got.Sides[timeseries.Outside]; ok {
		var want [][]any
		for _, r := range m.Outside {
			want = append(want, feedRow(r))
		}
		optest.Near(t, optest.Batch(t, outside.Schema(), want), outside)
	}
	if isEndless(c) {
		require.Zero(t, got.Finals.Len())
	} else if got.Rows.Schema().Revision().Windowed {
		require.Equal(t, m.Final, got.Finals.Len())
	}
}

func eachCombination(t *testing.T, seeds int, test func(t *testing.T, h *history, c timeseries.Config, round int)) {
	seed := 0
	for _, shape := range shapes {
		for _, emit := range emits {
			for _, rule := range []string{appendOnly, byRowKey, byNewest} {
				for round := 0; round < seeds && (emit != timeseries.EmitClose || !isEndless(shape.value)); round++ {
					seed++
					h := newHistory(seed, rule)
					t.Run(fmt.Sprintf("%s/%s/%s/%d", shape.name, emit, rule, round), func(t *testing.T) {
						test(t, h, h.settings(shape.value, emit), round)
					})
				}
			}
		}
	}
}

func TestEveryShapeAndStrategyAgreesWithTheModel(t *testing.T) {
	eachCombination(t, *seeds, func(t *testing.T, h *history, c timeseries.Config, round int) {
		if round%4 == 0 {
			checkAgainstModel(t, h, c, 8, 7, optest.Run)
		} else {
			checkAgainstModel(t, h, c, 16, 7, optest.Once)
		}
	})
}

// med and nunique read the panes of a sliding window only when they are sent. In these
// histories, a late row then joins one of those panes within the same batch.
func TestALateRowDoesNotReachBackIntoASentMedian(t *testing.T) {
	row := func(id, flag string, ticks int, x, y any) *model.Reading {
		return &model.Reading{ID: id, Key: "A", Flag: flag, Time: time.Duration(ticks) * tick, X: x, Y: y}
	}
	even := timeseries.Config{Size: 12 * tick, Step: 3 * tick, Retain: 10 * tick, Emit: timeseries.EmitImmediate, ClosedColumn: "closed"}
	uneven := timeseries.Config{Size: 11 * tick, Step: 4 * tick, Offset: tick, Closed: timeseries.ClosedRight, Retain: 6 * tick,
		Emit: timeseries.EmitPeriodic, Every: time.Second, Resend: true}
	sooner := even
	sooner.Retain = 6 * tick
	for _, found := range []struct {
		config  timeseries.Config
		rule    string
		batches [][]*model.Reading
	}{
		{even, appendOnly, [][]*model.Reading{{row("1", "NEW", -12, 0.6, 1.2)}, {row("2", "NEW", 0, 0.6, 1.2), row("3", "NEW", -10, 0.2, nil)}}},
		{sooner, byRowKey, [][]*model.Reading{{row("1", "NEW", 38, 1.2, 0.5)}, {row("2", "NEW", 49, 1.0, nil), row("3", "UPDATE", 38, 1.2, 1.0)}}},
		{uneven, appendOnly, [][]*model.Reading{
			{row("1", "NEW", -21, 1.1, 1.1)}, {row("2", "NEW", -8, 0.2, 0.4), row("3", "NEW", -7, 0.4, 0.9), row("4", "NEW", -20, 0.5, 1.0)}}},
	} {
		c := found.config
		c.Time, c.Key, c.Metrics = "time", []string{"k"}, expr.List(model.BarMetrics...)
		m, events := modelOf(c, found.rule), []optest.Event(nil)
		for _, batch := range found.batches {
			var rows [][]any
			for _, r := range batch {
				require.True(t, m.Push(r))
				rows = append(rows, feedRow(r))
			}
			events = append(events, optest.Event{Rows: optest.Batch(t, feedSchema(t, found.rule), rows)}, optest.Event{Wait: c.Every})
			if c.Every > 0 {
				m.Flush()
			}
		}
		m.End()
		got := optest.Run(t, optest.Case{Config: c, Events: events}).Rows
		optest.Near(t, rowsOf(t, c, got.Schema(), m.Sent), got)
	}
}

// Marks, shedding and the endless window's tree need many rows in one window.
func TestCrowdedWindowsAgreeWithTheModel(t *testing.T) {
	for seed := range 2 * *seeds {
		for _, shape := range []int{0, 2, 7, 8} {
			h := newHistory(seed, []string{byRowKey, byNewest}[seed%2])
			t.Run(fmt.Sprint(shapes[shape].name, seed), func(t *testing.T) {
				h.keys, h.dense, h.reach = 2, 40, 150
				c, batches := h.settings(shapes[shape].value, emits[1+h.IntN(3)]), 6
				if h.oneIn(2) || isEndless(c) && seed%4 < 3 {
					c.Metrics = c.Metrics[:8] // none of which keeps its values
				}
				if c.Gap > 0 {
					batches = 3 // the model is cubic
				}
				checkAgainstModel(t, h, c, batches, 100, optest.Once)
			})
		}
	}
}

func sorted(t *testing.T, b table.Batch) table.Batch {
	rows := optest.Values(b)
	slices.SortFunc(rows, func(a, b []any) int { return cmp.Compare(fmt.Sprint(a[:2]), fmt.Sprint(b[:2])) })
	return optest.Batch(t, b.Schema(), rows)
}

func folded(t *testing.T, b table.Batch) table.Batch {
	result, err := table.Fold(b)
	require.NoError(t, err)
	return result
}

func TestCorrectedEqualsRightFromTheStart(t *testing.T) {
	eachCombination(t, max(*seeds/4, 1), func(t *testing.T, h *history, c timeseries.Config, _ int) {
		if h.rule == appendOnly {
			h.rule, h.dense, h.reach = byRowKey, 30, 200
		}
		h.tidy, c.Fill, c.ClosedColumn = true, "", ""
		h.steady = c.Step > c.Size || c.Hours != nil // a row between windows is not kept, nor is its place in arrival order
		c.Metrics = append(c.Metrics, expr.List("spread = std(x)", "r = covar(x, y)", "name = last(id)", "least = min(id)")...)
		if !isEndless(c) {
			c.Retain = 10_000 * tick
		}
		var rows [][]any
		for range 60 + 8*h.dense {
			rows = append(rows, feedRow(h.next()))
		}
		schema, err := feedSchema(t, h.rule).WithRevision(table.Revision{
			StatusColumn: "flag", RowKey: feedSchema(t, h.rule).Revision().RowKey, Group: c.Key,
		})
		require.NoError(t, err)
		feed := optest.Batch(t, schema, rows)
		got := optest.Once(t, optest.Case{Config: c, Events: []optest.Event{{Rows: feed}}})
		want := optest.Once(t, optest.Case{Config: c, Events: []optest.Event{{Rows: folded(t, feed)}}})
		require.True(t, h.steady || got.Rejected.Len() == 0)
		if a, b := sorted(t, folded(t, want.Rows)), sorted(t, folded(t, got.Rows)); c.Gap > 0 || isEndless(c) {
			optest.Near(t, a, b) // joined sessions and moved rows are summed in another order
		} else {
			optest.Identical(t, a, b, "folded output")
		}
	})
}

func TestWatermarksNeverMakeARevisionLate(t *testing.T) {
	announced := 0
	eachCombination(t, max(*seeds/4, 1), func(t *testing.T, h *history, c timeseries.Config, _ int) {
		if isEndless(c) {
			return
		}
		events, _ := h.play(t, c, modelOf(c, h.rule), 12, 7)
		for _, column := range []string{"window_start", "window_end"} {
			next := timeseries.Config{Time: column, Size: tick, Delay: 10_000 * tick, Metrics: expr.List("n = sum(n)")}
			got := optest.Once(t, optest.Case{Config: c, Then: []operator.Config{next}, Events: events})
			require.Zero(t, got.Rejected.Len(), "%v", got.Rejected)
			require.Zero(t, got.Stats.Counts["unmatchedUpdates"])
			announced += len(got.Earlier[0].Watermarks)
		}
	})
	require.Greater(t, announced, 1000)
}
