package timeseries

import (
	"unsafe"

	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/state/grow"
)

// sliding is windows that overlap. Time is cut into panes at every start and
// every end, so a row is added once, and a window is a run of panes.
//
// Time is also cut into blocks of as many steps as a window spans, so a window
// is the end of one block and the beginning of the next. A pane keeps, once
// it is asked for, its suffix: itself joined with the rest of its block. A key
// keeps its latest prefix: a block up to and including some pane.
//
//	panes    a b c d | e f g h
//	window       c d   e f        suffix(c) + prefix(f)
//	next           d   e f g      suffix(d) + prefix(g)
//
// Each of those is one join from its neighbour's, so a window costs three joins
// whatever its size. Nothing is subtracted, and the order of the joins depends
// only on the grid, so a corrected window has the bits of one that was right
// from the start.
type sliding struct {
	tumbling
	steps      regular
	blockSteps int64
	onClose    bool
	byKey      []slidingKey
	bags       []aggregate.Slot

	recentPane, recentBlock span
}

type slidingKey struct {
	panes list
	// The prefix is the panes of a block up to and including last, joined.
	prefix aggregate.Slot
	last   id
}

// lastStart returns the start of the newest window around t.
func (s *sliding) lastStart(t int64) int64 {
	return t - floorMod(floorMod(t, s.steps.step)-s.steps.startPhase, s.steps.step)
}

// blockAround returns the times of the block that t is in.
func (s *sliding) blockAround(t int64) span {
	if t < s.recentBlock.start || t >= s.recentBlock.end {
		last, step := s.lastStart(t), s.steps.step
		into := floorMod(floorDiv(last, step), s.blockSteps)
		s.recentBlock = span{minus(last, into*step), plus(last, (s.blockSteps-into)*step)}
	}
	return s.recentBlock
}

func (s *sliding) place(key int32, t int64) (id, bool, error) {
	panes, size, step := &s.byKey[key].panes, s.steps.size, s.steps.step
	next := s.endingAfter(panes, t)
	if next != 0 && s.all[next].start <= t {
		return next, false, nil
	}
	if t < s.recentPane.start || t >= s.recentPane.end {
		firstEnd, last := s.steps.after(t).end, s.lastStart(t)
		s.recentPane, s.recent = span{max(last, firstEnd-step), min(last+step, firstEnd)}, span{last, last + size}
	}
	if s.sealed(key, s.recent.end) {
		return 0, true, nil
	}
	p := s.openPane(panes, key, s.recentPane, next)
	start, n := s.alone(p, s.recent.start)
	if spare := cap(s.all) - len(s.all) + len(s.free); n > spare && s.reserve != nil {
		if err := s.reserve(grow.Bytes(s.all) + n*int(unsafe.Sizeof(record{}))); err != nil {
			return 0, false, err
		}
		s.all = grow.Room(s.all, n)
	}
	before := s.startingAfter(&s.keys[key].windows, start)
	for range n {
		s.open(key, span{start, start + size}, before)
		start += step
	}
	return p, false, nil
}

// alone returns the first start and the number of the unsealed windows in which a pane
// is the only one. last is the start of its newest window.
func (s *sliding) alone(p id, last int64) (start int64, n int) {
	r, size, step := &s.all[p], s.steps.size, s.steps.step
	from := max(r.start, minus(s.keys[r.key].clock, s.retain)) // they are those that end after this
	if r.prev != 0 {
		from = max(from, s.all[r.prev].start+size)
	}
	if r.next != 0 && last+size > s.all[r.next].start {
		last = s.steps.after(s.all[r.next].start).start - step
	}
	if last+size <= from {
		return last, 0
	}
	n = int((last+size-from-1)/step) + 1
	return last - int64(n-1)*step, n
}

func (s *sliding) changed(p id) {
	r := s.all[p]
	k := &s.byKey[r.key]
	if s.unjoin(p) || r.prev != 0 && s.all[r.prev].other != aggregate.None {
		block := s.blockAround(r.start)
		for q := r.prev; q != 0 && s.all[q].start >= block.start && s.unjoin(q); {
			q = s.all[q].prev
		}
	}
	if k.last != 0 && r.start <= s.all[k.last].start && s.blockAround(r.start).end > s.all[k.last].start {
		s.dropPrefix(k)
	}
	if !s.revisable {
		return
	}
	key := &s.keys[r.key]
	for w := s.endingAfter(&key.windows, r.start); w != 0 && s.all[w].start <= r.start; w = s.all[w].next {
		if s.onClose && s.all[w].end > key.clock {
			break
		}
		s.touch(w)
	}
}

