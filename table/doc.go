// Package table holds rows: a [Schema] names and types the columns, a [Batch]
// is some rows on their way, a [Table] keeps every row, and a [Keyed] table
// keeps the current row of each key.
//
// Rows come from Go slices ([FromSlices]), structs ([FromStructs]), single
// values ([Builder.AppendRow]) or Arrow records ([FromArrow], [Binder]), and go
// back as [Values], [Structs] or [Batch.Arrow]. Files are in the packages
// tableio and parquetio.
//
// # Corrections
//
// A stream is append-only, or its schema's [Revision] names a status column,
// whose NEW, UPDATE and DELETE say what each row does to the earlier one with
// the same row key. [Fold] applies them.
//
// # Ownership
//
// Nothing here is retained or released. What is appended is the caller's again
// when the call returns. What weir hands to a function is borrowed until that
// function returns, and [Batch.Clone] keeps it.
package table
