package merge

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/weir/weir/operator"
)

// Direction says where an [AsOf] join looks for a left row's match.
type Direction string

// The directions.
const (
	Backward Direction = "backward" // the last right row at or before the time; the default
	Forward  Direction = "forward"  // the first at or after it
	Nearest  Direction = "nearest"  // whichever of those is closer, or the backward one if they tie
)

// Clock says within what the inputs of an [AsOf] or a [WindowJoin] are in order of time.
type Clock string

// The clocks.
const (
	// ClockStream, the default, has each input in order across all keys.
	ClockStream Clock = "stream"
	// ClockKey has it in order only within each key. A left row then waits for a
	// later right row of its own key, or for a watermark.
	ClockKey Clock = "key"
)

// AsOf joins two inputs, left and right. Each left row, in order, gets the other
// columns of the right row of its key that is next to it in time, or nulls. It is
// held until no later right row could change that. A right column whose name is
// taken gets its input's name and "_" in front.
//
// The right input must be append-only and sorted by time. The left may be late
// or corrected, and keeps its status column and row key.
//
// The operator's state is the left rows that it holds.
type AsOf struct {
	// Time names the Timestamp column of both inputs. Without Offset, Within and
	// Retain it may be a Long instead.
	Time string
	// Key names the columns that must be equal, if any.
	Key []string
	// Direction is [Backward] by default.
	Direction Direction
	// Offset is added to each left row's time before it is matched.
	Offset time.Duration
	// Within is how far from that time a match may be. Zero is no limit, and
	// [SameTime] allows no distance.
	Within time.Duration
	// Retain is how far behind the newest left time a left row is sure to get its
	// match. One that is older is rejected, unless Direction and Clock are the
	// defaults and its match is still the latest of its key.
	Retain time.Duration
	// Clock is [ClockStream] by default.
	Clock Clock
	// MaxBuffered is as in [Config].
	MaxBuffered int `checkpoint:"-"`
	// IdleAfter is as in [Config].
	IdleAfter time.Duration `checkpoint:"-"`
}

// SameTime as [AsOf.Within] matches only a right row with the left row's own time.
// A pipeline file spells it 0s.
const SameTime time.Duration = math.MinInt64

// Build implements [operator.Config].
func (c AsOf) Build(inputs ...operator.Input) (operator.Operator, error) {
	c.Direction = cmp.Or(c.Direction, Backward)
	switch {
	case c.Direction != Backward && c.Direction != Forward && c.Direction != Nearest:
		return nil, fmt.Errorf("direction is %q, but must be backward, forward or nearest", c.Direction)
	case c.Within < 0 && c.Within != SameTime:
		return nil, fmt.Errorf("within is %v, but must not be negative", c.Within)
	}
	j, err := timeJoinConfig{
		kind: "asof", time: c.Time, key: c.Key, offset: int64(c.Offset), retain: c.Retain, clock: c.Clock,
		allowsLong: c.Within == 0 && c.Retain == 0 && c.Offset == 0, maxBuffered: c.MaxBuffered, idleAfter: c.IdleAfter,
	}.build(inputs)
	if err != nil {
		return nil, err
	}
	fields, added := joinedFields(inputs, append([]string{c.Time}, c.Key...))
	if err := j.setSchema(inputs[left], fields); err != nil {
		return nil, err
	}
	within := noLimit
	if c.Within != 0 {
		within = uint64(max(c.Within, 0))
	}
	if c.Direction == Backward && !j.perKey {
		j.right, err = newBackwardMatcher(j, inputs[right].Schema, added, within)
	} else {
		j.right = newSeriesMatcher(j, inputs[right].Schema, added, c.Direction, within)
	}
	return j, err
}

// noLimit is the distance that within allows if it is not set.
const noLimit uint64 = math.MaxUint64

// distance is to - from, which is not negative and may not fit an int64.
func distance(from, to int64) uint64 { return uint64(to - from) }