func (s *sliding) vacate(p id, _ int64) {
	r := s.all[p]
	if !s.panes.empty(r.slot) {
		return
	}
	start, n := s.alone(p, s.lastStart(r.start))
	w := s.startingAfter(&s.keys[r.key].windows, start-1)
	for range n {
		next := s.all[w].next
		s.drop(w)
		w = next
	}
	s.closePane(&s.byKey[r.key].panes, p)
}

func (s *sliding) reach(p id) span {
	r := &s.all[p]
	if clock := s.keys[r.key].clock; r.end <= clock && s.steps.after(r.start).end <= clock {
		return span{}
	}
	return r.span
}

func (s *sliding) emit(w id, _ bool) {
	at, k, set := s.all[w].span, &s.byKey[s.all[w].key], s.panes.set
	first, last := s.endingAfter(&k.panes, at.start), k.last
	if last == 0 || s.all[last].start >= at.end {
		last = s.before(&k.panes, s.startingAfter(&k.panes, at.end-1))
	}
	for next := s.all[last].next; next != 0 && s.all[next].start < at.end; next = s.all[next].next {
		last = next
	}
	slot, cut := aggregate.Scratch, s.blockAround(at.start-1).end // where a block starts in the window
	switch {
	case s.all[first].start >= cut:
		slot = s.prefix(k, last, cut)
	case s.all[last].start < cut:
		slot = s.suffix(first, cut)
	default:
		set.Join(slot, s.suffix(first, cut), s.prefix(k, last, cut))
	}
	s.bags = s.bags[:0]
	for p := first; set.KeepsBags() && p != s.all[last].next; p = s.all[p].next {
		s.bags = append(s.bags, s.all[p].slot)
	}
	set.EmitWith(slot, s.bags)
}

// prefix returns the prefix of a pane in the block that starts at the given time.
func (s *sliding) prefix(k *slidingKey, last id, block int64) aggregate.Slot {
	if k.last != 0 && (s.all[k.last].start < block || s.all[k.last].start > s.all[last].start) {
		s.dropPrefix(k)
	}
	if k.last == 0 {
		for k.last = last; s.all[k.last].prev != 0 && s.all[s.all[k.last].prev].start >= block; {
			k.last = s.all[k.last].prev
		}
		k.prefix = s.panes.set.Joined(aggregate.Empty, s.panes.folded(s.all[k.last].slot))
	}
	for k.last != last {
		k.last = s.all[k.last].next
		s.panes.set.Join(k.prefix, k.prefix, s.panes.folded(s.all[k.last].slot))
	}
	return k.prefix
}

func (s *sliding) dropPrefix(k *slidingKey) {
	s.panes.set.Release(k.prefix)
	k.prefix, k.last = aggregate.None, 0
}

// suffix returns the suffix of a pane in the block that ends at the given time.
func (s *sliding) suffix(first id, blockEnd int64) aggregate.Slot {
	p := first
	for s.all[p].other == aggregate.None {
		next := s.all[p].next
		if next == 0 || s.all[next].start >= blockEnd {
			s.all[p].other = s.panes.folded(s.all[p].slot)
			break
		}
		p = next
	}
	for p != first {
		rest := s.all[p].other
		p = s.all[p].prev
		s.all[p].other = s.panes.set.Joined(s.panes.folded(s.all[p].slot), rest)
	}
	return s.all[p].other
}

func (s *sliding) seal(w id) {
	k, end := &s.byKey[s.all[w].key], s.all[w].start+s.steps.step
	for k.panes.first != 0 && s.all[k.panes.first].start < end {
		if k.last == k.panes.first {
			s.dropPrefix(k)
		}
		s.closePane(&k.panes, k.panes.first)
	}
}

func (s *sliding) grow(n int)              { s.byKey = grow.To(s.byKey, n, slidingKey{}) }
func (s *sliding) panesOf(key int32) *list { return &s.byKey[key].panes }
func (s *sliding) size() int               { return grow.Bytes(s.byKey) }
