package timeseries

import (
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/tuning"
)

// prefetchKeys is how many keys' state is asked for at a time.
const prefetchKeys = 192

// A prefetcher asks for the state of keys that are about to be visited. From a key to its
// windows and on to their rows, each read needs the one before, and with many keys each
// misses the cache. Taken a level at a time for many keys, the misses overlap.
type prefetcher struct {
	*windowTable
	shape shape
	kept  *keptRows // or nil

	misfits, ids, slots []int32
}

// worthwhile reports whether there are too many keys for the cache.
func (p *prefetcher) worthwhile() bool {
	return len(p.keys) > tuning.Threshold(2048, 0) && tuning.FastPaths()
}

// rows is for rows with the given keys and times. Those that fit a cursor need little.
func (p *prefetcher) rows(keys []int32, times []int64) {
	p.misfits, p.ids = grow.Scratch(p.misfits, len(keys)), grow.Scratch(p.ids, len(keys))
	misfits, cursors, n := p.misfits, p.cursors, int64(0)
	for i, key := range keys {
		misfits[n] = key
		n += reduce.OneIf(!cursors[key].fits(times[i]))
	}
	switch _, extends := p.shape.(*sessions); {
	case p.kept != nil:
		for i, key := range keys {
			p.ids[i] = cursors[key].slot
		}
		p.kept.prefetchEnds(p.ids)
	case extends:
		for i, key := range keys {
			p.ids[i] = cursors[key].pane
		}
		simd.Prefetch(p.keys, keys)
		simd.Prefetch(p.all, p.ids)
	}
	p.visits(misfits[:n])
}

// visits is for keys whose windows are about to be opened, closed, sent or freed.
func (p *prefetcher) visits(keys []int32) {
	if len(keys) < 2 || !p.worthwhile() {
		return
	}
	simd.Prefetch(p.keys, keys)
	simd.Prefetch(p.cursors, keys)
	switch s := p.shape.(type) {
	case *sliding:
		simd.Prefetch(s.byKey, keys)
	case *endless:
		simd.Prefetch(s.byKey, keys)
	case *sessions:
		simd.Prefetch(s.sealedTo, keys)
	}
	ids, ownPanes := p.ids[:0], p.shape.panesOf(keys[0]) == nil
	for _, key := range keys {
		ids = appendEnds(ids, &p.keys[key].windows)
		if !ownPanes {
			ids = appendEnds(ids, p.shape.panesOf(key))
		}
	}
	p.ids = ids
	simd.Prefetch(p.all, ids)
	if p.kept != nil {
		p.slots = grow.Scratch(p.slots, len(ids))
		for i, x := range ids {
			p.slots[i] = p.all[x].slot
		}
		p.kept.prefetchEnds(p.slots)
	}
	if !ownPanes {
		for i, x := range ids {
			ids[i] = p.all[x].next
		}
		simd.Prefetch(p.all, ids)
	}
}

// appendEnds appends the distinct ends of a list, without a branch.
func appendEnds(ids []id, l *list) []id {
	n := len(ids) + int(reduce.OneIf(l.first != 0)+reduce.OneIf(l.last != l.first))
	return append(ids, l.first, l.last)[:n]
}

// ahead is called before visiting each of keys, and asks for the next few.
func (p *prefetcher) ahead(keys []int32, i int) {
	if i%prefetchKeys == 0 {
		p.visits(keys[i:min(i+prefetchKeys, len(keys))])
	}
}

// windows is for windows that are about to be sent.
func (p *prefetcher) windows(windows []id) {
	if len(windows) < 2 || !p.worthwhile() {
		return
	}
	simd.Prefetch(p.all, windows)
	p.misfits = grow.Scratch(p.misfits, len(windows))
	for i, w := range windows {
		p.misfits[i] = p.all[w].key
	}
	if _, ownPanes := p.shape.(*tumbling); ownPanes && p.kept == nil {
		simd.Prefetch(p.keys, p.misfits)
	} else {
		p.visits(p.misfits)
	}
}

// prefetchEnds asks for the panes in slots, and for the ends of their lists.
func (k *keptRows) prefetchEnds(slots []int32) {
	simd.Prefetch(k.panes, slots)
	for _, slot := range slots {
		if int(slot) < len(k.panes) && len(k.panes[slot].rows) > 0 {
			rows := k.panes[slot].rows
			simd.PrefetchAt(&rows[len(rows)-1])
		}
	}
}
