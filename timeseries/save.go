package timeseries

import (
	"cmp"
	"errors"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
)

// The saved state is the clocks; the keys; each key's windows and panes; and each pane's
// kept rows. What can be worked out again is left out: joins, marks, cursors and the schedule.

func (e *engine) Save() ([]byte, error) { return e.Snapshot().Bytes() }

func (e *engine) Restore(state []byte) error {
	if err := snapshot.Restore(state, e.readFormat1, e.restore); err != nil {
		return err
	}
	return e.resume()
}

func (e *engine) Snapshot() *snapshot.Snapshot {
	s, t := snapshot.New(), e.table
	e.saveClocks(s)
	e.saveStatistics(s)
	keys := slices.DeleteFunc(t.index.IDs(), e.forgotten)
	saved := t.index.Snapshot(s, "keys", e.config.Key, keys)
	e.saveKeys(saved, keys)
	e.ttl.Snapshot(saved, keys)

	list := func() []int32 { return make([]int32, 0, len(keys)) }
	windows, panes, windowKeys, paneKeys := list(), list(), list(), list()
	for row, key := range keys {
		for _, first := range []id{t.keys[key].windows.first, t.goneFrom(key)} {
			for w := first; w != 0; w = t.all[w].next {
				windows, windowKeys = append(windows, w), append(windowKeys, int32(row))
			}
		}
		for p := cmp.Or(e.shape.panesOf(key), &t.keys[key].windows).first; p != 0; p = t.all[p].next {
			if !t.all[p].is(blank) {
				panes, paneKeys = append(panes, p), append(paneKeys, int32(row))
			}
		}
	}
	e.saveWindows(saved.AddChild("windows", windowKeys), windows)
	e.snapshotPanes(saved.AddChild("panes", paneKeys), panes)
	return s
}

func (e *engine) restore(s *snapshot.Snapshot) {
	t := e.table
	e.saveClocks(s)
	e.restoreStatistics(s)
	saved := t.index.Restore(s, "keys", e.config.Key)
	e.fitKeys()
	e.saveKeys(saved, grow.Count(nil, saved.Len()))
	e.ttl.Restore(saved)

	child, keys := saved.Child("windows")
	windows := make([]id, len(keys))
	for i, key := range keys {
		windows[i] = t.take(key, span{})
	}
	e.saveWindows(child, windows)
	for _, w := range windows {
		if !e.enter(w) {
			s.Failf("has windows out of order")
		}
	}
	e.restorePanes(saved.Child("panes"))
}

func (e *engine) saveClocks(s *snapshot.Snapshot) {
	clocks := s.Clocks()
	clocks.Long("arrived", &e.input.Count)
	clocks.Long("newest", &e.clock.newest)
	clocks.Long("watermark", &e.clock.watermark)
	clocks.Long("announceAt", &e.announceAt)
	clocks.Long("jump.run", &e.clock.jumps.run)
	clocks.Long("jump.last", &e.clock.jumps.last)
	s.Counts().Long("unmatchedUpdates", &e.unmatched)
	if e.filler != nil {
		s.Counts().Long("skippedFills", &e.filler.skipped)
	}
	if e.market != nil {
		s.Counts().Long(Outside, &e.market.diverted)
	}
}

// saveStatistics writes the generation in which each statistic was added. A window of an
// earlier one lacks some of its rows.
func (e *engine) saveStatistics(s *snapshot.Snapshot) {
	var names []string
	for _, call := range e.calls {
		names = append(names, call.Spelling())
	}
	t := s.AddShared("statistics", len(names))
	t.Put("name", column.Strings(names))
	t.PutLongs("generation", func(i int) int64 { return int64(grow.To(e.output.since, len(names), 0)[i]) })
	snapshot.Fields(s.Clocks(), "generation", func(int) *uint16 { return &e.table.generation })
}

func (e *engine) restoreStatistics(s *snapshot.Snapshot) {
	t, known := s.Table("statistics"), map[string]uint16{}
	names := t.Get("name", column.String)
	for i, generation := range t.GetLongs("generation") {
		known[names.Text(i)] = uint16(generation)
	}
	snapshot.Fields(s.Clocks(), "generation", func(int) *uint16 { return &e.table.generation })
	since, next := make([]uint16, len(e.calls)), e.table.generation+1
	for i, call := range e.calls {
		generation, ok := known[call.Spelling()]
		if !ok {
			generation, e.table.generation = next, next
		}
		since[i] = generation
	}
	if e.table.generation > 0 {
		e.output.since = since
	}
}

func (e *engine) saveKeys(t *snapshot.Table, keys []int32) {
	if !e.clock.shared && !e.config.endless() {
		t.Longs("newest", func(i int) *int64 { return &e.table.cursors[keys[i]].newest })
	}
	e.shape.save(t, keys)
	if e.filler != nil {
		e.filler.saveKeys(t, keys, &e.output.memos)
	}
}

