package reactive_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/table"
)

// The random rows have x with NaN and outliers, a tamer y, and a second clock u
// that may be null or run backwards.
const randomColumns = "id LONG, sym SYMBOL, time TIMESTAMP, x DOUBLE, y DOUBLE, n LONG, u LONG, tag STRING"

const (
	idAt = iota
	symAt
	timeAt
	xAt
	yAt
	nAt
	uAt
	tagAt
)

// columns are one key's rows, with numbers and times (in seconds) as float64.
type columns [tagAt + 1]model.Series

func columnsOf(rows []model.Row) (c columns) {
	for _, row := range rows {
		for at, value := range row[:len(c)] {
			c[at] = append(c[at], asFloat(value))
		}
	}
	return c
}

func asFloat(value any) any {
	switch v := value.(type) {
	case int64:
		return float64(v)
	case time.Time:
		return float64(v.Unix())
	}
	return value
}

// A formula is a metric, and the same in the naive model.
type formula struct {
	source string
	want   func(c columns) model.Series
}

func formulas() []formula {
	minus := func(now, then float64) any { return now - then }
	over := func(less float64) func(now, then float64) any {
		return func(now, then float64) any {
			if then == 0 {
				return nil
			}
			return now/then - less
		}
	}
	changed := func(x model.Series) model.Series {
		return model.Running(len(x), func(i int) any { return i == 0 || fmt.Sprint(x[i]) != fmt.Sprint(x[i-1]) })
	}
	all := []formula{
		{"prev(x)", func(c columns) model.Series { return model.Move(c[xAt], 1) }},
		{"prev(tag)", func(c columns) model.Series { return model.Move(c[tagAt], 1) }},
		{"move(x, 0)", func(c columns) model.Series { return c[xAt] }},
		{"move(time, 3)", func(c columns) model.Series { return model.Move(c[timeAt], 3) }},
		{"move(symbol(tag), 4)", func(c columns) model.Series { return model.Move(c[tagAt], 4) }},
		{"deltas(x)", func(c columns) model.Series { return model.Change(c[xAt], 1, minus) }},
		{"deltas(n, 2)", func(c columns) model.Series { return model.Change(c[nAt], 2, minus) }},
		{"ratios(x)", func(c columns) model.Series { return model.Change(c[xAt], 1, over(0)) }},
		{"percentChange(n)", func(c columns) model.Series { return model.Change(c[nAt], 1, over(1)) }},
		{"ffill(tag)", func(c columns) model.Series { return model.Ffill(c[tagAt], 1000) }},
		{"ffill(x, 1)", func(c columns) model.Series { return model.Ffill(c[xAt], 1) }},
		{"changed(x)", func(c columns) model.Series { return changed(c[xAt]) }},
		{"changed(tag)", func(c columns) model.Series { return changed(c[tagAt]) }},
		{"rising(y > 2)", func(c columns) model.Series {
			holds := func(i int) bool { return i >= 0 && c[yAt][i] != nil && c[yAt][i].(float64) > 2 }
			return model.Running(len(c[yAt]), func(i int) any { return holds(i) && !holds(i-1) })
		}},
		{"ema(x, 4)", func(c columns) model.Series { return model.Smoothed(c[xAt], 4, 0.4) }},
		{"wilder(y, 5)", func(c columns) model.Series { return model.Smoothed(c[yAt], 5, 0.2) }},
		{"ewmMean(y, 0.3)", func(c columns) model.Series { return model.EwmMean(c[yAt], 0.3) }},
		{"rsi(y, 3)", func(c columns) model.Series { return model.RSI(c[yAt], 3) }},
		{"ema(mmax(deltas(y), 3), 3)", func(c columns) model.Series {
			change := model.Change(c[yAt], 1, minus)
			return model.Smoothed(model.Moving("max", change, change, model.LastRows(3, true), 0), 3, 0.5)
		}},
		{"lastThree(y)", func(c columns) model.Series {
			var seen model.Series
			return model.Running(len(c[yAt]), func(i int) any {
				if c[yAt][i] == nil {
					return nil
				}
				seen = append(seen, c[yAt][i])
				return model.Moving("sum", seen, seen, model.LastRows(3, true), 0)[len(seen)-1]
			})
		}},
	}
	for _, name := range strings.Fields("count sum prod avg min max first last var std varp stdp wsum wavg corr covar beta med percentile") {
		all = append(all, statisticFormulas(name, "x", xAt)...)
		if slices.Contains([]string{"sum", "max", "first"}, name) {
			all = append(all, statisticFormulas(name, "n", nAt)...)
		}
	}
	for _, name := range []string{"argmin", "argmax", "skew", "kurt"} {
		all = append(all, statisticFormulas(name, "x", xAt)...)
	}
	all = append(all, indicatorFormulas()...)
	timeWeighted := func(source string, frame func(c columns) model.RowFrame) formula {
		return formula{source, func(c columns) model.Series { return model.Moving("twavg", c[timeAt], c[xAt], frame(c), 0) }}
	}
	return append(all,
		timeWeighted("cumtwavg(time, x)", func(columns) model.RowFrame { return model.LastRows(1000, false) }),
		timeWeighted("mtwavg(time, x, 5)", func(columns) model.RowFrame { return model.LastRows(5, true) }),
		timeWeighted(`tmtwavg(time, x, "9s")`, func(c columns) model.RowFrame { return model.LastSpan(c[timeAt], 9) }))
}

