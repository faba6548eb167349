package timeseries

import (
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/reduce"
)

// panes holds what is in each pane, which it knows by its slot in the set. On an
// append-only stream that is just the slot. On a revised one it is also the rows.
type panes struct {
	set  *aggregate.Set
	kept *keptRows // nil if the input is append-only
}

// open returns the slot of a new, empty pane.
func (p *panes) open(owner id) aggregate.Slot {
	slot := p.set.New()
	if p.kept != nil {
		p.kept.open(slot, owner)
	}
	return slot
}

func (p *panes) close(slot aggregate.Slot) {
	if p.kept != nil {
		p.kept.close(slot)
	}
	p.set.Release(slot)
}

// move notes that a pane belongs to another record.
func (p *panes) move(slot aggregate.Slot, owner id) {
	if p.kept != nil {
		p.kept.panes[slot].owner = owner
	}
}

// merge moves all the rows of one pane to another, and closes it.
func (p *panes) merge(to, from aggregate.Slot) {
	if p.kept != nil {
		p.kept.merge(to, from)
	} else {
		p.set.Absorb(to, from)
	}
	p.close(from)
}

// empty is for a revised stream.
func (p *panes) empty(slot aggregate.Slot) bool {
	return p.kept.panes[slot].live == 0 && p.kept.panes[slot].base == aggregate.None
}

// folded returns a pane's slot, with all of its rows in it.
func (p *panes) folded(slot aggregate.Slot) aggregate.Slot {
	if p.kept != nil {
		p.kept.fold(slot, len(p.kept.panes[slot].rows))
	}
	return slot
}

// run computes what has been asked of the set.
func (p *panes) run() []*reduce.Results {
	if p.kept == nil {
		return p.set.Run()
	}
	return p.kept.run()
}

func (p *panes) size() int {
	if p.kept == nil {
		return p.set.Size()
	}
	return p.set.Size() + p.kept.size()
}
