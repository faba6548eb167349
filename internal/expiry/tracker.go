// Package expiry implements ttl: a key is forgotten once the newest time seen
// is ttl or more past the time of its latest row.
package expiry

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/grow"
	"github.com/weir/weir/internal/wire"
	"github.com/weir/weir/table"
)

// Why a row is rejected under a ttl.
const (
	ReasonNullTime = "its time is null"
	ReasonTooOld   = "its key is not known and its time is older than ttl: it may correct a row that was forgotten"
)

// Tracker knows the time of each key's latest row, by the key's id.
//
// Expired is exact, row by row, and is what results depend on. Sweep only frees
// memory, and may be up to a ttl late. That lets it be a plain queue: an id
// joins it stamped with the newest time, which only rises, and is looked at a
// ttl later; if its key has had a row since, it joins again.
type Tracker struct {
	ttl     int64
	newest  int64
	horizon int64 // times up to this have expired
	times   []int64
	queued  []bool
	queue   []entry
	head    int
	expired []int32
}

type entry struct {
	stamp int64
	id    int32
}

// New checks the settings time and ttl, and returns a tracker and the position
// of the time column. The tracker is nil if there is no ttl.
func New(schema *table.Schema, timeColumn string, ttl time.Duration) (*Tracker, int, error) {
	switch {
	case ttl < 0:
		return nil, -1, fmt.Errorf("ttl is %v, but must be positive", ttl)
	case timeColumn == "" && ttl > 0:
		return nil, -1, errors.New("ttl needs time, the column that it is measured on")
	case timeColumn == "":
		return nil, -1, nil
	}
	at, err := schema.Find(timeColumn, column.Timestamp)
	if err != nil {
		return nil, -1, fmt.Errorf("time: %w", err)
	}
	if ttl == 0 {
		return nil, at, nil
	}
	return &Tracker{ttl: int64(ttl), newest: math.MinInt64, horizon: math.MinInt64}, at, nil
}

// Grow makes room for ids below n.
func (t *Tracker) Grow(n int) {
	t.times, t.queued = grow.To(t.times, n, 0), grow.To(t.queued, n, false)
}

// See moves the clock. Call it for a row before asking about that row.
func (t *Tracker) See(time int64) {
	t.newest = max(t.newest, time)
	t.horizon = max(t.newest, math.MinInt64+t.ttl) - t.ttl
}

// TooOld reports whether a key whose latest row had this time would have expired.
func (t *Tracker) TooOld(time int64) bool { return time <= t.horizon }

// Expired reports whether the key of id, which has been touched, has expired.
func (t *Tracker) Expired(id int32) bool { return t.times[id] <= t.horizon }

// Touch records the time of a key's latest row.
func (t *Tracker) Touch(id int32, time int64) {
	t.times[id] = time
	if !t.queued[id] {
		t.queued[id] = true
		t.queue = append(t.queue, entry{t.newest, id})
	}
}

// TouchInTime calls See and Touch for each row, up to the first whose time is too
// old or whose id may have expired, and returns how many rows that was.
func (t *Tracker) TouchInTime(ids []int32, times []int64) int {
	newest, queue, latest := t.newest, t.queue, t.times
	queued, n := t.queued[:len(latest)], 0
	for times = times[:len(ids)]; n < len(ids); n++ {
		id, time := ids[n], times[n]
		newest = max(newest, time)
		horizon := max(newest, math.MinInt64+t.ttl) - t.ttl
		if time <= horizon || queued[id] && latest[id] <= horizon {
			break
		}
		if latest[id] = time; !queued[id] {
			queued[id], queue = true, append(queue, entry{newest, id})
		}
	}
	t.queue = queue
	t.See(newest)
	return n
}

// Sweep returns ids that have expired, valid until the next Sweep. The caller
// skips those whose keys it has removed already.
func (t *Tracker) Sweep() []int32 {
	expired, times, horizon := t.expired[:0], t.times, t.horizon
	queued, swept := t.queued[:len(times)], 0
	for _, e := range t.queue[t.head:] {
		if e.stamp > horizon {
			break
		}
		if swept++; times[e.id] <= horizon {
			queued[e.id], expired = false, append(expired, e.id)
		} else {
			t.queue = append(t.queue, entry{t.newest, e.id})
		}
	}
	t.expired, t.head = expired, t.head+swept
	if t.head > len(t.queue)/2 {
		t.queue, t.head = t.queue[:copy(t.queue, t.queue[t.head:])], 0
	}
	return t.expired
}

// Size returns the bytes that the tracker holds.
func (t *Tracker) Size() int {
	return 8*cap(t.times) + cap(t.queued) + 16*cap(t.queue) + 4*cap(t.expired)
}

// Save writes the clock, and the times of ids in that order.
func (t *Tracker) Save(w *wire.Writer, ids []int32) {
	w.Int64(t.newest)
	for _, id := range ids {
		w.Int64(t.times[id])
	}
}

// Load reads what Save wrote for n ids into ids 0 to n-1 of a new tracker.
func (t *Tracker) Load(r *wire.Reader, n int) {
	t.See(r.Int64())
	t.Grow(n)
	for id := range int32(n) {
		t.Touch(id, r.Int64())
	}
}
