package rank

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rows"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// A queue is some groups, each as it stood when it was added.
type queue struct {
	rows, slots []int32 // of each member, and its version
	ends        []int   // of each group
	places      []int64

	evaluator *evaluator
	data      *table.Builder
	numbered  bool
	numbers   *column.Builder
	metrics   int
	columns   []*column.Vector
}

func newQueue(x *crossSection) *queue {
	return &queue{
		evaluator: newEvaluator(x.formulas), data: table.NewBuilder(x.input.data), metrics: len(x.formulas.fields),
		numbered: x.numbered, numbers: column.NewBuilder(column.Long),
	}
}

func (q *queue) add(gs *groups, id int32) {
	rows := gs.inOrder(id)
	if len(rows) == 0 {
		return
	}
	at, n := len(q.rows), len(q.rows)+len(rows)
	q.rows, q.ends = append(q.rows, rows...), append(q.ends, n)
	q.slots, q.places = grow.Room(q.slots, len(rows))[:n], grow.Room(q.places, len(rows))[:n]
	slots, places := q.slots[at:], q.places[at:]
	for i, row := range rows {
		slots[i], places[i] = gs.members[row].slot, gs.places[row]
	}
}

// compute returns the rows' values with their metrics, and which pass the filter: nil if
// there is none. They are borrowed until the next call. There must be a row.
func (q *queue) compute(gs *groups) (values []*column.Vector, passing column.Bitmap, err error) {
	q.data.Reset()
	gs.rows.Append(q.data.Columns(), q.slots)
	data, err := q.data.Batch()
	if err != nil {
		return nil, nil, err
	}
	return q.evaluate(data.Columns(), q.ends)
}

// evaluate is compute for rows that are in columns already.
func (q *queue) evaluate(data []*column.Vector, ends []int) (values []*column.Vector, passing column.Bitmap, err error) {
	results, err := q.evaluator.run(data, ends)
	if err != nil {
		return nil, nil, err
	}
	q.columns = append(q.columns[:0], data...)
	if q.numbered {
		copy(q.numbers.FillLongs(len(q.places)), q.places)
		q.columns = append(q.columns, q.numbers.Vector())
	}
	if len(results) > q.metrics {
		passing = results[q.metrics].Bools()
	}
	q.columns = append(q.columns, results[:q.metrics]...)
	return q.columns, passing, nil
}

func (q *queue) reset() {
	q.rows, q.slots, q.ends, q.places = q.rows[:0], q.slots[:0], q.ends[:0], q.places[:0]
}

// A sender sends the groups of a cross-section. If the output can be revised, it keeps
// what it last sent for each row, and sends only the difference.
type sender struct {
	link      *step.Link
	groups    *groups
	schema    *table.Schema
	out       operator.Output
	err       error
	queue     *queue
	queueRows int // so many are worth computing

	// In one of several copies, the cause of what is asked for now, and that of each row of the queue.
	cause  step.Cause
	queued step.Order

	output *table.Builder
	picked []int32 // rows of the queue, or slots of sent
	tags   rowstate.Tags

	// The rest is for an output that can be revised.
	sent        *rows.Store
	keysReturn  bool // a member without an id has given up its key, and is never sent again
	slots       grow.Pool
	shown       []int32 // by member: its slot in sent, or none
	withdrawals []withdrawal
	finals      []int32 // members
	sealed      []bool  // by the resolver's id: its row is among finals
	finalKeys   *table.Builder

	fresh, retired []int32
	flags          []rowstate.Op
}

// A withdrawal is a member that is to be deleted, before a row of the queue.
type withdrawal struct {
	row    int32
	before int
	cause  step.Cause
}

func newSender(x *crossSection) *sender {
	s := &sender{
		link: &x.Link, groups: x.groups, schema: x.schema, queue: newQueue(x), queueRows: x.pieceRows, output: table.NewBuilder(x.schema),
	}
	x.Watch(s.queue.evaluator.program)
	if !x.revisable {
		return s
	}
	s.sent, s.keysReturn = rows.New(x.values.Types()), x.keysReturn
	if rowKey, err := x.schema.Select(x.schema.Revision().RowKey...); err == nil { // or it has no columns
		s.finalKeys = table.NewBuilder(rowKey)
	}
	return s
}

// send sends a group as it now stands.
func (s *sender) send(id int32) {
	s.queue.add(s.groups, id)
	if g, n := &s.groups.all[id], len(s.queue.rows); s.link.Share != nil {
		s.queued = step.Order{Causes: grow.To(s.queued.Causes, n, s.cause), Ties: grow.To(s.queued.Ties, n, [2]int64{g.time, g.opened})}
	}
	if len(s.queue.rows) >= s.queueRows {
		s.flush()
	}
}

// withdraw sends a DELETE for a member, if it has been sent.
func (s *sender) withdraw(row int32) {
	if s.sent != nil {
		s.withdrawals = append(s.withdrawals, withdrawal{row, len(s.queue.rows), s.cause})
	}
}

// finalize says that members will not be sent again.
func (s *sender) finalize(rows []int32) {
	if s.sent == nil {
		return
	}
	s.finals = append(s.finals, rows...)
	for _, row := range rows {
		if id := s.groups.members[row].id; id != none {
			s.sealed = grow.To(s.sealed, int(id)+1, false)
			s.sealed[id] = true
		}
	}
}

// reuseKey is called before a new row takes an id, since downstream must hear first that
// the old one is final.
func (s *sender) reuseKey(id int32) {
	if int(id) < len(s.sealed) && s.sealed[id] {
		s.flush()
	}
}

