package model

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Reading is an input row of a window step.
type Reading struct {
	ID, Key, Flag string
	Time          time.Duration // since the epoch
	NoTime        bool
	X, Y          any // float64 or nil
}

// Bar is an output row of a window step, with the rows that its metrics are of.
type Bar struct {
	Key        string
	Start, End time.Duration
	Rows       []*Reading // in order of arrival; none if it is filled
	Flag       string
	Closed     bool
	Day        time.Duration // the trading day

	byArrival        bool
	hasStart, hasEnd bool // it has the instant at that bound
}

func (b Bar) has(t time.Duration) bool {
	return (t > b.Start || t == b.Start && b.hasStart) && !b.endsBy(t)
}

func (b Bar) endsBy(clock time.Duration) bool { return clock > b.End || clock == b.End && !b.hasEnd }

// Windows is a window step. After every event it works out all windows afresh
// from the rows, and compares them with those before.
type Windows struct {
	Size, Step, Offset, Gap, Delay, Retain time.Duration
	ClosedRight, StreamClock               bool
	Emit                                   string
	Resend, ClosedColumn, Fill             bool
	RowKey                                 bool // otherwise an UPDATE replaces its key's newest row

	Hours *Hours // with a Size, or else in windows of a day

	Sent      []Bar
	Outside   []*Reading
	Final     int // how many windows were sealed after being sent
	Unmatched int

	rows      []*Reading
	revisable map[string]*Reading
	keys      map[string]*windowKey
	frames    []*frame
	watermark time.Duration
	opened    int
}

type windowKey struct {
	newest, clock, sealedTo time.Duration
	fillFrom                time.Duration
	fillRank                int
}

// A frame is a window that is not sealed, or whose DELETE has yet to be sent.
type frame struct {
	Bar
	opened  int
	changed bool
	last    *Bar // as it was sent
}

// Far beyond any time in a test, but safe to add to.
const longAgo, farOff = time.Duration(math.MinInt64 / 2), time.Duration(math.MaxInt64 / 2)

func (w *Windows) key(name string) *windowKey {
	if w.keys == nil {
		w.keys, w.revisable, w.watermark = map[string]*windowKey{}, map[string]*Reading{}, longAgo
	}
	if w.keys[name] == nil {
		w.keys[name] = &windowKey{newest: longAgo, clock: longAgo, sealedTo: longAgo, fillFrom: farOff}
	}
	return w.keys[name]
}

func (w *Windows) endless() bool { return w.Size == 0 && w.Gap == 0 && w.Hours == nil }

func (w *Windows) closed(b Bar) bool { return b.endsBy(w.key(b.Key).clock) }
func (w *Windows) sealed(b Bar) bool { return b.endsBy(w.key(b.Key).clock - w.Retain) }

// grid returns the windows that start from about a size before from, up to to.
func (w *Windows) grid(key string, from, to time.Duration) (all []Bar) {
	if w.Hours != nil {
		return w.Hours.windows(key, from, to, w.Size, w.ClosedRight)
	}
	from -= w.Size + w.Step
	for start := from - (from-w.Offset)%w.Step - w.Step; start <= to; start += w.Step {
		all = append(all, Bar{Key: key, Start: start, End: start + w.Size, hasStart: !w.ClosedRight, hasEnd: w.ClosedRight})
	}
	return all
}

func (w *Windows) around(r *Reading) []Bar {
	if w.Hours != nil && !w.Hours.trades(r.Time) {
		return nil
	}
	return slices.DeleteFunc(w.grid(r.Key, r.Time, r.Time), func(b Bar) bool { return !b.has(r.Time) })
}

// windowsOf returns the windows of one of rows, sealed or not.
func (w *Windows) windowsOf(r *Reading, rows []*Reading) []Bar {
	switch {
	case w.endless():
		return []Bar{{Key: r.Key, End: farOff}}
	case w.Gap == 0:
		return w.around(r)
	}
	session := Bar{Key: r.Key, Start: r.Time, End: r.Time + w.Gap}
	for grew := true; grew; {
		before := session
		for _, other := range rows {
			if other.Key == r.Key && other.Time < session.End && other.Time+w.Gap > session.Start {
				session.Start, session.End = min(session.Start, other.Time), max(session.End, other.Time+w.Gap)
			}
		}
		grew = before.Start != session.Start || before.End != session.End
	}
	return []Bar{session}
}

