package keys

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
)

// table maps tuples of words to ids.
//
// Its slots are open-addressed. The bits of a slot that could index the table hold
// an id plus one, and the others the same bits of its key's hash. Removing a key only
// frees its id: a slot counts only if that id is in use and has the key that is sought.
// Stale slots go in bulk, when the table fills up and is rebuilt.
//
// Keys of one word are often dense, as serial numbers and the codes of texts are. For
// as long as no two of them have the same low bits, those bits are their slot, and
// rising keys walk through memory in order. Removing such a key empties its slot.
type table struct {
	width  int
	words  []int64 // by id: width words
	ids    grow.Pool
	slots  []uint32
	filled int  // slots in use, stale ones included; not kept while direct
	direct bool // the low bits of a key are its slot
	seed   uint64

	hashes []uint32
	at     []int32 // positions to prefetch, or rows to look further for
}

func newTable(width int) table { return table{width: width, seed: rand.Uint64()} }

func (t *table) key(id int32) []int64 { return t.words[int(id)*t.width:][:t.width] }

func (t *table) size() int { return grow.Bytes(t.words) + grow.Bytes(t.slots) + t.ids.Size() }

// countTo adds the keys from Len up to n, each with itself as its id, and leaves the
// slots to be built when they are needed.
func (t *table) countTo(n int) {
	for t.words = grow.Room(t.words, n-len(t.words)); len(t.words) < n; {
		t.words = append(t.words, int64(t.ids.Take()))
	}
}

// widen adds words of zero to every key.
func (t *table) widen(width int) {
	words := make([]int64, t.ids.Cap()*width)
	for id := range t.ids.Cap() {
		copy(words[id*width:], t.key(int32(id)))
	}
	t.width, t.words = width, words
	t.dropSlots()
}

func (t *table) dropSlots() { t.slots, t.direct = nil, false }

// remove frees each id that is in use.
func (t *table) remove(ids []int32) {
	t.ids.Reclaim(ids)
	if !t.direct {
		return
	}
	slots, words, mask := t.slots, t.words, int64(len(t.slots)-1)
	for _, id := range ids {
		if slot := &slots[words[id]&mask]; *slot == uint32(id)+1 {
			*slot = 0
		}
	}
}

// resolve sets the id of each key, given the words of one after the other.
func (t *table) resolve(ids []int32, words []int64, add bool) {
	const chunkRows = 256
	for len(ids) > 0 {
		n := min(len(ids), chunkRows)
		if !t.direct && 2*(t.filled+n) > len(t.slots) || t.ids.Cap()+n >= len(t.slots) {
			t.rebuild(n, t.width == 1)
		}
		if t.direct {
			t.prefetchDirect(words[:n])
			taken := t.resolveDirect(ids[:n], words[:n], add)
			if taken < n {
				t.rebuild(n, t.sizeFor(n) > len(t.slots))
			}
			n = taken
		} else {
			t.resolveHashed(ids[:n], words[:n*t.width], add)
		}
		ids, words = ids[n:], words[n*t.width:]
	}
}

// prefetchDirect asks for the slots and the words of keys that are dense but come in no order, as in a join.
func (t *table) prefetchDirect(words []int64) {
	const cachedSlots, near = 1 << 17, 1 << 12
	if len(t.slots) <= cachedSlots || uint64(words[len(words)-1]-words[0]+near) < 2*near {
		return
	}
	t.at = grow.Scratch(t.at, len(words))
	mask, at := int64(len(t.slots)-1), t.at
	for i, word := range words {
		at[i] = int32(word & mask)
	}
	simd.Prefetch(t.slots, at)
	for i, slot := range at {
		at[i] = max(int32(t.slots[slot])-1, 0)
	}
	simd.Prefetch(t.words, at)
}

// resolveDirect stops at a key whose slot another has, and returns how many it took.
func (t *table) resolveDirect(ids []int32, words []int64, add bool) (taken int) {
	if !add {
		findDirect(ids, words, t.slots, t.words)
		return len(ids)
	}
	for more := true; more; {
		offer := t.ids.Offer()
		t.words = grow.Room(t.words, offer.Limit()-len(t.words))
		n, offer := assignDirect(ids[taken:], words[taken:], t.slots, t.words[:cap(t.words)], offer)
		t.ids.Accept(offer)
		t.words, taken = t.words[:t.ids.Cap()], taken+n
		more = taken < len(ids) && offer.Empty()
	}
	return taken
}

func findDirect(ids []int32, words []int64, slots []uint32, kept []int64) {
	for i, word := range words[:len(ids)] {
		id := int32(slots[word&int64(len(slots)-1)]) - 1
		if id >= 0 && kept[id] != word {
			id = Absent
		}
		ids[i] = id
	}
}

// assignDirect also stops at a new key once the offer is empty.
//
//go:noinline
func assignDirect(ids []int32, words []int64, slots []uint32, kept []int64, offer grow.Offer) (int, grow.Offer) {
	for i, word := range words[:len(ids)] {
		slot := &slots[word&int64(len(slots)-1)]
		id := int32(*slot) - 1
		switch {
		case id < 0 && !offer.Empty():
			id = offer.Take()
			kept[id], *slot = word, uint32(id)+1
		case id < 0 || kept[id] != word:
			return i, offer
		}
		ids[i] = id
	}
	return len(ids), offer
}

