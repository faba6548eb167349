package timeseries

import (
	"cmp"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/order"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/tuning"
)

// sender decides what is sent when.
type sender struct {
	*windowTable
	shape    shape
	output   *output
	prefetch *prefetcher

	emit               Emit
	immediate, onClose bool
	sendsClosing       bool // a window is sent once more as it closes
	resend             bool
	sparesCursors      bool // no row comes before the next flush, and the next marks its window as pending

	waiting []id // the windows that are pending, and some that were
	// sentEnds has, by window, the end that a session was last sent with. It is nil for other shapes.
	sentEnds []int64

	sorter         order.Sorter
	starts, opened []int64
	unsorted       []id
}

// closing is called as a window closes.
func (s *sender) closing(w id) {
	switch r := &s.all[w]; {
	case r.is(blank): // the filler has seen to it
	case s.onClose:
		if !r.is(sent) {
			s.force(w)
		}
	case s.emit == EmitBatch:
		if s.sendsClosing {
			s.postpone(w)
		}
	case s.sendsClosing || s.resend || r.is(pending):
		s.force(w)
	}
}

// postpone keeps a window for forcePending.
func (s *sender) postpone(w id) {
	if r := &s.all[w]; !r.is(pending) {
		r.flags, s.waiting = r.flags|pending, append(s.waiting, w)
	}
}

// forcePending has the next dispatch send the pending windows, and appends the keys of those that have gone.
func (s *sender) forcePending(keys []int32) []int32 {
	simd.Prefetch(s.all, s.waiting)
	for _, w := range s.waiting {
		if r := &s.all[w]; r.is(pending) {
			s.force(w)
			if r.is(gone) {
				keys = append(keys, r.key)
			}
		}
	}
	s.waiting = s.waiting[:0]
	return keys
}

// dispatch sends the touched windows that cannot wait, oldest first.
func (s *sender) dispatch() {
	now := s.touched[:0]
	simd.Prefetch(s.all, s.touched)
	for _, w := range s.touched {
		r := &s.all[w]
		if r.is(gone) && r.is(sent) && s.sentEnds != nil {
			r.end = s.sentEnds[w]
		}
		switch {
		case r.is(urgent), s.immediate, r.is(gone) && !r.is(sent), s.sealed(r.key, r.end),
			s.onClose && (r.is(sent) || r.end <= s.keys[r.key].clock):
			now = append(now, w)
		case !s.onClose:
			s.postpone(w)
		}
		r.flags &^= touched | urgent
	}
	if len(now) > 1 {
		s.sort(now)
	}
	for i, w := range now {
		if i%prefetchKeys == 0 {
			s.prefetch.windows(now[i:min(i+prefetchKeys, len(now))])
		}
		s.send(w)
	}
	s.touched = now[:0]
}

// sort puts windows in order of their starts, and then of their opening.
func (s *sender) sort(windows []id) {
	byAge := func(a, b id) int {
		return cmp.Or(cmp.Compare(s.all[a].start, s.all[b].start), cmp.Compare(s.all[a].opened, s.all[b].opened))
	}
	if len(windows) < tuning.Threshold(32, 3) {
		slices.SortFunc(windows, byAge)
		return
	}
	if slices.IsSortedFunc(windows, byAge) {
		return
	}
	s.starts, s.opened, s.unsorted = s.starts[:0], s.opened[:0], append(s.unsorted[:0], windows...)
	for _, w := range windows {
		s.starts, s.opened = append(s.starts, s.all[w].start), append(s.opened, s.all[w].opened)
	}
	by := []*column.Vector{column.Longs(s.starts), column.Longs(s.opened)}
	for i, at := range s.sorter.Sort([]order.Key{{Column: 0}, {Column: 1}}, by) {
		windows[i] = s.unsorted[at]
	}
}

func (s *sender) send(w id) {
	r, o := &s.all[w], s.output
	r.flags &^= pending
	switch {
	case r.is(gone):
		if r.is(sent) {
			o.repeat(w, r.other, rowstate.Delete)
		}
		s.forgetGone(w)
		o.release(w)
	case r.is(blank):
		o.fill(w)
	default:
		if !s.sparesCursors {
			s.cursors[r.key].width = 0
		}
		s.shape.emit(w, s.sealed(r.key, r.end))
		flag := rowstate.New
		if r.is(sent) {
			flag = rowstate.Update
		}
		r.flags |= sent
		r.set(sentClosed, r.end <= s.keys[r.key].clock)
		if s.sentEnds != nil {
			s.sentEnds = grow.To(s.sentEnds, len(s.all), 0)
			s.sentEnds[w] = r.end
		}
		o.add(w, flag)
	}
	o.flushIfFull()
}
