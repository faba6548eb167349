package operator

import "github.com/weir/weir/table"

// Signal is what travels between the rows of a stream: a [Watermark], [Final],
// [Idle], [End] or [Tick]. Later releases may add kinds.
//
// An operator sends on the watermarks and finals that hold for its output. The
// others are its host's business: End, for example, goes downstream when every
// input has ended.
type Signal interface{ signal() }

// Watermark says that a column has reached a value: new rows are no longer
// expected before it. Rows behind it still flow, since they may be corrections.
// Its place among the rows matters, so it must not depend on batch sizes.
type Watermark struct {
	Column string
	At     int64 // nanoseconds for a Timestamp column
}

// Final says that rows will never be updated or deleted, so that what is kept
// for correcting them can go. The rows themselves stay part of the stream. If
// one of the keys comes again, it is a different row, and NEW.
//
// A Final comes after the rows that it names, and before any later row with one
// of their keys. Between those it may come early or late, depending on batch
// sizes, so it must change no other result. Unknown keys are ignored.
type Final struct {
	// Keys holds the stream's row key columns, in the row key's order. It is
	// borrowed, like any batch.
	Keys table.Batch
}

// Idle says not to wait for this input, until its next row.
type Idle struct{}

// End says that an input has ended. At the last one, the operator emits
// whatever it was holding back.
type End struct{}

// Tick asks the operator to look at [Output.Now]. It comes on input 0, even if
// that has ended: once at the start, once after a restore, and whenever a time
// given to [Output.WakeAt] is reached. It may also come for no reason.
type Tick struct{}

func (Watermark) signal() {}
func (Final) signal()     {}
func (Idle) signal()      {}
func (End) signal()       {}
func (Tick) signal()      {}
