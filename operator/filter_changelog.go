package operator

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/table"
)

// changelogFilter filters a changelog, whose retractions bring their old values
// with them. Of a -U and the +U that follows it, a -U that passes alone becomes
// -D and a +U that passes alone becomes +I. A -U at the end of a batch is held
// until the next row shows which it is.
type changelogFilter struct {
	filter
	flags rowstate.FlagReader
	held  *table.Builder // no row, or a -U
	both  *table.Builder // the held row, then the next batch
	kept  []int32
	ops   []int32
}

func newChangelogFilter(base filter) *changelogFilter {
	return &changelogFilter{
		filter: base, flags: rowstate.NewFlagReader(rowstate.Of(base.schema)),
		held: table.NewBuilder(base.schema), both: table.NewBuilder(base.schema),
	}
}

func (f *changelogFilter) Push(_ int, b table.Batch, out Output) error {
	if f.held.Len() > 0 {
		f.held, f.both = f.both, f.held
		f.both.AppendRange(b, 0, b.Len())
		var err error
		if b, err = f.both.Batch(); err != nil {
			return err
		}
	}
	f.held.Reset()
	n := b.Len()
	if f.flags.Codes(b.Columns())[n-1] == rowstate.UpdateBefore {
		n--
		f.held.AppendRange(b, n, n+1)
	}
	return f.send(b, n, out)
}

// send filters the first n rows.
func (f *changelogFilter) send(b table.Batch, n int, out Output) error {
	passing, err := f.passing(b)
	if err != nil {
		return err
	}
	f.kept, f.ops = f.kept[:0], f.ops[:0]
	keep := func(row int, op int32) {
		if passing.Get(row) {
			f.kept, f.ops = append(f.kept, int32(row)), append(f.ops, op)
		}
	}
	ops := f.flags.Codes(b.Columns())
	for row := 0; row < n; row++ {
		switch op := ops[row]; {
		case op == rowstate.UnknownChange:
			out.Reject(0, b, row, f.flags.Reason(b.Columns(), row, rowstate.Rejected))
		case op == rowstate.UpdateBefore && row+1 < n && ops[row+1] == rowstate.UpdateAfter &&
			f.sameKey(b, row, row+1) && passing.Get(row) != passing.Get(row+1):
			keep(row, rowstate.Remove)
			row++
			keep(row, rowstate.Insert)
		default:
			keep(row, op)
		}
	}
	f.rows.Reset()
	f.rows.AppendRows(b, f.kept)
	rowstate.FillChanges(f.rows.Columns()[f.schema.StatusIndex()], f.ops)
	return f.emit(out)
}

func (f *changelogFilter) sameKey(b table.Batch, i, j int) bool {
	return !slices.ContainsFunc(rowstate.Of(f.schema).Key, func(c int) bool { return !b.Columns()[c].Same(i, b.Columns()[c], j) })
}

func (f *changelogFilter) Signal(input int, s Signal, out Output) error {
	if _, end := s.(End); !end || f.held.Len() == 0 {
		return f.filter.Signal(input, s, out)
	}
	defer f.held.Reset()
	b, err := f.held.Batch()
	if err != nil {
		return err
	}
	return f.send(b, 1, out)
}

func (f *changelogFilter) Stats() Stats { return Stats{Held: f.held.Len()} }

func (f *changelogFilter) Snapshot() *snapshot.Snapshot {
	s := snapshot.New()
	step.SaveRows(s, "held", f.held)
	return s
}

func (f *changelogFilter) Save() ([]byte, error) { return f.Snapshot().Bytes() }

func (f *changelogFilter) Restore(state []byte) error {
	err := snapshot.Restore(state, f.readFormat1, func(s *snapshot.Snapshot) { step.RestoreRows(s, "held", f.held) })
	if err == nil && f.held.Len() > 1 {
		return fmt.Errorf("saved state holds %d rows, but a filter holds at most one", f.held.Len())
	}
	return err
}
