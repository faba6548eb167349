package stat

import (
	"cmp"
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/plain"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/encoding/wire"
)

// This file reads the states of statistics in checkpoint format 1.

// Format1 turns the states of windows into columns that an aggregate.Set can restore.
// Format 1 has one window after another, each with one state after another.
type Format1 struct {
	columns []format1Column
	rows    int
}

type format1Column struct {
	read  func(r *wire.Reader, row int)
	write func(t *snapshot.Table)
}

// NewFormat1 returns a reader of the states of the given calls. shift is added to their places.
func NewFormat1(calls []*term.Term, shift int64) *Format1 {
	f, seen := new(Format1), map[string]bool{}
	for _, c := range calls {
		family, column := format1Of(c, shift)
		if shared := term.Spell(family, c.Args...); family == "" || !seen[shared] {
			f.columns, seen[shared] = append(f.columns, column), true
		}
	}
	return f
}

// Read reads the states of a window.
func (f *Format1) Read(r *wire.Reader) {
	for _, c := range f.columns {
		c.read(r, f.rows)
	}
	f.rows++
}

// Table returns the states so far, a row for each Read.
func (f *Format1) Table() *snapshot.Table {
	s := snapshot.New()
	t := s.AddShared("states", f.rows)
	for _, c := range f.columns {
		c.write(t)
	}
	s.Reopen()
	return t
}

// format1Of returns how to read a call's state, and its family if calls shared it.
func format1Of(c *term.Term, shift int64) (family string, _ format1Column) {
	d := c.Data.(*aggregate.Definition)
	name := term.Spell(d.Family(), c.Args...)
	if own, ok := d.Custom.(custom); ok {
		return "", own.format1(name, shift)
	}
	switch {
	case d.Fused != nil:
		return "candle", states(func(s *candle) {
			for _, corner := range []*simd.Corner{&s.First, &s.Last} {
				if corner.Time != math.MaxInt64 && corner.Time != math.MinInt64 {
					corner.Order += shift << 1
				}
			}
		}, func(t *snapshot.Table, state func(int) *candle) { saveCandles(t, c.Args[0], state) })
	case c.Name == "beta":
		return "beta", named(name, func(s *joint) { s.X, s.Y = s.Y, s.X })
	}
	switch family = d.Family(); family {
	case "total":
		return family, named[total](name, nil)
	case "weighted":
		return family, named[weighted](name, nil)
	case "spread":
		return family, named[spread](name, nil)
	case "joint":
		return family, named[joint](name, nil)
	case "count":
		return "", named[int64](name, nil)
	case "longTotal":
		return "", named[longTotal](name, nil)
	case "product":
		return "", named[product](name, nil)
	case "min", "max":
		if c.Type.IsText() {
			return "", named[record[string]](name, nil)
		}
		return "", named[record[int64]](name, nil)
	case "ranked":
		return "", values(name, cmp.Compare[int64], func(r *wire.Reader, _ int64) int64 { return ranked(r.Float()) })
	case "distinct":
		switch t := c.Args[0].Type; {
		case t.IsText():
			return "", values(name, cmp.Compare[string], func(r *wire.Reader, _ int64) string { return r.Text() })
		case t == column.Double:
			return "", values(name, cmp.Compare[int64], func(r *wire.Reader, _ int64) int64 { return flipNegative(r.Int64()) })
		}
		return "", values(name, cmp.Compare[int64], func(r *wire.Reader, _ int64) int64 { return r.Int64() })
	}
	return "", reduce.ByType(c.Type, picked[float64], picked[int64], picked[string])(name, shift)
}

// states reads an S field by field, mends it unless mend is nil, and in the end hands all to write.
func states[S any](mend func(*S), write func(*snapshot.Table, func(int) *S)) format1Column {
	var all []S
	return format1Column{
		read: func(r *wire.Reader, row int) {
			all = append(all, *new(S))
			plain.Read(r, &all[row])
			if mend != nil {
				mend(&all[row])
			}
		},
		write: func(t *snapshot.Table) { write(t, func(row int) *S { return &all[row] }) },
	}
}

