package timeseries

import "github.com/weir/weir/internal/compute/aggregate"

// sessions is windows from a first row to a last row plus a gap. Each has its
// own pane. A window is known by its start, so a session whose start moves
// drops its window and opens another.
type sessions struct {
	*engine
	gap int64
}

func (s sessions) place(g *group, t int64) (*pane, bool) {
	if t < g.sealedTo {
		return nil, true
	}
	to := g.windows.search(t + s.gap)
	from := to
	for from > 0 && t < g.windows.at(from-1).end {
		from--
	}
	if from == to {
		if s.sealed(g, t+s.gap) {
			return nil, true
		}
		p := s.newPane(g, span{t, t + s.gap})
		s.open(g, from, p)
		return p, false
	}
	p := g.windows.at(from).pane
	if to-from == 2 {
		next := g.windows.at(from + 1).pane
		if p.end = next.end; s.ledger == nil {
			s.set.Absorb(p.slot, next.slot)
		} else {
			s.ledger.merge(p, next)
		}
		s.dropWindows(g, from+1, to)
		s.freePane(next)
	}
	if t < p.start && s.sealed(g, t+s.gap) {
		s.flush() // a Final for this very start may be waiting, and must come first
	}
	s.resize(g, from, span{min(p.start, t), max(p.end, t+s.gap)})
	return p, false
}

func (s sessions) open(g *group, i int, p *pane) {
	g.windows.insert(i, p.start, s.newWindow(g, p.span, p))
	s.touch(p.window)
}

// resize gives session i new bounds.
func (s sessions) resize(g *group, i int, to span) {
	w := g.windows.at(i)
	p := w.pane
	if p.span = to; to.start == w.start {
		w.end = to.end
		return
	}
	s.dropWindows(g, i, i+1)
	s.open(g, i, p)
}

func (s sessions) changed(_ *group, p *pane) { s.touch(p.window) }

func (s sessions) vacate(g *group, p *pane, t int64) {
	i := g.windows.search(p.start)
	switch before, after := s.ledger.around(p, t); {
	case p.empty():
		s.dropWindows(g, i, i+1)
		s.freePane(p)
	case before == dawn:
		s.resize(g, i, span{after, p.end})
	case after == never:
		s.resize(g, i, span{p.start, before + s.gap})
	case before+s.gap <= after:
		rest := s.newPane(g, span{after, p.end})
		s.ledger.split(p, rest)
		s.resize(g, i, span{p.start, before + s.gap})
		s.open(g, i+1, rest)
	}
}

func (sessions) lane(*group, *pane) span { return span{} }

func (s sessions) value(_ *group, w *window) aggregate.Slot { return s.slotOf(w.pane) }

func (s sessions) seal(g *group, w *window) {
	g.sealedTo = w.end
	s.freePane(w.pane)
}
