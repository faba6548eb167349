package running

import (
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/grow"
)

// conditions checks that the arguments are BOOL, and makes each false where it is null.
func conditions(c *term.Call, parameters ...string) error {
	err := c.Arity(len(parameters), len(parameters), strings.Join(parameters, ", "))
	for i := 0; err == nil && i < len(c.Args); i++ {
		if err = c.Want(i, column.Bool); err == nil {
			c.Args[i], err = c.Apply("is true", c.Args[i])
		}
	}
	return err
}

func latch(c *term.Call) (column.Type, error) {
	if err := conditions(c, "on", "off"); err != nil {
		return 0, err
	}
	return define(c, column.Bool, recur(readSwitches, func(isOn *bool, row switches, _ bool) (int64, bool) {
		*isOn = row.on || *isOn && !row.off
		return reduce.OneIf(*isOn), true
	}), c.Args...)
}

type switches struct{ on, off bool }

func readSwitches(rows *reduce.Rows, scratch *[]switches) []switches {
	*scratch = grow.Scratch(*scratch, rows.Len())
	all, on, off := *scratch, rows.Args[0].Bools(), rows.Args[1].Bools()
	for i := range all {
		all[i] = switches{on.Get(i), off.Get(i)}
	}
	return all
}

func since(c *term.Call) (column.Type, error) {
	if err := conditions(c, "condition"); err != nil {
		return 0, err
	}
	return define(c, column.Long, recur(reduce.Values[int64], func(rows *cell[int64], holds int64, _ bool) (int64, bool) {
		*rows = cellOf((rows.X+1)*(1-holds), rows.OK || holds != 0)
		return rows.X, rows.OK
	}), c.Args...)
}
