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
	// The newest row's prev and time are repeated here, which saves an amendment a
	// cache miss. prev is unknown if the row is sealed, or has only become the newest again.
	prev    int32
	time    int64
	barrier int64 // the rank up to which nothing can be placed before a row
}

const unknown = -1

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

// push adds a copy of v as the newest row of its key, and returns its slot.
func (d *ledger) push(v *version) int32 {
	slot, l := d.take(), &d.lines[v.key]
	added := &d.versions[slot]
	*added = *v
	added.prev, added.rank = l.newest, d.versions[l.newest].rank+1
	d.link(l, slot)
	return slot
}

// renew is pop and push for a version that is at first the same, and returns its slot.
func (d *ledger) renew(l *line) int32 {
	slot, old := d.take(), l.newest
	d.versions[slot], d.retired = d.versions[old], append(d.retired, old)
	d.link(l, slot)
	return slot
}

func (d *ledger) take() int32 {
	last := len(d.free) - 1
	if last < 0 {
		d.versions = append(d.versions, version{})
		return int32(len(d.versions) - 1)
	}
	slot := d.free[last]
	d.free = d.free[:last]
	return slot
}

// link makes slot the newest row of a line.
func (d *ledger) link(l *line, slot int32) {
	v := &d.versions[slot]
	if l.newest, l.prev, l.time = slot, v.prev, v.time; v.sealed {
		l.prev = unknown
	}
	if v.prev == l.base {
		l.oldest = slot
	} else {
		d.versions[v.prev].next = slot
	}
}

// seal marks a held row as one that upstream has called final, and returns its line.
func (d *ledger) seal(slot int32) *line {
	v := &d.versions[slot]
	l := &d.lines[v.key]
	if v.sealed = true; slot == l.newest {
		l.prev = unknown
	}
	return l
}

// pop takes off the newest held row. Its slot can be read until recycle.
func (d *ledger) pop(l *line) int32 {
	slot := l.newest
	l.newest, l.prev = d.versions[slot].prev, unknown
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
