// Package timetable says which ids are due when. Neither of its types can cancel an
// entry: the caller skips those that no longer hold.
package timetable

import "math"

// Never is what Next gives when nothing is due.
const Never = math.MaxInt64

// Buckets is for many ids that are due at few distinct times. It takes constant time
// an id. The zero value is ready to use.
type Buckets struct {
	times  Heap // the bucket of each time
	byTime map[int64]int32
	ids    [][]int32 // by bucket
	free   []int32
	held   int

	recent   [251]entry // some of byTime, each bucket plus one
	lastTime int64
	last     *[]int32 // the bucket of lastTime, or nil
}

// Add enters an id.
func (b *Buckets) Add(at int64, id int32) {
	if b.last == nil || at != b.lastTime {
		b.open(at)
	}
	*b.last = append(*b.last, id)
	b.held++
}

// AddAll is Add for each of ids.
func (b *Buckets) AddAll(at int64, ids []int32) {
	if len(ids) > 0 {
		b.Add(at, ids[0])
		*b.last, b.held = append(*b.last, ids[1:]...), b.held+len(ids)-1
	}
}

func (b *Buckets) open(at int64) {
	recent := &b.recent[uint64(at)%uint64(len(b.recent))]
	if recent.at == at && recent.id > 0 {
		b.lastTime, b.last = at, &b.ids[recent.id-1]
		return
	}
	bucket, known := b.byTime[at]
	if !known {
		if b.byTime == nil {
			b.byTime = map[int64]int32{}
		}
		if last := len(b.free) - 1; last >= 0 {
			bucket, b.free = b.free[last], b.free[:last]
		} else {
			bucket, b.ids = int32(len(b.ids)), append(b.ids, nil)
		}
		b.byTime[at] = bucket
		b.times.Add(at, bucket)
	}
	b.lastTime, b.last, *recent = at, &b.ids[bucket], entry{at, bucket + 1}
}

// Next returns the earliest time.
func (b *Buckets) Next() int64 { return b.times.Next() }

// Pop takes out the ids of the earliest time, and appends them in the order of their entry.
func (b *Buckets) Pop(ids []int32) []int32 {
	delete(b.byTime, b.Next())
	b.recent[uint64(b.Next())%uint64(len(b.recent))] = entry{}
	bucket := b.times.Pop()
	popped := b.ids[bucket]
	b.held -= len(popped)
	b.ids[bucket], b.free, b.last = popped[:0], append(b.free, bucket), nil
	if cap(popped) > 4*len(popped)+64 { // or every bucket would in time be as large as the largest
		b.ids[bucket] = nil
	}
	return append(ids, popped...)
}

// Size returns about the bytes that b holds.
func (b *Buckets) Size() int { return 6*b.held + 80*len(b.ids) }

// Heap is for ids that are due at distinct times. It is not a container/heap, which
// would allocate for each.
type Heap []entry

type entry struct {
	at int64
	id int32
}

// Next returns the earliest time.
func (h Heap) Next() int64 {
	if len(h) == 0 {
		return Never
	}
	return h[0].at
}

// Add enters an id.
func (h *Heap) Add(at int64, id int32) {
	*h = append(*h, entry{})
	heap, i := *h, len(*h)-1
	for ; i > 0 && at < heap[(i-1)/2].at; i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = entry{at, id}
}

// Pop takes out an id of the earliest time.
func (h *Heap) Pop() int32 {
	heap, n := *h, len(*h)-1
	first, last, i := heap[0], heap[n], 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && heap[child+1].at < heap[child].at {
			child++
		}
		if last.at <= heap[child].at {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i], *h = last, heap[:n]
	return first.id
}
