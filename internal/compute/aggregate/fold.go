package aggregate

import (
	"unsafe"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/plain"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/grow"
)

// Fold is an aggregate whose state is a small value of type S, which must be
// plain, without slices. Checkpoints hold S field by field, so its fields must never change.
type Fold[S any, R Value] struct {
	// Family, if set, lets calls with the same arguments share their states. The
	// folds of one family differ only in Result.
	Family string
	Empty  S
	// Add adds each row to states[rows.Slots[i]].
	Add func(states []S, rows *Rows)
	// Merge adds to a the rows of b, which come after its own.
	Merge  func(a, b *S)
	Result func(*S) (result R, notNull bool)
	// NullsIn gives Add the rows with a null argument too.
	NullsIn bool
}

// Define makes f the meaning of a call whose result has the given type.
func (f Fold[S, R]) Define(call *term.Call, result column.Type) (column.Type, error) {
	call.Data = definition{
		family: f.Family, nullsIn: f.NullsIn,
		attach: func(shared accumulator, out outlet) accumulator {
			all, ok := shared.(*folds[S, R])
			if !ok {
				all = &folds[S, R]{Fold: f}
			}
			all.outlets = append(all.outlets, reading[S, R]{f.Result, typed[R](out)})
			return all
		},
	}
	return result, nil
}

type folds[S any, R Value] struct {
	Fold[S, R]
	states  []S
	outlets []reading[S, R]
	scouted byte // keeps the compiler from dropping the reads
}

type reading[S any, R Value] struct {
	result func(*S) (R, bool)
	typedOutlet[R]
}

func (f *folds[S, R]) grow(slots int) { f.states = grow.To(f.states, slots, f.Empty) }

func (f *folds[S, R]) add(rows *Rows) { f.Add(f.states, rows) }

func (f *folds[S, R]) apply(ops []op) {
	states := f.states
	if len(ops) > 1 && f.size() > cacheBytes {
		f.scout(ops)
	}
	for i := 0; i < len(ops); i++ {
		switch o := ops[i]; o.kind {
		case opEmit:
			from := i
			for i+1 < len(ops) && i+1-from < emitRun && ops[i+1].kind == opEmit {
				i++
			}
			for k := range f.outlets {
				f.outlets[k].emit(states, ops[from:i+1])
			}
		case opJoin, opAbsorb:
			if o.to != o.a {
				states[o.to] = states[o.a]
			}
			f.Merge(&states[o.to], &states[o.b])
		case opMark, opRewind:
			states[o.to] = states[o.a]
		}
	}
}

// emitRun is how many slots are read for one result before the next, from the nearest cache.
const emitRun = 128

func (r *reading[S, R]) emit(states []S, ops []op) {
	if double, ok := any(r.result).(func(*S) (float64, bool)); ok {
		for _, o := range ops {
			if result, ok := double(&states[o.a]); ok {
				r.emitted.AppendDouble(result)
			} else {
				r.emitted.AppendNull()
			}
		}
		return
	}
	for _, o := range ops {
		if result, ok := r.result(&states[o.a]); ok {
			r.put(r.emitted, result)
		} else {
			r.emitted.AppendNull()
		}
	}
}

func (f *folds[S, R]) show(slot Slot) {
	state, outlets := &f.states[slot], f.outlets
	for i := range outlets {
		out := &outlets[i]
		if result, ok := out.result(state); ok {
			out.set(out.shown, result)
		} else {
			out.shown.SetNull()
		}
	}
}

// cacheBytes is about what a core's own cache holds.
const cacheBytes = 1 << 20

// scout reads a byte of each state that ops will, so that the cache misses overlap.
func (f *folds[S, R]) scout(ops []op) {
	var sum byte
	for _, o := range ops {
		sum += *(*byte)(unsafe.Pointer(&f.states[o.to])) + *(*byte)(unsafe.Pointer(&f.states[o.a]))
	}
	f.scouted = sum
}

func (f *folds[S, R]) clear(slots []Slot) {
	for _, slot := range slots {
		f.states[slot] = f.Empty
	}
}

func (f *folds[S, R]) save(w *wire.Writer, slot Slot) { plain.Write(w, &f.states[slot]) }
func (f *folds[S, R]) load(r *wire.Reader, slot Slot) { plain.Read(r, &f.states[slot]) }
func (f *folds[S, R]) size() int                      { return cap(f.states) * int(unsafe.Sizeof(f.Empty)) }
