package term_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/table"
)

// scaled checks f(x[, factor]), and leaves the factor as the call's data.
func scaled(c *term.Call) (column.Type, error) {
	if err := c.Arity(1, 2, "x[, factor]"); err != nil {
		return 0, err
	}
	x, err := c.AsDouble(0)
	c.Data = 1.0
	if err == nil && len(c.Args) == 2 {
		c.Data, err = c.Number(1)
	}
	c.Args = []*term.Term{x}
	return column.Double, err
}

func windowed(c *term.Call) (column.Type, error) {
	if _, err := c.Integer(0, 1, 100); err != nil {
		return 0, err
	}
	_, err := c.Duration(1)
	return column.Long, err
}

func engineGraph(grouped bool) *term.Graph {
	scope := term.Scope{
		Columns:   table.MustSchema("sym SYMBOL, price DOUBLE, size LONG").Fields(),
		Functions: map[string]term.Function{"sum": scaled, "windowed": windowed},
		Grouped:   grouped,
	}
	if grouped {
		scope.GroupColumns = table.MustSchema("sym SYMBOL, window_start TIMESTAMP").Fields()
	}
	return term.NewGraph(scope)
}

func define(t *testing.T, g *term.Graph, name, source string) *term.Term {
	t.Helper()
	defined, err := g.Define(name, source)
	require.NoError(t, err)
	return defined
}

func TestAggregatesRunInTwoPhases(t *testing.T) {
	g := engineGraph(true)
	metrics := []*term.Term{
		define(t, g, "size", "sum(size)"),
		define(t, g, "vwap", "sum(price * size) / size"),
		define(t, g, "label", "concat(sym, sum(size))"),
	}
	calls := term.Calls(metrics...)
	require.Len(t, calls, 2, "sum(size) is shared")

	before := term.NewProgram(g.Columns(), slices.Concat(calls[0].Args, calls[1].Args))
	args, err := before.Eval(2, []*column.Vector{nil, column.Doubles([]float64{10, 20}), column.Longs([]int64{1, 3})})
	require.NoError(t, err)
	require.Equal(t, []float64{1, 3}, args[0].Doubles())
	require.Equal(t, []float64{10, 60}, args[1].Doubles())

	after := term.NewProgram(slices.Concat(g.GroupColumns(), calls), metrics)
	inputs := []*column.Vector{column.Symbols([]string{"A"}), nil, column.Doubles([]float64{4}), column.Doubles([]float64{70})}
	results, err := after.Eval(1, inputs)
	require.NoError(t, err)
	require.Same(t, inputs[2], results[0])
	require.Equal(t, []any{17.5, "A4"}, []any{results[1].Value(0), results[2].Value(0)})
}

func TestCallsRunInStages(t *testing.T) {
	g := engineGraph(false)
	spread := define(t, g, "spread", "sum(price, 6/(1+1)) - sum(price)")
	signal := define(t, g, "signal", "sum(spread, 10) + sum(size)")
	p := term.NewProgram(g.Columns(), []*term.Term{spread, signal})
	require.Len(t, p.Stages(), 2)
	require.Len(t, p.Stages()[0], 3)

	inputs := []*column.Vector{nil, column.Doubles([]float64{2}), column.Longs([]int64{5})}
	results, err := p.Run(1, inputs, func(stage int, steps []*term.Step) error {
		require.Equal(t, p.Stages()[stage], steps)
		for _, step := range steps {
			step.Result = column.Doubles([]float64{step.Args[0].Doubles()[0] * step.Term.Data.(float64)})
		}
		return nil
	})
	require.NoError(t, err)
	require.Equal(t, []any{4.0, 45.0}, []any{results[0].Value(0), results[1].Value(0)})

	_, err = p.Run(1, inputs, func(_ int, steps []*term.Step) error {
		steps[0].Result = column.Longs([]int64{1})
		return nil
	})
	require.EqualError(t, err, `the values given for "sum" are not 1 rows of DOUBLE`)
}

func TestEngineErrors(t *testing.T) {
	g := engineGraph(true)
	define(t, g, "total", "sum(size)")
	for source, want := range map[string]string{
		"sum(prise)":              "no column \"prise\" (did you mean \"price\"?), at character 5 of `sum(prise)`",
		"price + 1":               `column "price" must be inside an aggregate, such as last(price), or be part of the key, at character 1`,
		"sum(1 + sum(price))":     "the aggregate sum cannot be inside the aggregate sum: compute it in an earlier step, at character 9",
		"sum(total)":              `"total" has one value for the whole group`,
		"sum(long(window_start))": `"window_start" has one value for the whole group`,
		"totl":                    `did you mean "total"?`,
		"wilder(price, 3)":        `no function "wilder" here (state functions need a reactive step`,
		"summ(price)":             `no function "summ" (did you mean "sum"?)`,
		"sum()":                   "wrong number of arguments (0): write sum(x[, factor])",
		"sum(sym)":                "sum needs DOUBLE or LONG here, not SYMBOL, at character 5",
		"sum(nil)":                "nil has no type here",
		"sum(price, size)":        "sum needs a constant number here, at character 12",
		`windowed(2.5, "1m")`:     "a whole number from 1 to 100 here, not 2.5, at character 10",
		`windowed(1e9, "1m")`:     "a whole number from 1 to 100 here, not 1000000000",
		`windowed(20/2, "1w")`:    `invalid duration "1w"`,
		`windowed(1, "0s")`:       "a positive duration",
		`windowed(1, 5)`:          "a duration in quotes",
	} {
		_, err := g.Compile(source)
		require.ErrorContains(t, err, want, source)
	}
	_, err := g.Define("total", "1")
	require.EqualError(t, err, `the name "total" is used twice`)
	_, err = g.Define("", "sum(size)")
	require.EqualError(t, err, "`sum(size)` has no name: write \"name = expression\"")
}

func TestConstantsCannotDoubleWithoutEnd(t *testing.T) {
	g := engineGraph(false)
	_, err := g.Define("s0", `"x"`)
	for i := 0; err == nil && i < 20; i++ {
		_, err = g.Define(fmt.Sprint("s", i+1), fmt.Sprintf("s%d + s%[1]d", i))
	}
	require.ErrorContains(t, err, "constant text is longer than the limit of 65536 bytes")
}
