package keys

import (
	"math"
	"math/bits"
)

// vacancies are the ids that are free for reuse.
//
// They are handed out in rising order, round and round. Keys that come and go
// about in order then keep neighbouring ids, so whatever is indexed by id is
// walked through in order. From a stack they would in time be shuffled, and
// every row would miss the cache in every such slice.
type vacancies struct {
	words []uint64 // a bit per id
	count int
	hand  int
	ready uint64 // the bits of the word at the hand that are being handed out
}

// cover makes room for ids below n.
func (v *vacancies) cover(n int) {
	for n > 64*len(v.words) {
		v.words = append(v.words, 0)
	}
}

func (v *vacancies) put(id int32) {
	v.words[id>>6] |= 1 << (id & 63)
	v.count++
}

func (v *vacancies) putWord(word int) {
	v.words[word] = math.MaxUint64
	v.count += 64
}

// available reports whether take can be called. A few vacancies among many ids
// are not worth the search.
func (v *vacancies) available() bool { return v.ready != 0 || v.refill() }

func (v *vacancies) refill() bool {
	for v.ready == 0 && v.count > len(v.words)/2 {
		if v.hand++; v.hand >= len(v.words) {
			v.hand = 0
		}
		v.ready, v.words[v.hand] = v.words[v.hand], 0
		v.count -= bits.OnesCount64(v.ready)
	}
	return v.ready != 0
}

func (v *vacancies) take() int32 {
	id := v.hand<<6 | bits.TrailingZeros64(v.ready)
	v.ready &= v.ready - 1
	return int32(id)
}
