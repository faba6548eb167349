package running

import (
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
)

// slots holds states of type S. They are saved by the names of their fields.
type slots[S any] struct {
	states []S
	empty  S
}

func (f *slots[S]) grow(_, slots int) { f.states = grow.To(f.states, slots, f.empty) }

func (f *slots[S]) forget(_, slot int32) { f.states[slot] = f.empty }

func (f *slots[S]) size() int { return grow.Bytes(f.states) }

func (f *slots[S]) save(t *snapshot.Table, name string, _, slots []int32) {
	if t.Wants(name) {
		snapshot.Fields(t, name, func(row int) *S { return &f.states[slots[row]] })
	}
}

const (
	// prefetchRows is how many steps are prepared for at a time.
	prefetchRows = 64
	// farBytes is the size of state from which a read of it is slow enough to be worth a pass of its own.
	farBytes = 2 << 20
)

// touch asks for the states of some steps from i on, and returns the first that it has left.
func (f *slots[S]) touch(s *Steps, i int) (end int) {
	if grow.Bytes(f.states) < farBytes/8 {
		return len(s.From)
	}
	end = min(i+prefetchRows, len(s.From))
	simd.Prefetch(f.states, s.From[i:end])
	if s.From[i] != s.To[i] {
		simd.Prefetch(f.states, s.To[i:end])
	}
	return end
}

// next starts step i, and returns the state for it to change.
func (f *slots[S]) next(s *Steps, i int) *S {
	state := &f.states[s.To[i]]
	if s.From[i] != s.To[i] {
		*state = f.states[s.From[i]]
	}
	return state
}

// A recurrence is a function whose whole state fits in a slot. step folds in a
// row, whose x means nothing unless ok, and returns the result or false for null.
type recurrence[S, X any, R reduce.Value] struct {
	slots[S]
	read    reduce.Reader[X]
	step    func(state *S, x X, ok bool) (R, bool)
	scratch []X
}

func recur[S, X any, R reduce.Value](read reduce.Reader[X], step func(*S, X, bool) (R, bool)) func() function {
	return func() function { return &recurrence[S, X, R]{read: read, step: step} }
}

func (f *recurrence[S, X, R]) run(s *Steps, c *call) {
	xs, valid := f.read(&c.Rows, &f.scratch), c.Valid(len(c.Args))
	out := reduce.Begin[R](c.results[0], len(xs))
	for i, x := range xs {
		if i%prefetchRows == 0 {
			f.touch(s, i)
		}
		result, ok := f.step(f.next(s, i), x, reduce.IsSet(valid, i))
		out[i] = result
		if !ok {
			c.results[0].SetNull(i)
		}
	}
}