// Push applies a row, and reports whether it was accepted.
func (w *Windows) Push(r *Reading) bool {
	k, identity := w.key(r.Key), r.Key
	if w.RowKey {
		identity = r.ID
	}
	if r.Flag == "DELETE" && w.RowKey && w.revisable[identity] != nil {
		w.rows = slices.DeleteFunc(w.rows, func(old *Reading) bool { return old == w.revisable[identity] })
		w.review(r.Key)
		return true
	}
	if r.Flag == "NEW" && !w.RowKey {
		delete(w.revisable, identity)
	}
	if r.Flag != "NEW" && r.Flag != "UPDATE" || r.NoTime {
		return false
	}
	if !w.endless() {
		k.newest = max(k.newest, r.Time)
		w.moveClocks()
	}
	windows := w.windowsOf(r, w.rows)
	if r.Time < k.sealedTo || len(windows) > 0 && w.sealed(windows[len(windows)-1]) {
		return false
	}
	if len(windows) == 0 && w.Hours != nil {
		w.Outside = append(w.Outside, r)
	} else if len(windows) == 0 {
		w.fillAfter(r)
	}
	if old := w.revisable[identity]; old != nil {
		w.rows[slices.Index(w.rows, old)] = r
	} else {
		w.rows = append(w.rows, r)
		if r.Flag == "UPDATE" {
			w.Unmatched++
		}
	}
	w.revisable[identity] = r
	w.review(r.Key)
	return true
}

func (w *Windows) fillAfter(r *Reading) {
	all := w.grid(r.Key, r.Time, r.Time+w.Step)
	if next := all[slices.IndexFunc(all, func(b Bar) bool { return !b.endsBy(r.Time) })]; !w.closed(next) {
		w.opened++
		w.startFilling(next, w.opened)
	}
}

func (w *Windows) startFilling(from Bar, rank int) {
	k := w.key(from.Key)
	if k.fillFrom == farOff {
		k.fillRank = rank
	}
	k.fillFrom = min(k.fillFrom, from.Start)
}

// review works out the windows again after a row of the given key, and sends what must go at once.
func (w *Windows) review(key string) {
	now := map[*frame]Bar{}
	for _, first := range []bool{true, false} { // the row's own key opens its windows first
		for _, r := range w.rows {
			for _, b := range w.windowsOf(r, w.rows) {
				if (r.Key == key) == first && (w.Gap > 0 || !w.sealed(b)) {
					f := w.frame(b)
					b.Rows = now[f].Rows
					b.Rows = append(b.Rows, r)
					now[f] = b
				}
			}
		}
	}
	w.send(func(f *frame) bool {
		b, hasRows := now[f]
		if slices.Equal(f.Rows, b.Rows) {
			return false
		}
		f.Rows, f.changed = b.Rows, true
		if hasRows {
			f.End = b.End
		} else if f.last != nil {
			f.End = f.last.End
		}
		return w.Emit == "immediate" || !hasRows && f.last == nil || w.sealed(f.Bar) ||
			w.Emit == "close" && (f.last != nil || w.closed(f.Bar))
	})
}

func (w *Windows) frame(b Bar) *frame {
	for _, f := range w.frames {
		if f.Key == b.Key && f.Start == b.Start {
			return f
		}
	}
	w.opened++
	w.frames = append(w.frames, &frame{Bar: b, opened: w.opened})
	return w.frames[len(w.frames)-1]
}

func (w *Windows) commonClock() time.Duration {
	clock := w.watermark
	for _, k := range w.keys {
		if w.StreamClock {
			clock = max(clock, k.newest-w.Delay)
		}
	}
	return clock
}

func (w *Windows) moveClocks() {
	w.setClocks(func(k *windowKey) time.Duration { return max(w.commonClock(), k.newest-w.Delay) })
}

