package running

import (
	"math"
	"sort"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
)

// A ring holds the latest stretch of an endless sequence, by position. Its length
// is a power of two.
type ring[T any] []T

func (r ring[T]) at(position int64) *T { return &r[position&int64(len(r)-1)] }

// movedTo fills a longer ring with the positions from floor to end, and returns it.
func (r ring[T]) movedTo(longer ring[T], floor, end int64) ring[T] {
	for p := floor; p < end; p++ {
		*longer.at(p) = *r.at(p)
	}
	return longer
}

// A cursor places a window in its key's log.
type cursor struct {
	head, end int64 // the window is the rows from head up to end
	sorted    int64 // from here on, no row is older than one before it
	newest    int64 // the newest time so far
}

// An entry is a row in a log, with an E and a count that the function keeps for it.
type entry[X, E any] struct {
	extra  E
	x      X
	newest int64 // of its own time and all before it
	count  uint32
	ok     bool
}

func (e *entry[X, E]) cell() cell[X] { return cell[X]{e.x, e.ok} }

// A log is the rows of one key, with a K that the function keeps for it.
type log[X, E, K any] struct {
	cache K
	floor int64 // no step can need the rows before this one
	ring[entry[X, E]]
	late *lateRows // only once a row has come late
}

func (l *log[X, E, K]) time(position int64) int64 {
	if l.late == nil {
		return l.at(position).newest
	}
	return *l.late.times.at(position)
}

// windowState is a cursor, with an S that the function keeps for it.
type windowState[S any] struct {
	own S
	cursor
}

// A window is the part of a moving function that knows which rows are in its frame.
//
// In a frame of time, rows should come in order. For those that do not, rows are
// kept for a second span, and a window that has such a row is put together from blocks.
type window[X, S, E, K any] struct {
	extent
	slots[windowState[S]]
	logs      []log[X, E, K]
	rings     grow.Arena[entry[X, E]]
	lateBytes int
}

func (w *window[X, S, E, K]) grow(keys, slots int) {
	w.slots.grow(keys, slots)
	w.logs = grow.To(w.logs, keys, log[X, E, K]{})
}

func (w *window[X, S, E, K]) forget(key, slot int32) {
	w.slots.forget(key, slot)
	w.rings.Free(w.logs[key].ring)
	w.lateBytes -= w.logs[key].late.size()
	w.logs[key] = log[X, E, K]{}
}

func (w *window[X, S, E, K]) size() int {
	return w.slots.size() + grow.Bytes(w.logs) + w.rings.Size() + w.lateBytes
}

// read returns the rows whose values are all there, each row's time, and the rows that
// have one. A row whose time is null is in no window, and its result is null.
func (e *extent) read(c *call) (valid column.Bitmap, times []int64, timed column.Bitmap) {
	if e.span == 0 {
		return c.Valid(len(c.Args)), nil, nil
	}
	last := len(c.Args) - 1
	return c.Valid(last), c.Args[last].Longs(), c.Args[last].Validity()
}

func timeOf(times []int64, row int) int64 {
	if times == nil {
		return 0
	}
	return times[row]
}

// prefetch asks for the memory of the steps from i on. A step's rows can be found only from
// its log and its state, so those are asked for one stretch earlier.
func (w *window[X, S, E, K]) prefetch(s *Steps, i int) {
	end := min(i+prefetchRows, len(s.Keys))
	if end-i < 2 || w.rings.Size() < farBytes/4 {
		return
	}
	if end < len(s.Keys) {
		simd.Prefetch(w.logs, s.Keys[end:min(end+prefetchRows, len(s.Keys))])
		w.touch(s, end)
	}
	for j := i; j < end; j++ {
		if rows, at := w.logs[s.Keys[j]].ring, &w.states[s.From[j]].cursor; len(rows) > 0 {
			simd.PrefetchAt(rows.at(at.head))
			simd.PrefetchAt(rows.at(at.head + 2))
			simd.PrefetchAt(rows.at(at.end))
		}
	}
}

// push logs a row and moves the cursor over it. base is the key's earliest slot in use.
func (w *window[X, S, E, K]) push(l *log[X, E, K], at *cursor, base int32, x cell[X], time int64) {
	if uint64(at.end-l.floor) >= uint64(len(l.ring)) {
		w.makeRoom(l, at.end, &w.states[base].cursor)
	}
	e := l.at(at.end)
	e.x, e.ok = x.X, x.OK
	switch {
	case w.span > 0:
		if at.end == 0 || time >= at.newest {
			at.newest = time
		} else {
			at.sorted = at.end + 1
		}
		if time != at.newest || l.late != nil {
			w.noteTime(l, at.end, time)
		}
		e.newest = at.newest
		at.end++
		at.head = firstWithin(l.ring, at.head, at.end, at.newest, w.span)
	case w.rows > 0:
		at.end++
		at.head = max(at.end-w.rows, 0)
	default:
		at.end++
	}
}

