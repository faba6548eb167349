package rowstate

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/timetable"
	"github.com/weir/weir/internal/suggest"
)

// ReasonNullTime is why a row that needs a time is rejected without one.
const ReasonNullTime = "its time is null"

// absent is the time of an id that has no key.
const absent = math.MinInt64

// Expiry is a ttl: a key expires once the stream's newest time is ttl or more past
// the newest that the key has had. It serves row keys and group keys alike.
//
// Expired is exact, row by row, and is what results depend on. Sweep only frees memory.
// It goes by stretches of time, some dozens to a ttl, and takes a stretch's keys together.
type Expiry struct {
	ttl    int64
	timeAt int
	shift  int   // a time shifted by this is its stretch
	newest int64 // of the stream

	times          []int64  // by id
	queued         []uint32 // by id: the stretch that it waits in, as mark gives it
	waiting        timetable.Buckets
	swept, renewed []int32

	// Of the batch:
	Times  *column.Vector
	clocks []int64 // the stream's newest time as of each row
}

// NewExpiry checks the settings time and ttl. It returns nil if there is no ttl.
func NewExpiry(s *Stream, timeColumn string, ttl time.Duration) (*Expiry, error) {
	at := slices.Index(s.Names, timeColumn)
	switch {
	case ttl < 0:
		return nil, fmt.Errorf("ttl is %v, but must be positive", ttl)
	case timeColumn == "" && ttl > 0:
		return nil, errors.New("ttl needs time, the column that it is measured on")
	case timeColumn != "" && at < 0:
		return nil, fmt.Errorf("time: %w", suggest.Missing("column", timeColumn, s.Names))
	case timeColumn != "" && s.Types[at] != column.Timestamp:
		return nil, fmt.Errorf("time: column %q is %v, but must be TIMESTAMP", timeColumn, s.Types[at])
	case ttl == 0:
		return nil, nil
	}
	return &Expiry{ttl: int64(ttl), timeAt: at, shift: bits.Len64(uint64(ttl) / 64), newest: math.MinInt64}, nil
}

// Begin starts on a batch, with ids below n. The rows whose flags are skip or higher do
// not move the clock. The flags are those of the whole batch, and may be nil.
func (e *Expiry) Begin(columns []*column.Vector, share *Share, n int, flags []Op, skip Op) {
	e.times, e.queued = grow.To(e.times, n, absent), grow.To(e.queued, n, 0)
	e.Times = columns[e.timeAt]
	whole := e.Times
	if share != nil {
		whole = share.Whole[e.timeAt]
	}
	e.clocks = grow.Scratch(e.clocks, whole.Len())
	e.newest = RunningNewest(e.clocks, e.newest, whole, flags, skip)
	if share != nil {
		for i, row := range share.Rows {
			e.clocks[i] = e.clocks[row]
		}
	}
}

// RunningNewest sets clocks[i] to the newest of a time and the times up to row i, and
// returns the last. It leaves out nulls, and rows whose flags are skip or higher.
func RunningNewest(clocks []int64, newest int64, times *column.Vector, flags []Op, skip Op) int64 {
	values := times.Longs()[:len(clocks)]
	if times.Validity() == nil && simd.InRange32(flags, skip) {
		for row, t := range values {
			newest = max(newest, t)
			clocks[row] = newest
		}
		return newest
	}
	for row, t := range values {
		if t > newest && !times.IsNull(row) && (flags == nil || flags[row] < skip) {
			newest = t
		}
		clocks[row] = newest
	}
	return newest
}

// horizon returns the time up to which keys have expired under a clock.
func (e *Expiry) horizon(clock int64) int64 { return max(clock, math.MinInt64+e.ttl) - e.ttl }

// TooOld reports whether a row of the batch would have expired by its own time.
func (e *Expiry) TooOld(row int) bool { return e.Times.Longs()[row] <= e.horizon(e.clocks[row]) }

