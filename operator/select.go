package operator

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

// Select renames, reorders, casts and computes columns. Those that it only keeps
// or renames are not copied.
//
// A status column is carried along, last unless it is listed. Its row key must
// then be kept too, though under any name, and cast in any way that keeps
// different values apart. A watermark passes if its column is kept or renamed.
type Select struct {
	// Columns are the output's, in order, as in expr.List("sym", "value = price * size").
	// A name in an expression means an input column, or else an earlier one of these.
	//
	// "*" keeps every column that the list does not name. One that is defined after the
	// "*" under an input column's name takes that column's place.
	Columns []expr.Named
}

// Build implements [Config].
func (s Select) Build(inputs ...Input) (Operator, error) {
	input, err := OneInput(inputs)
	if err != nil {
		return nil, err
	}
	if len(s.Columns) == 0 {
		return nil, errors.New("no columns are selected")
	}
	g := term.NewGraph(term.Scope{Columns: input.Fields()})
	op := &selection{input: input, screen: step.NewScreen(input)}
	if err := op.defineAll(g, s.Columns); err != nil {
		return nil, err
	}
	if err := op.carryStatus(g); err != nil {
		return nil, err
	}
	if op.schema, err = op.outputSchema(); err != nil {
		return nil, err
	}
	op.program = op.Watch(term.NewProgram(g.Columns(), op.terms))
	step.KeepHorizon(op.schema, input, op.copyOf)
	op.Spell("Columns", nil)
	for i, name := range op.names {
		op.Spell("Columns."+name, op.terms[i])
	}
	if err := op.prepareFinals(g); err != nil {
		return nil, err
	}
	return op, nil
}

type selection struct {
	step.Link
	stateless
	input, schema *table.Schema
	names         []string
	terms         []*term.Term
	screen        *step.Screen
	program       *term.Program

	// The output's row key, if it has one, and how it comes from the input's.
	keySchema  *table.Schema
	keyProgram *term.Program
	castsKey   bool
	places     rowstate.Tags
}

// everyColumn stands for the input's columns, unless one of them is called that.
const everyColumn = "*"

func (s *selection) defineAll(g *term.Graph, columns []expr.Named) error {
	star := -1 // how many columns come before it
	for _, named := range columns {
		switch {
		case named.Expr != everyColumn || cmp.Or(named.Name, everyColumn) != everyColumn || s.input.Index(everyColumn) >= 0:
			if err := s.define(g, named); err != nil {
				return err
			}
		case star >= 0:
			return fmt.Errorf("%q is listed twice", everyColumn)
		default:
			star = len(s.names)
		}
	}
	if star >= 0 {
		s.insertInput(g, star)
	}
	return nil
}

// insertInput puts the input's columns among those that are defined, at a position.
func (s *selection) insertInput(g *term.Graph, at int) {
	for c, t := range g.Columns() {
		name := s.input.Field(c).Name
		switch defined := slices.Index(s.names, name); {
		case c == s.input.StatusIndex(), defined >= 0 && defined < at:
			continue
		case defined >= 0:
			t = s.terms[defined]
			s.names, s.terms = slices.Delete(s.names, defined, defined+1), slices.Delete(s.terms, defined, defined+1)
		}
		s.names, s.terms = slices.Insert(s.names, at, name), slices.Insert(s.terms, at, t)
		at++
	}
}

func (s *selection) define(g *term.Graph, named expr.Named) error {
	if named.Name == "" && s.input.Index(named.Expr) >= 0 { // an awkward name, listed alone
		named.Name = named.Expr
	}
	if named.Name == named.Expr && s.input.Index(named.Name) >= 0 {
		named.Expr = fmt.Sprintf("col(%q)", named.Name)
	}
	t, err := g.Define(named.Name, named.Expr)
	if err != nil && named.Name != "" {
		return fmt.Errorf("column %q: %w", named.Name, err)
	}
	s.names, s.terms = append(s.names, named.Name), append(s.terms, t)
	return err
}

func (s *selection) carryStatus(g *term.Graph) error {
	status := s.input.Revision().StatusColumn
	if status == "" || s.copyOf(status) != "" {
		return nil
	}
	if slices.Contains(s.names, status) {
		return fmt.Errorf("column %q clashes with the status column, which is carried along: name it something else", status)
	}
	s.names, s.terms = append(s.names, status), append(s.terms, g.Columns()[s.input.StatusIndex()])
	return nil
}

