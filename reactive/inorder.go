package reactive

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
)

// This file speeds up the reviser for the usual row, which is new and its key's newest.

// stretchRows is how many rows of a batch have their memory asked for at a time.
const stretchRows = 64

// prefetch asks for the ends of the lines of rows [from, to), and for what it will take to find
// those of the next rows.
func (r *reviser) prefetch(keys []int32, from, to int) {
	if to-from < 2 || simd.Cached(r.rings.Size()/4) {
		return
	}
	next := min(to+stretchRows, len(keys))
	simd.Prefetch(r.lines, keys[to:next])
	simd.Prefetch(r.latest, keys[to:next])
	simd.Prefetch(r.rows, r.fresh[to:next])
	for _, key := range keys[from:to] {
		if l := &r.lines[key]; len(l.ring) > 0 {
			simd.PrefetchAt(l.at(l.end))
			simd.PrefetchAt(l.at(l.first))
		}
	}
}

// appendRows does what apply would for the rows from a given one on, while they are new, in
// order, and of a key that holds others. It returns the first that is not. It needs a row key,
// no ttl and no null time.
func (r *reviser) appendRows(keys []int32, timeColumn *column.Vector, from int) int {
	var times []int64
	if timeColumn != nil {
		times = timeColumn.Longs()
	}
	s, held, first, room := &r.steps, r.held, len(r.steps.To), len(keys)-from
	s.From, s.To, s.Base, r.notices = grow.Room(s.From, room), grow.Room(s.To, room), grow.Room(s.Base, room), grow.Room(r.notices, room)
	before, versions, bases := s.From[first:first+room], s.To[first:first+room], s.Base[first:first+room]
	notices := r.notices[len(r.notices):][:room]
	n := 0
	for ; n < room; n++ {
		i := from + n
		key, id, number, at := keys[i], held.IDs[i], r.fresh[i], standing{place: held.Place(i)}
		if times != nil {
			at.time = times[i]
		}
		l := &r.lines[key]
		if held.Flags[i] != rowstate.New || held.Current(id) != none || l.end == l.first || l.precedes(at) || r.namesakes.of(i) != none {
			break
		}
		if times != nil {
			r.latest[key] = max(r.latest[key], at.time)
		}
		if l.end-l.first == int64(len(l.ring)) {
			r.lengthen(l)
		}
		version, added := r.versions.Take(), &r.rows[number]
		added.standing, added.position, added.key, added.id, added.data, added.version, added.sealed = at, l.end, key, id, number, version, false
		held.Hold(id, number)
		before[n], versions[n], bases[n] = l.at(l.end-1).version, version, l.base.version
		notice := &notices[n]
		notice.row, notice.was, notice.step, notice.ifChanged = number, empty, int32(first+n), false
		*l.at(l.end), l.newest = entry{number, version, number}, at
		l.end++
		r.trim(l)
	}
	s.From, s.To, s.Base, r.notices = s.From[:first+n], s.To[:first+n], s.Base[:first+n], r.notices[:len(r.notices)+n]
	s.Keys, r.stepData = append(s.Keys, keys[from:from+n]...), append(r.stepData, r.fresh[from:from+n]...)
	for i := from; r.Share != nil && i < from+n; i++ {
		r.causes = append(r.causes, step.ByRow.At(r.arrivals.InWhole(i)))
	}
	return from + n
}
