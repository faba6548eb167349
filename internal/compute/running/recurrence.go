package running

import (
	"unsafe"

	"github.com/weir/weir/internal/encoding/plain"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/grow"
)

// slots holds states of type S, whose zero value is the empty one. They are
// saved field by field, so the fields of an S are part of the saved format.
type slots[S any] struct{ states []S }

func (f *slots[S]) grow(_, slots int) { f.states = grow.To(f.states, slots, *new(S)) }

func (f *slots[S]) forget(_, slot int32) { f.states[slot] = *new(S) }

func (f *slots[S]) size() int { return bytesOf(f.states) }

func (f *slots[S]) save(w *wire.Writer, _, slot int32) { plain.Write(w, &f.states[slot]) }

func (f *slots[S]) load(r *wire.Reader, _, slot int32) { plain.Read(r, &f.states[slot]) }

// next starts step i, and returns the state for it to change.
func (f *slots[S]) next(s *Steps, i int) *S {
	state := &f.states[s.To[i]]
	*state = f.states[s.From[i]]
	return state
}

func bytesOf[T any](s []T) int { return cap(s) * int(unsafe.Sizeof(s[0])) }

// A recurrence is a function whose whole state fits in a slot. step folds in a
// row, whose x means nothing unless ok, and returns the result or false for null.
type recurrence[S, X any, R value] struct {
	slots[S]
	read reader[X]
	step func(state *S, x X, ok bool) (R, bool)
}

func recur[S, X any, R value](read reader[X], step func(*S, X, bool) (R, bool)) func() function {
	return func() function { return &recurrence[S, X, R]{read: read, step: step} }
}

func (f *recurrence[S, X, R]) run(s *Steps, c *call) {
	xs, valid := f.read(c)
	out := begin[R](c.results[0], len(xs))
	for i, x := range xs {
		var ok bool
		if out[i], ok = f.step(f.next(s, i), x, isSet(valid, i)); !ok {
			c.results[0].setNull(i)
		}
	}
}