func statisticFormulas(name, args string, first int) []formula {
	second := first
	switch name {
	case "wsum", "wavg", "corr", "covar", "beta", "argmin", "argmax":
		args, second = args+", y", yAt
	case "percentile":
		args += ", 30"
	}
	with := func(source string, frame func(c columns) model.RowFrame, minValues int) formula {
		return formula{fmt.Sprintf(source, name, args), func(c columns) model.Series {
			return model.Moving(name, c[first], c[second], frame(c), minValues)
		}}
	}
	rows := func(n int, warmUp bool) func(columns) model.RowFrame {
		return func(columns) model.RowFrame { return model.LastRows(n, warmUp && name != "count") }
	}
	list := []formula{
		with("m%s(%s, 1)", rows(1, true), 0),
		with("m%s(%s, 4)", rows(4, true), 0),
		with("m%s(%s, 7, 3)", rows(7, false), 3),
		with("m%s(%s, 35, 1)", rows(35, false), 1),
		with(`tm%s(time, %s, "9s")`, func(c columns) model.RowFrame { return model.LastSpan(c[timeAt], 9) }, 0),
		with("tm%s(u, %s, 14)", func(c columns) model.RowFrame { return model.LastSpan(c[uAt], 14) }, 0),
	}
	if name != "med" && name != "percentile" {
		list = append(list, with("cum%s(%s)", rows(1000, false), 0))
	}
	return list
}

// lastThree overwrites a slice in place, which undoing a row must not see.
func ownFunctions() map[string]reactive.Function {
	type state struct {
		values []float64
		seen   int
	}
	return map[string]reactive.Function{"span": span(), "lastThree": reactive.Scan[state]{Step: func(s *state, args []float64) (float64, bool) {
		if s.values == nil {
			s.values = make([]float64, 3)
		}
		s.values[s.seen%3] = args[0]
		s.seen++
		return s.values[0] + s.values[1] + s.values[2], s.seen >= 3
	}}}
}

func metricsOf(list []formula) (metrics []expr.Named) {
	for i, f := range list {
		metrics = append(metrics, expr.Named{Name: fmt.Sprint("m", i), Expr: f.source})
	}
	return metrics
}

type generator struct {
	*rand.Rand
	keys  int
	clock int64
}

func (g *generator) sometimes(oneIn int, rare, usual any) any {
	if g.IntN(oneIn) == 0 {
		return rare
	}
	return usual
}

func (g *generator) row(id int64) model.Row {
	g.clock += g.Int64N(3) + g.sometimes(40, int64(25), int64(0)).(int64)
	wild := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 1e9, 1e9}[g.IntN(5)]
	return model.Row{
		id, g.sometimes(50, nil, fmt.Sprint("k", g.IntN(g.keys))), time.Unix(1000+g.clock, 0).UTC(),
		g.sometimes(7, nil, g.sometimes(45, wild, float64(g.IntN(24)-8)/4)),
		g.sometimes(9, nil, float64(g.IntN(20))/4),
		g.sometimes(6, nil, g.Int64N(9)-2),
		g.sometimes(12, nil, g.clock-g.sometimes(15, g.Int64N(25), int64(0)).(int64)),
		g.sometimes(5, nil, fmt.Sprint("t", g.IntN(3))),
	}
}

