package term

import (
	"fmt"
	"slices"

	"github.com/weir/weir/column"
)

// A Program computes some terms from vectors supplied for others. It reuses its
// memory, so it is not for concurrent use; any number can be made from one graph.
type Program struct {
	inputs    []binding
	constants []instruction // run only when the number of rows changes
	rows      int           // that they hold
	stages    []stage
	pending   []*instruction // that Begin left to Fill
	outputs   []*register
	picks     []int // if there is nothing to compute: which input each output is
	results   []*column.Vector
	budget    *textBudget
	nullCasts []*nullCasts // of each cast from text
}

// A register holds the vector of one term during a run.
type register struct {
	vector  *column.Vector
	stage   int  // the first whose operations can read it
	pending bool // its values are left to Fill
}

type binding struct {
	*register
	term     *Term
	position int
}

// A stage is the operations that need only earlier stages, then likewise the engine calls.
type stage struct {
	operations []instruction
	steps      []*Step
}

type instruction struct {
	*frame
	from []*register
	to   *register
}

// A Step is an engine call in a program.
type Step struct {
	Term   *Term
	Args   []*column.Vector // the values of Term.Args; set by the program, and borrowed
	Result *column.Vector   // set by the engine, and left unchanged until the next run

	from []*register
	to   *register
}

// NewProgram returns a program that computes outputs from inputs. Every column
// that is needed must be among the inputs. An engine call that is needed, and is
// not an input, becomes a Step.
func NewProgram(inputs, outputs []*Term) *Program {
	p := &Program{rows: -1, results: make([]*column.Vector, len(outputs))}
	registers, supplied := map[*Term]*register{}, map[*Term]bool{}
	for _, t := range inputs {
		supplied[t] = true
	}
	read := func(terms []*Term) (from []*register, stage int) {
		for _, t := range terms {
			if registers[t] == nil {
				registers[t] = new(register)
			}
			from, stage = append(from, registers[t]), max(stage, registers[t].stage)
		}
		return from, stage
	}
	walk(outputs, supplied, func(t *Term) {
		from, at := read(t.Args)
		registers[t] = p.schedule(t, from, at)
	})
	p.outputs, _ = read(outputs)
	for i, t := range inputs {
		if registers[t] != nil {
			p.inputs = append(p.inputs, binding{registers[t], t, i})
		}
	}
	if len(p.stages) == 0 {
		for _, t := range outputs {
			p.picks = append(p.picks, slices.Index(inputs, t))
		}
	}
	return p
}

func (p *Program) schedule(t *Term, from []*register, at int) *register {
	if at == len(p.stages) {
		p.stages = append(p.stages, stage{})
	}
	s, to := &p.stages[at], &register{stage: at}
	switch t.kind {
	case engineCall:
		to.stage++
		s.steps = append(s.steps, &Step{Term: t, Args: make([]*column.Vector, len(from)), from: from, to: to})
	case operation:
		f := newFrame(t)
		s.operations = append(s.operations, instruction{f, from, to})
		if t.readsText {
			p.nullCasts = append(p.nullCasts, &f.nullCasts)
		}
	case constant:
		p.constants = append(p.constants, instruction{newFrame(t), from, to})
	default:
		panic(fmt.Sprintf("term: column %q is not an input of the program", t.Name))
	}
	return to
}

// Stages returns the program's steps in the order in which Run asks for them.
// The steps of one stage do not depend on each other.
func (p *Program) Stages() [][]*Step {
	var stages [][]*Step
	for _, s := range p.stages {
		if len(s.steps) > 0 {
			stages = append(stages, s.steps)
		}
	}
	return stages
}

// Eval is Run for a program with no steps.
func (p *Program) Eval(rows int, inputs []*column.Vector) ([]*column.Vector, error) {
	if p.picks == nil {
		return p.Run(rows, inputs, nil)
	}
	results := p.results[:len(p.picks)]
	for i, at := range p.picks {
		results[i] = inputs[at]
	}
	return results, nil
}

// Run computes the outputs from a vector for each input; one that is not needed
// may be nil. It calls compute for each of Stages, to set the steps' results.
// The outputs are borrowed until the next run, and may be the inputs themselves.
func (p *Program) Run(rows int, inputs []*column.Vector, compute func(stage int, steps []*Step) error) ([]*column.Vector, error) {
	if err := p.bind(rows, inputs); err != nil {
		return nil, err
	}
	for i := range p.stages {
		s := &p.stages[i]
		if err := execute(s.operations, rows); err != nil {
			return nil, err
		}
		if len(s.steps) > 0 {
			if err := s.call(i, rows, compute); err != nil {
				return nil, err
			}
		}
	}
	load(p.results, p.outputs)
	return p.results, nil
}

// bind loads the inputs and the constants.
func (p *Program) bind(rows int, inputs []*column.Vector) error {
	for i := range p.inputs {
		in := &p.inputs[i]
		in.vector = inputs[in.position]
		if !fits(in.vector, in.term, rows) {
			return misfit(in.term, rows)
		}
	}
	if rows != p.rows {
		p.rows = -1
		if err := execute(p.constants, rows); err != nil {
			return err
		}
		p.rows = rows
	}
	return nil
}

func execute(instructions []instruction, rows int) error {
	for i := range instructions {
		op := &instructions[i]
		load(op.args, op.from)
		op.to.vector = op.run(rows)
		if op.err != nil {
			return op.err
		}
	}
	return nil
}

func (s *stage) call(number, rows int, compute func(int, []*Step) error) error {
	for _, step := range s.steps {
		load(step.Args, step.from)
	}
	if err := compute(number, s.steps); err != nil {
		return err
	}
	for _, step := range s.steps {
		step.to.vector = step.Result
		if !fits(step.Result, step.Term, rows) {
			return misfit(step.Term, rows)
		}
	}
	return nil
}

func load(vectors []*column.Vector, from []*register) {
	for i, r := range from {
		vectors[i] = r.vector
	}
}

func fits(v *column.Vector, t *Term, rows int) bool {
	return v != nil && v.Type() == t.Type && v.Len() == rows
}

func misfit(t *Term, rows int) error {
	return fmt.Errorf("the values given for %q are not %d rows of %s", t.Name, rows, t.Type)
}
