// Package tableio reads and writes CSV, TSV, JSON Lines and Arrow IPC, a batch
// at a time. Parquet is in package parquetio.
//
// [Open] and [NewReader] give a [table.Reader], and [Create] and [NewWriter] a
// [table.Appender]. [ReadFile] and [WriteFile] do a whole file in one call.
// [Decoder] and [Encode] are for messages that are already in memory.
//
// A file as people save it, with semicolons, decimal commas or a title above its
// header, reads the same as a clean one. Where a cell has two readings, such as
// 03/04/2026, and the rest of the file does not decide, the error names the
// setting in [Options] that does. Settings are named in errors as a pipeline
// file spells them, with a small first letter.
package tableio
