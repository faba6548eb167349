package aggregate

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/tuning"
)

// OfFold returns the definition of a call of f.
func OfFold[S, X any, R reduce.Value](f reduce.Fold[S, X, R]) *Definition {
	return &Definition{family: f.Family, nullsIn: f.NullsIn, ordered: f.Ordered, attach: func(shared states, out *reduce.Results) states {
		all, ok := shared.(*folds[S, X, R])
		if !ok {
			all = &folds[S, X, R]{Fold: f}
		}
		all.outlets = append(all.outlets, foldOutlet[S, R]{result: f.Result, to: out})
		return all
	}}
}

type folds[S, X any, R reduce.Value] struct {
	reduce.Fold[S, X, R]
	states  []S
	outlets []foldOutlet[S, R]
	scratch []X
}

type foldOutlet[S any, R reduce.Value] struct {
	result func(*S) (R, bool)
	to     *reduce.Results
	out    []R
}

func (f *folds[S, X, R]) grow(slots int) { f.states = grow.To(f.states, slots, f.Empty) }

func (f *folds[S, X, R]) add(slots []Slot, rows *reduce.Rows) {
	if len(f.states) > 8*len(slots) { // among fewer, most rows find their state in the cache
		simd.Prefetch(f.states, slots)
	}
	if f.AddAll != nil && tuning.FastPaths() {
		f.AddAll(f.states, slots, rows)
		return
	}
	valid := rows.Valid(len(rows.Args))
	for i, x := range f.Read(rows, &f.scratch) {
		if row := rows.From + i; slots[i] != None {
			f.Add(&f.states[slots[i]], x, reduce.At{Time: rows.Times[row], Place: rows.Places[row], Null: !reduce.IsSet(valid, row)})
		}
	}
}

func (f *folds[S, X, R]) apply(w *work, rows *reduce.Rows, valid column.Bitmap) {
	for k := range f.outlets {
		f.outlets[k].out = reduce.Begin[R](f.outlets[k].to, w.emits)
	}
	var xs []X
	states, emitted, merge := f.states, 0, f.Merge
	for from := 0; from < len(w.ops); from += prefetchOps {
		slots := w.slotsFrom(from)
		simd.Prefetch(states, slots)
		if w.emits == len(w.ops) {
			f.emitAll(slots, from)
			continue
		}
		for _, o := range w.ops[from:][:len(slots)] {
			switch s := &states[o.a]; o.kind {
			case opEmit, opEmitLast:
				for k := range f.outlets {
					out := &f.outlets[k]
					result, ok := out.result(s)
					out.out[emitted] = result
					if !ok {
						out.to.SetNull(emitted)
					}
				}
				emitted++
			case opAdd:
				if xs == nil {
					xs = f.Read(rows, &f.scratch)
				}
				if row, null := int(o.b), !reduce.IsSet(valid, int(o.b)); !null || f.NullsIn {
					f.Add(s, xs[row-rows.From], reduce.At{Time: rows.Times[row], Place: rows.Places[row], Null: null})
				}
			case opJoin, opAbsorb:
				states[o.to] = *s
				merge(&states[o.to], &states[o.b])
			case opCopy:
				states[o.to] = *s
			}
		}
	}
}

// emitAll sets the results from a row on to those of some slots.
func (f *folds[S, X, R]) emitAll(slots []Slot, first int) {
	for _, o := range f.outlets {
		states, out := f.states, o.out[first:][:len(slots)]
		for i, slot := range slots {
			var ok bool
			if out[i], ok = o.result(&states[slot]); !ok {
				o.to.SetNull(first + i)
			}
		}
	}
}

func (f *folds[S, X, R]) addAndEmit(slot Slot, rows *reduce.Rows) {
	s := &f.states[slot]
	if null := !reduce.IsSet(rows.Valid(len(rows.Args)), 0); !null || f.NullsIn {
		f.Add(s, f.Read(rows, &f.scratch)[0], reduce.At{Time: rows.Times[0], Place: rows.Places[0], Null: null})
	}
	for k := range f.outlets {
		out := &f.outlets[k]
		result, ok := out.result(s)
		if ok && out.to.IsOneNumber() {
			out.out[0] = result
			continue
		}
		out.out = reduce.Begin[R](out.to, 1)
		out.out[0] = result
		if !ok {
			out.to.SetNull(0)
		}
		out.to.Finish()
	}
}

func (f *folds[S, X, R]) clear(slots []Slot) {
	for _, slot := range slots {
		f.states[slot] = f.Empty
	}
}

func (f *folds[S, X, R]) save(t *snapshot.Table, name string, slots, _ []Slot) {
	state := func(row int) *S { return &f.states[slots[row]] }
	switch {
	case f.Save != nil:
		f.Save(t, name, state)
	case t.Wants(name):
		snapshot.Fields(t, name, state)
	}
}

func (f *folds[S, X, R]) size() int { return grow.Bytes(f.states) }
