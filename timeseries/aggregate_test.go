package timeseries_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

func drawdown(args [][]float64) (float64, bool) {
	peak, worst := math.Inf(-1), 0.0
	for _, x := range args[0] {
		peak = max(peak, x)
		worst = max(worst, peak-x)
	}
	return worst, true
}

type squares struct {
	sum float64
	n   int32
}

var ownAggregates = map[string]timeseries.Aggregate{
	"drawdown": timeseries.Collect{Result: drawdown},
	"rmse": timeseries.Fold[squares]{
		Args: 2,
		Add: func(s squares, args []float64) squares {
			return squares{s.sum + (args[0]-args[1])*(args[0]-args[1]), s.n + 1}
		},
		Merge:  func(a, b squares) squares { return squares{a.sum + b.sum, a.n + b.n} },
		Result: func(s squares) (float64, bool) { return math.Sqrt(s.sum / float64(s.n)), true },
	},
}

// The rows come out of order and are then all corrected, in windows of several panes.
func TestAggregatesAgreeWithGonum(t *testing.T) {
	const n, size = 120, 40
	random := rand.New(rand.NewPCG(5, 5))
	xs, ys := make([]float64, n), make([]float64, n)
	var rows [][]any
	for _, flag := range []string{"NEW", "UPDATE"} {
		for _, i := range random.Perm(n) {
			xs[i], ys[i] = 1+random.NormFloat64()/3, random.Float64()
			rows = append(rows, []any{i, at(time.Duration(i) * second), xs[i], ys[i], flag}, []any{n + i, at(time.Duration(i) * second), nil, nil, flag})
		}
	}
	ascending := func(x []float64) []float64 { return slices.Sorted(slices.Values(x)) }
	references := map[string]func(x, y []float64) float64{
		"sum(x)":      func(x, _ []float64) float64 { return floats.Sum(x) },
		"prod(x)":     func(x, _ []float64) float64 { return floats.Prod(x) },
		"avg(x)":      func(x, _ []float64) float64 { return stat.Mean(x, nil) },
		"min(x)":      func(x, _ []float64) float64 { return floats.Min(x) },
		"max(x)":      func(x, _ []float64) float64 { return floats.Max(x) },
		"firstNot(x)": func(x, _ []float64) float64 { return x[0] },
		"lastNot(x)":  func(x, _ []float64) float64 { return x[len(x)-1] },
		"var(x)":      func(x, _ []float64) float64 { return stat.Variance(x, nil) },
		"std(x)":      func(x, _ []float64) float64 { return stat.StdDev(x, nil) },
		"varp(x)":     func(x, _ []float64) float64 { return stat.PopVariance(x, nil) },
		"stdp(x)":     func(x, _ []float64) float64 { return stat.PopStdDev(x, nil) },
		"wsum(x, y)":  floats.Dot,
		"wavg(x, y)":  stat.Mean,
		"corr(x, y)":  func(x, y []float64) float64 { return stat.Correlation(x, y, nil) },
		"covar(x, y)": func(x, y []float64) float64 { return stat.Covariance(x, y, nil) },
		"beta(y, x)":  func(x, y []float64) float64 { _, slope := stat.LinearRegression(x, y, nil, false); return slope },
		"beta(x, y)":  func(x, y []float64) float64 { _, slope := stat.LinearRegression(y, x, nil, false); return slope },
		// gonum puts value i at (i+1)/n, where weir puts it at i/(n-1).
		"med(x)": func(x, _ []float64) float64 {
			return stat.Quantile((1+0.5*(size-1))/size, stat.LinInterp, ascending(x), nil)
		},
		"percentile(x, 90)": func(x, _ []float64) float64 {
			return stat.Quantile((1+0.9*(size-1))/size, stat.LinInterp, ascending(x), nil)
		},
		"rmse(x, y)":  func(x, y []float64) float64 { return floats.Distance(x, y, 2) / math.Sqrt(size) },
		"drawdown(x)": func(x, _ []float64) float64 { worst, _ := drawdown([][]float64{x}); return worst },
	}
	for _, step := range []time.Duration{size * second, 7 * second} {
		config := timeseries.Config{Time: "time", Size: size * second, Step: step, Delay: time.Hour, Aggregates: ownAggregates}
		for call := range references {
			config.Metrics = append(config.Metrics, expr.Named{Name: call, Expr: call})
		}
		feed := optest.Batch(t, optest.Revised(t, "id LONG, time TIMESTAMP, x DOUBLE, y DOUBLE, flag SYMBOL", "id"), rows)
		for _, feed := range []table.Batch{feed, folded(t, feed)} {
			got, checked := optest.Once(t, optest.Case{Config: config, Events: []optest.Event{{Rows: feed}}}).Rows, 0
			for row := range got.Len() {
				if from := got.Column("window_start").Time(row).Unix(); from >= 0 && from+size <= n {
					for call, reference := range references {
						require.InEpsilon(t, reference(xs[from:][:size], ys[from:][:size]), got.Column(call).Value(row), 1e-9, call)
					}
					checked++
				}
			}
			require.GreaterOrEqual(t, checked, 3)
		}
	}
}

