// Package cluster runs a graph on a live feed, on as many machines as it takes,
// with NATS JetStream as the log, the arbiter and the store.
//
// A [Job] is a feed that is split by a key into partitions. A [Publisher] appends
// rows to them. Each [Worker] holds a share of the partitions and runs a graph of
// its own for each. A [Reader] gives the results.
//
// # Exactly once
//
// A partition is one log for all sources, and its graph is deterministic, so the
// nth row of an output is the same whoever computes it, and however often. That
// number is the row's id. Each message of results says how far every output
// is stored. A worker that takes over a partition loads the last
// checkpoint, replays the log from there, and skips the rows that are stored.
//
// Results are written on the condition that nobody else has written since, and a
// new owner starts by writing. So an old owner that wakes up can store nothing.
// None of this depends on timing: leases decide only who does the work.
//
// Input says where it stands in its feed, and a partition drops the rows that it has
// had. So a publisher, or a connector that gives offsets, can always send again.
package cluster
