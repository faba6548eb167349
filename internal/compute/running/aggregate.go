package running

import (
	"github.com/weir/weir/internal/encoding/wire"
)

// An aggregate sums up values X in an accumulator A, from which comes a result R.
// It has no inverse, and works under every frame.
type aggregate[X, A any, R value] struct {
	read    reader[X]
	one     func(X) A    // of one value; by default, add to the zero A
	add     func(A, X) A // adds a newer value
	prepend func(A, X) A // adds an older value; by default, add
	merge   func(older, newer A) A
	result  func(a A, n int64) (R, bool)
}

// A tally is an accumulator and the number of its values.
type tally[A any] struct {
	Sum A
	N   int64
}

func (g *aggregate[X, A, R]) include(t *tally[A], x X, add func(A, X) A) {
	if t.N++; t.N == 1 && g.one != nil {
		t.Sum = g.one(x)
	} else {
		t.Sum = add(t.Sum, x)
	}
}

func (g aggregate[X, A, R]) over(f frame) func() function {
	if g.prepend == nil {
		g.prepend = g.add
	}
	if f.rows > 0 || f.span > 0 {
		return func() function {
			return &sliding[X, A, R]{aggregate: g, window: window[X, stacks[A], tally[A], flipped]{frame: f}}
		}
	}
	return recur(g.read, func(t *tally[A], x X, ok bool) (R, bool) {
		if ok {
			g.include(t, x, g.add)
		}
		result, ok := g.result(t.Sum, t.N)
		return result, ok && t.N >= f.minValues
	})
}

// sliding is an aggregate over a moving window, at constant amortized cost.
//
// The window is cut in two at mid. Each row before mid has, in the log, the tally
// of itself and the rest up to mid; those from mid on are in one running tally.
// A result merges the head's tally with that one:
//
//	values    1   2   3 | 4   5
//	tallies   6   5   3 |     9      with head at the 2, the sum is 5 + 9
//
// When head passes mid the window is flipped: mid moves up to the newest row,
// and the tallies before it are filled in, backwards. A flip writes only past the
// old mid, so an earlier state still finds its own. It leaves out the newest row,
// so that correcting that row again and again does not repeat it.
type sliding[X, A any, R value] struct {
	aggregate[X, A, R]
	window[X, stacks[A], tally[A], flipped]
}

type stacks[A any] struct {
	mid  int64
	back tally[A]
}

// flipped is the rows whose tallies the latest flip filled in, while they stand.
type flipped struct{ from, to int64 }

func (f *sliding[X, A, R]) run(s *Steps, c *call) {
	xs, valid := f.read(c)
	times, timed := f.times(c)
	out := begin[R](c.results[0], len(xs))
	for i, x := range xs {
		if i%warmRows == 0 {
			c.warmed = f.warm(s, i)
		}
		l, floor := &f.logs[s.Keys[i]], f.states[s.Base[i]].floor
		state, ok := f.next(s, i), isSet(timed, i)
		if ok {
			var time int64
			if times != nil {
				time = times[i]
			}
			out[i], ok = f.step(l, state, floor, cellOf(x, isSet(valid, i)), time)
		}
		if !ok {
			c.results[0].setNull(i)
		}
	}
}

func (f *sliding[X, A, R]) step(l *log[X, tally[A], flipped], s *windowState[stacks[A]], floor int64, x cell[X], time int64) (result R, ok bool) {
	if s.end < l.cache.to {
		l.cache = flipped{}
	}
	if f.push(l, &s.cursor, floor, x, time); s.head > s.own.mid {
		s.own = stacks[A]{mid: s.end - 1}
		f.flip(l, s.head, s.own.mid)
	}
	if x.OK {
		f.include(&s.own.back, x.X, f.add)
	}
	total := s.own.back
	if s.jumbled() {
		if total, ok = f.rescan(l, &s.cursor); !ok {
			return result, false
		}
	} else if front := &l.at(s.head).extra; s.head < s.own.mid && front.N > 0 {
		if total.N == 0 {
			total = *front
		} else {
			total = tally[A]{f.merge(front.Sum, total.Sum), front.N + total.N}
		}
	}
	if s.end < f.minRows || total.N < f.minValues {
		return result, false
	}
	return f.result(total.Sum, total.N)
}

func (f *sliding[X, A, R]) flip(l *log[X, tally[A], flipped], from, to int64) {
	if l.cache.to == to && l.cache.from <= from {
		return
	}
	l.cache = flipped{from, to}
	var rest tally[A]
	for p := to - 1; p >= from; p-- {
		e := l.at(p)
		if e.OK {
			f.include(&rest, e.X, f.prepend)
		}
		e.extra = rest
	}
}

func (f *sliding[X, A, R]) rescan(l *log[X, tally[A], flipped], at *cursor) (total tally[A], ok bool) {
	for x := range f.scan(l, at) {
		f.include(&total, x, f.add)
	}
	return total, f.inReach(l, at)
}

// save adds how many rows are past mid, on which the rounding depends.
func (f *sliding[X, A, R]) save(w *wire.Writer, key, slot int32) {
	f.window.save(w, key, slot)
	w.Int64(f.states[slot].end - f.states[slot].own.mid)
}

func (f *sliding[X, A, R]) load(r *wire.Reader, key, slot int32) {
	f.window.load(r, key, slot)
	l, s := &f.logs[key], &f.states[slot]
	s.own.mid = s.end - int64(r.Below(int(s.end-s.head)+1))
	f.flip(l, s.head, s.own.mid)
	for p := s.own.mid; p < s.end; p++ {
		if e := l.at(p); e.OK {
			f.include(&s.own.back, e.X, f.add)
		}
	}
}
