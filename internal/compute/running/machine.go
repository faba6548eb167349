package running

import (
	"cmp"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/tuning"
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
	program    *term.Program
	terms      []*term.Term // the calls, in the order of term.Calls
	appendOnly bool
	prefix     string // of the names that it saves by

	functions   []function
	byTerm      map[*term.Term]function
	stages      [][]*call
	keys, slots int

	periods *periods // nil unless the state is reset

	steps   *Steps
	compute func(int, []*term.Step) error
}

// NewMachine returns a machine that computes outputs from the columns inputs.
func NewMachine(inputs, outputs []*term.Term, appendOnly bool) *Machine {
	m := &Machine{program: term.NewProgram(inputs, outputs), terms: term.Calls(outputs...), appendOnly: appendOnly}
	m.compute = m.runStage
	m.build(func(*term.Term) string { return "" })
	return m
}

// build makes the functions, all empty. Only calls with the same history are fused.
func (m *Machine) build(history func(*term.Term) string) {
	m.functions, m.byTerm, m.stages, m.keys, m.slots = nil, map[*term.Term]function{}, nil, 0, 0
	if m.appendOnly && tuning.FastPaths() {
		m.fuse(history)
	}
	shared := map[string]function{}
	for _, t := range m.terms {
		d := t.Data.(definition)
		switch {
		case m.byTerm[t] != nil:
		case d.buildAppended != nil && m.appendOnly && tuning.FastPaths():
			m.add(d.buildAppended(), t)
		case shared[d.state] != nil:
			m.byTerm[t] = shared[d.state]
		default:
			m.add(d.build(), t)
			if d.state != "" {
				shared[d.state] = m.byTerm[t]
			}
		}
	}
	for _, steps := range m.program.Stages() {
		m.stages = append(m.stages, m.callsOf(steps))
	}
}

func (m *Machine) add(f function, calls ...*term.Term) {
	m.functions = append(m.functions, f)
	for _, t := range calls {
		m.byTerm[t] = f
	}
}

// fuse gives the calls that can be fused their functions. Without a variance among them, they
// are faster apart.
func (m *Machine) fuse(history func(*term.Term) string) {
	type group struct {
		x       *term.Term
		history string
		window  *fused
		calls   []*term.Term
	}
	fusionOf := func(t *term.Term) fusion { return t.Data.(definition).fusion }
	var groups []group
	for _, t := range m.terms {
		if fusionOf(t).output == notFused {
			continue
		}
		past := history(t)
		at := slices.IndexFunc(groups, func(g group) bool { return g.x == t.Args[0] && g.history == past && g.window.take(fusionOf(t)) })
		if at < 0 {
			at, groups = len(groups), append(groups, group{x: t.Args[0], history: past, window: newFused(fusionOf(t))})
		}
		groups[at].calls = append(groups[at].calls, t)
	}
	for _, g := range groups {
		if slices.ContainsFunc(g.calls, func(t *term.Term) bool { return !fusionOf(t).output.isPlain() }) {
			m.add(g.window, g.calls...)
			continue
		}
		for _, t := range g.calls {
			m.add(&lone{extent: fusionOf(t).window, output: fusionOf(t).output}, t)
		}
	}
}

func (m *Machine) callsOf(steps []*term.Step) (calls []*call) {
	for _, step := range steps {
		at := slices.IndexFunc(calls, func(c *call) bool { return c.function == m.byTerm[step.Term] })
		if at < 0 {
			at, calls = len(calls), append(calls, &call{function: m.byTerm[step.Term]})
			for range step.Args {
				calls[at].Args = append(calls[at].Args, new(reduce.Argument))
			}
		}
		c := calls[at]
		c.steps, c.results = append(c.steps, step), append(c.results, reduce.NewResults(step.Term.Type))
	}
	return calls
}

// Programs returns the programs that compute everything between the calls.
func (m *Machine) Programs() []*term.Program {
	if m.periods == nil {
		return []*term.Program{m.program}
	}
	return append(m.periods.starts.Programs(), m.program)
}

// Run takes a step for each row of columns, and returns the outputs, which are
// borrowed until the next Run.
func (m *Machine) Run(steps *Steps, columns []*column.Vector) ([]*column.Vector, error) {
	m.steps = steps
	if m.periods != nil {
		if err := m.routePeriods(columns); err != nil {
			return nil, err
		}
		defer m.freePeriods()
	}
	return m.program.Run(len(steps.Keys), columns, m.compute)
}

func (m *Machine) runStage(stage int, _ []*term.Step) error {
	for _, c := range m.stages[stage] {
		for i, v := range c.steps[0].Args {
			c.Args[i].Bind(v)
		}
		c.To = len(m.steps.Keys)
		c.function.run(m.steps, c)
		for i, r := range c.results {
			c.steps[i].Result = r.Finish()
		}
	}
	return nil
}

// Grow makes room for keys and slots below the given numbers. New slots are empty.
func (m *Machine) Grow(keys, slots int) {
	if m.periods != nil {
		m.periods.grow(keys, slots)
		return
	}
	m.grow(keys, slots)
}

func (m *Machine) grow(keys, slots int) {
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
	if m.periods != nil {
		m.periods.starts.Forget(key, slot)
		m.Release([]int32{slot})
		return
	}
	m.forget(key, slot)
}

func (m *Machine) forget(key, slot int32) {
	for _, f := range m.functions {
		f.forget(key, slot)
	}
}

// Snapshot adds, for each row of t, the state of a key as of one of its slots. Each
// call's goes by its spelling.
func (m *Machine) Snapshot(t *snapshot.Table, keys, slots []int32) {
	if m.periods != nil {
		m.periods.starts.Snapshot(t, keys, slots)
		keys, slots = m.placePeriods(slots)
	}
	for _, call := range m.terms {
		m.byTerm[call].save(t, m.stateName(call), keys, slots)
	}
}

// Restore reads that into a machine that has taken no step. A call that was not saved starts empty.
func (m *Machine) Restore(t *snapshot.Table, keys, slots []int32) {
	keyRoom, slotRoom := m.keys, m.slots
	m.build(func(call *term.Term) string { return t.Digest(m.stateName(call)) })
	m.grow(keyRoom, slotRoom)
	if m.periods != nil {
		m.periods.starts.Restore(t, keys, slots)
		keys, slots = m.placePeriods(slots)
	}
	restored := map[function]bool{}
	for _, call := range m.terms {
		if f := m.byTerm[call]; !restored[f] {
			restored[f] = true
			f.save(t, m.stateName(call), keys, slots)
		}
	}
}

func (m *Machine) stateName(call *term.Term) string {
	return m.prefix + cmp.Or(call.Data.(definition).state, call.Spelling())
}

// Size returns the bytes that the state takes.
func (m *Machine) Size() int {
	size := m.periods.size()
	for _, f := range m.functions {
		size += f.size()
	}
	return size
}
