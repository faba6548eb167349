package running

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
)

// A Lane is the scratch memory for running a machine. Lanes can run at the same
// time on different groups of keys.
type Lane struct {
	program *term.Program
	stages  [][]*call
	steps   *Steps
	compute func(int, []*term.Step) error

	// direct has the outputs if each is just a function of columns. The program then has
	// nothing to do, and going through it would be much of the cost of a single row.
	direct []*column.Vector
}

// NewLane returns another lane of m.
func (m *Machine) NewLane() *Lane { return m.newLane(false) }

// NewSharedLane returns a lane whose outputs will be read by other threads.
func (m *Machine) NewSharedLane() *Lane { return m.newLane(true) }

func (m *Machine) newLane(shared bool) *Lane {
	l := &Lane{program: term.NewProgram(m.inputs, m.outputs)}
	l.compute = l.runStage
	for _, steps := range l.program.Stages() {
		var calls []*call
		for _, step := range steps {
			f := m.byTerm[step.Term]
			_, isFused := f.(*fused) // which writes whole vectors anyway
			at := slices.IndexFunc(calls, func(c *call) bool { return c.function == f })
			if at < 0 {
				at, calls = len(calls), append(calls, &call{function: f, args: step.Args})
			}
			calls[at].results = append(calls[at].results, newResult(step, shared && slices.Contains(m.outputs, step.Term) && !isFused))
		}
		l.stages = append(l.stages, calls)
	}
	for _, t := range m.outputs {
		if l.direct = append(l.direct, l.connect(t, m.inputs)); slices.Contains(l.direct, nil) {
			l.direct = nil
			break
		}
	}
	return l
}

// connect tells the call for t where its arguments are among the inputs, and returns
// the vector of its result; nil if t is not a function of inputs alone.
func (l *Lane) connect(t *term.Term, inputs []*term.Term) *column.Vector {
	if len(l.stages) != 1 {
		return nil
	}
	var reads []int
	for _, arg := range t.Args {
		reads = append(reads, slices.Index(inputs, arg))
	}
	for _, c := range l.stages[0] {
		for _, r := range c.results {
			if r.step.Term == t && !slices.Contains(reads, -1) {
				c.reads = reads
				return r.builder.Vector()
			}
		}
	}
	return nil
}

// Run takes a step for each row of columns, and returns the outputs, which are
// borrowed until the next Run.
func (l *Lane) Run(steps *Steps, columns []*column.Vector) ([]*column.Vector, error) {
	if l.direct == nil {
		l.steps = steps
		return l.program.Run(len(steps.Keys), columns, l.compute)
	}
	for _, c := range l.stages[0] {
		for i, at := range c.reads {
			c.args[i] = columns[at]
		}
		c.run(steps)
	}
	return l.direct, nil
}

func (l *Lane) runStage(stage int, _ []*term.Step) error {
	for _, c := range l.stages[stage] {
		c.run(l.steps)
	}
	return nil
}
