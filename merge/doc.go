// Package merge combines streams.
//
//   - [Config] merges sorted inputs of one schema into one sorted stream.
//   - [Union] passes on the rows of such inputs as they come.
//   - [AsOf] gives each row the row of another stream that is next to it in time.
//   - [WindowJoin] gives each row aggregates over the rows of another stream around its time.
//   - [Lookup] gives each row the current row of a keyed table.
//   - [Join] is SQL's join, kept exact under corrections on either side.
//
// A merge, an as-of join and a window join hold a row until no other input can
// change its place or its match. So their output does not depend on how the inputs take
// turns, and one silent input holds up the rest: give it a watermark, end it,
// or let it go idle. Their stats name the input that they are waiting for.
package merge
