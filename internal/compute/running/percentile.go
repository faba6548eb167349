package running

import (
	"math"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/moments"
	"github.com/weir/weir/internal/compute/term"
)

func median(c *term.Call, at int, f frame) (column.Type, error) { return ranking(c, at, f, 50) }

func percentile(c *term.Call, at int, f frame) (column.Type, error) {
	p, err := c.Number(at + 1)
	if err != nil {
		return 0, err
	}
	if !(p >= 0 && p <= 100) {
		return 0, c.Errorf(at+1, "%s needs a number from 0 to 100 here, not %v", c.Name, p)
	}
	return ranking(c, at, f, p)
}

func ranking(c *term.Call, at int, f frame, p float64) (column.Type, error) {
	x, err := c.AsDouble(at)
	if err != nil {
		return 0, err
	}
	return define(c, column.Double, func() function {
		return &ranked{window: window[float64, struct{}, place, halves]{frame: f}, p: p}
	}, x)
}

// ranked is a percentile of a moving window, at logarithmic cost.
//
// A key's values are split between two heaps whose tops are the two that the
// percentile lies between. The heaps are not part of a slot's state: they mirror
// some stretch of the log, and each step first brings that to its own window.
type ranked struct {
	window[float64, struct{}, place, halves]
	p float64
}

type rankedLog = log[float64, place, halves]

func (f *ranked) run(s *Steps, c *call) {
	xs, valid := values[float64](c)
	times, timed := f.times(c)
	out := begin[float64](c.results[0], len(xs))
	for i, x := range xs {
		if i%warmRows == 0 {
			c.warmed = f.warm(s, i)
		}
		l, floor := &f.logs[s.Keys[i]], f.states[s.Base[i]].floor
		at, ok := &f.next(s, i).cursor, isSet(timed, i)
		if ok {
			var time int64
			if times != nil {
				time = times[i]
			}
			before := l.cache.size()
			l.cache.dropFrom(l.ring, at.end)
			f.push(l, at, floor, cellOf(x, isSet(valid, i)), time)
			l.cache.cover(l.ring, at.head, at.end)
			out[i], ok = f.result(l, at, c)
			if grown := l.cache.size() - before; grown != 0 {
				f.bytes.Add(int64(grown))
			}
		}
		if !ok {
			c.results[0].setNull(i)
		}
	}
}

func (f *ranked) result(l *rankedLog, at *cursor, c *call) (float64, bool) {
	if at.jumbled() {
		return f.rescan(l, at, c)
	}
	h := &l.cache
	n := len(h.heaps[low]) + len(h.heaps[high])
	if n == 0 {
		return math.NaN(), at.end >= f.minRows && int64(h.nans) >= f.minValues
	}
	rank, fraction := moments.Rank(n, f.p)
	below, above := h.split(l.ring, rank+1)
	result := moments.Interpolate(below, above, fraction)
	if h.nans > 0 {
		result = math.NaN()
	}
	return result, at.end >= f.minRows && int64(n+h.nans) >= f.minValues
}

func (f *ranked) rescan(l *rankedLog, at *cursor, c *call) (float64, bool) {
	c.doubles = slices.AppendSeq(c.doubles[:0], f.scan(l, at))
	if len(c.doubles) == 0 || !f.inReach(l, at) {
		return 0, false
	}
	if slices.Sort(c.doubles); math.IsNaN(c.doubles[0]) {
		return math.NaN(), true
	}
	rank, fraction := moments.Rank(len(c.doubles), f.p)
	return moments.Interpolate(c.doubles[rank], c.doubles[min(rank+1, len(c.doubles)-1)], fraction), true
}

func (f *ranked) forget(key, slot int32) {
	f.bytes.Add(-int64(f.logs[key].cache.size()))
	f.window.forget(key, slot)
}
