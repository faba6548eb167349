package aggregate

import (
	"unsafe"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/grow"
	"github.com/weir/weir/internal/term"
	"github.com/weir/weir/internal/wire"
)

// Fold is an aggregate whose state is a small value of type S, which must be
// [Plain]. Checkpoints hold S field by field, so its fields must never change.
type Fold[S any, R Value] struct {
	Empty S
	// Add adds each row to states[rows.Slots[i]].
	Add    func(states []S, rows *Rows)
	Merge  func(a, b S) S
	Result func(S) (result R, notNull bool)
	// NullsIn gives Add the rows with a null argument too.
	NullsIn bool
}

// Define makes f the meaning of a call whose result has the given type.
func (f Fold[S, R]) Define(call *term.Call, result column.Type) (column.Type, error) {
	call.Data = definition{
		build:   func() accumulator { return &folds[S, R]{Fold: f, put: appender[R](result)} },
		nullsIn: f.NullsIn,
	}
	return result, nil
}

type folds[S any, R Value] struct {
	Fold[S, R]
	states []S
	put    func(*column.Builder, R)
}

func (f *folds[S, R]) grow(slots int) {
	if slots > len(f.states) {
		f.states = grow.To(f.states, slots, f.Empty)
	}
}

func (f *folds[S, R]) add(rows *Rows) { f.Add(f.states, rows) }

func (f *folds[S, R]) apply(ops []op, out *column.Builder) {
	states := f.states
	for _, o := range ops {
		switch o.kind {
		case opEmit:
			if result, ok := f.Result(states[o.a]); ok {
				f.put(out, result)
			} else {
				out.AppendNull()
			}
		case opJoin, opAbsorb:
			states[o.to] = f.Merge(states[o.a], states[o.b])
		case opMark, opRewind:
			states[o.to] = states[o.a]
		}
	}
}

func (f *folds[S, R]) clear(slots []Slot) {
	for _, slot := range slots {
		f.states[slot] = f.Empty
	}
}

func (f *folds[S, R]) save(w *wire.Writer, slot Slot) { savePlain(w, &f.states[slot]) }
func (f *folds[S, R]) load(r *wire.Reader, slot Slot) { loadPlain(r, &f.states[slot]) }
func (f *folds[S, R]) size() int                      { return cap(f.states) * int(unsafe.Sizeof(f.Empty)) }
