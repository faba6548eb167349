package operator_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

// A formula is an expression as text, and its meaning by the model.
type formula struct {
	source string
	value  func(model.Row) any
}

// formulas makes random rows and well-typed expressions over them.
type formulas struct {
	*rand.Rand
	schema *table.Schema
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (g formulas) value(t column.Type) any {
	switch t {
	case column.Long:
		return oneOf[int64](g.Rand, 0, 1, -1, 2, 7, -30, 1<<32, math.MaxInt64, math.MinInt64)
	case column.Double:
		return oneOf(g.Rand, 0, 1, 2, -2.5, 0.1, 1e17, 1e300, math.Inf(-1), math.NaN())
	case column.Bool:
		return g.IntN(2) == 0
	}
	return oneOf(g.Rand, "", "a", "ab", "b", "é")
}

func (g formulas) literal(t column.Type) formula {
	v := g.value(t)
	source := fmt.Sprintf("%#v", v)
	if t == column.Double || t == column.Long {
		source = fmt.Sprintf("%s(%q)", strings.ToLower(t.String()), source)
	}
	return formula{source, func(model.Row) any { return v }}
}

func (g formulas) leaf(t column.Type) formula {
	for g.IntN(12) > 0 {
		c := g.IntN(g.schema.Len())
		if f := g.schema.Field(c); f.Type == t || f.Type.IsText() && t.IsText() {
			return formula{f.Name, func(row model.Row) any { return row[c] }}
		}
	}
	return g.literal(t)
}

func operate(name string, args ...formula) formula {
	var source string
	switch {
	case name == "?:":
		source = fmt.Sprintf("(%s ? %s : %s)", args[0].source, args[1].source, args[2].source)
	case len(args) == 2:
		source = fmt.Sprintf("(%s %s %s)", args[0].source, name, args[1].source)
	default:
		source = fmt.Sprintf("(%s(%s))", name, args[0].source)
	}
	return formula{source, func(row model.Row) any {
		var values []any
		for _, arg := range args {
			values = append(values, arg.value(row))
		}
		return model.Operate(name, values...)
	}}
}

func (g formulas) formula(t column.Type, depth int) formula {
	if depth == 0 {
		return g.leaf(t)
	}
	sub := func(t column.Type) formula { return g.formula(t, g.IntN(depth)) }
	pick := func(names string) string { return oneOf(g.Rand, strings.Fields(names)...) }
	unary := func(names string, t column.Type) func() formula {
		return func() formula { return operate(pick(names), sub(t)) }
	}
	binary := func(names string, t column.Type) func() formula {
		return func() formula { return operate(pick(names), sub(t), sub(t)) }
	}
	mixed := func(names string) func() formula {
		return func() formula {
			long := sub(column.Long)
			return operate(pick(names), formula{long.source, operate("double", long).value}, sub(column.Double))
		}
	}
	const relations = "== != < <= > >="
	some := oneOf(g.Rand, column.Long, column.Double, column.String)
	choices := map[column.Type][]func() formula{
		column.Long:   {binary("+ - * %", t), binary("+ - *", t), unary("abs", t), unary("long", column.Double), unary("len", column.String)},
		column.Double: {binary("+ - * / %", t), mixed("+ - * / ??"), binary("/", column.Long), unary("abs sqrt floor round", t)},
		column.String: {binary("+", t), unary("upper symbol", t)},
		column.Bool: {
			binary("and or", t), binary("and or == !=", t), unary("not isNull", t), unary("isNull", some),
			binary(relations, some), binary(relations, some), mixed(relations), binary("contains startsWith endsWith", column.String),
			func() formula { return g.membership(sub(some), some) },
		},
	}[t]
	return oneOf(g.Rand, append(choices, binary("??", t), func() formula { return operate("?:", sub(column.Bool), sub(t), sub(t)) })...)()
}

func (g formulas) membership(x formula, t column.Type) formula {
	equalsAny, items := formula{value: func(model.Row) any { return false }}, []string{}
	for range oneOf(g.Rand, 1, 2, 12) {
		item := oneOf(g.Rand, g.literal, g.literal, g.leaf)(t)
		equalsAny, items = operate("or", equalsAny, operate("==", x, item)), append(items, item.source)
	}
	return formula{fmt.Sprintf("(%s in [%s])", x.source, strings.Join(items, ", ")), equalsAny.value}
}

func TestExpressionsMatchTheModel(t *testing.T) {
	schema := table.MustSchema("m LONG, n LONG, x DOUBLE, y DOUBLE, p BOOL, q BOOL, sym SYMBOL, text STRING")
	for seed := range uint64(16) {
		g := formulas{rand.New(rand.NewPCG(seed, 0)), schema}
		rows, nullsIn := make([]model.Row, 41), oneOf(g.Rand, 4, 30, math.MaxInt)
		for i := range rows {
			for _, t := range schema.Types() {
				rows[i] = append(rows[i], g.value(t))
				if g.IntN(nullsIn) == 0 {
					rows[i][len(rows[i])-1] = nil
				}
			}
		}
		var config operator.Select
		want := make([]model.Row, len(rows))
		for k := range 25 {
			f := g.formula(oneOf(g.Rand, column.Long, column.Double, column.Bool, column.Bool, column.String), 4)
			config.Columns = append(config.Columns, expr.Named{Name: fmt.Sprint(k, " ", f.source), Expr: f.source})
			for i, row := range rows {
				want[i] = append(want[i], f.value(row))
			}
		}
		got := optest.Feed(t, config, optest.Batch(t, schema, rows)).Rows
		optest.Identical(t, optest.Batch(t, got.Schema(), want), got, fmt.Sprint("seed ", seed))
	}
}
