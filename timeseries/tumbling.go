package timeseries

import "github.com/weir/weir/internal/compute/aggregate"

// tumbling is windows on a grid that do not overlap, so each has its own pane.
type tumbling struct{ *engine }

func (s tumbling) place(g *group, t int64) (*pane, bool) {
	i := g.windows.search(t + 1)
	if i > 0 && t < g.windows.at(i-1).end {
		return g.windows.at(i - 1).pane, false
	}
	at := s.grid.after(t)
	if t < at.start {
		return nil, false
	}
	if s.sealed(g, at.end) {
		return nil, true
	}
	p := s.newPane(g, at)
	g.windows.insert(i, at.start, s.newWindow(g, at, p))
	return p, false
}

func (s tumbling) changed(_ *group, p *pane) { s.touch(p.window) }

func (s tumbling) vacate(g *group, p *pane, _ int64) {
	if p.empty() {
		i := g.windows.search(p.start)
		s.dropWindows(g, i, i+1)
		s.freePane(p)
	}
}

func (s tumbling) lane(g *group, p *pane) span {
	if p.end <= g.clock {
		return span{}
	}
	return p.span
}

func (s tumbling) value(_ *group, w *window) aggregate.Slot { return s.slotOf(w.pane) }

func (s tumbling) seal(_ *group, w *window) {
	if w.pane != nil {
		s.freePane(w.pane)
	}
}
