package running

import (
	"iter"
	"sort"
	"sync/atomic"

	"github.com/weir/weir/internal/encoding/plain"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/grow"
)

// A ring holds the latest stretch of an endless sequence, by position. Its length
// is a power of two.
type ring[T any] []T

func (r ring[T]) at(position int64) *T { return &r[position&int64(len(r)-1)] }

// doubled returns a longer ring that holds the same positions from floor to end.
func (r ring[T]) doubled(floor, end int64, bytes *atomic.Int64) ring[T] {
	longer := make(ring[T], max(2*len(r), 1))
	for p := floor; p < end; p++ {
		*longer.at(p) = *r.at(p)
	}
	bytes.Add(int64(bytesOf(longer) - bytesOf(r)))
	return longer
}

// A cursor places a window in its key's log.
type cursor struct {
	head, end int64 // the window is the rows from head up to end
	floor     int64 // no later row can need those before floor
	sorted    int64 // from here on, no row is older than one before it
}

// An entry is a row in a log, with an E that the function keeps for it.
type entry[X, E any] struct {
	extra E
	cell[X]
}

// A stamp is a row's time, and the newest of its own and all before it.
type stamp struct{ time, newest int64 }

// A log is the rows of one key, with a K that the function keeps for it.
type log[X, E, K any] struct {
	cache K
	ring[entry[X, E]]
	stamps ring[stamp] // only in a frame of time
}

// windowState is a cursor, with an S that the function keeps for it.
type windowState[S any] struct {
	own S
	cursor
}

// A window is the part of a moving function that knows which rows are in its frame.
//
// In a frame of time, rows should come in order. For those that do not, rows are
// kept for a second span, and a window that has such a row is found by a scan.
type window[X, S, E, K any] struct {
	frame
	slots[windowState[S]]
	logs  []log[X, E, K]
	bytes atomic.Int64 // of the rings
}

func (w *window[X, S, E, K]) grow(keys, slots int) {
	w.slots.grow(keys, slots)
	w.logs = grow.To(w.logs, keys, log[X, E, K]{})
}

func (w *window[X, S, E, K]) forget(key, slot int32) {
	w.slots.forget(key, slot)
	w.bytes.Add(-int64(bytesOf(w.logs[key].ring) + bytesOf(w.logs[key].stamps)))
	w.logs[key] = log[X, E, K]{}
}

func (w *window[X, S, E, K]) size() int {
	return w.slots.size() + bytesOf(w.logs) + int(w.bytes.Load())
}

// times returns each row's time, which is the last argument; nil in a frame of rows.
// A row whose time is null is in no window, and its result is null.
func (f *frame) times(c *call) (times []int64, valid []byte) {
	if f.span == 0 {
		return nil, nil
	}
	v := c.args[len(c.args)-1]
	return v.Longs(), v.Validity()
}

// warmRows is how many steps warm prepares at a time.
const warmRows = 64

// warm reads both ends of the long windows that the steps from i on will move.
// In so short a loop the cache misses overlap, as they would not in the steps.
// The caller keeps the result only so that the reads are made.
func (w *window[X, S, E, K]) warm(s *Steps, i int) (read int64) {
	const long = 128
	if w.span == 0 && w.rows < long {
		return 0
	}
	for end := min(i+warmRows, len(s.Keys)); i < end; i++ {
		if l, at := &w.logs[s.Keys[i]], &w.states[s.From[i]].cursor; len(l.ring) >= long {
			read += oneIf(l.at(at.head+1).OK) + oneIf(l.at(at.head).OK) + oneIf(l.at(at.end).OK)
			if w.span > 0 {
				read += l.stamps.at(at.head).time + l.stamps.at(at.floor).time + l.stamps.at(at.end).time
			}
		}
	}
	return read
}

// push logs a row and moves the cursor over it. It keeps the rows from floor on.
func (w *window[X, S, E, K]) push(l *log[X, E, K], at *cursor, floor int64, x cell[X], time int64) {
	if at.end-floor >= int64(len(l.ring)) {
		l.ring = l.doubled(floor, at.end, &w.bytes)
		if w.span > 0 {
			l.stamps = l.stamps.doubled(floor, at.end, &w.bytes)
		}
	}
	l.at(at.end).cell = x
	if w.span > 0 {
		at.pushTime(l.stamps, time, w.span)
		return
	}
	at.end++
	at.head = max(at.end-w.rows, 0)
	at.floor = at.head
}

func (at *cursor) pushTime(stamps ring[stamp], time int64, span uint64) {
	newest := time
	if at.end > 0 {
		newest = max(time, stamps.at(at.end-1).newest)
	}
	*stamps.at(at.end) = stamp{time, newest}
	if at.end++; time < newest {
		at.sorted = at.end
	}
	at.head = firstWithin(stamps, at.head, at.end, newest, span)
	at.floor = firstWithin(stamps, at.floor, at.end, newest, 2*span)
}

// firstWithin returns the first position from p on that is less than span before
// now. After a few steps it bisects, since a row that ends a long silence may be
// corrected many times.
func firstWithin(stamps ring[stamp], p, end, now int64, span uint64) int64 {
	for limit := p + 8; p < limit; p++ {
		if age(stamps.at(p).newest, now) < span {
			return p
		}
	}
	return p + int64(sort.Search(int(end-p), func(i int) bool { return age(stamps.at(p+int64(i)).newest, now) < span }))
}

// jumbled reports whether the newest row's window is not simply head to end.
func (at *cursor) jumbled() bool { return at.sorted > at.head }

// inReach reports whether the newest row is at most a span late, so that all the
// rows of its window are still kept.
func (w *window[X, S, E, K]) inReach(l *log[X, E, K], at *cursor) bool {
	row := l.stamps.at(at.end - 1)
	return age(row.time, row.newest) <= w.span
}

// scan yields the values in the newest row's window of time.
func (w *window[X, S, E, K]) scan(l *log[X, E, K], at *cursor) iter.Seq[X] {
	return func(yield func(X) bool) {
		row := l.stamps.at(at.end - 1)
		for p := at.floor; p < at.end; p++ {
			t, e := l.stamps.at(p).time, l.at(p)
			if e.OK && t <= row.time && age(t, row.time) < w.span && !yield(e.X) {
				return
			}
		}
	}
}

// save writes the rows that later windows may hold.
func (w *window[X, S, E, K]) save(out *wire.Writer, key, slot int32) {
	l, at := &w.logs[key], &w.states[slot].cursor
	out.Int64(at.end - at.floor)
	for p := at.floor; p < at.end; p++ {
		if plain.Write(out, &l.at(p).cell); w.span > 0 {
			out.Int64(l.stamps.at(p).time)
		}
	}
}

func (w *window[X, S, E, K]) load(r *wire.Reader, key, slot int32) {
	var x cell[X]
	for n := r.Len(); n > 0 && r.Err() == nil; n-- {
		var time int64
		if plain.Read(r, &x); w.span > 0 {
			time = r.Int64()
		}
		w.push(&w.logs[key], &w.states[slot].cursor, 0, x, time)
	}
}
