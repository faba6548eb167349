package running

import (
	"slices"

	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/wire"
)

// Steps says, for each row to compute, whose it is and where its state goes.
type Steps struct {
	Keys []int32
	From []int32 // the slot of the row before; an empty one for a key's first
	To   []int32
	Base []int32 // the key's earliest slot that this or a later step may start from
}

// Appended returns the steps for rows of an append-only stream, where a key is its own slot.
func Appended(keys []int32) Steps { return Steps{keys, keys, keys, keys} }

// Machine computes terms that call state functions, and holds their state.
type Machine struct {
	inputs, outputs []*term.Term
	functions       []function
	byTerm          map[*term.Term]function
	keys, slots     int
}

// NewMachine returns a machine that computes outputs from the columns inputs.
func NewMachine(inputs, outputs []*term.Term, appendOnly bool) *Machine {
	m := &Machine{inputs: inputs, outputs: outputs, byTerm: map[*term.Term]function{}}
	windows := map[*term.Term][]*fused{} // by argument
	for _, t := range term.Calls(outputs...) {
		d := t.Data.(definition)
		if !appendOnly || d.fusion.window.rows == 0 {
			m.byTerm[t] = d.build()
			m.functions = append(m.functions, m.byTerm[t])
			continue
		}
		x := t.Args[0]
		at := slices.IndexFunc(windows[x], func(f *fused) bool { return f.take(d.fusion) })
		if at < 0 {
			at, windows[x] = len(windows[x]), append(windows[x], newFused(d.fusion))
			m.functions = append(m.functions, windows[x][at])
		}
		m.byTerm[t] = windows[x][at]
	}
	return m
}

// Grow makes room for keys and slots below the given numbers. New slots are empty.
func (m *Machine) Grow(keys, slots int) {
	if keys <= m.keys && slots <= m.slots {
		return
	}
	m.keys, m.slots = max(keys, m.keys), max(slots, m.slots)
	for _, f := range m.functions {
		f.grow(m.keys, m.slots)
	}
}

// Forget frees what is kept for a key, and empties a slot.
func (m *Machine) Forget(key, slot int32) {
	for _, f := range m.functions {
		f.forget(key, slot)
	}
}

// Save writes the state of a key as of one of its slots.
func (m *Machine) Save(w *wire.Writer, key, slot int32) {
	for _, f := range m.functions {
		f.save(w, key, slot)
	}
}

// Load reads what Save wrote into an empty key and slot.
func (m *Machine) Load(r *wire.Reader, key, slot int32) {
	for _, f := range m.functions {
		f.load(r, key, slot)
	}
}

// Size returns the bytes that the state takes.
func (m *Machine) Size() int {
	size := 0
	for _, f := range m.functions {
		size += f.size()
	}
	return size
}

// KeyGroup is how many keys in a row, from a multiple of it on, may share memory.
// They fill a cache line with even the smallest state.
const KeyGroup = 8
