package rank

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/order"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rows"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

const rankColumn = "rank"

// mostSplitRanks bounds what one row makes a copy send, which waits in memory for the end of the batch.
const mostSplitRanks = 100

// Top describes a step that keeps the first N live rows of each key.
//
// Its output has the input's columns, then "rank", from 1, and a status column. The row
// key is Key and "rank". After each row of the input, the ranks whose values have changed
// are sent, lowest first.
type Top struct {
	// Key names the columns that rows are grouped by. With none, all rows compete.
	Key []string
	// By is the order, as in {"volume desc", "sym"}. Nulls come last in either
	// direction, and rows that tie go by first arrival.
	By []string
	// N is how many rows of each key are shown.
	N int
}

// Build implements [operator.Config].
func (c Top) Build(inputs ...operator.Input) (operator.Operator, error) {
	in, err := newInput(inputs, c.Key)
	if err != nil {
		return nil, err
	}
	if len(c.By) == 0 {
		return nil, errors.New("by is missing: name the columns to order by, as in [volume desc, sym]")
	}
	if c.N < 1 {
		return nil, fmt.Errorf("n is %d, but must be at least 1: it is how many rows each key keeps", c.N)
	}
	by, err := order.Parse(c.By, in.data.Names())
	if err != nil {
		return nil, fmt.Errorf("by: %w", err)
	}
	t := &top{
		input: in, index: keys.New(in.keyTypes), boundAt: -1, sealedBefore: minTime, pieceRows: tuning.Threshold(1024, 2),
		rankings: rankings{n: c.N, by: by, rows: rows.New(in.data.Types()), keepsRest: in.revised()},
	}
	if in.revised() {
		t.live, t.pieceRows = rowstate.NewResolver(in.stream), tuning.Threshold(4096, 2)
	}
	if windows := in.stream.Horizon.Windows; windows != nil {
		for _, bound := range []string{windows.Start, windows.End} {
			if slices.Contains(in.key, bound) {
				t.boundAt = in.data.Index(bound)
			}
		}
	}
	if c.N <= mostSplitRanks {
		t.Sharding = in.sharding(func(whole []*column.Vector, tags *rowstate.Tags, rows []int32) bool {
			return t.live.HoldsAny(whole, tags, rows)
		})
	}
	if t.Sharding != nil {
		t.Sharding.Quick = !in.revised() // most rows are only compared with their key's last
	}
	if err := t.describe(); err != nil {
		return nil, err
	}
	return t, nil
}

// describe makes the schemas.
func (t *top) describe() (err error) {
	from := t.input.schema.Revision()
	inKey := func(name string) string {
		if slices.Contains(t.input.key, name) {
			return name
		}
		return ""
	}
	to := table.Revision{
		StatusColumn: cmp.Or(from.StatusColumn, statusColumn), RowKey: append(slices.Clone(t.input.key), rankColumn),
		Time: inKey(from.Time), Windowed: t.boundAt >= 0,
	}
	for _, name := range []string{rankColumn, to.StatusColumn} {
		if t.input.data.Index(name) >= 0 {
			return fmt.Errorf("it adds the column %q, which its input has already: rename that with a select step", name)
		}
	}
	fields := append(t.input.data.Fields(), table.Field{Name: rankColumn, Type: column.Long})
	if t.stateSchema, err = table.NewSchema(fields...); err != nil {
		return err
	}
	if t.schema, err = table.NewSchema(append(fields, table.Field{Name: to.StatusColumn, Type: column.Symbol})...); err != nil {
		return err
	}
	if t.schema, err = t.schema.WithRevision(to); err != nil {
		return err
	}
	t.output = table.NewBuilder(t.schema)
	if t.boundAt < 0 {
		rowstate.Of(t.schema).Horizon = rowstate.Horizon{Reach: rowstate.Forever, Source: "a rank can always change"}
		return nil
	}
	step.KeepHorizon(t.schema, t.input.schema, inKey)
	rowKey, err := t.schema.Select(to.RowKey...)
	if err == nil {
		t.finalKeys = table.NewBuilder(rowKey)
	}
	return err
}
