package timeseries

import (
	"math/bits"

	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
)

// paneRows is how many rows enter one pane of an endless window. It decides the
// last bits of results, so changing it changes what a checkpoint replays.
const paneRows = 256

// allTime is the grid of the endless window.
type allTime struct{}

func (allTime) after(int64) span { return span{minTime + 1, maxTime} }

// endless is one window per key, which never closes, on a revised stream. On an
// append-only one it is just tumbling.
//
// Refolding it whole would make a correction cost as much as the stream. So it is split
// into panes, numbered in the order in which their rows entered, and these are joined as
// a binary tree on the bits of their numbers. A node of the tree lies between two
// neighbouring panes, and is kept by the second. A correction refolds one pane and one path.
//
// Two sibling panes whose rows are all final become one. Their join would never
// have changed, so this frees memory without changing a bit, whenever it is done.
//
// The window's own slot has the bags of all its panes.
type endless struct {
	tumbling
	byKey []endlessKey
}

type endlessKey struct {
	panes  list
	count  int32 // of the panes
	number int64 // of the next pane
}

func (s *endless) place(key int32, _ int64) (id, bool, error) {
	k := &s.byKey[key]
	if s.keys[key].windows.first == 0 {
		w := s.open(key, allTime{}.after(0), 0)
		s.all[w].slot, k.number = s.panes.set.New(), 0
	}
	if last := k.panes.last; last != 0 && s.all[last].end == k.number && s.panes.kept.hasRoom(s.all[last].slot) {
		return last, false, nil
	}
	p := s.addPane(key, k.number, paneRows)
	if bits.TrailingZeros64(uint64(k.number)) >= bits.Len(uint(k.count)/32) {
		s.compact(k) // less often where there are many panes, so that each bears a constant share
	}
	k.number++
	return p, false, nil
}

func (s *endless) addPane(key int32, number int64, room int32) id {
	k := &s.byKey[key]
	p := s.openPane(&k.panes, key, span{number, number + 1}, 0)
	s.panes.kept.confine(s.all[p].slot, s.all[s.keys[key].windows.first].slot, room)
	k.count++
	return p
}

func (s *endless) dropPane(k *endlessKey, p id) {
	s.closePane(&k.panes, p)
	k.count--
}

// height returns how far up the tree two panes meet.
func (s *endless) height(a, b id) int { return bits.Len64(uint64(s.all[a].start ^ s.all[b].start)) }

// fork returns the pane with which the right half of a subtree of two or more starts.
func (s *endless) fork(k *endlessKey, first, last id) id {
	low := s.height(first, last) - 1
	return s.startingAfter(&k.panes, s.all[last].start>>low<<low-1)
}

// compact merges the siblings that are final. The last pane is still taking rows.
func (s *endless) compact(k *endlessKey) {
	kept := s.panes.kept
	for b := k.panes.first; b != k.panes.last; b = s.all[b].next {
		kept.shed(s.all[b].slot)
		for a := s.all[b].prev; a != 0; a, b = s.all[a].prev, a {
			before, height := s.all[a].prev, s.height(a, b)
			siblings := height < s.height(b, s.all[b].next) && (before == 0 || height < s.height(before, a))
			if !siblings || !kept.absorb(s.all[a].slot, s.all[b].slot) {
				break
			}
			s.dropPane(k, b)
		}
	}
}

func (s *endless) changed(p id) {
	key := s.all[p].key
	k := &s.byKey[key]
	for first, last := k.panes.first, k.panes.last; first != last; {
		right := s.fork(k, first, last)
		s.unjoin(right)
		if s.all[p].start < s.all[right].start {
			last = s.all[right].prev
		} else {
			first = right
		}
	}
	s.touch(s.keys[key].windows.first)
}

func (s *endless) vacate(p id, _ int64) {
	key := s.all[p].key
	if !s.panes.empty(s.all[p].slot) {
		return
	}
	s.dropPane(&s.byKey[key], p)
	if w := s.keys[key].windows.first; s.byKey[key].count == 0 {
		s.panes.set.Release(s.all[w].slot)
		s.drop(w)
	}
}

func (s *endless) reach(p id) span {
	if s.all[p].end != s.byKey[s.all[p].key].number {
		return span{}
	}
	return allTime{}.after(0)
}

func (s *endless) emit(w id, _ bool) {
	k := &s.byKey[s.all[w].key]
	s.panes.set.EmitWith(s.subtree(k, k.panes.first, k.panes.last), []aggregate.Slot{s.all[w].slot})
}

func (s *endless) subtree(k *endlessKey, first, last id) aggregate.Slot {
	if first == last {
		return s.panes.folded(s.all[first].slot)
	}
	right := s.fork(k, first, last)
	if s.all[right].other == aggregate.None {
		s.all[right].other = s.panes.set.Joined(s.subtree(k, first, s.all[right].prev), s.subtree(k, right, last))
	}
	return s.all[right].other
}

func (s *endless) seal(w id) {
	for k := &s.byKey[s.all[w].key]; k.count > 0; {
		s.dropPane(k, k.panes.first)
	}
	s.panes.set.Release(s.all[w].slot)
}

func (s *endless) grow(n int)              { s.byKey = grow.To(s.byKey, n, endlessKey{}) }
func (s *endless) panesOf(key int32) *list { return &s.byKey[key].panes }
func (s *endless) size() int               { return grow.Bytes(s.byKey) }

func (s *endless) save(t *snapshot.Table, keys []int32) {
	t.Longs("nextPane", func(i int) *int64 { return &s.byKey[keys[i]].number })
}