// whole checks the metrics of rows at times 1 to 9, in one pane and in several.
func whole(t *testing.T, columns, rows, want string, metrics ...string) {
	t.Helper()
	for _, step := range []time.Duration{10 * second, second} {
		config := timeseries.Config{Time: "time", Size: 10 * second, Step: step, Delay: time.Hour, Aggregates: ownAggregates}
		header := ""
		for i, metric := range metrics {
			name := string(rune('a' + i))
			config.Metrics, header = append(config.Metrics, expr.Named{Name: name, Expr: metric}), header+name+" "
		}
		got := optest.Feed(t, config, optest.Rows(t, table.MustSchema("time TIMESTAMP, "+columns), rows)).Rows
		row := slices.Index(got.Column("window_start").Longs(), 0)
		optest.Equal(t, header+"\n"+want, got.Slice(row, row+1))
	}
}

func TestNullRules(t *testing.T) {
	whole(t, "x DOUBLE", "1 - \n 2 -", "2 0 0 - - - - - - - - - - - - - -",
		"count()", "count(x)", "nunique(x)", "sum(x)", "prod(x)", "avg(x)", "min(x)", "max(x)", "first(x)", "lastNot(x)",
		"varp(x)", "wsum(x, x)", "wavg(x, x)", "covar(x, x)", "med(x)", "rmse(x, x)", "drawdown(x)")
	whole(t, "x DOUBLE", "1 - \n 2 3 \n 3 -", "- - 3 3 - 0 -", "first(x)", "last(x)", "firstNot(x)", "lastNot(x)", "var(x)", "varp(x)", "covar(x, x)")
	whole(t, "x DOUBLE, w LONG", "1 2 1 \n 2 - 5 \n 3 9 - \n 4 2 -1", "0 - - - 0 0",
		"wsum(x, w)", "wavg(x, w)", "corr(x, w)", "beta(w, x)", "beta(x, w)", "covar(x, w)")
}

func TestNaNAndInfinityAreValues(t *testing.T) {
	whole(t, "x DOUBLE", "1 1 \n 2 NaN \n 3 0 \n 4 NaN \n 5 -0", "NaN NaN NaN NaN NaN 3 5", "sum(x)", "min(x)", "max(x)", "med(x)", "std(x)", "nunique(x)", "count(x)")
	whole(t, "x DOUBLE", "1 Inf \n 2 Inf", "Inf Inf Inf -Inf -Inf", "min(x)", "max(x)", "med(x)", "min(-x)", "max(-x)")
}

func TestEveryTypeKeepsItsType(t *testing.T) {
	each := []string{"min(x)", "max(x)", "first(x)", "last(x)", "lastNot(x)", "nunique(x)"}
	whole(t, "x LONG", "2 9007199254740993 \n 1 5 \n 1 -3 \n 3 -", "-3 9007199254740993 5 - 9007199254740993 3", each...)
	whole(t, "x TIMESTAMP", "2 7 \n 1 5 \n 2 5", "5 7 5 5 5 2", each...)
	whole(t, "x BOOL", "1 true \n 2 false \n 3 -", "false true true - false 2", each...)
	whole(t, "x SYMBOL", "1 - \n 2 b \n 3 c \n 3 a \n 2 b", "a c - a a 3", each...)
	whole(t, "x STRING", "1 - \n 2 b \n 3 c \n 3 a \n 2 b", "a c - a a 3", each...)
}

func TestOnlyTheResultOfALongSumCanOverflow(t *testing.T) {
	const rows = "1 9223372036854775807 \n 2 5 \n 3 -6"
	whole(t, "x LONG", rows, "9223372036854775806 -", "sum(x)", "sum(abs(x))")
}

func TestMetricsAreExpressions(t *testing.T) {
	whole(t, "x DOUBLE, w LONG", "1 4 2 \n 2 5 3", "0.25 23 46 1 true", "last(x) / first(x) - 1", "sum(x * w)", "2 * b", "sum(long(x > 4))", "window_start < first(time)")
}

func TestACorrectedOutlierLeavesNoTrace(t *testing.T) {
	config := timeseries.Config{Emit: timeseries.EmitBatch, Metrics: expr.List("total = sum(v)", "spread = var(v)", "high = max(v)")}
	got := optest.Run(t, optest.Case{Config: config, WholeBatches: true, Events: []optest.Event{
		{Rows: optest.Rows(t, revised(t), "1 A 1 1e17 NEW \n 2 A 1 0.1 NEW \n 3 A 1 NaN NEW")},
		{Rows: optest.Rows(t, revised(t), "1 A 1 0.1 UPDATE \n 3 - - - DELETE")},
	}})
	require.Equal(t, []any{0.2, 0.0, 0.1, "UPDATE"}, optest.Values(got.Rows)[1])
}

func TestAConditionCanLeaveRowsOut(t *testing.T) {
	whole(t, "x DOUBLE", "1 4 \n 2 500", "1", "count(x > 100 ? 1 : nil)")
}
