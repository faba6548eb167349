package timeseries

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/weir/weir/internal/compute/aggregate"
)

// A group is the state of one key.
type group struct {
	id      int32
	live    bool
	windows line[window] // those that have rows and are not sealed; their ends are in order too
	gone    line[window] // those that have lost their rows, until that has been sent
	panes   line[pane]   // unless each window has its own

	clock  int64 // as of the last visit: no window has closed or been sealed since
	due    int64 // the clock at which the next one will
	queued int64 // when the timetable will next visit

	prefix   prefix // sliding windows
	sealedTo int64  // sessions: the end of the last that was sealed
	entered  int64  // the endless window: how many rows it has had
	filling  filling
}

// A window is one row of the output.
type window struct {
	span
	pane    *pane // if it has its own
	opened  int64 // its place among all windows
	sentEnd int64 // a session's end may have moved since
	group   int32
	memo    int32 // the metrics last sent, if they may be needed again
	pending int32 // one more than its place in engine.pending, if it is there

	sent       bool
	sentClosed bool
	gone       bool
	blank      bool // it is there only to be filled
	touched    bool // it is in engine.touched
	urgent     bool // and must be sent
}

func byAge(a, b *window) int {
	if a.start != b.start {
		return cmp.Compare(a.start, b.start)
	}
	return cmp.Compare(a.opened, b.opened)
}

// A pane is some of a key's rows, which are all in the same windows.
type pane struct {
	group int32
	slot  aggregate.Slot
	book
	span
	window *window        // if it is one window's own
	block  int64          // of sliding windows
	joined aggregate.Slot // a join with other panes that its shape keeps here, while it holds
}

// A shape puts rows in panes, and makes windows of those.
type shape interface {
	// place returns the pane for a row at time t, opening it and its windows if
	// need be. It returns nil if the row is between windows, or late: if all of
	// its windows are sealed.
	place(g *group, t int64) (p *pane, late bool)
	// changed touches the windows of a pane whose rows have changed.
	changed(g *group, p *pane)
	// vacate follows changed when a row has left time t in a pane.
	vacate(g *group, p *pane, t int64)
	// lane returns the times of rows that can join a pane that has just changed
	// with no more ado, given that none of its windows has closed.
	lane(g *group, p *pane) span
	// value returns a slot that holds a window's rows.
	value(g *group, w *window) aggregate.Slot
	// seal frees what only a key's oldest window needed.
	seal(g *group, w *window)
}

// A line is things in order of their start. They mostly join at its end and
// leave at its head.
type line[T any] struct {
	entries []entry[T]
	head    int
}

type entry[T any] struct {
	start int64
	item  *T
}

func (l *line[T]) all() []entry[T] { return l.entries[l.head:] }
func (l *line[T]) len() int        { return len(l.entries) - l.head }
func (l *line[T]) at(i int) *T     { return l.entries[l.head+i].item }

// search returns how many things start before t.
func (l *line[T]) search(t int64) int {
	all := l.all()
	low, high := 0, len(all)
	switch {
	case high == 0 || all[high-1].start < t:
		return high
	case all[0].start >= t:
		return 0
	case all[high-2].start < t:
		return high - 1
	}
	for low < high {
		if middle := (low + high) / 2; all[middle].start < t {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// find returns the thing that starts at t, or nil, and its place.
func (l *line[T]) find(t int64) (*T, int) {
	i := l.search(t)
	if i < l.len() && l.all()[i].start == t {
		return l.at(i), i
	}
	return nil, i
}

// open makes room for n things at place i, and returns it.
func (l *line[T]) open(i, n int) []entry[T] {
	old := l.len()
	if len(l.entries)+n > cap(l.entries) {
		if l.head > old/2 {
			l.entries, l.head = l.entries[:copy(l.entries, l.all())], 0
		}
		l.entries = slices.Grow(l.entries, n)
	}
	l.entries = l.entries[:len(l.entries)+n]
	all := l.all()
	if i < old {
		copy(all[i+n:], all[i:old])
	}
	return all[i : i+n]
}

func (l *line[T]) insert(i int, start int64, item *T) { l.open(i, 1)[0] = entry[T]{start, item} }

// remove takes out the things at places [from, to).
func (l *line[T]) remove(from, to int) {
	switch {
	case to-from == l.len():
		l.entries, l.head = l.entries[:0], 0
	case from == 0:
		l.head += to
	default:
		l.entries = slices.Delete(l.entries, l.head+from, l.head+to)
	}
}

// A pool reuses things, as they were left.
type pool[T any] struct {
	free []*T
	made int
}

func (p *pool[T]) get() *T {
	if len(p.free) == 0 {
		more := make([]T, min(p.made+1, 256))
		for i := range more {
			p.free = append(p.free, &more[len(more)-1-i])
		}
		p.made += len(more)
	}
	item := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	return item
}

// next returns up to n of the things that get will return next.
func (p *pool[T]) next(n int) []*T { return p.free[max(len(p.free)-n, 0):] }

func (p *pool[T]) put(item *T) { p.free = append(p.free, item) }

// size allows for each thing's entry in a line, with room to spare.
func (p *pool[T]) size() int {
	var item T
	return p.made * int(unsafe.Sizeof(item)+2*unsafe.Sizeof(entry[T]{}))
}

// newWindow returns a window that is not yet in its key's line. If one with the
// same start has gone without that being sent, it is that one.
func (e *engine) newWindow(g *group, s span, p *pane) *window {
	w, i := g.gone.find(s.start)
	if w != nil {
		g.gone.remove(i, i+1)
		w.span, w.pane, w.gone = s, p, false
	} else {
		w = e.windows.get()
		*w = window{span: s, pane: p, opened: e.opened, group: g.id}
		e.opened++
	}
	if p != nil {
		p.window = w
	}
	return w
}

// dropWindows takes the windows at places [from, to), which have no rows left,
// out of a key's line.
func (e *engine) dropWindows(g *group, from, to int) {
	for _, at := range g.windows.all()[from:to] {
		w := at.item
		if w.gone, w.pane = true, nil; w.sent {
			w.end = w.sentEnd
		}
		g.gone.insert(g.gone.search(w.start), w.start, w)
		e.touch(w)
	}
	g.windows.remove(from, to)
}

func (e *engine) freeWindow(w *window) {
	e.output.forget(w.memo)
	e.windows.put(w)
}

func (e *engine) newPane(g *group, s span) *pane {
	p := e.panes.get()
	p.span, p.window, p.group, p.slot = s, nil, g.id, e.set.New()
	if e.ledger != nil {
		e.ledger.open(p)
	}
	return p
}

func (e *engine) freePane(p *pane) {
	e.unjoin(p)
	if e.ledger != nil {
		e.ledger.close(p)
	}
	e.set.Release(p.slot)
	e.panes.put(p)
}

// unjoin gives up a pane's join, and reports whether there was one.
func (e *engine) unjoin(p *pane) bool {
	slot := p.joined
	if slot != aggregate.None && slot != p.slot {
		e.set.Release(slot)
	}
	p.joined = aggregate.None
	return slot != aggregate.None
}

// slotOf returns a pane's slot, with all of its rows in it.
func (e *engine) slotOf(p *pane) aggregate.Slot {
	if e.ledger != nil {
		e.ledger.foldAll(p)
	}
	return p.slot
}
