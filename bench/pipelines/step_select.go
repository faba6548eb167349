package main

import (
	"fmt"
	"math/rand/v2"

	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
)

var (
	converted = function{"converted", "$x * 1.25 - 25", "x * 1.25 - 25", "$x * 1.25 - 25"}
	formulas  = odds[function]{
		{3, function{"value", "$x * $w", "xw", "$x * $w"}},
		{2, function{"distance", "abs($x - 100) / 100", "(x - 100).abs() / 100", "abs($x - 100) / 100"}},
		{2, function{"signed", "$x > 100.00137 ? $w : -$w", "pl.when(x > 100.00137).then(w).otherwise(-w)", "if($x > 100.00137, $w, -$w)"}},
		{1, function{"large", "$w >= 400", "w >= 400", "$w >= 400"}},
		{1, function{"filled", "$x ?? 0", "x.fill_null(0)", "coalesce($x, 0)"}},
		{1, function{"log", "log($w)", "w.log()", "ln($w)"}},
	}
)

// drawSelect keeps every column and adds some.
func drawSelect(r *rand.Rand, j *job) bool {
	functions := []function{converted}
	if !j.narrow {
		functions = append(functions, pickSome(r, formulas, r.IntN(4))...)
	}
	s := j.spell(functions)
	j.add(step{
		label:  "select" + s.label,
		config: operator.Select{Columns: append(expr.List(j.schema().Names()...), s.weir...)},
		polars: []form{{code: fmt.Sprintf("%s.with_columns(%s)", s.operands, s.polars)}},
		sql:    fmt.Sprintf("select *, %s from $in", s.sql),
	})
	j.x, j.typical = s.weir[0].Name, j.typical*1.25-25
	return true
}
