// Package running computes state functions, such as ema and msum, over the rows
// of many keys. docs/functions.md gives their formulas.
//
// A function's state after a row is a small value in a numbered slot. A step
// computes one row: it reads the slot of the row before and writes the row's
// own. On an append-only stream a key has one slot, which each step overwrites.
// On a revised one, every row that can still change has its own, so a correction
// needs no inverse: it steps again from the slot of the last row that stands.
//
// What is too large for a slot, such as the rows of a window, is in a log per
// key, and the slot holds positions in it. Stepping again overwrites the log from
// there on. Either way, a result depends only on the rows that lead up to it.
//
// To add a function that others make up, write its formula in indicators.go. Otherwise write
// a [term.Function] that ends in define, usually of a recurrence, and list it in [Functions].
// Statistics, such as msum, are in package stat.
package running