func named[S any](name string, mend func(*S)) format1Column {
	return states(mend, func(t *snapshot.Table, state func(int) *S) { snapshot.Fields(t, name, state) })
}

func picked[T reduce.Value](name string, shift int64) format1Column {
	type old struct {
		time, arrival int64
		value         T
		notNull       bool
	}
	return states(nil, func(t *snapshot.Table, state func(int) *old) {
		savePart(t, name, func(row int) choice[T] {
			s := state(row)
			at := reduce.At{Time: s.time, Place: s.arrival, Null: !s.notNull}
			if s.arrival != math.MaxInt64 && s.arrival != math.MinInt64 {
				at.Place += shift
			}
			return choice[T]{at, s.value}
		}, nil)
	})
}

// values reads a bag. read is told how many of its values are still to come.
func values[T comparable](name string, compare func(a, b T) int, read func(r *wire.Reader, left int64) T) format1Column {
	b := reduce.Bag[T, int64]{Compare: compare}
	var all [][]T
	return format1Column{
		read: func(r *wire.Reader, row int) {
			all = append(all, nil)
			for n := r.Len(); n > 0 && r.Err() == nil; n-- {
				all[row] = append(all[row], read(r, int64(n)))
			}
		},
		write: func(t *snapshot.Table) {
			if !t.HasTable(name) { // med and percentile each had the values
				b.SaveAll(t, name, func(row int) ([]T, reduce.Summary[T]) { return all[row], nil }, nil)
			}
		},
	}
}

type customFold[S any] struct{}

func (customFold[S]) format1(name string, _ int64) format1Column {
	return states(nil, func(t *snapshot.Table, state func(int) *S) { saveOpaque(t, name, state) })
}

type customCollect struct{}

// Rows of an append-only stream had no arrival numbers, and were in order.
func (customCollect) format1(name string, _ int64) format1Column {
	return values(name, compareObservations, func(r *wire.Reader, left int64) observation {
		time, _, x := r.Int64(), r.Int64(), numbers{r.Float(), r.Float(), r.Float(), r.Float()}
		return observe(time, math.MinInt64/2-left, x)
	})
}

// readCumulative reads the state of a cum function, and returns how many values it has had.
func readCumulative[S any](r *wire.Reader, state *S) (n int64) {
	switch s := any(state).(type) {
	case *int64:
		*s = r.Int64()
		return *s
	case *total:
		s.Sum, s.N = r.Float(), r.Int64()
		return s.N
	case *longTotal:
		s.High, s.Low = r.Int64(), uint64(r.Int64())
		return readCount(r, &s.Seen)
	case *weighted:
		s.Sum, s.Weight = r.Float(), r.Float()
		return readCount(r, &s.Seen)
	case *product:
		return readChosen(r, &s.Value, &s.Seen)
	case interface{ readCumulative(*wire.Reader) int64 }:
		return s.readCumulative(r)
	}
	plain.Read(r, state)
	return r.Int64()
}

func readCount(r *wire.Reader, seen *bool) int64 {
	n := r.Int64()
	*seen = n > 0
	return n
}

// readChosen leaves an empty state as it is.
func readChosen[T any](r *wire.Reader, value *T, seen *bool) int64 {
	var saved T
	plain.Read(r, &saved)
	n := readCount(r, seen)
	if *seen {
		*value = saved
	}
	return n
}

func (s *record[T]) readCumulative(r *wire.Reader) int64 { return readChosen(r, &s.Value, &s.Seen) }

func (c *choice[T]) readCumulative(r *wire.Reader) int64 {
	var seen bool
	n := readChosen(r, &c.Value, &seen)
	if seen {
		c.At = reduce.At{}
	}
	return n
}
