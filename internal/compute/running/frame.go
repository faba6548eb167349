package running

import (
	"slices"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
)

// A Frame says which rows a statistic is taken over.
type Frame struct {
	extent
	time       *term.Term // of a frame of time
	minPeriods int64      // or -1 if it is not given
}

// extent is the part of a frame that a function needs. The zero one is all rows so far.
type extent struct {
	rows int64  // the last so many
	span uint64 // or those less than this before the row's time
	// The result is null until the key has minRows rows, and while the frame has
	// fewer than minValues values.
	minRows, minValues int64
}

// A FrameOf checks the arguments of a call, given the statistic's parameters, such as
// "x, w". It returns the frame, and where the statistic's own arguments start.
type FrameOf func(c *term.Call, parameters string) (frame Frame, at int, err error)

// Frames returns each frame by the prefix that it gives a statistic's name.
func Frames() map[string]FrameOf {
	return map[string]FrameOf{"cum": soFar, "m": lastRows, "tm": lastSpan}
}

func arity(parameters string) int { return strings.Count(parameters, ",") + 1 }

func soFar(c *term.Call, parameters string) (Frame, int, error) {
	return Frame{}, 0, c.Arity(arity(parameters), arity(parameters), parameters)
}

func lastRows(c *term.Call, parameters string) (f Frame, _ int, err error) {
	own := arity(parameters)
	if err := c.Arity(own+1, own+2, parameters+", n[, minPeriods]"); err != nil {
		return f, 0, err
	}
	f.minPeriods = -1
	if f.rows, err = c.Integer(own, 1, MaxRows); err == nil && len(c.Args) == own+2 {
		f.minPeriods, err = c.Integer(own+1, 0, f.rows)
	}
	return f, 0, err
}

func lastSpan(c *term.Call, parameters string) (f Frame, _ int, err error) {
	parameters, sharesTime := strings.CutPrefix(parameters, "t, ") // a statistic's own time is the frame's
	own := arity(parameters)
	if err := c.Arity(own+2, own+2, "t, "+parameters+`, "5m"`); err != nil {
		return f, 0, err
	}
	f.span, err = span(c, 0, own+1)
	f.time = c.Args[0]
	return f, int(reduce.OneIf(!sharesTime)), err
}

// OfRows reports whether the frame is the last so many rows.
func (f Frame) OfRows() bool { return f.rows > 0 }

// For returns the frame with its warm-up. A statistic that counts has a result over no values.
func (f Frame) For(counts bool) Frame {
	f.minValues = max(f.minPeriods, reduce.OneIf(!counts))
	if counts {
		return f
	}
	return f.Full()
}

// Full returns the frame with no result until it has all of its rows, unless minPeriods was given.
func (f Frame) Full() Frame {
	if f.minPeriods < 0 {
		f.minRows = f.rows
	}
	return f
}

func (f Frame) define(c *term.Call, d definition, args []*term.Term) {
	c.Args, c.Data = slices.Clone(args), d
	if f.time != nil {
		c.Args = append(c.Args, f.time)
	}
}

// span checks that argument t is a time, and returns argument d, a length of it.
func span(c *term.Call, t, d int) (uint64, error) {
	if err := c.Want(t, column.Timestamp, column.Long); err != nil {
		return 0, err
	}
	if c.Args[t].Type == column.Long {
		n, err := c.Integer(d, 1, 1<<63-1)
		return uint64(n), err
	}
	duration, err := c.Duration(d)
	return uint64(duration), err
}

// age returns now - then, which may not fit an int64. then is not after now.
func age(then, now int64) uint64 { return uint64(now - then) }