// makeRoom raises a log's floor, and lengthens it unless that leaves room for some more rows.
func (w *window[X, S, E, K]) makeRoom(l *log[X, E, K], end int64, base *cursor) {
	l.floor = w.floorOf(l, base)
	if end-l.floor < int64(len(l.ring)-len(l.ring)/8) {
		return
	}
	old, n := l.ring, max(2*len(l.ring), 2)
	l.ring = old.movedTo(w.rings.Make(n), l.floor, end)
	w.rings.Free(old)
	if l.late != nil {
		w.lateBytes -= l.late.size()
		l.late = &lateRows{times: l.late.times.movedTo(make(ring[int64], n), l.floor, end)}
		w.lateBytes += l.late.size()
	}
}

// floorOf returns the first row that a step from a cursor can need.
func (w *window[X, S, E, K]) floorOf(l *log[X, E, K], at *cursor) int64 {
	switch {
	case w.rows > 0 || at.end == 0:
		return at.head
	case w.span > 0:
		return firstWithin(l.ring, l.floor, at.end, at.newest, 2*w.span)
	}
	return at.end
}

// firstWithin returns the first position from p on that is less than span before
// now. After a few steps it bisects, since a row that ends a long silence may be
// corrected many times.
func firstWithin[X, E any](rows ring[entry[X, E]], p, end, now int64, span uint64) int64 {
	for limit := p + 8; p < limit; p++ {
		if age(rows.at(p).newest, now) < span {
			return p
		}
	}
	return p + int64(sort.Search(int(end-p), func(i int) bool { return age(rows.at(p+int64(i)).newest, now) < span }))
}

// A savedRow is a row of a log in a snapshot.
type savedRow[X any] struct {
	cell[X]
	time, position int64
	// back says that it is past the cut of a two-stack window, on which the rounding depends.
	back bool
}

// saveRows writes or reads the rows that later windows may hold, as a child table.
// list appends a key's. load is given each key's, for the keys that have any.
func saveRows[X any](
	t *snapshot.Table, name string, timed bool,
	list func(rows []savedRow[X], i int) []savedRow[X], load func(rows []savedRow[X], i int),
) {
	var rows []savedRow[X]
	var parents []int32
	var child *snapshot.Table
	switch {
	case !t.Reading():
		for i := range t.Len() {
			rows = list(rows, i)
			parents = grow.To(parents, len(rows), int32(i))
		}
		child = t.AddChild(name, parents)
	case t.HasTable(name):
		child, parents = t.Child(name)
		rows = make([]savedRow[X], child.Len())
	default:
		return
	}
	snapshot.Fields(child, "value", func(i int) *X { return &rows[i].X })
	child.Bools("present", func(i int) *bool { return &rows[i].OK })
	child.Bools("back", func(i int) *bool { return &rows[i].back })
	if timed {
		child.Longs("time", func(i int) *int64 { return &rows[i].time })
		child.Longs("position", func(i int) *int64 { return &rows[i].position })
	}
	for from, to := 0, 0; t.Reading() && from < len(rows); from = to {
		for to < len(rows) && parents[to] == parents[from] {
			to++
		}
		load(rows[from:to], int(parents[from]))
	}
}

// appendRows appends the rows that steps from a slot can need. Those from mid on are back.
func (w *window[X, S, E, K]) appendRows(rows []savedRow[X], key, slot int32, mid int64) []savedRow[X] {
	l, at := &w.logs[key], &w.states[slot].cursor
	for p := w.floorOf(l, at); p < at.end; p++ {
		row := savedRow[X]{cell: l.at(p).cell(), back: p >= mid}
		if w.span > 0 {
			row.time, row.position = l.time(p), p
		}
		rows = append(rows, row)
	}
	return rows
}

// load pushes saved rows into an empty key and slot.
func (w *window[X, S, E, K]) load(rows []savedRow[X], key, slot int32) {
	l, at := &w.logs[key], &w.states[slot].cursor
	if len(rows) > 0 && rows[0].position > 0 {
		first := min(rows[0].position, math.MaxInt64/2)
		l.ring, l.floor = w.rings.Make(2), first
		*at = cursor{head: first, end: first, newest: rows[0].time}
	}
	for _, row := range rows {
		w.push(l, at, slot, row.cell, row.time)
	}
}

func (w *window[X, S, E, K]) save(t *snapshot.Table, name string, keys, slots []int32) {
	saveRows(t, name, w.span > 0,
		func(rows []savedRow[X], i int) []savedRow[X] { return w.appendRows(rows, keys[i], slots[i], 0) },
		func(rows []savedRow[X], i int) { w.load(rows, keys[i], slots[i]) })
}
