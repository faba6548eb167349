package timeseries

import (
	"math/bits"

	"github.com/weir/weir/internal/compute/aggregate"
)

// paneRows is how many rows enter one pane of an endless window. It decides the
// last bits of results, so changing it changes what a checkpoint replays.
const paneRows = 256

// endless is one window per key, which never closes.
//
// Refolding it whole would make a correction cost as much as the stream. So on
// a revised stream it is split into panes, numbered in the order in which their
// rows entered, and these are joined as a binary tree on the bits of their
// numbers. A node of the tree lies between two neighbouring panes, and is kept
// by the second. A correction refolds one pane and one path.
//
// Two sibling panes whose rows are all final become one. Their join would never
// have changed, so this frees memory without changing a bit, whenever it is done.
type endless struct {
	*engine
	split bool
}

func (s endless) place(g *group, _ int64) (*pane, bool) {
	if g.windows.len() == 0 {
		g.entered = 0
		g.windows.insert(0, 0, s.newWindow(g, span{0, never}, nil))
	}
	number, n := g.entered/paneRows, g.panes.len()
	if s.split {
		g.entered++
	}
	if n > 0 && g.panes.all()[n-1].start == number {
		return g.panes.at(n - 1), false
	}
	p := s.newPane(g, span{number, number + 1})
	g.panes.insert(n, number, p)
	if n > 0 && bits.TrailingZeros64(uint64(number)) >= bits.Len(uint(n))-1 {
		s.compact(g) // about once in n new panes
	}
	return p, false
}

// height returns how far up the tree two panes meet.
func height(a, b entry[pane]) int { return bits.Len64(uint64(a.start ^ b.start)) }

// fork returns where the right half of a subtree of two or more panes starts.
func fork(panes []entry[pane]) int {
	last := panes[len(panes)-1]
	low := height(panes[0], last) - 1
	return (&line[pane]{entries: panes}).search(last.start >> low << low)
}

// compact merges the siblings that are final. The last pane is still taking rows.
func (s endless) compact(g *group) {
	panes, kept := g.panes.all(), 0
	for i, at := range panes[:len(panes)-1] {
		s.ledger.shed(at.item)
		panes[kept] = at
		for kept++; kept > 1; kept-- {
			a, b := panes[kept-2], panes[kept-1]
			siblings := height(a, b) < height(b, panes[i+1]) && (kept == 2 || height(a, b) < height(panes[kept-3], a))
			if !siblings || len(a.item.rows)+len(b.item.rows) > 0 {
				break
			}
			s.ledger.absorb(a.item, b.item)
			s.freePane(b.item)
		}
	}
	g.panes.remove(kept, len(panes)-1)
}

func (s endless) changed(g *group, p *pane) {
	for panes := g.panes.all(); len(panes) > 1; {
		i := fork(panes)
		s.unjoin(panes[i].item)
		if p.start < panes[i].start {
			panes = panes[:i]
		} else {
			panes = panes[i:]
		}
	}
	s.touch(g.windows.at(0))
}

func (s endless) vacate(g *group, p *pane, _ int64) {
	if !p.empty() {
		return
	}
	i := g.panes.search(p.start)
	g.panes.remove(i, i+1)
	s.freePane(p)
	if g.panes.len() == 0 {
		s.dropWindows(g, 0, 1)
	}
}

func (s endless) lane(*group, *pane) span {
	if s.ledger != nil {
		return span{}
	}
	return span{dawn + 1, never}
}

func (s endless) value(g *group, _ *window) aggregate.Slot { return s.subtree(g.panes.all()) }

func (s endless) subtree(panes []entry[pane]) aggregate.Slot {
	if len(panes) == 1 {
		return s.slotOf(panes[0].item)
	}
	i := fork(panes)
	node := &panes[i].item.joined
	if *node == aggregate.None {
		*node = s.set.Joined(s.subtree(panes[:i]), s.subtree(panes[i:]))
	}
	return *node
}

func (s endless) seal(g *group, _ *window) {
	for _, at := range g.panes.all() {
		s.freePane(at.item)
	}
	g.panes.remove(0, g.panes.len())
}
