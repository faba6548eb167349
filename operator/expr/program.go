package expr

import (
	"errors"
	"fmt"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/table"
)

// Program is a compiled expression. It reuses its memory from one batch to the
// next, so it is not for concurrent use.
type Program struct {
	schema  *table.Schema
	result  column.Type
	program *term.Program
}

// Compile checks an expression against the columns of schema. An error gives
// the place in the source.
func Compile(source string, schema *table.Schema) (*Program, error) {
	if schema == nil {
		return nil, errors.New("an expression needs a schema")
	}
	g := term.NewGraph(term.Scope{Columns: schema.Fields()})
	t, err := g.Compile(source)
	if err != nil {
		return nil, err
	}
	return &Program{schema, t.Type, term.NewProgram(g.Columns(), []*term.Term{t})}, nil
}

// Type returns the type of the expression's values.
func (p *Program) Type() column.Type { return p.result }

// Eval returns the expression's value for each row of batch, which must have the
// columns that it was compiled for. The result is borrowed: it is valid until the
// next Eval, and no longer than batch.
func (p *Program) Eval(batch table.Batch) (*column.Vector, error) {
	if p.program == nil {
		return nil, errors.New("the program was not made by Compile")
	}
	if !p.schema.Equal(batch.Schema()) {
		return nil, fmt.Errorf("the expression is for the columns (%v), but the batch has (%v)", p.schema, batch.Schema())
	}
	results, err := p.program.Eval(batch.Len(), batch.Columns())
	if err != nil {
		return nil, err
	}
	return results[0], nil
}
