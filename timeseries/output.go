package timeseries

import (
	"cmp"
	"fmt"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/step/finals"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// batchRows bounds the rows that are sent at a time.
const batchRows = 4096

// output gathers the windows to be sent, and computes their metrics in bulk. A window's
// id is its handle downstream.
type output struct {
	*windowTable
	link   *step.Link
	out    operator.Output // of the call at hand
	err    error           // after which nothing more is sent
	panes  *panes
	memos  memos
	filler *filler // or nil
	market *market // or nil

	schema, stateSchema *table.Schema
	metrics             *term.Program
	shift               int64 // how much later windows are held than shown
	inexact             int64 // 1 if only some bounds are held later: the odd ones
	// since has, by call, the generation in which its statistic was added. It is nil if all are 0.
	since []uint16

	cause      step.Cause // of the rows that are listed now
	rows       []outputRow
	keyColumns []*column.Builder
	start, end *column.Builder // each of these four is nil if there is no such column
	closed     *column.Builder
	status     *column.Builder
	ids, flags []int32
	vectors    []*column.Vector
	tags       rowstate.Tags

	finalKeys *finals.Sender // nil if windows are not revised, or never sealed
	finals    []id
	released  []id // windows whose ids downstream may yet hear of
}

type outputRow struct {
	span
	key, window int32
	flag        rowstate.Op
	generation  uint16
	closed      bool
}

// add adds a window whose aggregates have been asked for.
func (o *output) add(w id, flag rowstate.Op) {
	if o.memos.store != nil {
		o.memos.remember(&o.all[w].other, len(o.rows))
	}
	o.list(w, flag)
}

// repeat adds a window with the metrics in a memo.
func (o *output) repeat(w id, memo int32, flag rowstate.Op) {
	o.panes.set.EmitLast(aggregate.Empty)
	o.memos.recall(memo)
	o.list(w, flag)
}

// shown returns a window's bound as it is shown.
func (o *output) shown(t int64) int64 { return minus(t, o.shift) &^ o.inexact }

func (o *output) list(w id, flag rowstate.Op) {
	r := &o.all[w]
	o.rows = append(o.rows, outputRow{})
	row := &o.rows[len(o.rows)-1]
	row.span, row.key, row.window, row.flag, row.generation, row.closed = r.span, r.key, w, flag, r.generation, r.is(sentClosed)
	if o.link.Share != nil {
		order := &o.link.Order
		order.Causes, order.Ties = append(order.Causes, o.cause), append(order.Ties, [2]int64{r.start, r.opened})
	}
}

// final notes that a window is sealed.
func (o *output) final(w id) {
	if o.finalKeys != nil && o.all[w].is(sent) {
		o.finals = append(o.finals, w)
	}
}

// release frees a window that is in no list.
func (o *output) release(w id) {
	o.memos.forget(o.all[w].other)
	if o.status == nil {
		o.free = append(o.free, w)
	} else {
		o.released = append(o.released, w)
	}
}

func (o *output) flushIfFull() {
	if len(o.rows) >= batchRows || o.panes.set.Backlog() > batchRows {
		o.flush()
	}
}

// flush sends the rows, and then says which windows are final.
func (o *output) flush() {
	columns, err := o.compute()
	if o.err == nil && err == nil && len(o.rows) > 0 {
		err = o.link.SendColumns(o.out, o.schema, o.appendMarks(columns), o.handles())
	}
	if o.err == nil && err == nil && len(o.finals) > 0 {
		err = o.finalKeys.Send(o.link, o.out, o, o.finals)
	}
	o.err = cmp.Or(o.err, err)
	o.free, o.rows, o.finals, o.released = append(o.free, o.released...), o.rows[:0], o.finals[:0], o.released[:0]
}

// compute runs the set, and returns the columns up to the last metric.
func (o *output) compute() ([]*column.Vector, error) {
	results := o.panes.run()
	defer o.memos.reset()
	if len(o.rows) == 0 {
		return nil, nil
	}
	o.ids = grow.Scratch(o.ids, len(o.rows))
	for i := range o.rows {
		o.ids[i] = o.rows[i].key
	}
	vectors := o.vectors[:0]
	for k, b := range o.keyColumns {
		b.Reset()
		o.index.AppendColumn(b, k, o.ids)
		vectors = append(vectors, b.Vector())
	}
	if o.start != nil {
		starts, ends := o.start.FillLongs(len(o.rows)), o.end.FillLongs(len(o.rows))
		for i := range o.rows {
			starts[i], ends[i] = o.shown(o.rows[i].start), o.shown(o.rows[i].end)
		}
		vectors = append(vectors, o.start.Vector(), o.end.Vector())
	}
	if o.market != nil {
		vectors = append(vectors, o.market.label(o.rows))
	}
	shown := len(vectors)
	for call, r := range results {
		for i := 0; o.since != nil && i < len(o.rows); i++ {
			if o.rows[i].generation < o.since[call] {
				r.SetNull(i)
			}
		}
		vectors = append(vectors, r.Finish())
	}
	metrics, err := o.metrics.Eval(len(o.rows), vectors)
	if err != nil {
		return nil, fmt.Errorf("metrics: %w", err)
	}
	vectors = append(vectors[:shown], o.memos.apply(metrics)...)
	o.vectors = vectors
	return vectors, nil
}

// appendMarks appends the closed and the status column, where there are those.
func (o *output) appendMarks(columns []*column.Vector) []*column.Vector {
	if o.closed != nil {
		o.closed.Reset()
		for i := range o.rows {
			o.closed.AppendBool(o.rows[i].closed)
		}
		columns = append(columns, o.closed.Vector())
	}
	if o.status != nil {
		o.flags = grow.Scratch(o.flags, len(o.rows))
		for i := range o.rows {
			o.flags[i], o.ids[i] = o.rows[i].flag, o.rows[i].window
		}
		rowstate.FillStatus(o.status, o.flags)
		columns = append(columns, o.status.Vector())
	}
	o.vectors = columns
	return columns
}

func (o *output) handles() *rowstate.Tags {
	if o.status == nil {
		return nil
	}
	o.tags.Handles, o.tags.Keys = o.ids, o
	return &o.tags
}

// AppendKeys implements [rowstate.KeySource].
func (o *output) AppendKeys(dst []*column.Builder, windows []int32) {
	o.flags = grow.Scratch(o.flags, len(windows))
	for i, w := range windows {
		o.flags[i] = o.all[w].key
	}
	o.index.AppendKeys(dst, o.flags)
	for i := 0; o.start != nil && i < len(windows); i++ {
		dst[len(o.keyColumns)].AppendLong(o.shown(o.all[windows[i]].start))
	}
}

// peek returns a copy of the rows instead of sending them.
func (o *output) peek() (table.Batch, error) {
	columns, err := o.compute()
	o.rows = o.rows[:0]
	return copyOf(o.stateSchema, columns, err)
}

// copyOf returns a batch of its own with what compute returned.
func copyOf(schema *table.Schema, columns []*column.Vector, err error) (table.Batch, error) {
	if columns == nil {
		empty, _ := table.NewBuilder(schema).Batch() // its columns are all empty, so they match
		return empty, err
	}
	b, err := table.NewBatch(schema, columns...)
	return b.Clone(), err
}
