package stat

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/running"
	"github.com/weir/weir/internal/compute/term"
)

// movingRank is of a row and not only of its frame, so it is no aggregate.
func movingRank(c *term.Call) (column.Type, error) {
	frame, _, err := running.Frames()["m"](c, "x")
	if err != nil {
		return 0, err
	}
	args, err := reduce.Doubles(c, 0, 1)
	if err != nil {
		return 0, err
	}
	values := reduce.Bag[int64, int64]{Read: readRanked, Summary: func() reduce.Summary[int64] { return new(ranking) }}
	running.DefineRelative(c, frame.For(false), values, func(s reduce.Summary[int64], x int64) (int64, bool) {
		r := s.(*ranking)
		return int64(r.Below(x)) + 1, r.nans == 0
	}, args)
	return column.Long, nil
}
