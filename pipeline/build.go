package pipeline

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/table/tableio"
)

// Build returns a new graph of the pipeline, ready for sinks and Start. It opens no
// file, so every source needs its Options.Schema: where the columns are not
// declared, set it first, such as to that of the source's reader. Every node that
// cannot be built is reported, as an [*Error].
func (p *Pipeline) Build(config dag.Config) (*dag.Graph, error) {
	r := &report{path: p.Path}
	steps := p.wire(r)
	for _, s := range p.Sources {
		if s.Options.Schema == nil {
			r.addf(s.Line, "%s: its columns are not declared; weir schema FILE prints them", s.Name)
		}
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	g := dag.NewWith(config)
	for _, s := range p.Sources {
		addSource(g, s, r)
	}
	for _, s := range steps {
		addStep(g, s, r)
	}
	if len(r.mistakes) == 0 {
		p.checkLive(g, r)
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	if err := g.Err(); err != nil {
		return nil, err
	}
	return g, nil
}

func addSource(g *dag.Graph, s Source, r *report) {
	schema, err := s.columns()
	if err == nil {
		_, err = sortKeys(s.SortBy, schema)
	}
	if err == nil && s.Options.Format == tableio.Debezium && len(s.Config.RowKey)+len(schema.Revision().RowKey) == 0 {
		err = errors.New("the format debezium needs rowKey: the columns of the table's primary key")
	}
	if err != nil {
		r.addf(s.Line, "%s: %w", s.Name, err)
	} else if err := g.SourceWith(s.Name, schema, s.Config).Err(); err != nil {
		r.addf(s.Line, "%w", err)
	}
}

// addStep skips a step whose input could not be built: that error says more.
func addStep(g *dag.Graph, s Step, r *report) {
	var inputs []dag.Input
	for _, from := range s.From {
		if n, err := g.Node(nodeOf(from)); err != nil || n.Err() != nil {
			return
		}
		input, err := g.Stream(from)
		if node, isState := strings.CutSuffix(from, ".state"); isState && err != nil {
			err = fmt.Errorf("a step cannot read %s: write %s, whose rows a lookup folds into their current state", from, node)
		}
		if err != nil {
			r.addf(s.Line, "%s: from: %w", s.Name, err)
			return
		}
		inputs = append(inputs, input)
	}
	if err := g.Add(s.Name, s.Config, inputs...).Err(); err != nil {
		r.addf(s.Line, "%w", err)
	}
}

func nodeOf(stream string) string {
	node, _, _ := strings.Cut(stream, ".")
	return node
}

// inputsOf returns the From of step i, or its default.
func (p *Pipeline) inputsOf(i int) []string {
	switch {
	case len(p.Steps[i].From) > 0:
		return p.Steps[i].From
	case i > 0:
		return []string{p.Steps[i-1].Name}
	case len(p.Sources) == 1:
		return []string{p.Sources[0].Name}
	}
	return nil
}

// wire checks the names, and returns the steps with their inputs filled in, each
// after those that it reads.
func (p *Pipeline) wire(r *report) []Step {
	if len(p.Sources) == 0 {
		r.addf(0, "there are no sources: a pipeline needs at least one")
		return nil
	}
	taken, unplaced := map[string]bool{}, map[string]Step{}
	claim := func(name string, line int) {
		if taken[name] {
			r.addf(line, "%s: another source or step has this name", name)
		} else if name == "" || strings.Contains(name, ".") {
			r.addf(line, "%q is not a valid name: use a letter, then letters, digits or _", name)
		}
		taken[name] = true
	}
	for _, s := range p.Sources {
		claim(s.Name, s.Line)
	}
	for i, s := range p.Steps {
		claim(s.Name, s.Line)
		if s.From = p.inputsOf(i); s.From == nil {
			r.addf(s.Line, "%s: there are several sources, so the first step needs from", s.Name)
		}
		unplaced[s.Name] = s
	}
	if len(r.mistakes) > 0 {
		return nil
	}

	var ordered []Step
	var place func(name string, readers []string)
	place = func(name string, readers []string) {
		s, ok := unplaced[name]
		if !ok {
			return
		}
		if at := slices.Index(readers, name); at >= 0 {
			r.addf(s.Line, "the steps form a cycle: %s reads %s (without from, a step reads the one listed before it)",
				strings.Join(readers[at:], " reads "), name)
			return
		}
		for _, from := range s.From {
			if node := nodeOf(from); taken[node] {
				place(node, append(readers, name))
			} else if !r.full() {
				r.addf(s.Line, "%s: from: %w", name, suggest.Missing("source or step", node, slices.Sorted(maps.Keys(taken))))
			}
		}
		delete(unplaced, name)
		ordered = append(ordered, s)
	}
	for _, s := range p.Steps {
		place(s.Name, nil)
	}
	return ordered
}