func (e *engine) saveWindows(t *snapshot.Table, windows []id) {
	all := e.table.all
	if !e.config.endless() {
		t.Longs("start", func(i int) *int64 { return &all[windows[i]].start })
		t.Longs("end", func(i int) *int64 { return &all[windows[i]].end })
	}
	t.Longs("opened", func(i int) *int64 { return &all[windows[i]].opened })
	if e.table.generation > 0 && t.Wants("generation") {
		snapshot.Fields(t, "generation", func(i int) *uint16 { return &all[windows[i]].generation })
	}
	if !e.config.revisable() {
		return
	}
	for k, name := range []string{"sent", "sentClosed", "gone", "pending"} {
		flag, values := []flags{sent, sentClosed, gone, pending}[k], make([]bool, len(windows))
		for i, w := range windows {
			values[i] = all[w].is(flag)
		}
		t.Bools(name, func(i int) *bool { return &values[i] })
		for i, w := range windows {
			all[w].set(flag, values[i])
		}
	}
	e.filler.saveBlanks(t, windows)
	if e.sender.sentEnds != nil {
		e.sender.sentEnds = grow.To(e.sender.sentEnds, len(all), 0)
		for _, w := range windows {
			e.sender.sentEnds[w] *= reduce.OneIf(all[w].is(sent))
		}
		t.Longs("sentEnd", func(i int) *int64 { return &e.sender.sentEnds[windows[i]] })
	}
	e.output.memos.save(t, func(i int) *int32 { return &all[windows[i]].other })
}

// enter puts a window that has been read at the end of its key's list, unless it does not belong there.
func (e *engine) enter(w id) bool {
	t := e.table
	r := &t.all[w]
	if e.config.endless() {
		r.span = allTime{}.after(0)
	}
	if r.is(pending) {
		e.sender.waiting = append(e.sender.waiting, w)
	}
	windows := &t.keys[r.key].windows
	switch {
	case r.is(gone):
		t.noteGone(w)
	case r.start < r.end && (windows.last == 0 || t.all[windows.last].start < r.start):
		t.insert(windows, w, 0)
	default:
		return false
	}
	return true
}

func (e *engine) snapshotPanes(t *snapshot.Table, panes []id) {
	all := e.table.all
	if len(panes) > 0 && e.shape.panesOf(all[panes[0]].key) != nil {
		t.PutLongs("start", func(i int) int64 { return all[panes[i]].start })
		t.PutLongs("end", func(i int) int64 { return all[panes[i]].end })
	}
	slots := panes
	for i, p := range panes {
		slots[i] = all[p].slot
	}
	if e.panes.kept == nil {
		e.panes.set.Save(t, slots, slots)
	} else {
		e.panes.kept.snapshot(t, slots, e.input.stream)
	}
}

func (e *engine) restorePanes(t *snapshot.Table, keys []int32) {
	var starts, ends []int64
	if t.Has("start") {
		starts, ends = t.GetLongs("start"), t.GetLongs("end")
	}
	slots, previous := make([]aggregate.Slot, len(keys)), id(0)
	for i, key := range keys {
		var at span
		if starts != nil {
			at = span{starts[i], ends[i]}
		}
		if previous = e.restorePane(key, at, previous); previous == 0 {
			t.Failf("has a pane that belongs to no window")
			return
		}
		slots[i] = e.table.all[previous].slot
	}
	if e.panes.kept == nil {
		e.panes.set.Save(t, slots, slots)
	} else {
		e.panes.kept.restore(t, slots, e.input.stream)
	}
}

// restorePane opens the pane that follows another, or returns none if it cannot.
func (e *engine) restorePane(key int32, at span, previous id) id {
	t := e.table
	first, panes := t.keys[key].windows.first, e.shape.panesOf(key)
	if first == 0 || panes != nil && (at.start >= at.end || panes.last != 0 && t.all[panes.last].end > at.start) {
		return 0
	}
	switch s := e.shape.(type) {
	case *sliding:
		return s.openPane(panes, key, at, 0)
	case *endless:
		if t.all[first].slot == aggregate.None {
			t.all[first].slot = e.panes.set.New()
		}
		return s.addPane(key, at.start, 0)
	}
	if previous != 0 && t.all[previous].key == key {
		first = t.all[previous].next
	}
	for t.all[first].is(blank) {
		first = t.all[first].next
	}
	if first != 0 {
		t.all[first].slot = e.panes.open(first)
	}
	return first
}

// resume works out what was not saved.
func (e *engine) resume() error {
	t, o := e.table, e.output
	if err := e.market.checkWindows(t); err != nil {
		return err
	}
	e.schedule.active = e.schedule.active || e.clock.watermark != minTime
	if e.panes.kept != nil {
		e.panes.kept.Count = e.input.Count
	}
	for key := range int32(len(t.keys)) {
		k := &t.keys[key]
		k.clock = e.clockOf(key)
		if k.windows.first != 0 && (t.sealed(key, t.all[k.windows.first].end) || !e.covered(key)) {
			return errors.New("saved state has a window that is sealed, or has no rows")
		}
		e.filler.resume(key)
		e.freeSealed(key)
		for w := k.windows.first; w != 0 && o.memos.store != nil; w = t.all[w].next {
			if r := &t.all[w]; r.is(sent) && !r.is(blank) && r.other == fillMemo { // format 1 left out those that it could compute
				e.shape.emit(w, false)
				o.add(w, rowstate.Update)
			}
		}
	}
	_, err := o.peek()
	return err
}

// covered reports whether each of a key's windows has a pane.
func (e *engine) covered(key int32) bool {
	t, panes := e.table, e.shape.panesOf(key)
	for w := t.keys[key].windows.first; w != 0; w = t.all[w].next {
		r := &t.all[w]
		if r.is(blank) {
			continue
		}
		if _, slides := e.shape.(*sliding); slides {
			if p := t.endingAfter(panes, r.start); p == 0 || t.all[p].start >= r.end {
				return false
			}
		} else if r.slot == aggregate.None {
			return false
		}
	}
	return true
}
