// Package operator defines what every step of a pipeline is, and has the two
// simplest: [Filter] and [Select].
//
// A [Config] describes a step and builds an [Operator]: a small synchronous
// state machine that takes batches and signals, and sends its own to an
// [Output]. Package dag wires operators into a graph; a [Runner] drives one
// alone. The contract for writing your own stands on [Operator].
package operator
