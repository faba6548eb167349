package pipeline

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// value is a part of the file, with the keys that lead to it. Its methods report
// what is wrong with it and carry on, so that one reading finds every mistake.
type value struct {
	*yaml.Node
	key    string // in its map, if it is in one
	line   int
	path   string // such as "bars: timeseries: size: "
	report *report
}

func (v value) failf(format string, args ...any) {
	v.report.addf(v.line, "%s%w", v.path, fmt.Errorf(format, args...))
}

func (v value) want(what string) {
	switch {
	case v.Kind == yaml.MappingNode:
		v.failf("want %s, not a map", what)
	case v.Kind == yaml.SequenceNode:
		v.failf("want %s, not a list", what)
	case isBlank(v.Node):
		v.failf("want %s, but nothing is given", what)
	default:
		v.failf("want %s, not %.80q", what, v.Value)
	}
}

// items returns the items of a list. Anything else is a list of one.
func (v value) items() []value {
	if isBlank(v.Node) {
		return nil
	}
	if v.Kind != yaml.SequenceNode {
		return []value{v}
	}
	items := make([]value, len(v.Content))
	for i, n := range v.Content {
		items[i] = value{Node: resolve(n), line: n.Line, path: v.path, report: v.report}
	}
	return items
}

// entries returns those of a map in order, with "<<" replaced by the ones that it brings.
func (v value) entries(what string) []value {
	if v.Kind != yaml.MappingNode {
		if !isNull(v.Node) {
			v.want(what)
		}
		return nil
	}
	var entries []value
	lines, at := map[string]int{}, -1
	for pair := range slices.Chunk(v.Content, 2) {
		key := resolve(pair[0])
		entry := value{resolve(pair[1]), key.Value, pair[0].Line, v.path + key.Value + ": ", v.report}
		switch first, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			value{key, "", entry.line, v.path, v.report}.want("a name")
		case repeated:
			entry.failf("it is given twice; the first is on line %d", first)
		default:
			if key.ShortTag() == "!!merge" {
				at = len(entries)
			}
			lines[key.Value], entries = entry.line, append(entries, entry)
		}
	}
	if at < 0 {
		return entries
	}
	var inherited []value
	for _, base := range entries[at].items() {
		base.path = v.path
		for _, entry := range base.entries("a map") {
			if _, overridden := lines[entry.key]; !overridden {
				lines[entry.key], inherited = entry.line, append(inherited, entry)
			}
		}
	}
	return slices.Replace(entries, at, at+1, inherited...)
}

func (v value) text(what string) (string, bool) {
	if v.Kind != yaml.ScalarNode || isBlank(v.Node) {
		v.want(what)
		return "", false
	}
	return v.Value, true
}
