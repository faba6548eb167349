package cluster

import (
	"errors"
	"sync"

	"github.com/weir/weir/internal/encoding/wire"
)

// rememberedOrigins is how many feeds, and how many idempotency keys, a partition
// remembers at least. It keeps up to twice as many.
const rememberedOrigins = 50_000

var errKeyReused = errors.New("its idempotency key was used for other rows")

// deduplicator knows how far a partition has got in each origin. It is part of the
// checkpoint, and depends only on the log, so a replay drops the same rows.
type deduplicator struct {
	mu sync.Mutex
	// Keys are apart, so that a flood of them cannot push out a quiet feed.
	feeds, keys recentPlaces
}

// admit returns how many of a message's first rows have come before.
func (d *deduplicator) admit(o origin) (repeated int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	places := &d.feeds
	if o.keyed {
		places = &d.keys
	}
	reached, known := places.get(o.id)
	if known && o.keyed && reached.offset != o.start.offset {
		return 0, errKeyReused
	}
	if known {
		repeated = o.rowsUpTo(reached)
	}
	if repeated < o.rows {
		places.put(o.id, o.end())
	}
	return repeated, nil
}

// digestOf returns the digest that came with an idempotency key.
func (d *deduplicator) digestOf(id originID) (int64, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	reached, known := d.keys.get(id)
	return reached.offset, known
}

const deduplicatorVersion = 1

func (d *deduplicator) generations() []*map[originID]place {
	return []*map[originID]place{&d.feeds.newer, &d.feeds.older, &d.keys.newer, &d.keys.older}
}

func (d *deduplicator) save() []byte {
	w := wire.NewWriter(deduplicatorVersion)
	for _, places := range d.generations() {
		w.Int(len(*places))
		for id, at := range *places {
			w.Bytes(id[:])
			w.Int64(at.offset)
			w.Int64(at.rows)
		}
	}
	return w.Data()
}

func (d *deduplicator) restore(state []byte) error {
	r := wire.NewReader(state, deduplicatorVersion)
	for _, places := range d.generations() {
		*places = map[originID]place{}
		for range r.Len() {
			var id originID
			copy(id[:], r.Bytes())
			(*places)[id] = place{r.Int64(), r.Int64()}
		}
	}
	return r.Close()
}

// recentPlaces forgets by generations: when the newer one is full, the older is dropped.
type recentPlaces struct{ newer, older map[originID]place }

func (r *recentPlaces) get(id originID) (place, bool) {
	if at, ok := r.newer[id]; ok {
		return at, true
	}
	at, ok := r.older[id]
	return at, ok
}

func (r *recentPlaces) put(id originID, at place) {
	if len(r.newer) >= rememberedOrigins {
		r.newer, r.older = nil, r.newer
	}
	if r.newer == nil {
		r.newer = map[originID]place{}
	}
	r.newer[id] = at
}
