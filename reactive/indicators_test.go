package reactive_test

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/table"
)

// testdata/indicators.py wrote the file, with TA-Lib 0.6.4 and pandas 3.0.
func TestIndicatorsAgreeWithTALibAndPandas(t *testing.T) {
	text, err := os.ReadFile("testdata/indicators.csv")
	require.NoError(t, err)
	records, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	require.NoError(t, err)
	const inputs = 4
	var config reactive.Config
	for _, source := range records[0][inputs:] {
		config.Metrics = append(config.Metrics, expr.Named{Name: source, Expr: source})
	}
	var want, bars []model.Row
	for _, record := range records[1:] {
		row := make(model.Row, len(record))
		for c, cell := range record {
			if cell != "" {
				row[c], err = strconv.ParseFloat(cell, 64)
				require.NoError(t, err)
			}
		}
		want, bars = append(want, row), append(bars, row[:inputs])
	}
	got := optest.Once(t, optest.Case{Config: config, Events: []optest.Event{
		{Rows: optest.Batch(t, table.MustSchema("h DOUBLE, l DOUBLE, c DOUBLE, v DOUBLE"), bars)},
	}}).Rows
	require.Equal(t, len(want), got.Len())
	for i, row := range optest.Values(got) {
		for c, value := range row {
			if expected, ok := want[i][c].(float64); ok && value != nil {
				require.InDelta(t, expected, value, 1e-9*max(math.Abs(expected), 10), "%s at row %d", records[0][c], i)
			} else {
				require.Equal(t, want[i][c], value, "%s at row %d", records[0][c], i)
			}
		}
	}
}

// indicatorFormulas are for the property tests. Their bars are made of the random columns.
func indicatorFormulas() []formula {
	above := func(x model.Series, limit float64) func(int) bool {
		return func(i int) bool { return x[i] != nil && x[i].(float64) > limit }
	}
	all := []formula{
		{"mrank(x, 5)", func(c columns) model.Series { return model.Rank(c[xAt], 5) }},
		{"mrank(n, 12)", func(c columns) model.Series { return model.Rank(c[nAt], 12) }},
		{"margmax(x, 6)", func(c columns) model.Series { return model.RowsSince("max", c[xAt], 6) }},
		{"margmin(x, 2)", func(c columns) model.Series { return model.RowsSince("min", c[xAt], 2) }},
		{"margmin(n, 9)", func(c columns) model.Series { return model.RowsSince("min", c[nAt], 9) }},
		{"ewm(y, 0.3)", func(c columns) model.Series { return model.Ewm(c[yAt], 0.3) }},
		{"ewmStd(y, 0.3)", func(c columns) model.Series { return model.EwmStd(c[yAt], 0.3) }},
		{`tewm(time, y, "3s")`, func(c columns) model.Series { return model.Tewm(c[timeAt], c[yAt], 3) }},
		{"tewm(u, y, 7)", func(c columns) model.Series { return model.Tewm(c[uAt], c[yAt], 7) }},
		{"latch(y > 3, n > 3)", func(c columns) model.Series { return model.Latch(above(c[yAt], 3), above(c[nAt], 3), len(c[yAt])) }},
		{"since(y > 4)", func(c columns) model.Series { return model.Since(above(c[yAt], 4), len(c[yAt])) }},
		{"span(y).low", func(c columns) model.Series { return spanOf("min", c[yAt]) }},
		{"span(y).high", func(c columns) model.Series { return spanOf("max", c[yAt]) }},
	}
	for _, call := range strings.Fields("wma(y,4) linregSlope(y,4) dema(y,4) tema(y,4) kama(y,4) roc(y,4) trix(y,4) " +
		"macd(y,2,4,3).line macd(y,2,4,3).signal macd(y,2,4,3).hist bbands(y,4,2).upper bbands(y,4,2).middle bbands(y,4,2).lower") {
		all = append(all, formula{call, func(c columns) model.Series { return model.Averages(c[yAt], 4)[nameOf(call)] }})
	}
	spelled := strings.NewReplacer("H", "y + 4", "L", "n", "C", "id % 7", "V", "id % 5")
	for _, call := range strings.Fields("trange(H,L,C) atr(H,L,C,3) natr(H,L,C,3) plusDI(H,L,C,3) minusDI(H,L,C,3) adx(H,L,C,3) " +
		"cci(H,L,C,3) willr(H,L,C,3) stoch(H,L,C,3,2,3).k stoch(H,L,C,3,2,3).d aroon(H,L,3).up aroon(H,L,3).down " +
		"obv(C,V) ad(H,L,C,V) mfi(H,L,C,V,3) sar(H,L,0.05,0.2)") {
		all = append(all, formula{spelled.Replace(call), func(c columns) model.Series {
			modulo := func(by float64) model.Series {
				return model.Combine(func(v ...float64) float64 { return math.Mod(v[0], by) }, c[idAt])
			}
			high := model.Combine(func(v ...float64) float64 { return v[0] + 4 }, c[yAt])
			return model.Ranges(high, c[nAt], modulo(7), modulo(5), 3)[nameOf(call)]
		}})
	}
	return all
}

