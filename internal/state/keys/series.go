package keys

import (
	"math"
	"slices"

	"github.com/weir/weir/internal/state/grow"
)

// A series holds keys of one word that came in rising order, as trade ids and
// sequence numbers do. Such a key is new if it is above the last, so adding it
// takes no look-up, and it can be found again by its order, so it is in no bucket.
//
// The keys lie in blocks of neighbouring ids. Blocks leave from the oldest on, once
// their keys have been removed. If the series grows sparse, or is searched more than it
// is added to, they leave sooner, and their keys go to the buckets with the same ids.
type series struct {
	blocks    []block
	room      []block // the memory that blocks creeps through
	next, end int32   // the ids that the newest block has left
	top       int64   // no key of the table is greater
	live      int
	credit    int // how many slow searches it may yet take
}

type block struct {
	first int64
	id    int32
}

const blockIDs = 64 // a word of the vacancies

func newSeries() series { return series{top: math.MinInt64} }

// idsOf returns the ids that block i has handed out.
func (s *series) idsOf(i int) (from, to int32) {
	if from = s.blocks[i].id; i == len(s.blocks)-1 && s.next < s.end {
		return from, s.next
	}
	return from, from + blockIDs
}

// extend adds keys for as long as they rise and there is a block for them, and returns how many.
func (t *wordTable) extend(ids []int32, values []int64) int {
	s := &t.series
	if s.next == s.end && !t.openBlock(values[0]) {
		return 0
	}
	keys, links, top, id := t.keys[s.next:s.end], t.links[s.next:s.end], s.top, s.next
	n := min(len(keys), len(links), len(ids), len(values))
	for i := range n {
		key := values[i]
		if key <= top {
			n = i
			break
		}
		keys[i], links[i], ids[i], top = key, inSeries, id+int32(i), key
	}
	t.extended(n, top)
	return n
}

func (t *wordTable) extended(n int, top int64) {
	s := &t.series
	s.next, s.top, s.live, t.live = s.next+int32(n), top, s.live+n, t.live+n
	t.made = max(t.made, int(s.next))
}

func (t *wordTable) openBlock(first int64) bool {
	var id int32
	switch {
	case t.free.available():
		if t.free.ready != math.MaxUint64 {
			return false
		}
		id, t.free.ready = int32(t.free.hand*blockIDs), 0
	case t.made%blockIDs == 0:
		id = int32(t.made)
		t.makeRoom(t.made + blockIDs)
	default:
		return false
	}
	s := &t.series
	if n := len(s.blocks); n == cap(s.blocks) {
		s.room = grow.Scratch(s.room, 2*n+1)
		s.blocks = s.room[:copy(s.room, s.blocks)]
	}
	s.blocks, s.next, s.end = append(s.blocks, block{first, id}), id, id+blockIDs
	s.credit = min(s.credit+blockIDs/2, len(s.blocks)*blockIDs)
	return true
}

// covers reports whether key may be in the series.
func (s *series) covers(key int64) bool {
	return len(s.blocks) > 0 && key >= s.blocks[0].first && key <= s.top
}

// search returns the id of a key that the series covers, or Absent. It first tries
// where the key would be if none had been skipped.
func (t *wordTable) search(key int64) int32 {
	s := &t.series
	newest := len(s.blocks) - 1
	ahead := key - s.blocks[newest].first
	if i := int64(newest) + ahead>>6; i >= 0 && i <= int64(newest) {
		if id := s.blocks[i].id + int32(ahead&(blockIDs-1)); t.keys[id] == key && t.links[id] == inSeries {
			return id
		}
	}
	i, _ := slices.BinarySearchFunc(s.blocks, key, func(b block, key int64) int {
		if b.first <= key {
			return -1
		}
		return 1
	})
	from, to := s.idsOf(i - 1)
	at, found := slices.BinarySearch(t.keys[from:to], key)
	id := from + int32(at)
	if !found || t.links[id] != inSeries {
		id = Absent
	}
	if s.credit > 0 {
		s.credit--
	} else {
		t.dissolveOldest()
	}
	return id
}

// prune follows removals.
func (t *wordTable) prune() {
	const slack = 4 * blockIDs
	for s := &t.series; len(s.blocks) > 1; {
		word := int(s.blocks[0].id) / blockIDs
		switch {
		case *(*[blockIDs]int32)(t.links[word*blockIDs:]) == allVacant:
			t.free.putWord(word)
			s.blocks = s.blocks[1:]
		case len(s.blocks)*blockIDs > 2*s.live+slack:
			t.dissolveOldest()
		default:
			return
		}
	}
}

var allVacant = [blockIDs]int32(slices.Repeat([]int32{vacant}, blockIDs))

func (t *wordTable) dissolveOldest() {
	t.dissolve(0)
	t.series.blocks = t.series.blocks[1:]
}

// dissolve moves the keys of block i to the buckets, and frees its other ids. The
// caller drops the block, which is the oldest or the newest.
func (t *wordTable) dissolve(i int) {
	s := &t.series
	for id := s.blocks[i].id; id < min(s.blocks[i].id+blockIDs, int32(t.made)); id++ {
		if t.links[id] == inSeries {
			s.live--
			t.link(id, t.bucketOf(t.keys[id]))
		} else {
			t.free.put(id)
		}
	}
	if i == len(s.blocks)-1 {
		s.next = s.end
	}
}

// yield makes way for a key that needs the next new id, if the newest block has that.
func (t *wordTable) yield() {
	if s := &t.series; s.next < s.end && int(s.next) == t.made {
		t.dissolve(len(s.blocks) - 1)
		s.blocks = s.blocks[:len(s.blocks)-1]
	}
}
