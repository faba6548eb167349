package shard

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/dag/internal/forkjoin"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// Operator is what a Group needs of the operator that it runs copies of.
type Operator interface {
	operator.Operator
	operator.Saver
	operator.Stateful
	operator.Reporter
	step.Linked
	step.Snapshotter
}

// A replica is one copy, with its input. It is also its Output, which records all that it sends.
type replica struct {
	_ forkjoin.Gap
	operator.Discard
	op   Operator
	link *step.Link

	inlets []inlet // by input
	share  rowstate.Share
	others []int32 // the rows of the whole batch that are not in the share
	batch  table.Batch
	tags   rowstate.Tags

	// If the copies get whole batches, only the first has a rejecter, and it alone uses that.
	owned    func(input int, columns []*column.Vector, from, to int) []int32
	rejecter step.Rejecter

	outputs    []*recording // the main one, then the sides
	sides      []string
	signals    []signal
	rejections []rejection
	claims     bool
	busy       time.Duration
	err        error
}

// An inlet is what a copy needs for taking its rows of one input.
type inlet struct {
	keyHasher, rowHasher hasher
	gathered             *table.Builder
}

// A recording is the rows that a copy has sent to one output in one call.
type recording struct {
	rows    int
	columns []*column.Builder
	// passed has, for a column that is just one of the copy's input, its position there, or else -1.
	passed []int
	// asShared says that the rows are those of the share, whose causes are then not listed.
	asShared bool
	order    step.Order
	tags     rowstate.Tags
}

type signal struct {
	operator.Signal
	handles []int32
	after   int // how many rows the copy had sent; later, how many of all copies' come first
	cause   step.Cause
}

type rejection struct {
	row    int32 // of the whole batch
	reason string
}

// selectRows lists the rows that the copy with the given number owns.
func (r *replica) selectRows(owners []uint8, number int, listOthers bool) {
	r.share.Rows = appendRows(r.share.Rows, owners, uint8(number), 1)
	if listOthers {
		r.others = appendRows(r.others, owners, uint8(number), 0)
	}
}

// appendRows lists, without a branch, the rows that have an owner if is is 1, and the others if it is 0.
func appendRows(rows []int32, owners []uint8, owner uint8, is uint32) []int32 {
	rows = grow.Scratch(rows, len(owners)+1)
	n := uint32(0)
	for row, o := range owners {
		rows[n] = int32(row)
		n += (uint32(o^owner)-1)>>31 ^ is ^ 1
	}
	return rows[:n]
}

// push applies the copy's share of a batch. If ready is not nil, it has those rows' columns.
func (r *replica) push(input int, whole table.Batch, tags *rowstate.Tags, ready []*column.Vector) {
	if ready != nil {
		r.batch, r.err = table.NewBatch(whole.Schema(), ready...)
	} else {
		gathered := r.inlets[input].gathered
		gathered.Reset()
		gathered.AppendRows(whole, r.share.Rows)
		r.batch, r.err = gathered.Batch()
	}
	if r.err == nil {
		r.share.Whole = whole.Columns()
		r.call(r.tags.Pick(tags, r.share.Rows), func() error { return r.op.Push(input, r.batch, r) })
	}
}

// pushWhole is push for a copy that picks its rows itself.
func (r *replica) pushWhole(input int, whole table.Batch, tags *rowstate.Tags) {
	r.batch = whole
	r.call(tags, func() error { return r.op.Push(input, whole, r) })
}

// A picker is [step.Link.Owned] for one copy.
type picker struct {
	layout *Layout
	number uint8
	routes []step.Route
	inlets []inlet
	owners []uint8
	rows   []int32
}

func (p *picker) owned(input int, columns []*column.Vector, from, to int) []int32 {
	p.owners = grow.Scratch(p.owners, to-from)
	p.layout.assign(p.owners, p.inlets[input].keyHasher.hash(columns, p.routes[input].Key, from, to))
	p.rows = appendRows(p.rows, p.owners, p.number, 1)
	for i := range p.rows {
		p.rows[i] += int32(from)
	}
	return p.rows
}

