package reactive

import (
	"math"

	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
)

const none = rowstate.None

// empty is the version of no row. Its state is that before a key's first.
const empty = 0

// history has each key's rows in order: the newest that is final, then those that are
// held for revision.
//
// A row is known by its number, which is that of the data it first came with, and is its
// handle downstream. Each time that it is computed it gets a new version, which is a
// slot in the machine and in the store of metrics. Neither kind of number is used again
// before the pending steps have been taken.
type history struct {
	rows  []row  // by number
	shown []bool // by version: it passed the filter, if there is one
	lines []line // by key

	numbers, versions               grow.Pool
	retiredNumbers, retiredVersions []int32
	rings                           grow.Arena[entry]
}

type row struct {
	standing
	position int64 // in its key's line
	key      int32
	id       int32 // in the resolver, or none
	data     int32 // the number of its current data
	version  int32
	sealed   bool // upstream has called it final
}

// A standing is where a row belongs in its key's order.
type standing struct{ time, place int64 }

func (s standing) before(t standing) bool {
	return s.time < t.time || s.time == t.time && s.place < t.place
}

// A line is the rows of one key. It changes only at its ends, so to change a row, those
// after it are lifted off and put back.
type line struct {
	ring       []entry // by position; its length is a power of two
	first, end int64   // the rows that are held
	base       entry   // the one before them
	newest     standing
	barrier    int64 // nothing can be placed before a row below this position
}

// An entry repeats a row's version and data, so that the row need not be read to free them.
type entry struct{ row, version, data int32 }

var noEntry = entry{none, empty, none}

func (l *line) at(position int64) *entry { return &l.ring[position&int64(len(l.ring)-1)] }

// last returns the newest row, held or not.
func (l *line) last() entry {
	if l.end == l.first {
		return l.base
	}
	return *l.at(l.end - 1)
}

// precedes reports whether a row of the given standing would come before the newest.
func (l *line) precedes(s standing) bool { return s.before(l.newest) }

var beforeAll = standing{math.MinInt64, math.MinInt64}

func newHistory() history {
	h := history{shown: []bool{empty: false}}
	h.versions.Take()
	return h
}

// final reports whether a row has left the held ones.
func (h *history) final(number int32) bool {
	return h.rows[number].position < h.lines[h.rows[number].key].first
}

// push makes a row the newest of its key, in a new version, and returns the version before it.
func (h *history) push(number int32) (from int32) {
	r := &h.rows[number]
	l := &h.lines[r.key]
	from = l.last().version
	if l.end-l.first == int64(len(l.ring)) {
		h.lengthen(l)
	}
	r.position, r.version = l.end, h.versions.Take()
	*l.at(l.end), l.newest = entry{number, r.version, r.data}, r.standing
	l.end++
	return from
}

func (h *history) lengthen(l *line) {
	old := line{ring: l.ring}
	l.ring = h.rings.Make(max(2*len(old.ring), 2))
	for p := l.first; p < l.end; p++ {
		*l.at(p) = *old.at(p)
	}
	h.rings.Free(old.ring)
}

// pop takes off the newest held row of a line, and returns it. Its version can be read until recycle.
func (h *history) pop(l *line) int32 {
	e := l.last()
	l.end--
	h.retiredVersions, l.newest = append(h.retiredVersions, e.version), beforeAll
	if last := l.last(); last.row != none {
		l.newest = h.rows[last.row].standing
	}
	return e.row
}

// advance makes the oldest held row of a line its base, and returns it.
func (h *history) advance(l *line) int32 {
	h.dropBase(l)
	l.base = *l.at(l.first)
	l.first++
	return l.base.row
}

func (h *history) dropBase(l *line) {
	if l.base.row != none {
		h.retiredVersions = append(h.retiredVersions, l.base.version)
		h.discardRow(l.base.row, l.base.data)
	}
	l.base = noEntry
}

// recycle frees the retired versions and numbers.
func (h *history) recycle() {
	h.numbers.PutAll(h.retiredNumbers)
	h.versions.PutAll(h.retiredVersions)
	h.retiredNumbers, h.retiredVersions = h.retiredNumbers[:0], h.retiredVersions[:0]
}

// discard retires a number that is no row's, but only had some data.
func (h *history) discard(number int32) { h.retiredNumbers = append(h.retiredNumbers, number) }

// discardRow retires the number of a row, and that of its data.
func (h *history) discardRow(number, data int32) {
	h.discard(number)
	if data != number {
		h.discard(data)
	}
}

func (h *history) size() int {
	return grow.Bytes(h.rows) + grow.Bytes(h.shown) + grow.Bytes(h.lines) + h.rings.Size()
}
