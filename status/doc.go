// Package status says what each row of a feed does to the rows before it.
//
//   - [Config] tags rows NEW, UPDATE or DELETE by a row key, and keeps the latest
//     row of each key. Windows and indicators downstream honour the tags, so a
//     corrected trade corrects its bar.
//   - [Dedup] drops repeats.
//   - [Changelog] rewrites tags as retractions, for systems that want those.
//
// The row key says which row is meant (which trade?). It is not the key that
// windows are grouped by (which symbol?): tagged by symbol alone, every tick
// replaces the one before. See docs/keys.md.
package status
