package timeseries

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
)

// filler keeps a blank window in the place of each that has closed without rows, from its
// key's first on.
//
// Blanks are in their key's list like other windows, and are sealed like them. Until then a
// late row turns one into a real window, and a correction turns a real one into a blank.
// Both go by way of a window that has gone, so it keeps its id and is sent as an UPDATE.
type filler struct {
	*windowTable
	grid     grid
	market   *market // or nil
	step     int64   // 0 on a calendar, whose windows are few
	previous bool    // a blank repeats something of the last window that has rows
	byKey    []filling
	sources  []int64 // by blank: the start of that window, if it was not sealed

	skipped int64 // gaps that were too long to fill
	short   span  // a gap that was found not to be
	changed []id
}

// filling is where a key stands in sending its empty windows.
type filling struct {
	next span // the window to send if it stays empty; at maxTime until there is one
	// from is the end of a window from which on all are filled, whatever becomes of the
	// rows that can still change; or maxTime.
	from   int64
	opened int64 // stands for when an empty window was opened
	memo   int32 // the metrics of the last sealed window that had rows
}

var notFilling = filling{next: span{maxTime, maxTime}, from: maxTime}

// due returns when a key's next empty window closes; never, if f is nil. It ends a visit.
func (f *filler) due(key int32) int64 {
	if f == nil {
		return maxTime
	}
	k, clock, first := &f.byKey[key], f.keys[key].clock, &f.all[f.keys[key].windows.first]
	from := k.from
	if f.keys[key].windows.first != 0 && first.end <= clock {
		k.begin(first.opened)
		from = min(from, first.end)
	}
	if from == maxTime {
		k.next = notFilling.next
	} else {
		k.next = f.grid.after(max(clock, from-1))
	}
	return k.next.end
}

// begin gives a key that is not yet filling its place among the others.
func (k *filling) begin(opened int64) {
	if k.next.start == maxTime && k.from == maxTime {
		k.opened = opened
	}
}

// from notes a row that is between windows, since it may be its key's first.
func (f *filler) from(key int32, t int64) {
	k := &f.byKey[key]
	if next := f.grid.after(t); next.end > f.keys[key].clock {
		k.begin(f.opening)
		k.from = min(k.from, next.end)
	}
}

// stop returns how far to move a key's clock in one go. Filling stops at every window, so
// that a long silence is sent in order without being held in memory. It reports false
// if it skips the gap.
func (f *filler) stop(due, clock int64) (to int64, fills bool) {
	if f.skips(due, clock) {
		return clock, false
	}
	return due, true
}

// skips reports whether there are too many windows between two times, and counts that.
func (f *filler) skips(from, to int64) bool {
	if f.step == 0 || !beyond(to, from, maxFilled, f.step) || from >= f.short.start && to <= f.short.end {
		return false
	}
	if f.market != nil && !f.market.exceeds(from, to, maxFilled) {
		f.short = span{from, to}
		return false
	}
	f.skipped++
	return true
}

// openNext opens a key's next window if it closes by the given clock, unless rows have.
func (f *filler) openNext(key int32, clock int64) {
	next, open := f.byKey[key].next, f.firstOpen(key)
	if next.end > clock || open != 0 && f.all[open].start <= next.start {
		return
	}
	w := f.openBlank(key, next, open)
	if !f.all[f.all[w].prev].is(pending) { // or it would repeat what is out of date
		f.force(w)
	}
}

func (f *filler) openBlank(key int32, at span, before id) id {
	w := f.open(key, at, before)
	f.all[w].opened = f.byKey[key].opened
	f.all[w].flags |= blank
	f.findSource(w)
	f.touch(w)
	return w
}

func (f *filler) findSource(w id) {
	f.sources = grow.To(f.sources, len(f.all), 0)
	switch prev := f.all[w].prev; {
	case prev == 0:
		f.sources[w] = minTime
	case f.all[prev].is(blank):
		f.sources[w] = f.sources[prev]
	default:
		f.sources[w] = f.all[prev].start
	}
}

// sourceOf returns the memo of the last window with rows before a blank.
func (f *filler) sourceOf(w id) int32 {
	key, start := f.all[w].key, f.sources[w]
	if windows := &f.keys[key].windows; start >= f.all[windows.first].start {
		return f.all[f.startingAfter(windows, start-1)].other
	}
	return f.byKey[key].memo
}