// nameOf leaves out a call's arguments.
func nameOf(call string) string {
	name, rest, _ := strings.Cut(call, "(")
	_, result, _ := strings.Cut(rest, ")")
	return name + result
}

// span is a function of two results: the extremes so far.
func span() reactive.Function {
	type state struct {
		seen      bool
		low, high float64
	}
	return reactive.Scan[state]{Results: []string{"low", "high"}, StepResults: func(s *state, args, results []float64) bool {
		if !s.seen {
			*s = state{true, args[0], args[0]}
		}
		s.low, s.high = min(s.low, args[0]), max(s.high, args[0])
		results[0], results[1] = s.low, s.high
		return true
	}}
}

func spanOf(extreme string, x model.Series) model.Series {
	return model.Combine(func(v ...float64) float64 { return v[0] }, model.Moving(extreme, x, x, model.LastRows(len(x), false), 0), x)
}

func TestResultsOfAScanShareItsState(t *testing.T) {
	steps := 0
	counted := reactive.Scan[int]{Results: []string{"n", "twice"}, StepResults: func(n *int, args, results []float64) bool {
		steps++
		*n++
		results[0], results[1] = float64(*n), 2*float64(*n)
		return args[0] > 0
	}}
	config := reactive.Config{Metrics: expr.List("a = f(x).twice"), Functions: map[string]reactive.Function{"f": counted}}
	rows := optest.Rows(t, table.MustSchema("x LONG"), "1\n0\n-\n1")
	first := build(t, config, rows.Schema())
	require.NoError(t, first.Push(0, rows, operator.Discard{}))
	state, err := first.(operator.Saver).Save()
	require.NoError(t, err)

	config.Metrics = expr.List("a = f(x).twice", "b = f(x).n")
	second := build(t, config, rows.Schema())
	require.NoError(t, second.(operator.Saver).Restore(state))
	out := &collector{rows: table.NewBuilder(second.Schema())}
	require.NoError(t, second.Push(0, rows, out))
	got, err := out.rows.Batch()
	require.NoError(t, err)
	optest.Equal(t, "a b\n8 4\n- -\n- -\n12 6", got)
	require.Equal(t, 6, steps)
}

