package keys

import "github.com/weir/weir/column"

// This file is wordTable's find and remove for keys of one word, which is what the
// row key of a revised stream usually is.

func (t *wordTable) bucketOf(key int64) *int32 {
	mask := int64(len(t.buckets) - 1)
	return &t.buckets[(int64(mix(t.seed, key&^mask))+key)&mask]
}

func (t *wordTable) resolveSingles(ids []int32, values []int64, valid column.Bitmap, add bool) {
	for i := 0; i < len(values); i++ {
		end := len(values)
		if valid != nil {
			for end = i; end < len(values) && valid.Get(end); {
				end++
			}
		}
		if add {
			t.assignSingles(ids[i:end], values[i:end])
		} else {
			t.findSingles(ids[i:end], values[i:end])
		}
		if i = end; i == len(values) {
			return
		}
		if t.null == Absent && add {
			t.null = t.take()
			t.links[t.null] = chainEnd
		}
		ids[i] = t.null
	}
}

func (t *wordTable) findSingles(ids []int32, values []int64) {
	ids = ids[:len(values)]
	for i := 0; i < len(values); i++ {
		if t.live == t.series.live && len(t.series.blocks) > 0 {
			for first := t.series.blocks[0].first; i < len(values)-1 && values[i] < first; i++ {
				ids[i] = Absent
			}
		}
		ids[i] = t.findSingle(values[i])
	}
}

func (t *wordTable) findSingle(key int64) int32 {
	if t.series.covers(key) {
		if id := t.search(key); id != Absent {
			return id
		}
	}
	return t.findInBuckets(key)
}

func (t *wordTable) findInBuckets(key int64) int32 {
	id := *t.bucketOf(key)
	for id != chainEnd && t.keys[id] != key {
		id = t.links[id]
	}
	return id
}

func (t *wordTable) assignSingles(ids []int32, values []int64) {
	for i := 0; i < len(values); {
		n := 0
		if values[i] > t.series.top {
			n = t.extend(ids[i:], values[i:])
		} else if t.live > 2*t.series.live {
			n = t.findAll(ids[i:], values[i:])
		}
		if i += n; n == 0 {
			ids[i] = t.assignSlowly(values[i])
			i++
		}
	}
}

func (t *wordTable) assignSingle(key int64) int32 {
	s := &t.series
	if key <= s.top || s.next == s.end && !t.openBlock(key) {
		return t.assignSlowly(key)
	}
	id := s.next
	t.keys[id], t.links[id] = key, inSeries
	t.extended(1, key)
	return id
}

// findAll looks in the buckets up to the first key that is not there, and returns how many were.
func (t *wordTable) findAll(ids []int32, values []int64) int {
	for i, key := range values[:len(ids)] {
		id := t.findInBuckets(key)
		if id == chainEnd {
			return i
		}
		ids[i] = id
	}
	return len(ids)
}

func (t *wordTable) assignSlowly(key int64) int32 {
	if key > t.series.top {
		t.series.top = key
	} else if id := t.findSingle(key); id != Absent {
		return id
	}
	id := t.take()
	t.keys[id] = key
	t.link(id, t.bucketOf(key))
	return id
}

// removeSingles skips vacant ids.
func (t *wordTable) removeSingles(ids []int32) {
	for len(ids) > 0 {
		n := vacate(t.links, ids)
		t.series.live, t.live = t.series.live-n, t.live-n
		for ids = ids[n:]; len(ids) > 0 && t.links[ids[0]] != inSeries; ids = ids[1:] {
			if id := ids[0]; t.links[id] != vacant {
				t.remove(id, t.bucketOf(t.keys[id]))
			}
		}
	}
	t.prune()
}

// vacate removes ids up to the first that is not in the series, and returns how many.
func vacate(links, ids []int32) int {
	for i, id := range ids {
		if links[id] != inSeries {
			return i
		}
		links[id] = vacant
	}
	return len(ids)
}
