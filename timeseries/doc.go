// Package timeseries aggregates rows into windows of time, and keeps the results
// exact when rows are corrected.
//
// A [Config] says three things.
//
// Which rows belong together: those of one Key whose Time is in one window.
// Windows tumble or slide (Size, Step), follow a Calendar, are sessions (Gap), or
// run Until a condition holds. With none of those, each key has one endless window: a live aggregate. Hours
// confines windows to an exchange's trading hours.
//
// How long to wait: a key's clock is its newest time minus Delay. A window closes
// when the clock reaches its end, and is sealed Retain later. Until then late
// rows, updates and deletes change it as if they had been there from the start.
// After that they are rejected.
//
// When to send a result: on closing, after each row, after each batch or
// periodically (Emit). If it can change afterwards, the output has a status
// column, which the steps downstream honour in turn.
//
// Metrics are expressions over aggregates. [Fold] and [Collect] add your own.
// The reference is docs/windows.md, docs/emit.md, docs/aggregates.md and
// docs/market.md in the repository.
package timeseries