// requireModel checks one key's output rows, which have the formulas' metrics.
func requireModel(t *testing.T, list []formula, rows []model.Row) {
	t.Helper()
	c := columnsOf(rows)
	for m, f := range list {
		for i, want := range f.want(c) {
			got := asFloat(rows[i][len(c)+m])
			a, isFloat := want.(float64)
			b, alsoFloat := got.(float64)
			near := isFloat && alsoFloat && (math.IsNaN(a) && math.IsNaN(b) || math.Abs(a-b) <= 1e-5+1e-9*min(math.Abs(a), math.Abs(b)))
			if !near && want != got {
				t.Fatalf("%s at row %d: got %v, want %v\nrows: %v", f.source, i, got, want, c)
			}
		}
	}
}

func byKey(rows []model.Row) map[string][]model.Row {
	groups := map[string][]model.Row{}
	for _, row := range rows {
		groups[model.Key(row, []int{symAt})] = append(groups[model.Key(row, []int{symAt})], row)
	}
	return groups
}

func TestFunctionsAgainstModel(t *testing.T) {
	for seed, list := range slices.Collect(slices.Chunk(formulas(), 30)) {
		g := generator{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), keys: 2}
		var rows []model.Row
		for id := range int64(170) {
			rows = append(rows, g.row(id))
		}
		config := reactive.Config{Key: []string{"sym"}, Metrics: metricsOf(list), Functions: ownFunctions()}
		result := optest.Feed(t, config, optest.Batch(t, table.MustSchema(randomColumns), rows))
		require.Equal(t, len(rows), result.Rows.Len())
		for _, rows := range byKey(optest.Values(result.Rows)) {
			requireModel(t, list, rows)
		}
	}
}

// Functions of plain columns are called directly, unless some metric is more than that.
func TestEachFunctionGivesTheSameAlone(t *testing.T) {
	g, list := generator{Rand: rand.New(rand.NewPCG(5, 1)), keys: 2}, metricsOf(formulas())
	var rows []model.Row
	for id := range int64(100) {
		rows = append(rows, g.row(id))
	}
	feed := optest.Batch(t, table.MustSchema(randomColumns), rows)
	run := func(metrics ...expr.Named) table.Batch {
		config := reactive.Config{Key: []string{"sym"}, Metrics: metrics, Functions: ownFunctions()}
		return optest.Once(t, optest.Case{Config: config, Events: []optest.Event{{Rows: feed.Slice(0, 1)}, {Rows: feed.Slice(1, 100)}}}).Rows
	}
	together := run(list...)
	for _, metric := range list {
		alone := run(metric).Column(metric.Name)
		for row := range rows {
			require.True(t, alone.Same(row, together.Column(metric.Name), row), "%s at row %d", metric.Expr, row)
		}
	}
}

// corrections returns a feed that revises recent rows in every way, and some too old.
func (g *generator) corrections(n int) (feed []model.Row) {
	var sent []model.Row
	for id := range int64(n) {
		row, status := g.row(id), "NEW"
		earlier := func(row model.Row) time.Time {
			return row[timeAt].(time.Time).Add(time.Duration(g.IntN(16)-12) * time.Second)
		}
		if len(sent) == 0 || g.IntN(5) >= 2 {
			row[timeAt] = g.sometimes(6, earlier(row), row[timeAt])
			sent = append(sent, row)
		} else {
			old := sent[max(0, len(sent)-1-g.IntN(1<<g.IntN(5)))]
			row[idAt], row[symAt] = old[idAt], g.sometimes(6, row[symAt], old[symAt])
			row[timeAt], row[uAt] = g.sometimes(4, earlier(old), old[timeAt]), g.sometimes(4, row[uAt], old[uAt])
			status = []string{"UPDATE", "UPDATE", "UPDATE", "NEW", "DELETE"}[g.IntN(5)]
		}
		feed = append(feed, append(slices.Clone(row), status))
		feed[len(feed)-1][timeAt] = g.sometimes(60, nil, row[timeAt])
	}
	return feed
}

