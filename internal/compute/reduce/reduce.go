// Package reduce says how a statistic turns many values into one, whatever frame they
// come from. Package stat has the statistics; packages aggregate and running take them
// over windows and over running frames.
package reduce

import (
	"math"
	"slices"

	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
)

// Value is how a statistic holds a value: a TIMESTAMP or a BOOL is an int64.
type Value interface{ float64 | int64 | string }

// A Fold is a statistic with a small state S, to which values X are added. It has no
// inverse, so an outlier or a NaN leaves no trace once the states that saw it are gone.
//
// S and X are plain data. Checkpoints hold them by the names of their fields.
type Fold[S, X any, R Value] struct {
	// Family names the state. Folds of one family differ only in Result, and calls of
	// them with the same arguments share their states.
	Family string
	Empty  S
	Read   Reader[X]
	// Add adds a value that comes after those so far, unless at says otherwise.
	Add func(s *S, x X, at At)
	// AddAll, if it is set, is a faster Add of each row i to states[slots[i]].
	AddAll func(states []S, slots []int32, rows *Rows)
	// Merge adds to a the values of b, which come after its own. Either may be empty.
	Merge  func(a, b *S)
	Result func(*S) (result R, notNull bool)

	// Ordered says that the result depends on the order of the values, beyond rounding.
	Ordered bool
	// NullsIn has a window add the rows with a null argument too.
	NullsIn bool
	// Save, if it is set, writes or reads the states in place of snapshot.Fields.
	Save func(t *snapshot.Table, name string, state func(row int) *S)
}

// At is where a value stands in a window: by time, then by place. Values that tie on
// both, as all do in a running frame, are in the order in which they are added.
type At struct {
	Time, Place int64
	Null        bool
}

// After reports whether a comes after b.
func (a At) After(b At) bool { return a.Time > b.Time || a.Time == b.Time && a.Place > b.Place }

// A Bag is a statistic that needs all of the values, which are plain data. Taking one
// out again is exact, so a correction does not have to go over the others.
type Bag[T comparable, R Value] struct {
	// Family is as for a Fold.
	Family string
	// Read must give equal values for equal rows, and so no NaN.
	Read    Reader[T]
	Compare func(a, b T) int
	// Of returns the result for some values, which it may reorder.
	Of func(values []T) (result R, notNull bool)

	// Summary, if it is set, returns an empty summary, for values that change a few at a
	// time between results. OfSummary then gives the result.
	Summary   func() Summary[T]
	OfSummary func(Summary[T]) (result R, notNull bool)
	// Compact says that a summary holds equal values once, so that it can save memory.
	Compact bool
	// Ordered says that Read takes the rows' times and places.
	Ordered bool
}

// A Summary is a multiset from which a result is quickly had.
type Summary[T any] interface {
	Insert(x T, copies int)
	Remove(x T)
	// Each yields the values and how many copies there are of each, in any order.
	Each(yield func(x T, copies int) bool)
	// Len returns how many values take memory.
	Len() int
}

// A counted is a value of a bag, as it is saved.
type counted[T any] struct {
	Value  T
	Copies int64
}

// SaveAll writes or reads a bag for each row of t, as a child table of distinct values in
// order. get returns a bag's values and its summary, which may be nil. add is given each
// value that is read, if the bags were saved.
func (b *Bag[T, R]) SaveAll(t *snapshot.Table, name string, get func(row int) ([]T, Summary[T]), add func(row int, x T, copies int)) {
	var all []counted[T]
	var parents []int32
	if !t.Reading() {
		for row := range t.Len() {
			values, summary := get(row)
			all = b.appendCounted(all, values, summary)
			parents = grow.To(parents, len(all), int32(row))
		}
		snapshot.Fields(t.AddChild(name, parents), "bag", func(i int) *counted[T] { return &all[i] })
	} else if t.HasTable(name) {
		saved, parents := t.Child(name)
		all = make([]counted[T], saved.Len())
		snapshot.Fields(saved, "bag", func(i int) *counted[T] { return &all[i] })
		for i, c := range all {
			if c.Copies < 1 || c.Copies > math.MaxInt32 && !b.Compact {
				t.Failf("has a value that is counted wrongly")
				return
			}
			add(int(parents[i]), c.Value, int(c.Copies))
		}
	}
}

func (b *Bag[T, R]) appendCounted(dst []counted[T], values []T, summary Summary[T]) []counted[T] {
	from := len(dst)
	for _, x := range values {
		dst = append(dst, counted[T]{x, 1})
	}
	if summary != nil {
		for x, copies := range summary.Each {
			dst = append(dst, counted[T]{x, int64(copies)})
		}
	}
	slices.SortFunc(dst[from:], func(x, y counted[T]) int { return b.Compare(x.Value, y.Value) })
	kept := from
	for _, c := range dst[from:] {
		if kept > from && dst[kept-1].Value == c.Value {
			dst[kept-1].Copies += c.Copies
		} else {
			dst[kept] = c
			kept++
		}
	}
	return dst[:kept]
}
