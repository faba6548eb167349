package term

// A textBudget limits the text that a program computes, which can be far larger than its input.
type textBudget struct {
	held  int
	check func() error
}

// LimitText has the program call check whenever TextSize has grown, before it takes that memory.
func (p *Program) LimitText(check func() error) {
	p.budget = &textBudget{check: check}
	for _, s := range p.stages {
		for _, op := range s.operations {
			op.budget = p.budget
		}
	}
	for _, op := range p.constants {
		op.budget = p.budget
	}
}

// TextSize returns about the bytes of text that the program holds, once it is limited.
func (p *Program) TextSize() int {
	if p.budget == nil {
		return 0
	}
	return p.budget.held
}

// charge counts a frame's text with room to spare, so that it is seldom called.
func (f *frame) charge(bytes int) error {
	bytes += bytes/4 + 1<<10
	f.budget.held, f.charged = f.budget.held+bytes-f.charged, bytes
	return f.budget.check()
}
