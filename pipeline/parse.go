package pipeline

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weir/weir/operator"
)

func parse(path string, text []byte) (*Pipeline, error) {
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
	var sources, steps []value
	setters{
		"sources": func(v value) { sources = v.entries("a map from names to settings") },
		"steps":   func(v value) { steps = v.items() },
	}.read(file)
	if n := len(sources) + len(steps); n > maxNodes {
		r.addf(0, "it has %d sources and steps, and the limit is %d", n, maxNodes)
		return nil, r.err()
	}
	for _, v := range sources {
		p.Sources = append(p.Sources, parseSource(v))
	}
	inputs := 0
	for i, v := range steps {
		p.Steps = append(p.Steps, parseStep(v))
		inputs += len(p.Steps[i].From)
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
	keys["file"], keys["badRows"], keys["columns"] = setterOf(&s.File), setterOf(&s.BadRows), keys["schema"]
	for _, notTheFiles := range []string{"schema", "name", "batchRows"} {
		delete(keys, notTheFiles)
	}
	return keys
}

func parseSource(v value) Source {
	s := Source{Name: v.key, Line: v.line}
	v.path = s.Name + ": "
	s.setters().read(v)
	if err := s.Options.Validate(); err != nil {
		v.failf("%w", err)
	}
	if s.BadRows != "" && s.BadRows != BadRowsStop && s.BadRows != BadRowsReject {
		v.failf("badRows is %q; it must be %s or %s", s.BadRows, BadRowsStop, BadRowsReject)
	}
	return s
}

func parseStep(v value) Step {
	s, before := Step{Line: v.line}, len(v.report.mistakes)
	v.path = "step: "
	for i := 0; v.Kind == yaml.MappingNode && i < len(v.Content); i += 2 {
		if name := resolve(v.Content[i+1]).Value; v.Content[i].Value == "name" && name != "" {
			v.path = name + ": "
		}
	}
	keys := setters{"name": setterOf(&s.Name), "from": setterOf(&s.From)}
	for kind, zero := range kinds() {
		keys[kind] = func(settings value) {
			if s.Config != nil {
				settings.failf("the step is already a %s; make each a step of its own, starting with a dash", s.Kind())
			}
			s.Config = parseConfig(settings, zero)
		}
	}
	keys.read(v)
	switch {
	case len(v.report.mistakes) > before:
	case s.Name == "":
		v.failf("it needs a name")
	case s.Config == nil:
		v.failf("it needs one of %s", strings.Join(slices.Sorted(maps.Keys(kinds())), ", "))
	}
	return s
}

func parseConfig(v value, zero operator.Config) operator.Config {
	switch zero.(type) {
	case operator.Filter:
		where, _ := v.text("a condition")
		return operator.Filter{Where: where}
	case operator.Select:
		return operator.Select{Columns: v.expressions()}
	}
	config := reflect.New(reflect.TypeOf(zero)).Elem()
	fieldsOf(config).read(v)
	return config.Interface().(operator.Config)
}
