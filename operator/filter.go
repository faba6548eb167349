package operator

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/table"
)

// Filter keeps the rows for which a condition is true, and not false or null.
//
// On a stream with a status column and a row key, a row that is corrected so that
// it stops passing becomes a DELETE with the last values sent, and one that starts
// passing becomes NEW. For that the filter remembers each row until it is deleted
// or [Final]. On a changelog they become -D and +I, and nothing is remembered.
// With a status column but no row key a row cannot be withdrawn, so Build fails.
type Filter struct {
	// Where is a BOOL expression. See package expr.
	Where string
}

// Build implements [Config].
func (f Filter) Build(inputs ...Input) (Operator, error) {
	schema, err := OneInput(inputs)
	if err != nil {
		return nil, err
	}
	g := term.NewGraph(term.Scope{Columns: schema.Fields()})
	where, err := g.Condition(f.Where)
	if err != nil {
		return nil, err
	}
	base := filter{schema: schema, rows: table.NewBuilder(schema)}
	base.where = base.Watch(term.NewProgram(g.Columns(), []*term.Term{where}))
	base.Spell("Where", where)
	revision, reads := schema.Revision(), where.Reads()
	readsStatus := slices.Contains(reads, revision.StatusColumn)
	switch {
	case revision.StatusColumn == "", revision.Changelog && readsStatus:
		return &plainFilter{filter: base}, nil
	case revision.Changelog:
		return newChangelogFilter(base), nil
	case readsStatus:
		return nil, fmt.Errorf("the condition reads the status column %q, which says what happens to a row and is not part of it: "+
			"to pick changes by kind, put a changelog step first and test its op", revision.StatusColumn)
	case revision.Keyed():
		return &retractingFilter{filter: base, live: rowstate.NewTable(rowstate.Of(schema))}, nil
	case slices.ContainsFunc(reads, func(name string) bool { return !slices.Contains(revision.Group, name) }):
		return nil, errors.New("its input has a status column but no row key, so a row that is corrected and stops passing " +
			"could not be withdrawn: set rowKey on the source, or key on the step that revises the rows")
	}
	// A group passes or fails whole, so an UPDATE goes the way of the row that it replaces.
	return &plainFilter{filter: base, screen: step.NewScreen(schema)}, nil
}

// filter is what the three kinds of filter share.
type filter struct {
	step.Link
	schema *table.Schema
	where  *term.Program
	rows   *table.Builder
}

func (f *filter) Schema() *table.Schema { return f.schema }

func (f *filter) Signal(_ int, s Signal, out Output) error {
	switch s.(type) {
	case Watermark, Final:
		return out.Signal(s)
	}
	return nil
}

func (f *filter) Partition(by []string) ([]string, error) { return by, nil }

func (f *filter) passing(b table.Batch) (column.Bitmap, error) {
	results, err := f.where.Eval(b.Len(), b.Columns())
	if err != nil {
		return nil, err
	}
	return results[0].Bools(), nil
}

func (f *filter) emit(out Output) error {
	b, err := f.rows.Batch()
	if err != nil {
		return err
	}
	return out.Emit(b)
}

// plainFilter judges each row on its own.
type plainFilter struct {
	filter
	stateless
	screen *step.Screen
	copier maskCopier
	mixed  bool // the last batch had both rows that passed and rows that did not
}

// pieceRows is how many rows are tested and then copied at a time. While they are
// copied, the kernels' prefetches, which reach this far, fetch the next piece.
const pieceRows = 256

func (f *plainFilter) Push(_ int, b table.Batch, out Output) error {
	b, _, err := f.screen.Admit(b, nil, out)
	if err != nil {
		return err
	}
	results, err := f.where.Begin(b.Len(), b.Columns())
	if err != nil {
		return err
	}
	// Copying before all the verdicts are in is wasted if they turn out alike.
	passing, tested, eager := results[0].Bools(), 0, f.mixed && f.where.Pending() && b.Len() > pieceRows
	if eager {
		f.copier.begin(b.Columns(), f.rows.Columns())
		for ; tested+pieceRows < b.Len(); tested += pieceRows {
			f.where.Fill(tested, tested+pieceRows)
			f.copier.Advance(passing, tested+pieceRows)
		}
	}
	f.where.Fill(tested, b.Len())
	count := passing.Count(b.Len())
	f.mixed = count > 0 && count < b.Len()
	switch {
	case count == 0:
		return nil
	case !f.mixed:
		return out.Emit(b)
	case !eager:
		f.copier.begin(b.Columns(), f.rows.Columns())
	}
	f.copier.finish(passing, count, b.Len())
	return f.emit(out)
}