func (w *Windows) setClocks(clock func(*windowKey) time.Duration) {
	before := map[string]time.Duration{}
	for name, k := range w.keys {
		before[name], k.clock = k.clock, clock(k)
	}
	closing := func(b Bar) bool { return w.closed(b) && !b.endsBy(before[b.Key]) }
	if w.Fill {
		w.openBlanks(before, closing)
	}
	w.send(func(f *frame) bool {
		switch {
		case !closing(f.Bar):
		case w.Emit == "close":
			return f.last == nil
		case w.Emit == "batch":
			f.changed = f.changed || w.ClosedColumn
		case w.ClosedColumn || w.Resend || f.changed:
			return true
		}
		return f.changed && w.sealed(f.Bar)
	})
}

func (w *Windows) openBlanks(before map[string]time.Duration, closing func(Bar) bool) {
	for _, f := range w.oldestFirst() {
		if closing(f.Bar) {
			w.startFilling(f.Bar, f.opened)
		}
	}
	for name, k := range w.keys {
		if k.fillFrom == farOff || k.clock > farOff {
			continue
		}
		for _, b := range w.grid(name, max(before[name], k.fillFrom), k.clock) {
			if b.Start >= k.fillFrom && closing(b) {
				if f := w.frame(b); f.Rows == nil {
					f.Rows, f.opened = []*Reading{}, k.fillRank
				}
			}
		}
	}
}

func (w *Windows) oldestFirst() []*frame {
	slices.SortFunc(w.frames, func(a, b *frame) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.opened, b.opened))
	})
	return w.frames
}

// send sends the windows that are wanted, then forgets what is sealed.
func (w *Windows) send(wanted func(*frame) bool) {
	for _, f := range w.oldestFirst() {
		if !wanted(f) {
			continue
		}
		b := f.Bar
		switch b.Flag, b.Closed = "NEW", w.closed(b); {
		case b.Rows == nil && f.last == nil:
			f.changed = false
			continue
		case b.Rows == nil:
			b = *f.last
			b.Flag = "DELETE"
		case f.last != nil:
			b.Flag = "UPDATE"
		}
		w.Sent, f.last, f.changed = append(w.Sent, b), &b, false
	}
	w.forget()
}

func (w *Windows) forget() {
	needed, busy := map[*Reading]bool{}, map[string]bool{}
	w.frames = slices.DeleteFunc(w.frames, func(f *frame) bool {
		if f.Rows == nil && !f.changed {
			return true
		}
		if w.sealed(f.Bar) {
			w.Final++
			if w.Gap > 0 {
				w.key(f.Key).sealedTo = f.End
			}
			return true
		}
		for _, r := range f.Rows {
			needed[r] = true
		}
		busy[f.Key] = true
		return false
	})
	w.rows = slices.DeleteFunc(w.rows, func(r *Reading) bool { return !needed[r] })
	for identity, r := range w.revisable {
		if !needed[r] {
			delete(w.revisable, identity)
		}
	}
	for name, k := range w.keys {
		if !busy[name] && w.commonClock() >= max(k.newest-w.Delay, k.sealedTo+w.Gap+w.Retain) {
			k.sealedTo = longAgo
		}
	}
}

// Watermark applies a watermark.
func (w *Windows) Watermark(at time.Duration) {
	w.key("")
	if !w.endless() {
		w.watermark = max(w.watermark, at)
		w.moveClocks()
	}
}

// Finalize applies a Final.
func (w *Windows) Finalize(id string) { delete(w.revisable, id) }

// Flush ends a batch or a period.
func (w *Windows) Flush() {
	w.send(func(f *frame) bool { return f.changed || w.Resend && !w.closed(f.Bar) })
}

// Open returns the open windows.
func (w *Windows) Open() (open []Bar) {
	for _, f := range w.oldestFirst() {
		if f.Rows != nil && !w.closed(f.Bar) {
			open = append(open, f.Bar)
		}
	}
	return open
}

// End ends the input.
func (w *Windows) End() { w.setClocks(func(*windowKey) time.Duration { return farOff + farOff/2 }) }
