// Package query answers a question about a table, a batch, a file or a node's state, in
// one chain of calls:
//
//	busiest, err := query.From(trades).
//		Filter("size >= 10").
//		GroupBy("sym").Aggregate("volume = sum(size)").
//		Sort("volume desc").Head(10).
//		Collect()
//
// It uses the expressions, aggregates and steps of a live graph. Nothing runs until the
// chain ends in [Query.Collect], [Query.Table] or [Query.Matrix], which is also where any
// error is returned. docs/query.md says what each call holds in memory.
package query
