package timeseries

import "github.com/weir/weir/internal/compute/aggregate"

// barMarks holds the state of a long open bar after every so many of its rows, so that a
// correction costs only the rows from the last mark before it. Bags cannot be copied, so a
// set that has one gets no marks.
type barMarks struct {
	condition, metrics marks
}

type marks []aggregate.Slot

// keep gives up all but the first n marks.
func (m *marks) keep(set *aggregate.Set, n int) {
	for n < len(*m) {
		last := len(*m) - 1
		set.Release((*m)[last])
		*m = (*m)[:last]
	}
}

// resume returns a new slot with the state at the last mark.
func (m marks) resume(set *aggregate.Set) aggregate.Slot {
	slot := set.New()
	if len(m) > 0 {
		set.Copy(slot, m[len(m)-1])
	}
	return slot
}

func (m *marks) add(set *aggregate.Set, slot aggregate.Slot) {
	mark := set.New()
	set.Copy(mark, slot)
	*m = append(*m, mark)
}

func (k *keyHistory) marked() *barMarks {
	if k.marks == nil {
		k.marks = new(barMarks)
	}
	return k.marks
}

// unmark keeps only the marks within the first rows of a key's open bar.
func (e *bars) unmark(k *keyHistory, rows int) {
	if k.marks != nil {
		k.marks.condition.keep(e.cutter.set, rows/e.history.markRows)
		k.marks.metrics.keep(e.set, rows/e.history.markRows)
	}
}

// cutOpen cuts the rows of a key's open bar again from its last mark, and leaves marks until
// one of them ends it. The bar starts at the given row.
func (e *bars) cutOpen(key int32, start int) {
	h, c := e.history, e.cutter
	k, from := &h.byKey[key], start
	if k.marks != nil {
		from += len(k.marks.condition) * h.markRows
		c.byKey[key].slot, c.byKey[key].rows = k.marks.condition.resume(c.set), from-start
	}
	for ; !c.set.KeepsBags() && len(h.cuts) == 0 && from+h.markRows < len(k.rows); from += h.markRows {
		if e.addCuts(key, from, from+h.markRows); len(h.cuts) == 0 && e.output.err == nil {
			k.marked().condition.add(c.set, c.byKey[key].slot)
		}
	}
	e.addCuts(key, from, len(k.rows))
}

// foldOpen brings the slot of a key's open bar up to date, and leaves marks if it will be sent again.
func (e *bars) foldOpen(key int32, last bool) {
	h, b := e.history, &e.open[key]
	k := &h.byKey[key]
	rows := k.rows[len(k.rows)-int(b.rows):]
	for next := (k.folded/h.markRows + 1) * h.markRows; next <= len(rows) && !last && !e.set.KeepsBags(); next += h.markRows {
		h.fold(b.slot, rows[k.folded:next])
		k.marked().metrics.add(e.set, b.slot)
		k.folded = next
	}
	h.fold(b.slot, rows[k.folded:])
	k.folded = len(rows)
}

// setOpen gives a key's open bar its rows, of which so many at the start are as they were.
func (e *bars) setOpen(key int32, rows []int32, unchanged int) {
	h, b := e.history, &e.open[key]
	k := &h.byKey[key]
	e.unmark(k, unchanged)
	if b.rows > 0 && (k.folded > unchanged || len(rows) == 0) {
		e.set.Release(b.slot)
		b.rows, k.folded = 0, 0
	}
	switch {
	case len(rows) == 0:
		return
	case b.rows > 0:
	case k.marks == nil:
		b.slot = e.set.New()
	default:
		b.slot, k.folded = k.marks.metrics.resume(e.set), len(k.marks.metrics)*h.markRows
	}
	first, last := &h.rows[rows[0]], &h.rows[rows[len(rows)-1]]
	b.span, b.opened, b.rows = span{first.time, last.time}, first.arrival, int64(len(rows))
}
