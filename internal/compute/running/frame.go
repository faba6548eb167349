package running

import (
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
)

// A frame says which rows a statistic is taken over. The zero frame is all so far.
type frame struct {
	rows int64  // the last so many
	span uint64 // or those less than this before the row's time

	// The result is null until the key has minRows rows, and while the frame has
	// fewer than minValues values.
	minRows, minValues int64
}

// A statistic is something that can be taken over any frame.
type statistic struct {
	parameters  string
	zeroIfEmpty bool
	keepsValues bool // so it has no cumulative form, whose memory would be unbounded
	// check is a term.Function for the parameters, which start at argument at.
	check func(c *term.Call, at int, f frame) (column.Type, error)
}

func (s statistic) arity() int { return strings.Count(s.parameters, ",") + 1 }

func (s statistic) minValues() int64 { return oneIf(!s.zeroIfEmpty) }

func (s statistic) cumulative(c *term.Call) (column.Type, error) {
	if err := c.Arity(s.arity(), s.arity(), s.parameters); err != nil {
		return 0, err
	}
	return s.check(c, 0, frame{minValues: s.minValues()})
}

func (s statistic) overRows(c *term.Call) (column.Type, error) {
	if err := c.Arity(s.arity()+1, s.arity()+2, s.parameters+", n[, minPeriods]"); err != nil {
		return 0, err
	}
	n, err := c.Integer(s.arity(), 1, MaxRows)
	if err != nil {
		return 0, err
	}
	f := frame{rows: n, minValues: s.minValues()}
	if len(c.Args) == s.arity()+2 {
		minPeriods, err := c.Integer(s.arity()+1, 0, n)
		if err != nil {
			return 0, err
		}
		f.minValues = max(f.minValues, minPeriods)
	} else if !s.zeroIfEmpty {
		f.minRows = n
	}
	return s.check(c, 0, f)
}

func (s statistic) overTime(c *term.Call) (column.Type, error) {
	if err := c.Arity(s.arity()+2, s.arity()+2, "t, "+s.parameters+`, "5m"`); err != nil {
		return 0, err
	}
	t := c.Args[0]
	d, err := span(c, 0, s.arity()+1)
	if err != nil {
		return 0, err
	}
	result, err := s.check(c, 1, frame{span: d, minValues: s.minValues()})
	c.Args = append(c.Args, t)
	return result, err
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