// flush sends all that has been asked for, and frees the slots that were kept for it.
func (s *sender) flush() {
	if s.err == nil {
		s.err = s.sendQueue()
	}
	s.queue.reset()
	s.queued = step.Order{Causes: s.queued.Causes[:0], Ties: s.queued.Ties[:0]}
	s.withdrawals, s.finals = s.withdrawals[:0], s.finals[:0]
	s.slots.PutAll(s.retired)
	s.retired = s.retired[:0]
	s.groups.freeRetired()
}

func (s *sender) sendQueue() (err error) {
	var values []*column.Vector
	var passing column.Bitmap
	if len(s.queue.rows) > 0 {
		if values, passing, err = s.queue.compute(s.groups); err != nil {
			return err
		}
	}
	switch {
	case s.sent != nil:
		s.shown = grow.To(s.shown, s.groups.slots.Cap(), none)
		if err := s.sendChanges(values, passing); err != nil {
			return err
		}
		return s.sendFinals()
	case values == nil:
		return nil
	}
	return s.sendOnce(values, passing, s.queue.places)
}

// sendOnce sends rows that will not be revised.
func (s *sender) sendOnce(values []*column.Vector, passing column.Bitmap, places []int64) error {
	if passing == nil {
		s.tags.Places = places
		order := &s.link.Order
		order.Causes, order.Ties = append(order.Causes, s.queued.Causes...), append(order.Ties, s.queued.Ties...)
		return s.link.SendColumns(s.out, s.schema, values, &s.tags)
	}
	s.picked, s.tags.Places = s.picked[:0], s.tags.Places[:0]
	for i, place := range places {
		if passing.Get(i) {
			s.picked, s.tags.Places = append(s.picked, int32(i)), append(s.tags.Places, place)
			s.noteQueued(i)
		}
	}
	s.output.Reset()
	for c, b := range s.output.Columns() {
		b.AppendRows(values[c], s.picked)
	}
	return s.emit()
}

// noteQueued says that the rows picked since the last note stand for row i of the queue.
func (s *sender) noteQueued(i int) {
	if s.link.Share != nil {
		s.note(s.queued.Causes[i], s.queued.Ties[i])
	}
}

func (s *sender) note(cause step.Cause, tie [2]int64) {
	if order := &s.link.Order; s.link.Share != nil {
		order.Causes, order.Ties = grow.To(order.Causes, len(s.picked), cause), grow.To(order.Ties, len(s.picked), tie)
	}
}

func (s *sender) emit() error {
	b, err := s.output.Batch()
	if err != nil || b.Len() == 0 {
		return err
	}
	return s.link.Send(s.out, b, &s.tags)
}

// sendChanges compares the queue's rows with what was last sent for them.
func (s *sender) sendChanges(values []*column.Vector, passing column.Bitmap) error {
	s.picked, s.flags, s.tags.Places = s.picked[:0], s.flags[:0], s.tags.Places[:0]
	s.fresh = grow.Scratch(s.fresh, len(s.queue.rows))
	s.slots.Fill(s.fresh)
	s.sent.Grow(s.slots.Cap())
	s.sent.Put(s.fresh, values, nil)
	withdrawals := s.withdrawals
	for i, row := range s.queue.rows {
		for ; len(withdrawals) > 0 && withdrawals[0].before == i; withdrawals = withdrawals[1:] {
			s.hide(withdrawals[0].row)
			s.note(withdrawals[0].cause, [2]int64{})
		}
		switch was, is := s.shown[row], s.fresh[i]; {
		case passing != nil && !passing.Get(i), s.keysReturn && s.groups.members[row].id == none:
			s.hide(row)
			s.retired = append(s.retired, is)
		case was == none:
			s.show(row, is, rowstate.New)
		case s.sent.Alike(was, is):
			s.retired = append(s.retired, is)
		default:
			s.show(row, is, rowstate.Update)
			s.retired = append(s.retired, was)
		}
		s.noteQueued(i)
	}
	for _, w := range withdrawals {
		s.hide(w.row)
		s.note(w.cause, [2]int64{})
	}
	if len(s.picked) == 0 {
		return nil
	}
	s.output.Reset()
	s.sent.Append(s.output.Columns(), s.picked)
	rowstate.FillStatus(s.output.Columns()[s.schema.StatusIndex()], s.flags)
	return s.emit()
}

func (s *sender) show(row, slot int32, flag rowstate.Op) {
	s.shown[row] = slot
	s.picked, s.flags, s.tags.Places = append(s.picked, slot), append(s.flags, flag), append(s.tags.Places, s.groups.places[row])
}

func (s *sender) hide(row int32) {
	if slot := s.shown[row]; slot != none {
		s.show(row, slot, rowstate.Delete)
		s.shown[row], s.retired = none, append(s.retired, slot)
	}
}

func (s *sender) sendFinals() error {
	s.picked = s.picked[:0]
	for _, row := range s.finals {
		if id := s.groups.members[row].id; id != none {
			s.sealed[id] = false
		}
		if slot := s.shown[row]; slot != none {
			s.picked, s.shown[row] = append(s.picked, slot), none
		}
	}
	s.retired = append(s.retired, s.picked...)
	if len(s.picked) == 0 || s.finalKeys == nil {
		return nil
	}
	s.finalKeys.Reset()
	for k, c := range rowstate.Of(s.schema).Key {
		s.sent.AppendColumn(s.finalKeys.Columns()[k], c, s.picked)
	}
	keys, err := s.finalKeys.Batch()
	if err != nil {
		return err
	}
	return s.out.Signal(operator.Final{Keys: keys})
}

func (s *sender) size() int {
	if s.sent == nil {
		return 0
	}
	return s.sent.Size() + s.slots.Size() + grow.Bytes(s.shown) + cap(s.sealed)
}
