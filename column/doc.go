// Package column holds typed vectors of values, the unit that weir computes on.
//
// There are six types ([Type]) and every one is nullable. A [Vector] is
// read-only and laid out as Arrow lays it out. It is made from a Go slice
// ([Doubles], [Symbols], ...) or by a [Builder].
//
// Row numbers work as slice indexes do: one out of range is a bug in the
// caller, and panics. Everything that depends on data returns an error.
//
// Most programs meet vectors only as the columns of a table.Batch.
package column
