// Package expiry implements ttl: a key is forgotten once the newest time seen
// is ttl or more past the time of its latest row.
package expiry

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/dense"
	"github.com/weir/weir/internal/state/grow"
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
// memory, and may be up to a ttl late. That lets it be a plain queue, which an id
// joins with its first row. Sweep waits for the id at its head to expire, unless
// that one's time has moved on since it joined: then it joins again.
type Tracker struct {
	ttl     int64
	newest  int64
	horizon int64 // times up to this have expired
	times   []int64
	marks   []uint8
	queue   []int32
	head    int
	expired []int32
}

// The bits of a mark.
const (
	queued = 1 << iota
	moved
)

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
	t.times, t.marks = grow.To(t.times, n, 0), grow.To(t.marks, n, 0)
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
	if t.marks[id] == 0 {
		t.marks[id], t.queue = queued, append(t.queue, id)
	} else if time > t.times[id] {
		t.marks[id] = queued | moved
	}
	t.times[id] = time
}

// TouchInTime calls See and Touch for each row, up to the first whose time is too
// old or whose id may have expired, and returns how many rows that was.
func (t *Tracker) TouchInTime(ids []int32, times []int64) int {
	latest, ttl, newest := t.times, uint64(t.ttl), t.horizon+t.ttl
	queue, joined := slices.Grow(t.queue, len(ids)), int32(len(t.queue))
	t.queue, queue = queue, queue[:cap(queue)]
	marks, n := t.marks, 0
	for times = times[:len(ids)]; n < len(ids); n++ {
		id, time := ids[n], times[n]
		if newest = max(newest, time); uint64(newest-time) >= ttl {
			break
		}
		mark, was := dense.At(marks, id), dense.At(latest, id)
		if *mark == 0 {
			*mark, *dense.At(queue, joined) = queued, id
			joined++
		} else {
			if uint64(newest-*was) >= ttl {
				break
			}
			if time > *was {
				*mark = queued | moved
			}
		}
		*was = time
	}
	t.queue = t.queue[:joined]
	t.See(newest)
	return n
}

// Sweep returns ids that have expired, valid until the next Sweep. The caller
// skips those whose keys it has removed already.
func (t *Tracker) Sweep() []int32 {
	waiting := t.queue[t.head:]
	t.expired = t.expired[:0]
	swept := 0
	for {
		n := unmarkExpired(waiting[swept:], t.times, t.marks, t.horizon)
		t.expired, swept = append(t.expired, waiting[swept:swept+n]...), swept+n
		if swept == len(waiting) || t.marks[waiting[swept]]&moved == 0 {
			break
		}
		t.marks[waiting[swept]], t.queue = queued, append(t.queue, waiting[swept])
		swept++
	}
	if t.head += swept; t.head > len(t.queue)/2 {
		t.queue, t.head = t.queue[:copy(t.queue, t.queue[t.head:])], 0
	}
	return t.expired
}

// unmarkExpired takes ids out of the queue up to the first that has not expired, and returns how many.
func unmarkExpired(ids []int32, times []int64, marks []uint8, horizon int64) int {
	marks = marks[:len(times)]
	for i, id := range ids {
		if times[id] > horizon {
			return i
		}
		marks[id] = 0
	}
	return len(ids)
}

// Size returns the bytes that the tracker holds.
func (t *Tracker) Size() int {
	return 8*cap(t.times) + cap(t.marks) + 4*(cap(t.queue)+cap(t.expired))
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
