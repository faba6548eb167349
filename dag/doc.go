// Package dag wires operators into a graph and runs it.
//
// Build a [Graph] from sources ([Graph.Source]), steps ([Stream.Then],
// [Graph.Add]) and sinks ([Stream.Table], [Stream.Each], [Stream.Reader]...).
// None of those returns an error: [Graph.Start] reports every wiring, name and
// type error before the first row. Then append to the sources. [Run.Finish] ends
// the input, so that open windows and held rows come out; [Run.Close] only frees.
//
// # Concurrency
//
// Every method is safe for concurrent use, and appends take turns. An append runs the
// graph on the caller's goroutine, helped by the other workers if there are any. Its
// results have reached the sinks when it returns.
//
// # Callbacks
//
// A callback runs in the middle of an append. With the context that it was given
// it may append to any source, which is queued, and read the state of a node that
// is not upstream of it. It must not call into the graph with another context: that
// call would wait for the callback itself, and so it fails. To stop the
// run, it returns an error.
//
// # Errors
//
// An append that does not fit, or is refused with [ErrFull], changes nothing and
// the run goes on. A row that an operator cannot apply goes to [Node.Rejected]. An
// error or panic in an operator or a callback stops the run with a [NodeError],
// which every later call returns.
package dag
