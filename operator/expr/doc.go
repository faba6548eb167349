// Package expr is weir's expression language, in which filters, selected columns
// and metrics are written:
//
//	price * size > 25000 and sym in ["AAPL", "MSFT"]
//	hour(time, "America/New_York") < 16
//	col("Last Price") ?? 0
//
// An expression is checked against a schema before the first row, and then
// computed a column at a time. Null follows SQL; / always gives a DOUBLE;
// division by zero and LONG overflow give null. The reference is
// docs/expressions.md in the repository.
//
// Configs take expressions as strings, or as a [List] where they have names.
// [Compile] is for your own operators.
package expr
