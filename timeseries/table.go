package timeseries

import (
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
)

// windowTable holds every key's windows that are not sealed.
type windowTable struct {
	records
	index   *keys.Index
	keys    []keyState // by the key's id
	cursors []cursor   // likewise
	// goneOf has the windows that have lost their rows, until that has been sent. They
	// are apart since a session that has gone may overlap one that has not.
	goneOf map[int32]*list
	retain int64

	// touched lists the windows that the row or the move of the clock at hand has changed.
	touched []id
	// opening and generation are given to the windows that are opened now.
	opening    int64
	generation uint16
	// reserve is asked before many windows are opened at once.
	reserve func(bytes int) error
}

type keyState struct {
	windows list
	live    bool  // it has windows, or fills
	hasGone bool  // it is in goneOf
	clock   int64 // as of the last visit: no window has closed or been sealed since
	due     int64 // the clock at which the next one will
	queued  int64 // when the schedule will next visit
}

// A cursor lets a key's rows go straight to a pane, for as long as their times fit.
// It is open only while such a row changes nothing else.
type cursor struct {
	from   int64
	width  uint64 // 0 while it is closed
	newest int64  // the key's newest time
	slot   aggregate.Slot
	pane   id
}

func (c *cursor) fits(t int64) bool { return uint64(t-c.from) < c.width }

var (
	newKey    = keyState{clock: minTime, due: maxTime, queued: maxTime}
	newCursor = cursor{newest: minTime}
)

// sealed reports whether a key's window with the given end is sealed.
func (t *windowTable) sealed(key int32, end int64) bool {
	return plus(end, t.retain) <= t.keys[key].clock
}

// goneFrom returns the first of a key's windows that have gone.
func (t *windowTable) goneFrom(key int32) id {
	if !t.keys[key].hasGone {
		return 0
	}
	return t.goneOf[key].first
}

// open puts a window in its key's list, before another. If one with the same start has
// gone without that being sent, it is that one.
func (t *windowTable) open(key int32, at span, before id) id {
	var w id
	if t.goneFrom(key) != 0 {
		w = t.startingAfter(t.goneOf[key], at.start-1)
	}
	if w != 0 && t.all[w].start == at.start {
		t.forgetGone(w)
		t.all[w].span = at
	} else {
		w = t.take(key, at)
		t.all[w].opened = t.opening
	}
	t.all[w].generation = t.generation
	t.insert(&t.keys[key].windows, w, before)
	return w
}

// drop takes a window that has no rows left out of its key's list.
func (t *windowTable) drop(w id) {
	t.remove(&t.keys[t.all[w].key].windows, w)
	t.noteGone(w)
	t.touch(w)
}

func (t *windowTable) noteGone(w id) {
	r := &t.all[w]
	r.flags, r.slot = r.flags|gone, aggregate.None
	if t.goneOf[r.key] == nil {
		t.goneOf[r.key], t.keys[r.key].hasGone = new(list), true
	}
	t.insert(t.goneOf[r.key], w, t.startingAfter(t.goneOf[r.key], r.start))
}

func (t *windowTable) forgetGone(w id) {
	r := &t.all[w]
	r.flags &^= gone
	t.remove(t.goneOf[r.key], w)
	if t.goneOf[r.key].first == 0 {
		delete(t.goneOf, r.key)
		t.keys[r.key].hasGone = false
	}
}

// touch notes that a window has changed, for the sender to decide on.
func (t *windowTable) touch(w id) {
	if r := &t.all[w]; !r.is(touched) {
		r.flags, t.touched = r.flags|touched, append(t.touched, w)
	}
}

// force has the sender send a window, whatever the strategy.
func (t *windowTable) force(w id) {
	t.touch(w)
	t.all[w].flags |= urgent
}

// firstOpen returns a key's first window that has not closed.
func (t *windowTable) firstOpen(key int32) id {
	k := &t.keys[key]
	if k.windows.first == 0 || t.all[k.windows.first].end > k.clock {
		return k.windows.first
	}
	return t.endingAfter(&k.windows, k.clock)
}

// nextDue returns the clock at which one of a key's windows next closes or is sealed.
func (t *windowTable) nextDue(key int32) int64 {
	due, k := int64(maxTime), &t.keys[key]
	if k.windows.first != 0 {
		due = plus(t.all[k.windows.first].end, t.retain)
		if open := t.firstOpen(key); open != 0 {
			due = min(due, t.all[open].end)
		}
	}
	for w := t.goneFrom(key); w != 0; w = t.all[w].next {
		if end := t.all[w].end; end > k.clock {
			due = min(due, end)
		} else {
			due = min(due, plus(end, t.retain))
		}
	}
	return due
}

// allOpen returns the windows that have not closed.
func (t *windowTable) allOpen() (open []id) {
	for key := range int32(len(t.keys)) {
		for w := t.firstOpen(key); w != 0; w = t.all[w].next {
			open = append(open, w)
		}
	}
	return open
}

func (t *windowTable) size() int {
	return t.records.size() + t.index.Size() + grow.Bytes(t.keys) + grow.Bytes(t.cursors) + grow.Bytes(t.touched)
}
