package model

import (
	"slices"
	"time"
)

const day = 24 * time.Hour

// Hours is trading hours in a zone whose clock never changes.
type Hours struct {
	Ahead time.Duration // of UTC
	// On returns the opens and closes of a day since the epoch, counted from its midnight.
	On func(day int) [][2]time.Duration
}

// sessions returns the spans of trading of the days around some times.
func (h *Hours) sessions(from, to time.Duration, closedRight bool) (all []Bar) {
	for d := int(from/day) - 3; d <= int(to/day)+3; d++ {
		date := time.Duration(d) * day
		for _, s := range h.On(d) {
			b := Bar{Start: date + s[0] - h.Ahead, End: date + s[1] - h.Ahead, Day: date, hasStart: true, hasEnd: true}
			if last := len(all) - 1; last >= 0 && all[last].End == b.Start {
				all[last].hasEnd, b.hasStart = closedRight, !closedRight
			}
			all = append(all, b)
		}
	}
	return all
}

// windows cuts the sessions by a size, or joins those of each day if it is 0.
func (h *Hours) windows(key string, from, to, size time.Duration, closedRight bool) (all []Bar) {
	for _, s := range h.sessions(from, to, closedRight) {
		s.Key = key
		if last := len(all) - 1; size == 0 && last >= 0 && all[last].Day == s.Day {
			all[last].End, all[last].hasEnd = s.End, s.hasEnd
			continue
		}
		for size > 0 && s.Start+size < s.End {
			whole := s
			whole.End, whole.hasEnd = s.Start+size, closedRight
			all, s.Start, s.hasStart = append(all, whole), whole.End, !closedRight
		}
		all = append(all, s)
	}
	return all
}

func (h *Hours) trades(t time.Duration) bool {
	return slices.ContainsFunc(h.sessions(t, t, false), func(b Bar) bool { return b.has(t) })
}

// Filled returns the last version of each window that a step without fill has sent so far,
// and an empty one for each that has closed since its key's first. They are in order by key.
func (w *Windows) Filled() (all []Bar) {
	var names []string
	for name := range w.keys {
		names = append(names, name)
	}
	slices.Sort(names)
	for _, name := range names {
		current, from, to := map[time.Duration]Bar{}, w.keys[name].fillFrom, w.keys[name].clock
		for _, b := range w.Sent {
			if b.Key == name {
				current[b.Start] = b
				if b.Flag == "DELETE" {
					delete(current, b.Start)
				}
			}
		}
		for start := range current {
			from, to = min(from, start), max(to, start)
		}
		if from > to {
			continue
		}
		for _, b := range w.grid(name, from, to) {
			if sent, ok := current[b.Start]; ok {
				all = append(all, sent)
			} else if b.Start >= from && w.closed(b) {
				all = append(all, b)
			}
		}
	}
	return all
}