func TestDefinitions(t *testing.T) {
	negative := reactive.Scan[int]{Args: 2, Step: func(_ *int, args []float64) (float64, bool) { return -args[0], true }}
	result := optest.Feed(t, reactive.Config{
		Define: expr.List(
			"twice(x) = x + x",
			"gap() = x - first", // a column and a metric
			"channel(v, n).top = mmax(v, n)",
			"channel(v, n).width = let bottom = mmin(v, n); channel(v, n).top - bottom",
			"mavg(v) = mavg(v, 2)",
			"roc(v, n) = roc(v, n) / 100",
			"bbands(v, n, k).width = bbands(v, n, k).upper - bbands(v, n, k).lower",
		),
		Functions: map[string]reactive.Function{"ema": negative},
		Metrics: expr.List("first = cumfirst(x)", "a = twice(twice(x + 1))", `b = twice("a")`, "c = gap()", "d = channel(x, 1 + 1).width",
			"e = mavg(x) + mavg(x, 1)", "f = roc(x, 1)", "g = bbands(x, 2, 1).width", "own = ema(x, 1)", "theirs = dema(x, 1)"),
	}, optest.Rows(t, table.MustSchema("x LONG"), "2\n4\n1"))
	optest.Equal(t, `a b c d e f g own theirs
		12 aa 0  - -   -     - -2 2
		20 aa 2  2 7   1     2 -4 4
		8  aa -1 3 3.5 -0.75 3 -1 1`, result.Rows)
}

func TestMistakesInCallsAndDefinitions(t *testing.T) {
	doubling := []string{"f0(x) = x"}
	for i := range 40 {
		doubling = append(doubling, fmt.Sprintf("f%d(x) = f%d(x + 1) + f%[2]d(x * 2)", i+1, i))
	}
	for _, c := range []struct {
		metric, want string
		define       []string
	}{
		{"macd(x, 12, 26, 9)", "macd has several results, so write one after the call: .hist, .line, .signal", nil},
		{"macd(x, 12, 26, 9).lin", `no result "lin" (did you mean "line"?)`, nil},
		{"macd(x, 12, 26).line", "wrong number of arguments (3): write macd(x, fast, slow, signal).line", nil},
		{"ema(x, 3).line", "ema has only one result", nil},
		{"mcad(x, 1, 2, 3).line", `no function "mcad"`, nil},
		{"atr(x, x, sym, 14)", "atr needs DOUBLE or LONG here, not SYMBOL, at character 11 of `atr(", nil},
		{"stoch(x, x, x, 5, 0, 3).k", "stoch needs a whole number from 1 to 10000000 here, not 0, at character 19", nil},
		{"_ratio(x, x)", `no function "_ratio"`, nil},
		{"sar(x, x, 2, 20)", "from 0 to 1 here", nil},
		{"latch(x > 1, x)", "BOOL here", nil},
		{"ewm(x, 0)", "ewm needs an alpha", nil},
		{"tewm(x, x, 3)", "TIMESTAMP or LONG", nil},
		{"1 + g(sym)", "in f(v): * needs LONG or DOUBLE here, not SYMBOL, at character 5 of `2 * v`", []string{"f(v) = 2 * v", "g(v) = f(v)"}},
		{"f(x)", `no column "valu" (did you mean "value"?)`, []string{"f(value) = valu"}},
		{"f(x)", `no function "f"`, []string{"f(v) = f(v)"}},
		{"g(x)", `no column "v"`, []string{"f() = v", "g(v) = f()"}},
		{"x", `define: "f(v)": the expression ends too soon`, []string{"f(v) = v +"}},
		{"x", "write a name and its parameters", []string{"f = 1"}},
		{"x", "write a name and its parameters", []string{"v + 1"}},
		{"x", "the parameter v twice", []string{"f(v, v) = v"}},
		{"x", `"2" cannot be a name`, []string{"f(2) = 1"}},
		{"x", "already a function", []string{"f(v) = v", "f(w) = w"}},
		{"f40(x)", "more than 50000 parts", doubling},
	} {
		config := reactive.Config{Metrics: expr.List("m = " + c.metric), Define: expr.List(c.define...)}
		_, err := config.Build(operator.Input{Schema: table.MustSchema("x DOUBLE, sym SYMBOL")})
		if assert.ErrorContains(t, err, c.want) {
			assert.Less(t, len(err.Error()), 300)
		}
	}
}