func (t *table) resolveHashed(ids []int32, words []int64, add bool) {
	const cachedSlots = 1 << 15
	hashes := t.hashAll(words)
	if len(t.slots) > cachedSlots && len(ids) > 1 {
		t.prefetch(hashes, true)
	}
	slots, mask, width := t.slots, uint32(len(t.slots)-1), t.width
rows:
	for _, row := range t.resolveAtHome(ids, words, hashes) {
		i, h := int(row), hashes[row]
		at := h & mask
		for ; slots[at] != 0; at = (at + 1) & mask {
			id := (slots[at] ^ h&^mask) - 1
			if id < mask && t.words[int(id)*width] == words[i*width] && t.ids.Has(int32(id)) &&
				(width == 1 || slices.Equal(t.key(int32(id)), words[i*width:][:width])) {
				ids[i] = int32(id)
				continue rows
			}
		}
		if !add {
			ids[i] = Absent
			continue
		}
		id := t.ids.Take()
		if int(id)*width == len(t.words) {
			t.words = grow.Room(t.words, width)[:len(t.words)+width]
		}
		for k := range width {
			t.words[int(id)*width+k] = words[i*width+k]
		}
		slots[at], ids[i] = h&^mask|uint32(id+1), id
		t.filled++
	}
}

// resolveAtHome sets the id of each key of one or two words that is in its first slot, and lists the other rows.
func (t *table) resolveAtHome(ids []int32, words []int64, hashes []uint32) (others []int32) {
	t.at = grow.Scratch(t.at, len(ids))
	slots, kept, mask, rest, n := t.slots, t.words, uint32(len(t.slots)-1), t.at, 0
	width, ids, allInUse := t.width, ids[:len(hashes)], t.ids.Len() == t.ids.Cap()
	for i, h := range hashes {
		id := (slots[h&mask] ^ h&^mask) - 1
		first, last := uint(id)*uint(width), uint(id)*uint(width)+uint(width-1)
		if last < uint(len(kept)) && width <= 2 && kept[first] == words[i*width] && kept[last] == words[i*width+width-1] && (allInUse || t.ids.Has(int32(id))) {
			ids[i] = int32(id)
		} else {
			rest[n] = int32(i)
			n++
		}
	}
	return rest[:n]
}

func (t *table) hashAll(words []int64) []uint32 {
	const odd = 0x9e3779b97f4a7c15
	mix := func(h uint64, word int64) uint64 {
		high, low := bits.Mul64(h^uint64(word), odd)
		return high ^ low
	}
	t.hashes = grow.Scratch(t.hashes, len(words)/t.width)
	hashes, seed, width := t.hashes, t.seed, t.width
	switch width {
	case 1:
		for i, word := range words[:len(hashes)] {
			hashes[i] = uint32(mix(seed, word) * odd >> 32)
		}
	case 2:
		for i := range hashes {
			hashes[i] = uint32(mix(mix(seed, words[2*i]), words[2*i+1]) * odd >> 32)
		}
	default:
		for i := range hashes {
			h := seed
			for _, word := range words[i*width:][:width] {
				h = mix(h, word)
			}
			hashes[i] = uint32(h * odd >> 32)
		}
	}
	return hashes
}

// prefetch asks for the first slot of each hash and, if wanted, for the key in that.
func (t *table) prefetch(hashes []uint32, keysToo bool) {
	t.at = grow.Scratch(t.at, len(hashes))
	slots, mask, at, last := t.slots, uint32(len(t.slots)-1), t.at[:len(hashes)], uint32(max(t.ids.Cap()-1, 0))
	for i, h := range hashes {
		at[i] = int32(h & mask)
	}
	simd.Prefetch(t.slots, at)
	if !keysToo {
		return
	}
	for i, h := range hashes {
		at[i] = int32(min((slots[h&mask]^h&^mask)-1, last))
	}
	simd.PrefetchRuns(t.words, t.width, at)
}

// sizeFor returns the slots for the keys so far and more to come. A table that fits
// the cache is kept sparse, so that few keys are off their first slot.
func (t *table) sizeFor(more int) int {
	const sparseSlots = 1 << 15
	needed := t.ids.Len() + more
	return 1 << bits.Len(uint(max(3*needed, min(8*needed, sparseSlots-1), t.ids.Cap()+more)))
}

// rebuild makes the slots afresh, with room for more keys.
func (t *table) rebuild(more int, tryDirect bool) {
	size := t.sizeFor(more)
	if !t.direct && size <= len(t.slots) && 6*t.ids.Len() > size {
		size *= 2 // it is full of stale slots, and would soon be again
	}
	if size == len(t.slots) {
		clear(t.slots)
	} else {
		t.slots = grow.Make[uint32](size)
	}
	t.direct = tryDirect && t.placeDirect()
	if t.direct {
		return
	}
	t.filled = t.ids.Len()
	mask := uint32(len(t.slots) - 1)
	const chunkIDs = 1024
	for from := 0; from < t.ids.Cap(); from += chunkIDs {
		hashes := t.hashAll(t.words[from*t.width : min(from+chunkIDs, t.ids.Cap())*t.width])
		t.prefetch(hashes, false)
		for i, h := range hashes {
			if id := int32(from + i); t.ids.Has(id) {
				at := h & mask
				for t.slots[at] != 0 {
					at = (at + 1) & mask
				}
				t.slots[at] = h&^mask | uint32(id+1)
			}
		}
	}
}

// placeDirect fills the empty slots, or leaves them empty if two keys would share one.
func (t *table) placeDirect() bool {
	for id, word := range t.words {
		if !t.ids.Has(int32(id)) {
			continue
		}
		slot := &t.slots[word&int64(len(t.slots)-1)]
		if *slot != 0 {
			clear(t.slots)
			return false
		}
		*slot = uint32(id + 1)
	}
	return true
}