func (r *replica) signal(input int, s operator.Signal, tags *rowstate.Tags) {
	r.batch, r.share.Whole, r.share.Rows = table.Batch{}, nil, r.share.Rows[:0]
	r.call(tags, func() error { return r.op.Signal(input, s, r) })
}

func (r *replica) call(tags *rowstate.Tags, f func() error) {
	for _, o := range r.outputs {
		o.reset()
	}
	r.signals, r.rejections = r.signals[:0], r.rejections[:0]
	r.link.In, r.link.Share, r.link.Owned = tags, &r.share, r.owned
	start := time.Now()
	r.err = f()
	r.busy, r.link.Share, r.link.Owned = time.Since(start), nil, nil
}

func (r *replica) Emit(b table.Batch) error { return r.record(r.outputs[0], b) }

func (r *replica) Divert(side string, b table.Batch) error {
	return r.record(r.outputs[1+slices.Index(r.sides, side)], b)
}

func (r *replica) Reject(input int, b table.Batch, row int, reason string) {
	if r.owned == nil {
		r.rejections = append(r.rejections, rejection{r.share.Rows[row], reason})
	} else if r.rejecter != nil {
		r.rejecter.Reject(input, b, row, reason)
	}
}

func (r *replica) Signal(s operator.Signal) error {
	defer r.clearLink()
	recorded := signal{Signal: s, after: r.outputs[0].rows, cause: math.MaxInt32}
	if final, ok := s.(operator.Final); ok {
		recorded.Signal = operator.Final{Keys: final.Keys.Clone()}
	}
	if r.link.Out != nil {
		recorded.handles, r.outputs[0].tags.Keys = slices.Clone(r.link.Out.Handles), r.link.Out.Keys
	}
	if len(r.link.Order.Causes) > 0 {
		recorded.cause = r.link.Order.Causes[0]
	}
	r.signals = append(r.signals, recorded)
	return nil
}

func (r *replica) clearLink() {
	r.link.Out, r.link.Order = nil, step.Order{Causes: r.link.Order.Causes[:0], Ties: r.link.Order.Ties[:0]}
}

func (r *replica) record(o *recording, b table.Batch) error {
	defer r.clearLink()
	if b.Len() == 0 {
		return nil
	}
	o.asShared = o.rows == 0 && len(r.link.Order.Causes) == 0 && b.Len() == r.batch.Len()
	if !o.asShared {
		o.order.Causes, o.order.Ties = append(o.order.Causes, r.link.Causes()...), append(o.order.Ties, r.link.Order.Ties...)
		if len(o.order.Causes) != o.rows+b.Len() {
			return errors.New("a copy of the operator did not say what caused its rows")
		}
	}
	for c, v := range b.Columns() {
		if at := o.passed[c]; at >= 0 {
			o.columns[c].AppendRange(r.batch.Columns()[at], 0, o.rows)
		}
		o.passed[c] = -1
		if o.rows == 0 {
			o.passed[c] = slices.Index(r.batch.Columns(), v)
		}
		if o.passed[c] < 0 {
			o.columns[c].AppendRange(v, 0, v.Len())
		}
	}
	if tags := r.link.Out; tags != nil {
		o.tags = rowstate.Tags{Keys: tags.Keys, Handles: append(o.tags.Handles, tags.Handles...), Places: append(o.tags.Places, tags.Places...)}
	}
	o.rows += b.Len()
	return nil
}

// column returns a column of a recording.
func (r *replica) column(o *recording, c int) *column.Vector {
	if at := o.passed[c]; at >= 0 {
		return r.batch.Columns()[at]
	}
	return o.columns[c].Vector()
}

func newRecording(schema *table.Schema) *recording {
	return &recording{columns: table.NewBuilder(schema).Columns(), passed: make([]int, schema.Len())}
}

func (o *recording) reset() {
	for c, b := range o.columns {
		b.Reset()
		o.passed[c] = -1
	}
	o.rows, o.asShared, o.order = 0, false, step.Order{Causes: o.order.Causes[:0], Ties: o.order.Ties[:0]}
	o.tags.Handles, o.tags.Places = o.tags.Handles[:0], o.tags.Places[:0]
}
