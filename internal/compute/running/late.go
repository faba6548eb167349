package running

import (
	"math/bits"

	"github.com/weir/weir/internal/state/grow"
)

// This file finds the rows of a frame of time that holds a row which came late, in
// logarithmic time.
//
// A log's positions are cut into blocks of every power of two, each at a multiple of
// its size. A block knows the range of its times, so it is taken or left whole unless an
// edge of the frame falls within that range. Each block of two or more rows has a middle
// of its own, by which it is found in a ring.

type timeBlock struct {
	oldest, newest int64
	known          bool
	// summed says that the function has the statistic of the block's rows.
	summed bool
}

// lateRows is what a log needs once one of its rows has come late.
type lateRows struct {
	times  ring[int64]
	blocks ring[timeBlock] // nil until they are needed
}

func (l *lateRows) size() int {
	if l == nil {
		return 0
	}
	return grow.Bytes(l.times)
}

// noteTime records the time of the row that is being pushed. It forgets the blocks that end
// with that row, since it may have taken the position of another.
func (w *window[X, S, E, K]) noteTime(l *log[X, E, K], position, time int64) {
	if l.late == nil {
		l.late = &lateRows{times: make(ring[int64], len(l.ring))}
		for i := range l.ring {
			l.late.times[i] = l.ring[i].newest
		}
		w.lateBytes += l.late.size()
	}
	*l.late.times.at(position) = time
	for end, size := position+1, int64(2); l.late.blocks != nil && end%size == 0; size *= 2 {
		*l.late.blocks.at(end - size/2) = timeBlock{}
	}
}

// holdsLateRow reports whether the newest row's window is not simply head to end.
func (at *cursor) holdsLateRow() bool { return at.sorted > at.head }

// eachBlock calls visit, in order, for the largest blocks whose rows are all in the
// newest row's window. It reports false if that row is more than a span late, so that
// some of them may be gone.
func (w *window[X, S, E, K]) eachBlock(l *log[X, E, K], at *cursor, visit func(from, size int64)) bool {
	now := l.time(at.end - 1)
	if age(now, at.newest) > w.span {
		return false
	}
	if l.late.blocks == nil {
		l.late.blocks = make(ring[timeBlock], len(l.ring))
	}
	var descend func(from, size int64)
	descend = func(from, size int64) {
		switch b := l.block(from, size); {
		case b.oldest > now || b.newest <= now && age(b.newest, now) >= w.span:
		case b.newest <= now && age(b.oldest, now) < w.span:
			visit(from, size)
		default:
			descend(from, size/2)
			descend(from+size/2, size/2)
		}
	}
	for from := l.floor; from < at.end; {
		size := int64(1) << min(bits.TrailingZeros64(uint64(from)), bits.Len64(uint64(at.end-from))-1)
		descend(from, size)
		from += size
	}
	return true
}

func (l *log[X, E, K]) block(from, size int64) timeBlock {
	if size == 1 {
		time := l.time(from)
		return timeBlock{oldest: time, newest: time}
	}
	b := l.late.blocks.at(from + size/2)
	if !b.known {
		left, right := l.block(from, size/2), l.block(from+size/2, size/2)
		*b = timeBlock{oldest: min(left.oldest, right.oldest), newest: max(left.newest, right.newest), known: true}
	}
	return *b
}
