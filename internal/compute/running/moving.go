package running

import (
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/tuning"
)

// DefineFold makes a call mean a fold over a frame. format1 reads the state of a
// cumulative one from checkpoint format 1, and returns how many values it has had.
func DefineFold[S, X any, R reduce.Value](
	c *term.Call, frame Frame, f reduce.Fold[S, X, R], output FusedOutput, format1 func(*wire.Reader, *S) int64, args []*term.Term,
) {
	empty := tally[S]{State: f.Empty}
	d := definition{build: func() function {
		if output.isPlain() && tuning.FastPaths() {
			return newSliding(fusion{frame.extent, output})
		}
		m := &moving[S, X, R]{Fold: f}
		m.extent, m.empty.own.back = frame.extent, empty
		return m
	}}
	switch {
	case frame.rows > 0:
		d.fusion = fusion{frame.extent, output}
	case frame.span == 0:
		d.build = func() function {
			return &cumulative[S, X, R]{Fold: f, slots: slots[tally[S]]{empty: empty}, minValues: frame.minValues, format1: format1}
		}
	}
	frame.define(c, d, args)
}

// A tally is a fold's state and the number of its values.
type tally[S any] struct {
	State S
	N     int64
}

// cumulative is a fold over all rows so far.
type cumulative[S, X any, R reduce.Value] struct {
	reduce.Fold[S, X, R]
	slots[tally[S]]
	minValues int64
	format1   func(*wire.Reader, *S) int64
	scratch   []X
}

func (f *cumulative[S, X, R]) run(s *Steps, c *call) {
	xs, valid := f.Read(&c.Rows, &f.scratch), c.Valid(len(c.Args))
	out := reduce.Begin[R](c.results[0], len(xs))
	for i, x := range xs {
		if i%prefetchRows == 0 {
			f.touch(s, i)
		}
		t := f.next(s, i)
		if reduce.IsSet(valid, i) {
			f.Add(&t.State, x, reduce.At{})
			t.N++
		}
		result, ok := f.Result(&t.State)
		out[i] = result
		if !ok || t.N < f.minValues {
			c.results[0].SetNull(i)
		}
	}
}

// moving is a fold over a moving window, at constant amortized cost, by two stacks.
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
type moving[S, X any, R reduce.Value] struct {
	reduce.Fold[S, X, R]
	window[X, stacks[S], S, tallies[S]]
	scratch      []X
	total, other tally[S] // here, since a local's address would escape
}

type stacks[S any] struct {
	mid  int64
	back tally[S]
}

// tallies is what a key keeps beside its rows.
type tallies[S any] struct {
	from, to int64           // the rows that the latest flip filled in, while they stand
	ofBlocks *ring[tally[S]] // once a row has come late
}

func (f *moving[S, X, R]) run(s *Steps, c *call) {
	xs := f.Read(&c.Rows, &f.scratch)
	valid, times, timed := f.read(c)
	out := reduce.Begin[R](c.results[0], len(xs))
	for i, x := range xs {
		if i%prefetchRows == 0 {
			f.prefetch(s, i)
		}
		state, ok := f.next(s, i), reduce.IsSet(timed, i)
		if ok {
			total := f.step(&f.logs[s.Keys[i]], state, s.Base[i], cellOf(x, reduce.IsSet(valid, i)), timeOf(times, i))
			if ok = total != nil; ok {
				out[i], ok = f.Result(&total.State)
			}
		}
		if !ok {
			c.results[0].SetNull(i)
		}
	}
}

