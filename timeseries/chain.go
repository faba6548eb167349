package timeseries

import (
	"slices"

	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/state/dense"
	"github.com/weir/weir/internal/state/grow"
)

// agingRows is how many rows go by before one is folded. Most corrections come
// sooner than that, and so cost no refolding; and the row is still in the cache,
// as it would not be when its window closes.
const agingRows = 2048

// A chain is the newest rows of a pane, each linked to the one before. They come
// after those in its book, and move there only if the book is to change. So a row
// that is never corrected after it has aged touches neither its pane nor a list:
// only records, which are walked in order, and chains, which fit the cache.
type chain struct {
	generation uint32 // rises when the pane is freed, with all its rows
	length     int32
	last       int32 // or none
	folded     int32 // the last of them that is folded, none or blocked
}

const (
	blocked = -2 // the book has rows that must be folded first
	listed  = -3 // what a record that is in no chain has for a link
)

// open starts the chain of a new pane.
func (l *ledger) open(p *pane) {
	l.chains, l.panes = grow.To(l.chains, int(p.slot)+1, chain{}), grow.To(l.panes, int(p.slot)+1, nil)
	l.chains[p.slot].last, l.chains[p.slot].folded, l.panes[p.slot] = none, none, p
}

// link adds a row, whose record is r, to the chain of the pane that has the given slot.
func (c *chain) link(r *record, row, id int32, slot aggregate.Slot, time, arrival int64) {
	r.time, r.arrival, r.slot, r.generation, r.id, r.previous = time, arrival, slot, c.generation, id, c.last
	c.last = row
	c.length++
}

// amend overwrites a row with a new version at time t, if the old one is in a chain
// and has not been folded, and reports whether it did.
func (l *ledger) amend(old, row int32, t int64) bool {
	r := &l.records[old]
	if folded := l.chains[r.slot].folded; r.previous == listed || folded >= 0 && l.records[folded].arrival >= r.arrival {
		return false
	}
	l.arguments.Copy(old, row)
	r.time, l.records[row].id = t, none
	return true
}

// list moves a pane's chain to its book, which can then be changed.
func (l *ledger) list(p *pane) {
	c, from := &l.chains[p.slot], len(p.rows)
	if c.length > 0 {
		p.rows = slices.Grow(p.rows, int(c.length))[:from+int(c.length)]
	}
	for i, row := len(p.rows)-1, c.last; i >= from; i-- {
		if p.rows[i] = row; row == c.folded {
			p.folded = i + 1
		}
		r := &l.records[row]
		row, r.previous = r.previous, listed
	}
	c.length, c.last, c.folded = 0, none, blocked
}

// foldAll brings a pane's slot up to its last row.
func (l *ledger) foldAll(p *pane) {
	c := &l.chains[p.slot]
	if l.marking || c.folded == blocked || p.folded < len(p.rows) {
		l.list(p)
		l.fold(p, len(p.rows))
		c.folded = none
	}
	from := len(l.queue)
	for row := c.last; row != c.folded; row = l.records[row].previous {
		l.queue = append(l.queue, row)
	}
	if c.folded = c.last; len(l.queue) > from {
		slices.Reverse(l.queue[from:])
		l.set.Add(p.slot, len(l.queue)-from)
	}
}

// age follows a batch, and folds the rows that came agingRows or more ago.
func (l *ledger) age() {
	if l.aging = append(l.aging, l.numbers...); len(l.aging) < agingRows+agingRows/4 {
		return
	}
	aged := l.aging[:len(l.aging)-agingRows]
	if l.chaining && !l.marking {
		l.set.Fence()
		from := len(l.queue)
		l.queue = slices.Grow(l.queue, len(aged))
		n := foldChained(l.set.Room(len(aged)), l.queue[from:from+len(aged)], aged, l.records, l.chains)
		l.set.Added(n)
		l.queue = l.queue[:from+n]
	} else {
		for _, row := range aged {
			if l.inUse(row) {
				p := l.paneOf(row)
				l.list(p)
				l.fold(p, min(p.folded+1, len(p.rows)))
			}
		}
	}
	l.aging = l.aging[:copy(l.aging, l.aging[len(aged):])]
}

// foldChained picks the aged rows that are next in their chains, and returns how many.
//
//go:noinline
func foldChained(slots []aggregate.Slot, queue, aged []int32, records []record, chains []chain) int {
	var n int32
	for _, row := range aged {
		r := dense.At(records, row)
		if c := dense.At(chains, r.slot); r.generation == c.generation && r.previous == c.folded {
			*dense.At(slots, n), *dense.At(queue, n), c.folded = r.slot, row, row
			n++
		}
	}
	return int(n)
}
