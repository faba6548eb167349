package running

import (
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/snapshot"
)

// DefineBag makes a call mean a bag, which must have a summary, over a frame.
func DefineBag[T comparable, R reduce.Value](c *term.Call, frame Frame, b reduce.Bag[T, R], args []*term.Term) {
	frame.define(c, definition{build: func() function {
		f := &bagged[T, R]{Bag: b}
		f.extent = frame.extent
		return f
	}}, args)
}

// DefineRelative is DefineBag for a result that places a row's own value among those of its
// frame. It is null if that value is.
func DefineRelative[T comparable, R reduce.Value](
	c *term.Call, frame Frame, b reduce.Bag[T, R], place func(reduce.Summary[T], T) (R, bool), args []*term.Term,
) {
	frame.define(c, definition{build: func() function {
		f := &bagged[T, R]{Bag: b, place: place}
		f.extent = frame.extent
		return f
	}}, args)
}

// bagged is a statistic that keeps its values, over any frame.
//
// A key's summary is not part of a slot's state. It mirrors some stretch of the log,
// and each step first brings that to its own window.
type bagged[T comparable, R reduce.Value] struct {
	reduce.Bag[T, R]
	window[T, struct{}, struct{}, mirror[T]]
	place          func(reduce.Summary[T], T) (R, bool) // in place of OfSummary; or nil
	scratch        []T
	added, removed []int64 // positions, while a window holds a late row
	held           int     // values in the summaries
}

type mirror[T any] struct {
	summary  reduce.Summary[T]
	from, to int64
	values   int64
}

func (m *mirror[T]) held() int {
	if m.summary == nil {
		return 0
	}
	return m.summary.Len()
}

func (f *bagged[T, R]) run(s *Steps, c *call) {
	xs := f.Read(&c.Rows, &f.scratch)
	valid, times, timed := f.read(c)
	out := reduce.Begin[R](c.results[0], len(xs))
	for i, x := range xs {
		if i%prefetchRows == 0 {
			f.prefetch(s, i)
		}
		l, at, ok := &f.logs[s.Keys[i]], &f.next(s, i).cursor, reduce.IsSet(timed, i)
		if ok {
			f.held -= l.cache.held()
			f.cover(l, at)
			f.push(l, at, s.Base[i], cellOf(x, reduce.IsSet(valid, i)), timeOf(times, i))
			f.cover(l, at)
			f.held += l.cache.held()
			out[i], ok = f.result(l, at)
		}
		if !ok {
			c.results[0].SetNull(i)
		}
	}
}

// cover brings a key's mirror to a window.
func (f *bagged[T, R]) cover(l *log[T, struct{}, mirror[T]], at *cursor) {
	m := &l.cache
	if m.summary == nil || at.end < l.floor || at.end <= m.from && m.values > 0 {
		*m = mirror[T]{summary: f.Summary(), from: at.head, to: at.head}
	}
	for ; m.to < at.end; m.to++ {
		f.insert(l, m.to)
	}
	for ; m.from > at.head; m.from-- {
		f.insert(l, m.from-1)
	}
	for ; m.to > at.end; m.to-- {
		f.remove(l, m.to-1)
	}
	for ; m.from < at.head; m.from++ {
		f.remove(l, m.from)
	}
}

func (f *bagged[T, R]) insert(l *log[T, struct{}, mirror[T]], position int64) {
	if e := l.at(position); e.ok {
		l.cache.summary.Insert(e.x, 1)
		l.cache.values++
	}
}

func (f *bagged[T, R]) remove(l *log[T, struct{}, mirror[T]], position int64) {
	if e := l.at(position); e.ok {
		l.cache.summary.Remove(e.x)
		l.cache.values--
	}
}

func (f *bagged[T, R]) result(l *log[T, struct{}, mirror[T]], at *cursor) (result R, ok bool) {
	if at.holdsLateRow() {
		if !f.findStrays(l, at) {
			return result, false
		}
		f.exchange(l, f.added, f.removed)
		defer f.exchange(l, f.removed, f.added)
	}
	if at.end < f.minRows || l.cache.values < f.minValues {
		return result, false
	}
	if f.place != nil {
		own := l.at(at.end - 1)
		result, ok = f.place(l.cache.summary, own.x)
		return result, ok && own.ok
	}
	return f.OfSummary(l.cache.summary)
}

// findStrays lists the rows before head that are in the window, and those from it on that are not.
func (f *bagged[T, R]) findStrays(l *log[T, struct{}, mirror[T]], at *cursor) bool {
	f.added, f.removed = f.added[:0], f.removed[:0]
	next := at.head
	return f.eachBlock(l, at, func(from, size int64) { // the newest row is in the last
		for p := from; p < min(from+size, at.head); p++ {
			f.added = append(f.added, p)
		}
		for ; next < from; next++ {
			f.removed = append(f.removed, next)
		}
		next = max(next, from+size)
	})
}

func (f *bagged[T, R]) exchange(l *log[T, struct{}, mirror[T]], in, out []int64) {
	for _, p := range in {
		f.insert(l, p)
	}
	for _, p := range out {
		f.remove(l, p)
	}
}

func (f *bagged[T, R]) forget(key, slot int32) {
	f.held -= f.logs[key].cache.held()
	f.window.forget(key, slot)
}

func (f *bagged[T, R]) size() int {
	const bytesPerValue, bytesPerKey = 16, 64
	return f.window.size() + bytesPerValue*f.held + bytesPerKey*len(f.logs)
}

// save writes the values of a cumulative bag, which have left the log, with how often each came.
func (f *bagged[T, R]) save(t *snapshot.Table, name string, keys, slots []int32) {
	if f.rows > 0 || f.span > 0 {
		f.window.save(t, name, keys, slots)
		return
	}
	f.SaveAll(t, name, func(i int) ([]T, reduce.Summary[T]) {
		l := &f.logs[keys[i]]
		f.held -= l.cache.held()
		f.cover(l, &f.states[slots[i]].cursor)
		f.held += l.cache.held()
		return nil, l.cache.summary
	}, func(i int, x T, copies int) {
		l, at := &f.logs[keys[i]], &f.states[slots[i]].cursor
		if l.cache.summary == nil {
			l.cache = mirror[T]{summary: f.Summary(), to: 1}
			l.floor, at.end = 1, 1
		}
		l.cache.summary.Insert(x, copies)
		l.cache.values += int64(copies)
		f.held++
	})
}
