// Package rowstate is the one meaning of a correction. It resolves each row of a batch
// to an operation on the rows before it:
//
//	flag      the row is held    it is not
//	NEW       Update             New
//	UPDATE    Update             New
//	DELETE    Delete             Rejected
//	other     Rejected           Rejected
//
// A row is held from its New until its Delete, or until it is final. Its key then means
// another row. Without a row key, the newest row of each group is held: a NEW is always
// New, and a DELETE is rejected.
//
// There are four layers, each built on the one before.
//
//   - A [Resolver] gives each row key an id, and each row its operation. Its caller says
//     which rows it holds, so it suits a step that rejects rows of its own accord.
//   - A [Tracker] holds every row that it can, under a ttl, and knows its place.
//   - A [Table] also keeps the values, and gives each row's old and new version.
//   - A [View] finds the current row by another key, as a lookup does.
//
// # Identity
//
// The step that first meets a row key works out the row's handle, a small number that
// no other held row has, and its place in the order of first arrival. They travel
// beside the batch as [Tags]. Later steps index by the handle instead of hashing the
// key, and break ties by the place. Where there are no tags, they derive both.
//
// Handles are not saved. After a restore, a step finds its old rows by their keys
// until they are gone.
package rowstate
