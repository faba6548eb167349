// Package store is a log of entries that can be queried, corrected and fed to a graph.
//
// Every entry has these columns, and then the fields of the user's schema:
//
//	timestamp   TIMESTAMP  with source, the entry's key
//	source      SYMBOL
//	sourceType  SYMBOL
//	latitude    DOUBLE
//	longitude   DOUBLE
//	elevation   DOUBLE
//	tags        STRING     a sorted JSON array, which the expression hasTag tests
//
// Entries are bucketed by time and by source, so a [Query] reads only its own
// buckets however large the store is. Writes take batches, and queries give
// them; table.FromArrow and table.Batch.Arrow convert without copying.
package store
