package operator

import (
	"fmt"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/table"
)

// changelogFilter filters a changelog, whose retractions bring their old values
// with them. Of a -U and the +U that follows it, a -U that passes alone becomes
// -D and a +U that passes alone becomes +I. A -U at the end of a batch is held
// until the next row shows which it is.
type changelogFilter struct {
	filter
	keyAt []int
	held  *table.Builder // no row, or a -U
	both  *table.Builder // the held row, then the next batch
	kept  []int32
	ops   []int32
}

func newChangelogFilter(base filter) (Operator, error) {
	keyAt, _, err := base.schema.FindAll(base.schema.Revision().RowKey)
	if err != nil {
		return nil, err
	}
	return &changelogFilter{filter: base, keyAt: keyAt, held: table.NewBuilder(base.schema), both: table.NewBuilder(base.schema)}, nil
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
	if op, _ := f.opAt(b, n-1); op == flags.UpdateBefore {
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
	for row := 0; row < n; row++ {
		switch op, known := f.opAt(b, row); {
		case !known:
			out.Reject(0, b, row, fmt.Sprintf("unknown op %q (want +I, -U, +U or -D)", f.opColumn(b).Text(row)))
		case op == flags.UpdateBefore && row+1 < n && f.completes(b, row+1) && passing.Get(row) != passing.Get(row+1):
			keep(row, flags.Remove)
			row++
			keep(row, flags.Insert)
		default:
			keep(row, op)
		}
	}
	f.rows.Reset()
	f.rows.AppendRows(b, f.kept)
	copy(f.rows.Columns()[f.schema.StatusIndex()].FillCodes(len(f.ops), flags.ChangelogDictionary()), f.ops)
	return f.emit(out)
}

func (f *changelogFilter) opColumn(b table.Batch) *column.Vector {
	return b.Columns()[f.schema.StatusIndex()]
}

func (f *changelogFilter) opAt(b table.Batch, row int) (op int32, known bool) {
	text, ops := f.opColumn(b).Text(row), flags.ChangelogDictionary()
	for op := range int32(ops.Len()) {
		if ops.Value(op) == text {
			return op, true
		}
	}
	return 0, false
}

// completes reports whether a row is a +U with the key of the row before it.
func (f *changelogFilter) completes(b table.Batch, row int) bool {
	op, _ := f.opAt(b, row)
	return op == flags.UpdateAfter && !slices.ContainsFunc(f.keyAt, func(c int) bool {
		return !b.Columns()[c].Same(row-1, b.Columns()[c], row)
	})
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

// The saved state is the held row, if there is one.
const changelogFilterVersion = 1

func (f *changelogFilter) Save() ([]byte, error) {
	b, err := f.held.Batch()
	w := wire.NewWriter(changelogFilterVersion)
	w.Vectors(b.Columns())
	return w.Data(), err
}

func (f *changelogFilter) Restore(state []byte) error {
	r := wire.NewReader(state, changelogFilterVersion)
	for c, v := range r.Vectors(f.schema.Types()) {
		if v.Len() > 1 {
			r.Failf("saved state holds %d rows, but a filter holds at most one", v.Len())
		}
		f.held.Columns()[c].AppendRange(v, 0, v.Len())
	}
	return r.Close()
}
