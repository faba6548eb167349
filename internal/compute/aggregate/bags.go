package aggregate

import (
	"slices"
	"unsafe"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/tuning"
)

// OfBag returns the definition of a call of b.
func OfBag[T comparable, R reduce.Value](b reduce.Bag[T, R]) *Definition {
	return &Definition{family: b.Family, isBag: true, ordered: b.Ordered, attach: func(shared states, out *reduce.Results) states {
		all, ok := shared.(*bags[T, R])
		if !ok {
			all = &bags[T, R]{Bag: b, few: tuning.Threshold(32, 2), patience: int32(tuning.Threshold(summaryCost, resultCost+2))}
		}
		all.outlets = append(all.outlets, bagOutlet[T, R]{Bag: b, to: out})
		return all
	}}
}

type bags[T comparable, R reduce.Value] struct {
	reduce.Bag[T, R]
	slots    []bag[T]
	outlets  []bagOutlet[T, R]
	few      int   // so many values are as quickly gone over as summarized
	patience int32 // summaryCost, but in tests
	held     int   // the values that there is memory for

	scratch, union []T
}

// A bag is a plain list, until going over it has cost about as much as a summary does.
type bag[T any] struct {
	values  []T
	summary reduce.Summary[T] // of its other values, or nil
	spent   int32             // in searches of the list
}

// The costs of taking a result from a list, and of summarizing it, in searches of it.
const resultCost, summaryCost = 8, 64

type bagOutlet[T comparable, R reduce.Value] struct {
	reduce.Bag[T, R]
	to  *reduce.Results
	out []R
}

func (b *bags[T, R]) grow(slots int) { b.slots = grow.To(b.slots, slots, bag[T]{}) }

func (b *bags[T, R]) add(slots []Slot, rows *reduce.Rows) {
	simd.Prefetch(b.slots, slots)
	for i, x := range b.Read(rows, &b.scratch) {
		switch s := &b.slots[slots[i]]; {
		case len(s.values) < cap(s.values):
			s.values = append(s.values, x)
		case slots[i] != None:
			b.insert(s, x)
		}
	}
}

func (b *bags[T, R]) insert(s *bag[T], x T) {
	if len(s.values) == cap(s.values) {
		b.held -= cap(s.values)
		if b.Compact && len(s.values) >= b.few*b.few*b.few {
			b.summarize(s)
		} else {
			s.values = slices.Grow(s.values, max(len(s.values), 4))
		}
		b.held += cap(s.values)
	}
	s.values = append(s.values, x)
}

func (b *bags[T, R]) insertCopies(s *bag[T], x T, copies int) {
	if !b.Compact || copies <= b.few {
		for range copies {
			b.insert(s, x)
		}
		return
	}
	b.summarize(s)
	b.held++
	s.summary.Insert(x, copies)
}

// summarize moves a bag's values to its summary.
func (b *bags[T, R]) summarize(s *bag[T]) {
	if s.summary == nil {
		s.summary = b.Summary()
	}
	before := s.summary.Len()
	for _, x := range s.values {
		s.summary.Insert(x, 1)
	}
	b.held, s.values = b.held+2*(s.summary.Len()-before), s.values[:0]
}

func (b *bags[T, R]) retract(s *bag[T], x T) {
	last := len(s.values) - 1
	if last > b.few {
		s.spent = min(s.spent+1, summaryCost)
	}
	for i := last; i >= 0 && (i > last-8*b.few || b.Summary == nil || s.spent < b.patience); i-- {
		if s.values[i] == x {
			s.values[i], s.values = s.values[last], s.values[:last]
			return
		}
	}
	if b.Summary != nil {
		b.summarize(s)
		before := s.summary.Len()
		s.summary.Remove(x)
		b.held += 2 * (s.summary.Len() - before)
	}
}

func (b *bags[T, R]) absorb(to, from *bag[T]) {
	if from.count() > to.count() {
		*to, *from = *from, *to
	}
	for _, x := range from.values {
		b.insert(to, x)
	}
	if from.summary != nil {
		for x, copies := range from.summary.Each {
			b.insertCopies(to, x, copies)
		}
	}
}

