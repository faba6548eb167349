// Package reactive keeps running indicators per key, such as moving averages,
// extremes and changes, and calls triggers on them.
//
// A [Config] adds metrics to each row of a stream:
//
//	reactive.Config{Key: []string{"sym"}, Metrics: expr.List(
//		"macd = ema(price, 12) - ema(price, 26)",
//		"signal = ema(macd, 9)",
//	)}
//
// When a row is updated, deleted or late, the metrics come out as if the stream
// had been right from the start, to the bit, and the later rows that this changes
// are sent again. That holds for every function, also a [Function] of your own.
// A [Trigger] calls Go code when a condition becomes true.
//
// docs/reactive.md in the repository has the rules, and docs/functions.md the functions.
package reactive
