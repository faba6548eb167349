package timeseries

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/step/finals"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// barOutput gathers the bars to be sent, and computes their metrics in bulk.
type barOutput struct {
	link    *step.Link
	out     operator.Output // of the call at hand
	err     error           // after which nothing more is sent
	cause   step.Cause      // of the rows that are added now
	index   *keys.Index
	set     *aggregate.Set
	history *barHistory // or nil
	metrics *term.Program
	memos   memos

	schema, stateSchema *table.Schema
	rows                []barRow
	group               []*column.Builder // the key, the number and the bounds
	closed, status      *column.Builder   // each is nil if there is no such column
	ids, flags          []int32
	vectors             []*column.Vector
	tags                rowstate.Tags

	// Only with a status column do bars have handles.
	handles          grow.Pool
	sent             []barRow // by handle: the bar as it was last sent
	finalKeys        *finals.Sender
	finals, released []int32
}

type barRow struct {
	span
	number, opened    int64
	key, handle, memo int32
	flag              rowstate.Op
	closed            bool
}

// describe makes the schemas.
func (o *barOutput) describe(c Config, m metrics) (err error) {
	for _, f := range m.groupColumns {
		o.group = append(o.group, column.NewBuilder(f.Type))
	}
	metrics := m.fields(c)
	fields := slices.Concat(m.groupColumns, metrics)
	// It names no time, since bars are in the order of their numbers whatever their rows' times.
	revision, shown := table.Revision{RowKey: append(slices.Clone(c.Key), barColumn), Windowed: c.revisable()}, len(fields)
	if c.ClosedColumn != "" {
		o.closed, fields = column.NewBuilder(column.Bool), append(fields, table.Field{Name: c.ClosedColumn, Type: column.Bool})
	}
	if c.revisable() {
		o.status, fields = column.NewBuilder(column.Symbol), append(fields, table.Field{Name: statusColumn, Type: column.Symbol})
		revision.StatusColumn = statusColumn
	}
	if o.schema, o.stateSchema, err = outputSchemas(fields, shown, revision); err != nil || !c.revisable() {
		return err
	}
	o.finalKeys = finals.NewSender(o.schema)
	if o.history != nil {
		rules, _ := newFillRules("", metrics) // with no fill, it cannot fail
		o.memos = newMemos(m.terms, rules.constants)
	}
	return nil
}

// send adds a bar whose aggregates have been asked for, and gives it a handle if it has none.
func (o *barOutput) send(handle *int32, row barRow) {
	if o.status != nil {
		if *handle == none {
			*handle = o.newHandle()
		} else {
			row.flag, row.memo = rowstate.Update, o.sent[*handle].memo
		}
		if o.memos.store != nil {
			o.memos.remember(&row.memo, len(o.rows))
		}
		row.handle = *handle
		o.sent[*handle] = row
	}
	o.add(row)
}

func (o *barOutput) add(row barRow) {
	o.rows = append(o.rows, row)
	if order := &o.link.Order; o.link.Share != nil {
		order.Causes, order.Ties = append(order.Causes, o.cause), append(order.Ties, [2]int64{row.opened})
	}
}

func (o *barOutput) newHandle() int32 {
	handle := o.handles.Take()
	o.sent = grow.To(o.sent, o.handles.Cap(), barRow{})
	return handle
}

// withdraw adds the DELETE of a bar, if it has been sent.
func (o *barOutput) withdraw(handle *int32) {
	if *handle == none {
		return
	}
	row := o.sent[*handle]
	row.flag = rowstate.Delete
	o.set.EmitLast(aggregate.Empty)
	o.memos.recall(row.memo)
	o.add(row)
	o.release(*handle)
	*handle = none
}

// final notes that a bar is sealed.
func (o *barOutput) final(handle int32) {
	if handle != none {
		o.finals = append(o.finals, handle)
		o.release(handle)
	}
}

