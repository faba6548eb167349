package running

import (
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
)

func rising(c *term.Call) (column.Type, error) {
	if err := c.Arity(1, 1, "condition"); err != nil {
		return 0, err
	}
	if err := c.Want(0, column.Bool); err != nil {
		return 0, err
	}
	return define(c, column.Bool, recur(reduce.Values[int64], func(was *bool, x int64, ok bool) (int64, bool) {
		return reduce.OneIf(rises(was, ok && x != 0)), true
	}), c.Args[0])
}

func rises(was *bool, is bool) bool {
	rose := is && !*was
	*was = is
	return rose
}

// Rising returns the function rising. With a cool-down, it takes a time after its
// condition, and is not true again until that long after it last was. Neither
// argument may then be null, and the time must not go back.
func Rising(cooldown time.Duration) term.Function {
	if cooldown == 0 {
		return rising
	}
	type state struct {
		Was   bool
		Fired cell[int64]
	}
	return func(c *term.Call) (column.Type, error) {
		return define(c, column.Bool, recur(timedConditions, func(s *state, row timedCondition, _ bool) (int64, bool) {
			fires := rises(&s.Was, row.holds) && (!s.Fired.OK || age(s.Fired.X, row.time) >= uint64(cooldown))
			if fires {
				s.Fired = cell[int64]{row.time, true}
			}
			return reduce.OneIf(fires), true
		}), c.Args...)
	}
}

type timedCondition struct {
	holds bool
	time  int64
}

func timedConditions(rows *reduce.Rows, scratch *[]timedCondition) []timedCondition {
	*scratch = (*scratch)[:0]
	for i, t := range reduce.Column[int64](rows, 1) {
		*scratch = append(*scratch, timedCondition{rows.Args[0].Bools().Get(i), t})
	}
	return *scratch
}
