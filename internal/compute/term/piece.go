package term

import (
	"slices"

	"github.com/weir/weir/column"
)

// A piece sets rows [from, to) of out from the same rows of args, and never makes
// a null. from is a multiple of 8, and so is to unless it is the end.
type piece func(out *column.Vector, args []*column.Vector, from, to int)

// whole is a kernel that computes all rows as one piece.
func (p piece) whole(f *frame) { p(f.sized(), f.args, 0, f.rows) }

// piecewise returns a strict operation that gives a BOOL, and can be left to Program.Fill.
func (c *Call) piecewise(p piece, args ...*Term) (*Term, error) {
	return c.graph.operate(&Term{Type: column.Bool, Name: c.Name, Args: args, kernel: p.whole, piece: p})
}

// sized returns the result of an operation that has a piece, a DOUBLE or a BOOL, with its rows yet to be set.
func (f *frame) sized() *column.Vector {
	if f.out.Type() == column.Double {
		f.out.FillDoubles(f.rows)
	} else {
		f.out.FillBools(f.rows)
	}
	return f.out.Vector()
}

// bools returns the bytes that hold rows [from, to) of a BOOL vector.
func bools(v *column.Vector, from, to int) []byte { return v.Bools()[from>>3 : (to+7)>>3] }

// Begin is Eval, except that it leaves what work it can to Fill: a row of the
// outputs holds its value only once Fill has covered it. A caller that fills a few
// rows at a time, and uses them at once, overlaps its own work with the wait for
// the inputs' memory.
func (p *Program) Begin(rows int, inputs []*column.Vector) ([]*column.Vector, error) {
	p.pending = p.pending[:0]
	if err := p.bind(rows, inputs); err != nil {
		return nil, err
	}
	for _, s := range p.stages {
		for i := range s.operations {
			if err := p.begin(&s.operations[i], rows); err != nil {
				return nil, err
			}
		}
	}
	load(p.results, p.outputs)
	return p.results, nil
}

func (p *Program) begin(op *instruction, rows int) error {
	load(op.args, op.from)
	plain := !slices.ContainsFunc(op.args, func(v *column.Vector) bool { return v.Validity() != nil })
	switch op.to.pending = false; {
	case plain && op.onlyNulls:
		op.to.vector, op.to.pending = op.args[0], op.from[0].pending
		return nil
	case plain && op.piece != nil:
		op.rows = rows
		op.to.vector, op.to.pending, p.pending = op.sized(), true, append(p.pending, op)
		return nil
	case slices.ContainsFunc(op.from, func(r *register) bool { return r.pending }):
		p.Fill(0, rows)
		for _, done := range p.pending {
			done.to.pending = false
		}
		p.pending = p.pending[:0]
	}
	op.to.vector = op.run(rows)
	return op.err
}

// Pending reports whether Begin left any work.
func (p *Program) Pending() bool { return len(p.pending) > 0 }

// Fill completes rows [from, to) of the outputs of Begin. from is a multiple of 8,
// and so is to unless it is the number of rows.
func (p *Program) Fill(from, to int) {
	for _, op := range p.pending {
		op.piece(op.to.vector, op.args, from, to)
	}
}