func (o *barOutput) release(handle int32) {
	o.memos.forget(o.sent[handle].memo)
	o.released = append(o.released, handle)
}

func (o *barOutput) flushIfFull() {
	if len(o.rows) >= batchRows || o.set.Backlog() > 8*batchRows {
		o.flush()
	}
}

// flush sends the rows, and then says which bars are final.
func (o *barOutput) flush() {
	columns, err := o.compute()
	if o.err == nil && err == nil && len(o.rows) > 0 {
		columns, tags := o.appendMarks(columns)
		err = o.link.SendColumns(o.out, o.schema, columns, tags)
	}
	if o.err == nil && err == nil && len(o.finals) > 0 {
		err = o.finalKeys.Send(o.link, o.out, o, o.finals)
	}
	o.handles.PutAll(o.released)
	o.err, o.rows, o.finals, o.released = cmp.Or(o.err, err), o.rows[:0], o.finals[:0], o.released[:0]
}

// compute runs the set, and returns the columns up to the last metric.
func (o *barOutput) compute() ([]*column.Vector, error) {
	if o.history != nil {
		o.history.bind()
		defer o.set.Begin()
	}
	results, n := o.set.Run(), len(o.rows)
	defer o.memos.reset()
	if n == 0 {
		return nil, nil
	}
	o.ids = grow.Scratch(o.ids, n)
	at := len(o.group) - 3
	numbers, starts, ends := o.group[at].FillLongs(n), o.group[at+1].FillLongs(n), o.group[at+2].FillLongs(n)
	for i := range o.rows {
		row := &o.rows[i]
		o.ids[i], numbers[i], starts[i], ends[i] = row.key, row.number, row.start, row.end
	}
	vectors := o.vectors[:0]
	for k, b := range o.group {
		if k < at {
			b.Reset()
			o.index.AppendColumn(b, k, o.ids)
		}
		vectors = append(vectors, b.Vector())
	}
	for _, r := range results {
		vectors = append(vectors, r.Finish())
	}
	metrics, err := o.metrics.Eval(n, vectors)
	if err != nil {
		return nil, fmt.Errorf("metrics: %w", err)
	}
	vectors = append(vectors[:len(o.group)], o.memos.apply(metrics)...)
	o.vectors = vectors
	return vectors, nil
}

// appendMarks appends the closed and the status column, where there are those.
func (o *barOutput) appendMarks(columns []*column.Vector) ([]*column.Vector, *rowstate.Tags) {
	if o.status == nil {
		return columns, nil
	}
	if o.closed != nil {
		o.closed.Reset()
		for i := range o.rows {
			o.closed.AppendBool(o.rows[i].closed)
		}
		columns = append(columns, o.closed.Vector())
	}
	o.flags = grow.Scratch(o.flags, len(o.rows))
	for i := range o.rows {
		o.flags[i], o.ids[i] = o.rows[i].flag, o.rows[i].handle
	}
	rowstate.FillStatus(o.status, o.flags)
	columns = append(columns, o.status.Vector())
	o.vectors, o.tags.Handles, o.tags.Keys = columns, o.ids, o
	return columns, &o.tags
}

// AppendKeys implements [rowstate.KeySource].
func (o *barOutput) AppendKeys(dst []*column.Builder, handles []int32) {
	o.flags = grow.Scratch(o.flags, len(handles))
	for i, handle := range handles {
		o.flags[i] = o.sent[handle].key
		dst[len(dst)-1].AppendLong(o.sent[handle].number)
	}
	o.index.AppendKeys(dst[:len(dst)-1], o.flags)
}

// peek returns a copy of the rows instead of sending them.
func (o *barOutput) peek() (table.Batch, error) {
	columns, err := o.compute()
	o.rows = o.rows[:0]
	return copyOf(o.stateSchema, columns, err)
}

func (o *barOutput) size() int { return grow.Bytes(o.sent) + o.handles.Size() + o.memos.size() }