// find returns the output column that stands for an input column, or "". Of
// several it prefers the one that kept the name.
func (s *selection) find(name string, source func(*term.Term) (int, bool)) string {
	found := ""
	for i, t := range s.terms {
		if at, ok := source(t); ok && at == s.input.Index(name) && (found == "" || s.names[i] == name) {
			found = s.names[i]
		}
	}
	return found
}

func (s *selection) copyOf(name string) string { return s.find(name, (*term.Term).Column) }

// keyFor returns the output columns that stand for a key, or the first of its
// columns that none does.
func (s *selection) keyFor(key []string) (renamed []string, dropped string) {
	for _, name := range key {
		found := cmp.Or(s.copyOf(name), s.find(name, (*term.Term).Identifies))
		if found == "" {
			return nil, name
		}
		renamed = append(renamed, found)
	}
	return renamed, ""
}

func (s *selection) outputSchema() (*table.Schema, error) {
	fields := make([]table.Field, len(s.terms))
	for i, t := range s.terms {
		fields[i] = table.Field{Name: s.names[i], Type: t.Type}
	}
	schema, err := table.NewSchema(fields...)
	if err != nil {
		return nil, err
	}
	from := s.input.Revision()
	to := from
	to.StatusColumn, to.Time = s.copyOf(from.StatusColumn), s.copyOf(from.Time)
	var dropped, droppedGroup string
	to.RowKey, dropped = s.keyFor(from.RowKey)
	to.Group, droppedGroup = s.keyFor(from.Group)
	if len(from.RowKey) == 0 {
		dropped = droppedGroup
	}
	if dropped != "" && from.StatusColumn != "" {
		return nil, fmt.Errorf("column %q is part of the row key, which says what an UPDATE or DELETE refers to, "+
			"so it cannot be dropped or recomputed: select it too, under any name", dropped)
	}
	to.Windowed = from.Windowed && dropped == ""
	return schema.WithRevision(to)
}

func (s *selection) prepareFinals(g *term.Graph) (err error) {
	rowKey := s.schema.Revision().RowKey
	if len(rowKey) == 0 {
		return nil
	}
	var from, to []*term.Term
	for i, name := range s.input.Revision().RowKey {
		from, to = append(from, g.Columns()[s.input.Index(name)]), append(to, s.terms[s.schema.Index(rowKey[i])])
	}
	s.keyProgram, s.castsKey = term.NewProgram(from, to), !slices.Equal(from, to)
	s.keySchema, err = s.schema.Select(rowKey...)
	return err
}

func (s *selection) Schema() *table.Schema { return s.schema }

func (s *selection) Push(_ int, b table.Batch, out Output) error {
	b, tags, err := s.screen.Admit(b, s.In, out)
	if err != nil {
		return err
	}
	if b, err = compute(s.program, b, s.schema); err != nil {
		return err
	}
	return s.Send(out, b, s.carry(tags))
}

// carry returns the tags for the output. Handles stand for the keys as they were before a cast.
func (s *selection) carry(tags *rowstate.Tags) *rowstate.Tags {
	if tags == nil || !s.castsKey {
		return tags
	}
	s.places.Places = tags.Places
	return &s.places
}

func compute(p *term.Program, b table.Batch, schema *table.Schema) (table.Batch, error) {
	columns, err := p.Eval(b.Len(), b.Columns())
	if err != nil {
		return table.Batch{}, err
	}
	return table.NewBatch(schema, columns...)
}

func (s *selection) Signal(_ int, signal Signal, out Output) error {
	switch signal := signal.(type) {
	case Watermark:
		source := s.input.Index(signal.Column)
		for i, t := range s.terms {
			if at, ok := t.Column(); ok && at == source {
				if err := out.Signal(Watermark{Column: s.names[i], At: signal.At}); err != nil {
					return err
				}
			}
		}
	case Final:
		if s.keyProgram == nil || signal.Keys.Len() == 0 {
			return nil
		}
		renamed, err := compute(s.keyProgram, signal.Keys, s.keySchema)
		if err != nil {
			return err
		}
		s.Out = s.carry(s.In)
		return out.Signal(Final{Keys: renamed})
	}
	return nil
}

func (s *selection) Partition(by []string) ([]string, error) {
	renamed, _ := s.keyFor(by)
	return renamed, nil
}