// ReasonTooOld says why a row that is TooOld is rejected, if its key is not known.
func (e *Expiry) ReasonTooOld(row int) string {
	return fmt.Sprintf("its key is not known and its time is older than ttl (%v) before the newest, %s: "+
		"it may correct a row that was forgotten, so raise ttl", time.Duration(e.ttl), FormatTime(e.clocks[row]))
}

// FormatTime spells a clock for a reason.
func FormatTime(nanos int64) string { return time.Unix(0, nanos).UTC().Format(time.RFC3339Nano) }

// Expired reports whether an id has a key that has expired as of a row of the batch.
func (e *Expiry) Expired(id int32, row int) bool {
	return e.times[id] != absent && e.times[id] <= e.horizon(e.clocks[row])
}

// ExpiredNow is Expired between batches.
func (e *Expiry) ExpiredNow(id int32) bool { return e.times[id] <= e.horizon(e.newest) }

// Touch records that a key has had a row at the given time.
func (e *Expiry) Touch(id int32, t int64) {
	if e.times[id] == absent {
		e.queue(id, t)
	}
	e.times[id] = max(e.times[id], t)
}

func (e *Expiry) queue(id int32, t int64) {
	if stretch := t >> (e.shift & 63); e.queued[id] != mark(stretch) {
		e.queued[id] = mark(stretch)
		e.waiting.Add(stretch, id)
	}
}

func mark(stretch int64) uint32 { return uint32(stretch)<<1 | 1 }

// Drop records that an id has no key.
func (e *Expiry) Drop(id int32) { e.times[id] = absent }

// Sweep drops and returns keys that have expired as of a row of the batch or, if that
// is None, after it. The result is valid until the next call.
func (e *Expiry) Sweep(row int) []int32 {
	clock := e.newest
	if row != None {
		clock = e.clocks[row]
	}
	swept, open := e.swept[:0], (e.horizon(clock)+1)>>e.shift
	for stretch := e.waiting.Next(); stretch < open; stretch = e.waiting.Next() {
		kept := len(swept)
		swept = e.waiting.Pop(swept)
		e.renewed = grow.Scratch(e.renewed, len(swept)-kept)
		expired, renewed := e.sift(swept[kept:], mark(stretch), open<<e.shift)
		for _, id := range e.renewed[:renewed] {
			e.queue(id, e.times[id])
		}
		swept = swept[:kept+expired]
	}
	e.swept = swept
	return swept
}

// sift takes the ids of a stretch out of it. Those whose times are before a limit are dropped and
// moved to the front, and the others that have a key are put in renewed. It counts both.
func (e *Expiry) sift(ids []int32, marked uint32, limit int64) (expired, renewed int) {
	times, queued := e.times, e.queued[:len(e.times)]
	for _, id := range ids {
		t := times[id]
		if queued[id] != marked {
			continue
		}
		queued[id] = 0
		switch {
		case t >= limit:
			e.renewed[renewed] = id
			renewed++
		case t != absent:
			ids[expired], times[id] = id, absent
			expired++
		}
	}
	return expired, renewed
}

// Size returns the bytes that e holds; none if it is nil.
func (e *Expiry) Size() int {
	if e == nil {
		return 0
	}
	return grow.Bytes(e.times) + grow.Bytes(e.queued) + grow.Bytes(e.swept) + e.waiting.Size()
}

// Snapshot adds the clock, and the times of ids to their table. A nil e adds nothing.
func (e *Expiry) Snapshot(t *snapshot.Table, ids []int32) {
	if e != nil {
		t.Clocks().Long("ttl", &e.newest)
		t.PutLongs("ttl", func(i int) int64 { return e.times[ids[i]] })
	}
}

// Restore reads that, for the ids from 0 on.
func (e *Expiry) Restore(t *snapshot.Table) {
	if e != nil {
		t.Clocks().Long("ttl", &e.newest)
		e.fill(t.GetLongs("ttl"))
	}
}

func (e *Expiry) fill(times []int64) {
	e.times, e.queued = grow.To(e.times, len(times), absent), grow.To(e.queued, len(times), 0)
	for id, t := range times {
		e.Touch(int32(id), max(t, absent+1))
	}
}