// passed notes that a window is sealed.
func (f *filler) passed(w id) {
	r := &f.all[w]
	k := &f.byKey[r.key]
	k.begin(r.opened)
	k.from = min(k.from, r.end)
	if !r.is(blank) && f.previous {
		k.memo, r.other = r.other, k.memo
	}
}

// makeWay takes away the blanks that a row at time t is about to join.
func (f *filler) makeWay(key int32, t int64) {
	if f == nil || f.retain == 0 || t >= f.keys[key].clock {
		return
	}
	k := &f.keys[key]
	for w := f.endingAfter(&k.windows, t); w != 0 && f.all[w].start <= t && f.all[w].end <= k.clock; {
		next := f.all[w].next
		if f.all[w].is(blank) {
			f.dropBlank(w)
		}
		w = next
	}
}

func (f *filler) dropBlank(w id) {
	f.all[w].flags &^= blank
	f.drop(w)
}

// mend brings the blanks into line with the closed windows that a row has touched.
func (f *filler) mend() {
	if f == nil || f.retain == 0 {
		return
	}
	f.changed = f.changed[:0]
	for _, w := range f.touched {
		if r := &f.all[w]; r.end <= f.keys[r.key].clock {
			f.changed = append(f.changed, w)
		}
	}
	slices.SortFunc(f.changed, func(a, b id) int { return cmp.Compare(f.all[a].start, f.all[b].start) })
	for _, w := range f.changed {
		if !f.all[w].is(blank) {
			f.mendFrom(w)
		}
	}
}

// mendFrom mends from a window, which may have gone, up to the next that has rows.
func (f *filler) mendFrom(w id) {
	key, at := f.all[w].key, f.all[w].span
	windows, clock, k := &f.keys[key].windows, f.keys[key].clock, &f.byKey[key]
	next := f.startingAfter(windows, at.start)
	switch {
	case !f.all[w].is(gone):
		k.begin(f.all[windows.first].opened)
		at = f.grid.after(at.end)
	case f.before(windows, next) == 0 && at.end < k.from: // the key's first rows have gone
		for ; f.all[next].is(blank) && f.all[next].end < k.from; next = windows.first {
			f.dropBlank(next)
		}
		if !f.all[next].is(blank) {
			return
		}
		at = f.all[next].span
	}
	for at.end <= clock {
		switch r := f.all[next]; {
		case next != 0 && r.start == at.start:
			if !r.is(blank) || !f.previous {
				return
			}
			f.findSource(next)
			f.touch(next)
			next = r.next
		case next == 0 && f.skips(at.end, clock):
			return
		case next != 0 && f.skips(at.end, min(clock, r.end)):
			at = r.span
			continue
		default:
			f.openBlank(key, at, next)
		}
		at = f.grid.after(at.end)
	}
}

// saveKeys writes or reads where each key stands.
func (f *filler) saveKeys(t *snapshot.Table, keys []int32, m *memos) {
	t.Longs("fill.start", func(i int) *int64 { return &f.byKey[keys[i]].next.start })
	t.Longs("fill.end", func(i int) *int64 { return &f.byKey[keys[i]].next.end })
	t.Longs("fill.opened", func(i int) *int64 { return &f.byKey[keys[i]].opened })
	if f.retain > 0 {
		t.Longs("fill.from", func(i int) *int64 { return &f.byKey[keys[i]].from })
	}
	m.save(t, func(i int) *int32 { return &f.byKey[keys[i]].memo })
}

// saveBlanks writes or reads which windows are blank. Without retain, none outlives its sending.
func (f *filler) saveBlanks(t *snapshot.Table, windows []id) {
	if f == nil || f.retain == 0 {
		return
	}
	blanks := make([]bool, len(windows))
	for i, w := range windows {
		blanks[i] = f.all[w].is(blank)
	}
	t.Bools("blank", func(i int) *bool { return &blanks[i] })
	for i, w := range windows {
		f.all[w].set(blank, blanks[i])
	}
}

// resume works out what was not saved of a key.
func (f *filler) resume(key int32) {
	if f == nil {
		return
	}
	if k := &f.byKey[key]; f.retain == 0 {
		k.from = k.next.end
	}
	for w := f.keys[key].windows.first; w != 0; w = f.all[w].next {
		f.findSource(w)
	}
}
