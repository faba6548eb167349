package timeseries

import (
	"fmt"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rows"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// fillMemo holds fillRow. It is also the memo of whatever has none.
const fillMemo = 0

// output gathers the windows to be sent, and computes their metrics in bulk.
//
// A DELETE or a filled window repeats metrics that were sent before. Where those
// could not be computed again, each result is kept in a numbered memo.
type output struct {
	schema, stateSchema *table.Schema
	finalSchema         *table.Schema // nil if windows are not revised, or never sealed

	set     *aggregate.Set
	index   *keys.Index
	metrics *term.Program
	shift   int64

	groups     []int32
	flags      []int32
	keys       []*column.Builder
	start, end *column.Builder // each of these four is nil if there is no such column
	closed     *column.Builder
	status     *column.Builder
	vectors    []*column.Vector

	remembering      bool
	memos            *rows.Store
	made             int32
	free, forgotten  []int32
	rowMemos         []int32 // of each row
	fresh, freshRows []int32 // the memos to be written, and from which rows
	recalled         []*column.Builder

	finalGroups []int32
	finals      *table.Builder
}

func newOutput(e *engine, m metrics) (*output, error) {
	c := e.config
	o := &output{
		set: e.set, index: e.index, shift: e.shift, made: fillMemo + 1,
		metrics: term.NewProgram(slices.Concat(m.graph.GroupColumns(), m.calls), m.terms),
		remembering: c.Fill != "" && c.Fill != FillEmpty || e.revisable() && c.Gap > 0 ||
			e.ledger != nil && !e.immediate && !e.onClose,
	}
	for _, f := range m.groupColumns[:len(c.Key)] {
		o.keys = append(o.keys, column.NewBuilder(f.Type))
	}
	var metrics []table.Field
	var types []column.Type
	for i, t := range m.terms {
		metrics, types = append(metrics, table.Field{Name: c.Metrics[i].Name, Type: t.Type}), append(types, t.Type)
		o.recalled = append(o.recalled, column.NewBuilder(t.Type))
	}
	row, err := fillRow(c.Fill, metrics)
	if err != nil {
		return nil, err
	}
	o.memos = rows.New(types)
	o.memos.Grow(fillMemo + 1)
	o.memos.PutRow(fillMemo, row, 0)
	return o, o.describe(e, slices.Concat(m.groupColumns, metrics))
}

// describe makes the schemas, given the columns up to the last metric.
func (o *output) describe(e *engine, fields []table.Field) (err error) {
	c, shown := e.config, len(fields)
	revision := table.Revision{RowKey: c.Key, Single: len(c.Key) == 0, Windowed: true}
	if !c.endless() {
		o.start, o.end = column.NewBuilder(column.Timestamp), column.NewBuilder(column.Timestamp)
		revision = table.Revision{RowKey: append(slices.Clone(c.Key), startColumn), Time: startColumn, Windowed: e.revisable()}
	}
	if c.ClosedColumn != "" {
		o.closed, fields = column.NewBuilder(column.Bool), append(fields, table.Field{Name: c.ClosedColumn, Type: column.Bool})
	}
	if e.revisable() {
		o.status, fields = column.NewBuilder(column.Symbol), append(fields, table.Field{Name: statusColumn, Type: column.Symbol})
		revision.StatusColumn = statusColumn
	}
	if o.schema, err = table.NewSchema(fields...); err != nil {
		return fmt.Errorf("in the output, %w: rename the metric, or the key column with a select step", err)
	}
	if o.schema, err = o.schema.WithRevision(revision); err != nil {
		return err
	}
	if revision.Windowed && !c.endless() {
		if o.finalSchema, err = o.schema.Select(revision.RowKey...); err != nil {
			return err
		}
		o.finals = table.NewBuilder(o.finalSchema)
	}
	o.stateSchema, err = table.NewSchema(fields[:shown]...)
	return err
}

// add adds a row, whose aggregates have been asked for or which is a repeat.
func (o *output) add(w *window, end int64, flag int32, closed bool) {
	o.groups, o.flags = append(o.groups, w.group), append(o.flags, flag)
	if o.start != nil {
		o.start.AppendLong(w.start - o.shift)
		o.end.AppendLong(end - o.shift)
	}
	if o.closed != nil {
		o.closed.AppendBool(closed)
	}
}

// remember keeps the metrics of the next row, in the stead of memo.
func (o *output) remember(memo *int32) {
	if !o.remembering {
		return
	}
	o.forget(*memo)
	if last := len(o.free) - 1; last >= 0 {
		*memo, o.free = o.free[last], o.free[:last]
	} else {
		*memo, o.made = o.made, o.made+1
	}
	o.fresh, o.freshRows = append(o.fresh, *memo), append(o.freshRows, int32(len(o.groups)))
	o.rowMemos = append(o.rowMemos, *memo)
}

// repeat gives the next row the metrics in memo.
func (o *output) repeat(memo int32) {
	o.set.Emit(aggregate.Empty)
	o.rowMemos = append(o.rowMemos, memo)
}

func (o *output) forget(memo int32) {
	if memo != fillMemo {
		o.forgotten = append(o.forgotten, memo)
	}
}

// final notes that a window which was sent is sealed.
func (o *output) final(w *window) {
	if o.finals != nil {
		o.finalGroups = append(o.finalGroups, w.group)
		o.finals.Columns()[len(o.keys)].AppendLong(w.start - o.shift)
	}
}

// compute returns the columns up to the last metric. The set has been run.
func (o *output) compute() ([]*column.Vector, error) {
	o.index.AppendKeys(o.keys, o.groups)
	vectors := o.vectors[:0]
	for _, b := range o.keys {
		vectors = append(vectors, b.Vector())
	}
	if o.start != nil {
		vectors = append(vectors, o.start.Vector(), o.end.Vector())
	}
	shown := len(vectors)
	vectors = append(vectors, o.set.Results()...)
	metrics, err := o.evaluate(len(o.groups), vectors)
	if err != nil {
		return nil, err
	}
	if len(o.fresh) > 0 {
		o.memos.Grow(int(o.made))
		o.memos.Put(o.fresh, metrics, o.freshRows)
	}
	o.vectors = vectors[:shown]
	if len(o.fresh) == len(o.rowMemos) {
		o.vectors = append(o.vectors, metrics...)
		return o.vectors, nil
	}
	for c, b := range o.recalled {
		b.Reset()
		o.memos.AppendColumn(b, c, o.rowMemos)
		o.vectors = append(o.vectors, b.Vector())
	}
	return o.vectors, nil
}

func (o *output) evaluate(rows int, inputs []*column.Vector) ([]*column.Vector, error) {
	metrics, err := o.metrics.Eval(rows, inputs)
	if err != nil {
		return nil, fmt.Errorf("metrics: %w", err)
	}
	return metrics, nil
}

// flush sends the rows, and then says which windows are final.
func (o *output) flush(out operator.Output) error {
	if len(o.groups) > 0 {
		vectors, err := o.compute()
		if err != nil {
			return err
		}
		if o.closed != nil {
			vectors = append(vectors, o.closed.Vector())
		}
		if o.status != nil {
			flags.Fill(o.status, o.flags)
			vectors = append(vectors, o.status.Vector())
		}
		o.vectors = vectors
		b, err := table.NewBatch(o.schema, vectors...)
		if err != nil {
			return err
		}
		if err := out.Emit(b); err != nil {
			return err
		}
	}
	if len(o.finalGroups) == 0 {
		return nil
	}
	o.index.AppendKeys(o.finals.Columns(), o.finalGroups)
	b, err := o.finals.Batch()
	if err != nil {
		return err
	}
	return out.Signal(operator.Final{Keys: b})
}

// state returns a copy of the rows instead of sending them.
func (o *output) state() (table.Batch, error) {
	defer o.reset()
	if len(o.groups) == 0 {
		return table.NewBuilder(o.stateSchema).Batch()
	}
	vectors, err := o.compute()
	if err != nil {
		return table.Batch{}, err
	}
	b, err := table.NewBatch(o.stateSchema, vectors...)
	return b.Clone(), err
}

func (o *output) reset() {
	if len(o.finalGroups) > 0 {
		o.finalGroups = o.finalGroups[:0]
		o.finals.Reset()
	}
	o.free, o.forgotten = append(o.free, o.forgotten...), o.forgotten[:0]
	if len(o.groups) == 0 {
		return
	}
	o.groups, o.flags, o.rowMemos, o.fresh, o.freshRows = o.groups[:0], o.flags[:0], o.rowMemos[:0], o.fresh[:0], o.freshRows[:0]
	for _, b := range o.keys {
		b.Reset()
	}
	for _, b := range [...]*column.Builder{o.start, o.end, o.closed} {
		if b != nil {
			b.Reset()
		}
	}
	o.set.ClearResults()
}

func (o *output) size() int { return o.memos.Size() + 4*(cap(o.free)+cap(o.finalGroups)) }