// step adds a row, and returns the tally of its window, or nil if its result is null.
func (f *moving[S, X, R]) step(l *log[X, S, tallies[S]], s *windowState[stacks[S]], base int32, x cell[X], time int64) *tally[S] {
	if s.end < l.cache.to {
		l.cache.from, l.cache.to = 0, 0
	}
	f.push(l, &s.cursor, base, x, time)
	back := &s.own.back
	if s.head > s.own.mid {
		s.own.mid, *back = s.end-1, f.empty.own.back
		f.flip(l, s.head, s.own.mid)
	}
	if x.OK {
		f.Add(&back.State, x.X, reduce.At{})
		back.N++
	}
	total := back
	if s.holdsLateRow() {
		total = f.sumBlocks(l, &s.cursor)
	} else if front := l.at(s.head); s.head < s.own.mid && front.count > 0 {
		total, f.total.State, f.total.N = &f.total, front.extra, int64(front.count)+back.N
		if back.N > 0 {
			f.Merge(&total.State, &back.State)
		}
	}
	if total == nil || s.end < f.minRows || total.N < f.minValues {
		return nil
	}
	return total
}

func (f *moving[S, X, R]) merge(a, b *tally[S]) {
	switch {
	case a.N == 0:
		*a = *b
	case b.N > 0:
		f.Merge(&a.State, &b.State)
		a.N += b.N
	}
}

func (f *moving[S, X, R]) flip(l *log[X, S, tallies[S]], from, to int64) {
	if l.cache.to == to && l.cache.from <= from {
		return
	}
	l.cache.from, l.cache.to = from, to
	rest := &f.other
	*rest = f.empty.own.back
	for p := to - 1; p >= from; p-- {
		e := l.at(p)
		switch {
		case e.ok && f.Ordered:
			f.merge(f.single(&f.total, e.cell()), rest)
			*rest = f.total
		case e.ok:
			f.Add(&rest.State, e.x, reduce.At{})
			rest.N++
		}
		e.extra, e.count = rest.State, uint32(rest.N)
	}
}

func (f *moving[S, X, R]) include(t *tally[S], x cell[X]) {
	if x.OK {
		f.Add(&t.State, x.X, reduce.At{})
		t.N++
	}
}

func (f *moving[S, X, R]) single(t *tally[S], x cell[X]) *tally[S] {
	*t = f.empty.own.back
	f.include(t, x)
	return t
}

// sumBlocks returns the tally of a window that holds a late row, or nil if it is out of reach.
func (f *moving[S, X, R]) sumBlocks(l *log[X, S, tallies[S]], at *cursor) *tally[S] {
	if l.cache.ofBlocks == nil || len(*l.cache.ofBlocks) != len(l.ring) {
		l.cache.ofBlocks = new(make(ring[tally[S]], len(l.ring)))
	}
	f.total = f.empty.own.back
	if !f.eachBlock(l, at, func(from, size int64) { f.merge(&f.total, f.sumBlock(l, from, size)) }) {
		return nil
	}
	return &f.total
}

func (f *moving[S, X, R]) sumBlock(l *log[X, S, tallies[S]], from, size int64) *tally[S] {
	if size == 1 {
		return f.single(&f.other, l.at(from).cell())
	}
	b, t := l.late.blocks.at(from+size/2), l.cache.ofBlocks.at(from+size/2)
	if !b.summed {
		*t = *f.sumBlock(l, from, size/2)
		f.merge(t, f.sumBlock(l, from+size/2, size/2))
		b.summed = true
	}
	return t
}

func (f *moving[S, X, R]) save(t *snapshot.Table, name string, keys, slots []int32) {
	saveRows(t, name, f.span > 0,
		func(rows []savedRow[X], i int) []savedRow[X] {
			return f.appendRows(rows, keys[i], slots[i], f.states[slots[i]].own.mid)
		},
		func(rows []savedRow[X], i int) { f.load(rows, keys[i], slots[i]) })
}

func (f *moving[S, X, R]) load(rows []savedRow[X], key, slot int32) {
	f.window.load(rows, key, slot)
	l, s := &f.logs[key], &f.states[slot]
	s.own.mid = max(s.end-int64(countBack(rows)), s.head)
	f.flip(l, s.head, s.own.mid)
	for p := s.own.mid; p < s.end; p++ {
		f.include(&s.own.back, l.at(p).cell())
	}
}

func countBack[X any](rows []savedRow[X]) (n int) {
	for n < len(rows) && rows[len(rows)-1-n].back {
		n++
	}
	return n
}
