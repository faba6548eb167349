// Package term compiles expressions to a graph of typed terms, and runs them as
// column kernels. docs/expressions.md describes the language.
//
// A [Graph] holds each distinct term once, so expressions compiled in one graph
// share their common parts, and it folds constants as it goes. An engine adds
// its own functions through [Scope.Functions]; the graph checks such a call and
// leaves computing it to the engine. A [Program] computes some terms from others.
//
// A [Library] adds functions later, also ones that are written in the language. A call
// of such a [Definition] is replaced by its body, so nothing after the compiler knows of it.
//
// With no engine functions, or with ones that give a row for each row:
//
//	g := NewGraph(Scope{Columns: fields, Functions: functions})
//	metric, err := g.Define("macd", "ema(price, 12) - ema(price, 26)")
//	p := NewProgram(g.Columns(), []*Term{metric})
//	results, err := p.Run(rows, columns, computeStage) // or p.Eval, with no calls
//
// With aggregates, one program leads up to the calls and another away from them:
//
//	g := NewGraph(Scope{Columns: fields, Functions: aggregates, Grouped: true, GroupColumns: keys})
//	metric, err := g.Define("vwap", "sum(price * size) / sum(size)")
//	calls := Calls(metric)
//	before := NewProgram(g.Columns(), theArgsOfAllCalls)
//	after := NewProgram(slices.Concat(g.GroupColumns(), calls), []*Term{metric})
package term
