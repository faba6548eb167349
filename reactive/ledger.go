package reactive

import (
	"math"
	"unsafe"
)

// none is the slot of no row. It stays empty, and comes before every row.
const none = 0

// A version is a row as it was computed once. Its slot is its place in the
// ledger, in the stores of rows and in the machine.
type version struct {
	time, arrival int64 // its place in its key's order
	rank          int64 // how many rows of its key are up to it
	prev, next    int32
	key, row      int32 // the ids of its key and its row key
	source        int32 // the slot that has its data, until it is computed
	shown         bool  // it passed the filter
	sealed        bool  // upstream has called it final
}

func (v *version) before(w *version) bool {
	return v.time < w.time || v.time == w.time && v.arrival < w.arrival
}

// A line is the rows of one key, in order: the newest that is final, then those
// that are held for revision.
type line struct {
	base, oldest, newest int32 // newest is base, and oldest means nothing, if none are held
	barrier              int64 // the rank up to which nothing can be placed before a row
}

func (l *line) holds() bool { return l.newest != l.base }

// A ledger has the current version of each row that is kept. A line changes only
// at its ends, so to change a row, those after it are lifted off and put back.
type ledger struct {
	versions []version
	lines    []line // by key
	free     []int32
	retired  []int32 // slots that are free once the pending steps are taken
}

func newLedger() ledger { return ledger{versions: []version{none: {time: math.MinInt64}}} }

// push adds v as the newest row of its key, and returns its slot.
func (d *ledger) push(v version) int32 {
	slot, l := int32(len(d.versions)), &d.lines[v.key]
	v.prev, v.rank = l.newest, d.versions[l.newest].rank+1
	if last := len(d.free) - 1; last >= 0 {
		slot, d.free = d.free[last], d.free[:last]
		d.versions[slot] = v
	} else {
		d.versions = append(d.versions, v)
	}
	if l.holds() {
		d.versions[l.newest].next = slot
	} else {
		l.oldest = slot
	}
	l.newest = slot
	return slot
}

// pop takes off the newest held row. Its slot can be read until recycle.
func (d *ledger) pop(l *line) int32 {
	slot := l.newest
	l.newest = d.versions[slot].prev
	d.release(slot)
	return slot
}

// advance makes the oldest held row the base, and returns it.
func (d *ledger) advance(l *line) int32 {
	d.release(l.base)
	l.base, l.oldest = l.oldest, d.versions[l.oldest].next
	return l.base
}

func (d *ledger) release(slot int32) {
	if slot != none {
		d.retired = append(d.retired, slot)
	}
}

func (d *ledger) recycle() { d.free, d.retired = append(d.free, d.retired...), d.retired[:0] }

func (d *ledger) size() int {
	return cap(d.versions)*int(unsafe.Sizeof(version{})) + cap(d.lines)*int(unsafe.Sizeof(line{})) + 4*(cap(d.free)+cap(d.retired))
}
