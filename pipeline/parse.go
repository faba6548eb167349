package pipeline

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weir/weir/operator"
)

func (g Registry) parse(path string, text []byte) (*Pipeline, error) {
	if err := g.validate(); err != nil {
		return nil, err
	}
	p, r := &Pipeline{Path: path}, &report{path: path}
	root := readYAML(text, r)
	if root == nil {
		return nil, r.err()
	}
	file := value{Node: root, line: root.Line, report: r}
	if root.Kind != yaml.MappingNode {
		file.want("a map with the keys sources and steps")
		return nil, r.err()
	}
	var sources, steps, sinks []value
	setters{
		"sources": func(v value) { sources = v.entries("a map from names to settings") },
		"steps":   func(v value) { steps = v.items() },
		"sinks":   func(v value) { sinks = v.items() },
	}.read(file)
	if n := len(sources) + len(steps); n > maxNodes {
		r.addf(0, "it has %d sources and steps, and the limit is %d", n, maxNodes)
		return nil, r.err()
	}
	for _, v := range sources {
		p.Sources = append(p.Sources, g.parseSource(v))
	}
	inputs := 0
	for i, v := range steps {
		p.Steps = append(p.Steps, g.parseStep(v))
		inputs += len(p.Steps[i].From)
	}
	for _, v := range sinks {
		p.Sinks = append(p.Sinks, g.parseSink(v, p.Last()))
	}
	if len(sinks) > maxNodes {
		r.addf(0, "it has %d sinks, and the limit is %d", len(sinks), maxNodes)
	}
	if inputs > maxInputs {
		r.addf(0, "its steps have %d inputs in all, and the limit is %d", inputs, maxInputs)
	}
	if len(r.mistakes) == 0 {
		p.wire(r)
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	for i := range p.Steps {
		p.Steps[i].From = p.inputsOf(i)
	}
	return p, nil
}

func (s *Source) setters() setters {
	keys := fieldsOf(reflect.ValueOf(&s.Options).Elem())
	maps.Copy(keys, fieldsOf(reflect.ValueOf(&s.Config).Elem()))
	keys["badRows"], keys["sortBy"] = setterOf(&s.BadRows), setterOf(&s.SortBy)
	keys["columns"] = func(v value) { s.Options.Schema, s.Options.From = v.columns() }
	keys["file"] = func(v value) {
		switch files := v.asPaths().names(); {
		case len(files) > 1:
			s.File, s.MoreFiles = files[0], files[1:]
		case len(files) == 1:
			s.File = files[0]
		case v.Kind != yaml.MappingNode:
			v.want("a path, or a list of them")
		}
	}
	s.addLiveKeys(keys)
	for _, notTheFiles := range []string{"schema", "from", "name", "batchRows", "workers", "continued"} {
		delete(keys, notTheFiles)
	}
	return keys
}

func (g Registry) parseSource(v value) Source {
	s := Source{Name: v.key, Line: v.line}
	v.path = s.Name + ": "
	keys := s.setters()
	addKinds(keys, g.Sources, func(kind string, config any, settings value) {
		if s.Kind != "" {
			settings.failf("the source already has %s", s.Kind)
		}
		s.Kind, s.Origin = kind, config
	})
	keys.read(v)
	if s.Kind != "" && s.File != "" {
		v.failf("it has both file and %s", s.Kind)
	}
	if err := s.Options.Validate(); err != nil {
		v.failf("%w", err)
	}
	if s.BadRows != "" && s.BadRows != BadRowsStop && s.BadRows != BadRowsReject {
		v.failf("badRows is %q; it must be %s or %s", s.BadRows, BadRowsStop, BadRowsReject)
	}
	return s
}

func (s *Step) setters() setters {
	return setters{"name": setterOf(&s.Name), "from": setterOf(&s.From)}
}

func (g Registry) parseStep(v value) Step {
	s, before := Step{Line: v.line}, len(v.report.mistakes)
	v.path = "step: "
	for i := 0; v.Kind == yaml.MappingNode && i < len(v.Content); i += 2 {
		if name := resolve(v.Content[i+1]).Value; v.Content[i].Value == "name" && name != "" {
			v.path = name + ": "
		}
	}
	keys, steps := s.setters(), kinds()
	maps.Copy(steps, g.Steps)
	addKinds(keys, steps, func(kind string, config operator.Config, settings value) {
		if s.Config != nil {
			settings.failf("the step is already a %s; make each a step of its own, starting with a dash", s.Kind())
		}
		s.Config = config
		if s.Kind() != kind {
			s.registered = kind
		}
	})
	keys.read(v)
	switch {
	case len(v.report.mistakes) > before:
	case s.Name == "":
		v.failf("it needs a name")
	case s.Config == nil:
		v.failf("it needs one of %s", strings.Join(slices.Sorted(maps.Keys(steps)), ", "))
	}
	return s
}