func (s *bag[T]) count() int {
	if s.summary == nil {
		return len(s.values)
	}
	return len(s.values) + s.summary.Len()
}

func (b *bags[T, R]) apply(w *work, rows *reduce.Rows, valid column.Bitmap) {
	for k := range b.outlets {
		b.outlets[k].out = reduce.Begin[R](b.outlets[k].to, w.emits)
	}
	var xs []T
	emitted := 0
	for i, o := range w.ops {
		if i%prefetchOps == 0 {
			b.prefetch(w.slotsFrom(i))
		}
		switch s := &b.slots[o.a]; {
		case o.kind == opEmit && o.b >= 0:
			b.emitUnion(w.parts[o.b+1:][:w.parts[o.b]], emitted)
			emitted++
		case o.kind == opEmit || o.kind == opEmitLast:
			b.emit(s, o.kind == opEmitLast, emitted)
			emitted++
		case o.kind == opAbsorb:
			b.absorb(s, &b.slots[o.b])
		case o.kind > opRetract || o.kind == opAdd && w.Revised:
		default:
			if xs == nil {
				xs = b.Read(rows, &b.scratch)
			}
			for row := int(o.b); row < int(max(o.to, o.b+1)); row++ {
				switch {
				case !reduce.IsSet(valid, row):
				case o.kind == opRetract:
					b.retract(s, xs[row-rows.From])
				default:
					b.insert(s, xs[row-rows.From])
				}
			}
		}
	}
}

func (b *bags[T, R]) prefetch(slots []Slot) {
	if len(slots) < 2 || simd.Cached(grow.Bytes(b.slots)) {
		return
	}
	simd.Prefetch(b.slots, slots)
	for _, slot := range slots {
		simd.PrefetchAt(unsafe.SliceData(b.slots[slot].values))
	}
}

func (b *bags[T, R]) emitUnion(parts []Slot, row int) {
	if len(parts) == 1 {
		b.emit(&b.slots[parts[0]], false, row)
		return
	}
	b.union = b.union[:0]
	for _, part := range parts {
		s := &b.slots[part]
		b.union = append(b.union, s.values...)
		if s.summary != nil {
			for x := range s.summary.Each { // one that has copies is compact, and they make no difference
				b.union = append(b.union, x)
			}
		}
	}
	b.emit(&bag[T]{values: b.union}, true, row)
}

func (b *bags[T, R]) emit(s *bag[T], last bool, row int) {
	if len(s.values) > b.few {
		s.spent = min(s.spent+resultCost, summaryCost)
	}
	if s.summary != nil || b.Summary != nil && !last && s.spent >= b.patience {
		b.summarize(s)
	}
	for k := range b.outlets {
		out := &b.outlets[k]
		var ok bool
		if s.summary != nil {
			out.out[row], ok = out.OfSummary(s.summary)
		} else {
			out.out[row], ok = out.Of(s.values)
		}
		if !ok {
			out.to.SetNull(row)
		}
	}
}

func (b *bags[T, R]) clear(slots []Slot) {
	for _, slot := range slots {
		s := &b.slots[slot]
		if s.summary != nil {
			b.held, s.summary = b.held-2*s.summary.Len(), nil
		}
		s.values, s.spent = s.values[:0], 0
		if cap(s.values) > 2*b.few { // or every bag would in time be as large as the largest
			b.held, s.values = b.held-cap(s.values), nil
		}
	}
}

func (b *bags[T, R]) save(t *snapshot.Table, name string, _, slots []Slot) {
	b.SaveAll(t, name,
		func(row int) ([]T, reduce.Summary[T]) { return b.slots[slots[row]].values, b.slots[slots[row]].summary },
		func(row int, x T, copies int) { b.insertCopies(&b.slots[slots[row]], x, copies) })
}

func (b *bags[T, R]) size() int { return b.held*int(unsafe.Sizeof(*new(T))) + grow.Bytes(b.slots) }
