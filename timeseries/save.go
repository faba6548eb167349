package timeseries

import (
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/encoding/wire"
)

const stateVersion = 1

// The saved state is the clocks and counters; each key with its windows and
// panes; then the memos, the arguments and the identities that those named, in
// the order in which they did. What can be worked out again is left out: joins,
// marks, lanes and the timetable.

type saver struct {
	*engine
	*wire.Writer
	memos, rows, identities []int32
}

func (e *engine) Save() ([]byte, error) {
	s := saver{engine: e, Writer: wire.NewWriter(stateVersion), memos: []int32{fillMemo}}
	for _, x := range e.counters() {
		s.Int64(*x)
	}
	ids := e.index.IDs()
	e.index.Save(s.Writer, ids)
	for _, id := range ids {
		s.group(&e.groups[id])
	}
	e.output.memos.Save(s.Writer, s.memos)
	if l := e.ledger; l != nil {
		l.arguments.Save(s.Writer, s.rows)
		l.identities.Save(s.Writer, s.identities)
	}
	e.run()
	return s.Data(), nil
}

func (e *engine) counters() []*int64 {
	return []*int64{&e.arrived, &e.opened, &e.newest, &e.watermark, &e.announceAt, &e.unmatchedUpdates, &e.skippedFills}
}

func (e *engine) countersOf(g *group) [7]*int64 {
	f := &g.filling
	return [...]*int64{&e.lanes[g.id].newest, &g.clock, &g.sealedTo, &g.entered, &f.next.start, &f.next.end, &f.rank}
}

func (s *saver) group(g *group) {
	for _, x := range s.countersOf(g) {
		s.Int64(*x)
	}
	s.memo(g.filling.memo)
	for _, windows := range []*line[window]{&g.windows, &g.gone} {
		wire.PutSlice(s.Writer, windows.all(), func(at entry[window]) { s.window(at.item) })
	}
	wire.PutSlice(s.Writer, g.panes.all(), func(at entry[pane]) {
		s.Int64(at.item.start)
		s.Int64(at.item.end)
		s.pane(at.item)
	})
}

func (s *saver) memo(memo int32) {
	if s.Bool(memo != fillMemo); memo != fillMemo {
		s.memos = append(s.memos, memo)
	}
}

func (s *saver) window(w *window) {
	for _, x := range []int64{w.start, w.end, w.opened, w.sentEnd} {
		s.Int64(x)
	}
	for _, x := range []bool{w.sent, w.sentClosed, w.pending > 0} {
		s.Bool(x)
	}
	if s.memo(w.memo); w.pane != nil {
		s.pane(w.pane)
	}
}

// pane writes the state of the rows that are not kept, then those that are.
func (s *saver) pane(p *pane) {
	l := s.ledger
	if l == nil {
		s.set.Save(s.Writer, p.slot)
		return
	}
	l.list(p)
	if s.Bool(p.base != aggregate.None); p.base != aggregate.None {
		folded := p.folded
		l.rewind(p, 0)
		l.run()
		s.set.Save(s.Writer, p.slot)
		l.fold(p, folded)
	}
	s.rows = append(s.rows, p.rows...)
	wire.PutSlice(s.Writer, p.rows, func(row int32) {
		r := l.records[row]
		s.Int64(r.time)
		s.Int64(r.arrival)
		if s.Bool(!l.isFinal(row)); !l.isFinal(row) {
			s.identities = append(s.identities, r.id)
		}
	})
}

type loader struct {
	*engine
	*wire.Reader
}

func (e *engine) Restore(state []byte) error {
	s := loader{e, wire.NewReader(state, stateVersion)}
	for _, x := range e.counters() {
		*x = s.Int64()
	}
	e.scheduling = e.scheduling || e.watermark != dawn
	e.index.Load(s.Reader)
	e.fitKeys()
	for id := range e.groups {
		s.group(&e.groups[id])
	}
	e.output.memos.Load(s.Reader, int(e.output.made))
	if l := e.ledger; l != nil {
		l.arguments.Load(s.Reader, len(l.records))
		if n := l.identities.Load(s.Reader); n != len(l.holder) {
			s.Failf("saved state has %d row keys for %d rows", n, len(l.holder))
		}
	}
	if err := s.Close(); err != nil {
		return err
	}
	for id := range e.groups {
		e.schedule(&e.groups[id])
	}
	e.run()
	return nil
}

func (s loader) group(g *group) {
	for _, x := range s.countersOf(g) {
		*x = s.Int64()
	}
	g.filling.memo = s.memo()
	for _, windows := range []*line[window]{&g.windows, &g.gone} {
		for n := s.Len(); n > 0 && s.Err() == nil; n-- {
			w := s.window(g, windows == &g.gone)
			appendInOrder(s.Reader, windows, w.span, w)
		}
	}
	for n := s.Len(); n > 0 && s.Err() == nil; n-- {
		p := s.pane(g, span{s.Int64(), s.Int64()})
		if shape, ok := s.shape.(sliding); ok {
			p.block = shape.blockOf(shape.lastStart(p.start))
		}
		appendInOrder(s.Reader, &g.panes, p.span, p)
	}
}

func appendInOrder[T any](r *wire.Reader, l *line[T], at span, item *T) {
	if at.start >= at.end || l.search(at.start) < l.len() {
		r.Failf("saved state has windows out of order")
	}
	l.insert(l.len(), at.start, item)
}

func (s loader) memo() int32 {
	if !s.Bool() {
		return fillMemo
	}
	s.output.made++
	return s.output.made - 1
}

func (s loader) window(g *group, gone bool) *window {
	w := s.windows.get()
	*w = window{
		span: span{s.Int64(), s.Int64()}, opened: s.Int64(), sentEnd: s.Int64(),
		sent: s.Bool(), sentClosed: s.Bool(), group: g.id, gone: gone,
	}
	if s.Bool() {
		s.postpone(w)
	}
	w.memo = s.memo()
	switch s.shape.(type) {
	case tumbling, sessions:
		if !gone {
			w.pane = s.pane(g, w.span)
			w.pane.window = w
		}
	}
	return w
}

func (s loader) pane(g *group, at span) *pane {
	p, l := s.newPane(g, at), s.ledger
	if l == nil {
		s.set.Load(s.Reader, p.slot)
		return p
	}
	if l.list(p); s.Bool() {
		s.set.Load(s.Reader, p.slot)
		l.rebase(p)
	}
	for n := s.Len(); n > 0 && s.Err() == nil; n-- {
		row, r := int32(len(l.records)), record{time: s.Int64(), arrival: s.Int64(), id: none, previous: listed}
		if s.Bool() {
			r.id = int32(len(l.holder))
			l.holder = append(l.holder, row)
		}
		l.records, p.rows = append(l.records, r), append(p.rows, row)
		l.move(row, p)
		l.live++
	}
	if p.empty() {
		s.Failf("saved state has a window with no rows")
	}
	return p
}
