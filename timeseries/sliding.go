package timeseries

import "github.com/weir/weir/internal/compute/aggregate"

// sliding is windows that overlap. Time is cut into panes at every start and
// every end, so a row is added once, and a window is a run of panes.
//
// Time is also cut into blocks of as many steps as a window spans, so a window
// is the end of one block and the beginning of the next. A pane keeps, once
// it is asked for, its suffix: itself joined with the rest of its block. A key
// keeps its latest prefix: a block up to and including some pane.
//
//	panes    a b c d | e f g h
//	window       c d   e f        suffix(c) + prefix(f)
//	next           d   e f g      suffix(d) + prefix(g)
//
// Each of those is one join from its neighbour's, so a window costs three joins
// whatever its size. Nothing is subtracted, and the order of the joins depends
// only on the grid, so a corrected window has the bits of one that was right
// from the start.
type sliding struct {
	*engine
	regular
	blockSteps int64
}

// lastStart returns the start of the newest window around t.
func (s sliding) lastStart(t int64) int64 {
	return t - floorMod(floorMod(t, s.step)-s.startPhase, s.step)
}

func (s sliding) blockOf(start int64) int64 { return floorDiv(floorDiv(start, s.step), s.blockSteps) }

func (s sliding) place(g *group, t int64) (*pane, bool) {
	i := g.panes.search(t + 1)
	if i > 0 && t < g.panes.at(i-1).end {
		return g.panes.at(i - 1), false
	}
	first := s.after(t)
	last := s.lastStart(t)
	if s.sealed(g, last+s.size) {
		return nil, true
	}
	p := s.newPane(g, span{max(last, first.end-s.step), min(last+s.step, first.end)})
	p.block = s.blockOf(last)
	g.panes.insert(i, p.start, p)

	start, n := s.alone(g, i)
	room := g.windows.open(g.windows.search(start), n)
	for k := range room {
		room[k] = entry[window]{start, s.newWindow(g, span{start, start + s.size}, nil)}
		start += s.step
	}
	return p, false
}

// alone returns the first start and the number of the unsealed windows in which
// pane i is the only one.
func (s sliding) alone(g *group, i int) (start int64, n int) {
	panes := g.panes.all()
	from, to := max(panes[i].start, minus(g.clock, s.retain)), panes[i].start+s.size
	if i > 0 {
		from = max(from, panes[i-1].start+s.size)
	}
	if i+1 < len(panes) {
		to = min(to, panes[i+1].start)
	}
	first := s.after(from) // they are those that end in (from, to]
	if first.end > to {
		return first.start, 0
	}
	return first.start, int((to-first.end)/s.step) + 1
}

func (s sliding) changed(g *group, p *pane) {
	panes, i := g.panes.all(), g.panes.search(p.start)
	s.unjoin(p)
	for i > 0 && panes[i-1].item.block == p.block && s.unjoin(panes[i-1].item) {
		i--
	}
	if p.start < g.prefix.end && p.block == g.prefix.block && g.prefix.slot != aggregate.None {
		s.dropPrefix(g)
	}
	for _, at := range g.windows.all()[g.windows.search(p.end-s.size):] {
		if at.start > p.start || s.onClose && at.start+s.size > g.clock {
			break
		}
		s.touch(at.item)
	}
}

func (s sliding) vacate(g *group, p *pane, _ int64) {
	if !p.empty() {
		return
	}
	i := g.panes.search(p.start)
	start, n := s.alone(g, i)
	from := g.windows.search(start)
	s.dropWindows(g, from, from+n)
	if g.panes.remove(i, i+1); g.panes.len() == 0 {
		s.dropPrefix(g)
	}
	s.freePane(p)
}

func (s sliding) lane(g *group, p *pane) span {
	if s.after(p.start).end <= g.clock {
		return span{}
	}
	return p.span
}

func (s sliding) value(g *group, w *window) aggregate.Slot {
	panes := g.panes.all()[g.panes.search(w.start):g.panes.search(w.end)]
	second := s.blockOf(w.start-s.step) + 1 // the block that starts in the window
	switch {
	case panes[0].item.block == second:
		return s.prefix(g, panes)
	case panes[len(panes)-1].item.block != second:
		return s.suffix(panes)
	}
	s.set.Join(aggregate.Scratch, s.suffix(panes), s.prefix(g, panes))
	return aggregate.Scratch
}

// A prefix is the panes of a block up to some time, joined.
type prefix struct {
	block, end int64
	slot       aggregate.Slot
}

// prefix returns the prefix of the last of panes, which go back to its block's start.
func (s sliding) prefix(g *group, panes []entry[pane]) aggregate.Slot {
	i, last, p := len(panes), panes[len(panes)-1].item, &g.prefix
	if p.slot == aggregate.None || p.block != last.block || p.end > last.end {
		s.dropPrefix(g)
		p.block, p.end, p.slot = last.block, dawn, s.set.Joined(aggregate.Empty, aggregate.Empty)
	}
	for i > 0 && panes[i-1].start >= p.end && panes[i-1].item.block == p.block {
		i--
	}
	for _, next := range panes[i:] {
		s.set.Join(p.slot, p.slot, s.slotOf(next.item))
	}
	p.end = last.end
	return p.slot
}

func (s sliding) dropPrefix(g *group) {
	if g.prefix.slot != aggregate.None {
		s.set.Release(g.prefix.slot)
		g.prefix.slot = aggregate.None
	}
}

// suffix returns the suffix of the first of panes, which go on to its block's end.
func (s sliding) suffix(panes []entry[pane]) aggregate.Slot {
	i := 0
	for i+1 < len(panes) && panes[i].item.joined == aggregate.None && panes[i+1].item.block == panes[i].item.block {
		i++
	}
	p := panes[i].item
	if p.joined == aggregate.None {
		p.joined = s.slotOf(p)
	}
	for i--; i >= 0; i-- {
		panes[i].item.joined = s.set.Joined(s.slotOf(panes[i].item), p.joined)
		p = panes[i].item
	}
	return p.joined
}

func (s sliding) seal(g *group, w *window) {
	n := 0
	for _, at := range g.panes.all() {
		if at.start >= w.start+s.step {
			break
		}
		s.freePane(at.item)
		n++
	}
	if g.panes.remove(0, n); g.panes.len() == 0 {
		s.dropPrefix(g)
	}
}