// fromScratch runs a key's rows through the step as an append-only stream.
func fromScratch(t *testing.T, metrics []expr.Named, rows []model.Row) []model.Row {
	schema := table.MustSchema(randomColumns)
	runner, err := operator.NewRunner(reactive.Config{Metrics: metrics, Functions: ownFunctions()}, schema)
	require.NoError(t, err)
	out, err := runner.Push(0, optest.Batch(t, schema, rows))
	require.NoError(t, err)
	return optest.Values(out)
}

// The rows sent must be, to the bit, those of computing each key afresh after each
// change, and what they come to must agree with the naive formulas.
func TestCorrectionsAgainstModel(t *testing.T) {
	for seed, list := range slices.Collect(slices.Chunk(formulas(), 6)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := generator{Rand: rand.New(rand.NewPCG(uint64(seed), 2)), keys: 1 + seed%3}
			config := reactive.Config{Key: []string{"sym"}, Metrics: metricsOf(list), Functions: ownFunctions(), History: []int{1, 3, 8, 100}[g.IntN(4)]}
			m := model.Reactive{Key: []int{symAt}, RowKey: []int{idAt}, Time: -1, History: config.History}
			if g.IntN(3) > 0 {
				config.Time, m.Time = "time", timeAt
				config.TTL = g.sometimes(3, 12*time.Second, time.Duration(0)).(time.Duration)
				m.TTL = config.TTL
			}
			passes := "true"
			if g.IntN(3) == 0 {
				config.Filter = "mavg(y, 2) > 2"
				passes = config.Filter
			}
			computed, withFilter := map[string][]model.Row{}, append(metricsOf(list), expr.Named{Name: "passes", Expr: passes})
			m.Compute = func(rows []model.Row) (metrics []model.Row, passes []bool) {
				key := fmt.Sprint(rows)
				if computed[key] == nil {
					computed[key] = fromScratch(t, withFilter, rows)
				}
				for _, row := range computed[key] {
					metrics, passes = append(metrics, row[tagAt+1:len(row)-1]), append(passes, row[len(row)-1] == true)
				}
				return metrics, passes
			}
			feed := g.corrections(130)
			for _, row := range feed {
				m.Apply(row[:tagAt+1], row[tagAt+1].(string))
			}

			result := optest.Feed(t, config, optest.Batch(t, optest.Revised(t, randomColumns+", status SYMBOL", "id"), feed))
			for i, row := range m.Sent {
				m.Sent[i] = slices.Insert(row[:len(row)-1], tagAt+1, row[len(row)-1])
			}
			optest.Identical(t, optest.Batch(t, result.Rows.Schema(), m.Sent), result.Rows, fmt.Sprintf("%+v", config))
			require.Equal(t, len(m.Rejected), result.Rejected.Len())
			for _, rows := range m.Lives() {
				requireModel(t, list, fromScratch(t, config.Metrics, rows))
			}
		})
	}
}

// An append-only stream has its own engine, which must judge times as the other does.
func TestTimeAndTTLWithoutStatus(t *testing.T) {
	for seed := range uint64(6) {
		g := generator{Rand: rand.New(rand.NewPCG(seed, 3)), keys: 5}
		var plain, flagged []model.Row
		for _, row := range g.corrections(150) {
			plain, flagged = append(plain, row[:tagAt+1]), append(flagged, append(slices.Clone(row[:tagAt+1]), "NEW"))
		}
		config := reactive.Config{
			Key: []string{"sym"}, Time: "time", TTL: time.Duration(seed) * 3 * time.Second,
			Metrics: expr.List("n0 = cumcount(id)", "mean = mavg(y, 3, 1)", "middle = mmed(y, 3, 1)"),
		}
		got := optest.Feed(t, config, optest.Batch(t, table.MustSchema(randomColumns), plain))
		want := optest.Feed(t, config, optest.Batch(t, optest.Revised(t, randomColumns+", status SYMBOL"), flagged))
		folded, err := table.Fold(want.Rows)
		require.NoError(t, err)
		optest.Identical(t, folded, got.Rows, "rows")
		optest.Identical(t, want.State, got.State, "state")
		require.Equal(t, want.Rejected.Len(), got.Rejected.Len())
		require.Positive(t, got.Rejected.Len())
	}
}
